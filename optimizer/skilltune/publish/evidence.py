"""The models of a pack's evidence.json. Later releases read it, so a change to them needs a new `format`."""

import json
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

from pydantic import Field, ValidationError

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.publish.files import digest
from skilltune.store import Claim, EffortChange, NoSkill, Pointer, ScoreShift, TriggeringChange
from skilltune.store.records import SentToModel
from skilltune.store.run_records import RunOutcome
from skilltune.tasks import Split
from skilltune.user_files import first_problem, read_text

FORMAT = 3


class VersionedFile(Frozen):
    """A JSON file that names its format, so that an older skilltune can refuse a newer one."""

    newest_format: ClassVar[int] = 1
    format: int = Field(default=1, ge=1)


class ScoreInterval(Frozen):
    """A score, or a difference of two, with its 95% interval."""

    score: float
    low: float
    high: float


class ScoreChange(Frozen):
    """The scores of the baseline and of the published skill, and their difference."""

    before: ScoreInterval
    after: ScoreInterval
    difference: ScoreInterval


class SplitEvidence(ScoreChange):
    """The result on one held-out split. With several models it is of their mean."""

    tasks: int
    groups: int
    models: dict[str, ScoreChange]  # empty unless there are several
    p_value: float
    better: int
    worse: int
    dropped: int
    rounds: int
    triggering: TriggeringChange | None  # None where the agent was always given the skill
    # Format 1 has none of the rest.
    forfeited: int = 0
    kinds: dict[str, ScoreShift] = {}  # noqa: RUF012 (pydantic copies defaults)
    interval_by_kind: tuple[float, float] | None = None
    no_skill: NoSkill | None = None
    pointer: Pointer | None = None
    effort: EffortChange | None = None


class SkillFacts(Frozen):
    """The size and digest of the published skill."""

    digest: str  # of its files
    tokens: int  # of the published SKILL.md
    measured_tokens: int
    cap: int
    tokenizer: str
    frontmatter_mended: bool


class PointerFacts(Frozen):
    """A line that points to the skill, and the agent's instructions file that it goes in."""

    file: str
    line: str


class AgentFacts(Frozen):
    """The agent that the skill was measured with."""

    model: str  # or several, with commas
    program: str | None = None  # unless it was the built-in agent
    max_turns: int
    temperature: float | dict[str, float | None] | None  # by model, if they differ
    sent: tuple[SentToModel, ...] = ()  # how hosted models were really called; new in format 3
    pointer: PointerFacts | None = None  # that every rollout with the skill had; new in format 3


class SdkFacts(Frozen):
    """The SDK that the skill was measured with, and the patch of its changes."""

    packages: tuple[str, ...]  # import names
    commit: str  # the SDK before its changes, which the patch applies to
    needs_changes: bool
    patch: str | None  # a path in the pack
    patch_digest: str | None


class SuiteFacts(Frozen):
    """The size of the suite and how often its splits were used, without the text of any task."""

    hash: str
    tasks: dict[Split, int]
    uses: dict[Split, int]
    judge: str | None  # the model that graded its free-text tasks
    templates: int | None = None  # if its prompts are a few of them with other literals; not in format 1


class PackEvidence(VersionedFile):
    """The whole of evidence.json: what was published, and how it was measured."""

    newest_format = FORMAT
    name: str
    version: str
    description: str
    outcome: RunOutcome
    confirmed: bool  # a win that the sealed test bears out
    verdict: str
    warnings: tuple[str, ...]  # what --force overrode, and what `command` would not repeat
    run: str
    skilltune: str  # the version that measured it
    commit: str  # that holds the measured skill and SDK
    start_commit: str
    start_was_uncommitted: bool
    skill: SkillFacts
    agent: AgentFacts
    sdk: SdkFacts | None
    suite: SuiteFacts
    gate: SplitEvidence | None
    test: SplitEvidence | None
    command: str  # that measures it again
    # Format 1 has none of the rest.
    claim: Claim | None = None  # of a confirmed win
    baseline: Literal["start", "no skill"] = "start"  # what `before` is of
    handed_off: tuple[str, ...] = ()  # the sections of the config whose model was the hand-off

    @property
    def helpful_pointer(self) -> PointerFacts | Pointer | None:
        """The line that users should add to their agent's instructions, if the figures need it or it helped."""
        tried = self.test.pointer if self.test else None
        return self.agent.pointer or (tried if tried and tried.helps else None)

    @property
    def content_digest(self) -> str:
        """The digest of all that one version stands for. A key that its format lacks is no part of it."""
        content = self.model_dump(mode="json", exclude={"version"}, exclude_unset=self.format < FORMAT)
        return digest(json.dumps(content, sort_keys=True).encode())

    @property
    def effect_digest(self) -> str:
        """The digest of the part that reaches an agent: the skill's files and the SDK's changes."""
        return digest(f"{self.skill.digest} {self.sdk.patch_digest if self.sdk else None}".encode())


Record = TypeVar("Record", bound=VersionedFile)


def read_versioned(path: Path, model: type[Record]) -> Record:
    try:
        value = json.loads(read_text(path))
        if isinstance(value, dict) and isinstance(value.get("format"), int) and value["format"] > model.newest_format:
            raise InputError("a newer skilltune wrote it; upgrade to publish here", file=path)
        return model.model_validate(value)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}; restore it", file=path, line=error.lineno) from None
    except ValidationError as error:
        raise InputError(f"{first_problem(error, ())[1]}; restore it", file=path) from None
