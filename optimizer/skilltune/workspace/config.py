"""Reads skilltune.toml into typed sections, and names the line of anything that is wrong in it."""

import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self, TypeVar, cast, get_args

from pydantic import Field, StrictBool, ValidationError, ValidationInfo, field_validator, model_validator

from skilltune.errors import InputError
from skilltune.frozen import Frozen, OneOrMany
from skilltune.models import ModelSettings, is_handed_off, is_local
from skilltune.user_files import DEEPEST, TOO_DEEP, first_problem, is_too_deep, line_at, read_text
from skilltune.workspace.agent_models import ModelKeys, ModelList, by_name
from skilltune.workspace.local_limits import LocalLimits
from skilltune.workspace.quantities import Amount, Count, Weight
from skilltune.workspace.sandbox_section import SandboxSection

CONFIG_NAME = "skilltune.toml"
PROGRAM_SECONDS = 600
USUAL_PROPOSALS = 60
SHORT_REPLY = 512  # tokens
# The sections' own defaults suit the small local models. These replace them where the agent has none of those.
CAPABLE_DEFAULTS: dict[str, dict[str, float]] = {
    "agent": {"max_turns": 20},
    "sandbox": {"seconds": 60.0, "output_chars": 20_000},
}

Section = TypeVar("Section", bound=Frozen)


class SkillSection(Frozen):
    """[skill]: where the skill is, and its cap."""

    path: str
    max_tokens: Count = 2000
    tune: StrictBool = True


class SdkSection(Frozen):
    """[sdk]: where the SDK is, what of it is tuned, and what an edit to it must pass."""

    path: OneOrMany[str] = Field(min_length=1)
    tune: OneOrMany[Literal["docstrings", "signatures"]] = ("docstrings",)
    tests: str | None = None
    include: OneOrMany[str] = ()
    exclude: OneOrMany[str] = ()
    protect: OneOrMany[str] = ()
    checks: OneOrMany[str] = ()

    @field_validator("checks")
    @classmethod
    def _are_commands(cls, checks: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(shlex.split, checks)):
            raise ValueError("a command is empty")
        return checks

    @model_validator(mode="after")
    def _can_check_what_it_tunes(self) -> Self:
        if "signatures" in self.tune and not self.tests:
            raise ValueError("'signatures' is in 'tune', so 'tests' must be set")
        return self


class EvalsSection(Frozen):
    """[evals]: where the tasks are."""

    tasks: str


class AgentSection(ModelKeys):
    """[agent]: what attempts the tasks, and with which models."""

    model: ModelList = (ModelSettings(model="local"),)
    tools: OneOrMany[str] = ()
    preset: Literal["claude-code", "codex", "gemini-cli", "mini-swe-agent", "opencode"] | None = None
    command: str | None = Field(default=None, min_length=1)
    pointer: StrictBool = False
    seconds: Amount = PROGRAM_SECONDS
    max_turns: Count = 3
    concurrency: Count = 8
    local: LocalLimits = Field(default=LocalLimits(), exclude=True)  # a run stores the values that it used

    @model_validator(mode="before")
    @classmethod
    def _suits_a_program(cls, keys: object) -> object:
        if not (isinstance(keys, dict) and (keys.get("preset") or keys.get("command"))):
            return keys
        if keys.get("tools"):
            raise ValueError("'tools' is for the built-in agent; a program brings its own")
        return {"max_turns": 30} | keys

    @model_validator(mode="after")
    def _times_a_program(self) -> Self:
        if self.seconds != PROGRAM_SECONDS and not self.program:
            raise ValueError("'seconds' is for an agent program; the built-in agent's code has sandbox.seconds")
        if self.pointer and not self.preset:
            raise ValueError("'pointer' needs a 'preset', which says what file the program reads its instructions from")
        return self

    @property
    def program(self) -> str | None:
        """What to call it in public, where a command's paths and options do not belong."""
        return self.preset or ("a custom program" if self.command else None)

    @property
    def models(self) -> dict[str, ModelSettings]:
        """The models by name, each with the section's settings where it has none of its own."""
        return by_name([self.applied_to(own) for own in self.model])


class ProposerSection(ModelKeys):
    """[proposer]: which proposers are used, and their model or command."""

    use: OneOrMany[str] | None = None  # proposers/registry.py checks the names
    model: str | None = Field(default=None, min_length=1)
    command: str | None = Field(default=None, min_length=1)
    seconds: Amount = 3600
    max_turns: Count = 40
    local: LocalLimits = Field(default=LocalLimits(), exclude=True)

    @property
    def model_settings(self) -> ModelSettings:
        return ModelSettings.model_validate(self.model_dump(include=set(ModelSettings.model_fields)))

    @model_validator(mode="after")
    def _uses_some(self) -> Self:
        if self.use == ():
            raise ValueError("'use' names no proposer")
        return self


class Budget(Frozen):
    """[budget]: the limits of one run."""

    rollouts: Count | None = None
    proposals: Count | None = None
    hours: Amount | None = None
    tokens: Count | None = None
    dollars: Amount | None = None


class Objective(Frozen):
    """What a rollout's tokens and seconds take off its score."""

    per_1000_tokens: Weight = 0
    per_second: Weight = 0

    @property
    def is_default(self) -> bool:
        """Whether the user set no weights. Only then is less effort a goal by itself."""
        return not (self.per_1000_tokens or self.per_second)

    def value(self, score: float, tokens: int, seconds: float) -> float:
        return score - self.per_1000_tokens * tokens / 1000 - self.per_second * seconds


class TriggeringSection(Frozen):
    """[triggering]: the other skills and the requests by which the description is tuned."""

    skills: OneOrMany[str] = ()
    requests: str | None = Field(default=None, min_length=1)
    off_topic: int | None = Field(default=None, ge=0, strict=True)


class ClusterSection(Frozen):
    """[cluster]: the Dask scheduler that runs the sandboxes."""

    scheduler: str

    @field_validator("scheduler")
    @classmethod
    def _is_an_address(cls, scheduler: str) -> str:
        if not re.fullmatch(r"(\w+://)?[^\s/]+:[0-9]{1,5}", scheduler):
            raise ValueError("should be an address such as 'tcp://10.0.0.5:8786'")
        return scheduler


class Scope(Frozen):
    """What a run may change."""

    skill: bool = True
    docstrings: bool = True
    signatures: bool = False
    description: bool = False


class Config(Frozen):
    """The whole of skilltune.toml."""

    skill: SkillSection
    sdk: SdkSection | None = None
    evals: EvalsSection
    agent: AgentSection = AgentSection()
    proposer: ProposerSection = ProposerSection()
    judge: ModelSettings | None = None
    budget: Budget = Field(default=Budget(), validate_default=True)
    objective: Objective = Objective()
    sandbox: SandboxSection = Field(default=SandboxSection(), validate_default=True)
    triggering: TriggeringSection | None = None
    cluster: ClusterSection | None = None

    @property
    def scope(self) -> Scope:
        tuned = self.sdk.tune if self.sdk else ()
        return Scope(
            skill=self.skill.tune,
            docstrings="docstrings" in tuned,
            signatures="signatures" in tuned,
            description=self.skill.tune and self.triggering is not None,
        )

    @property
    def handed_off(self) -> tuple[str, ...]:
        """The sections whose model is the hand-off."""
        models = {
            "agent": [each.model for each in self.agent.model],
            "proposer": [self.proposer.model or ""],
            "judge": [self.judge.model] if self.judge else [],
            "sandbox.model": [self.sandbox.model.model] if self.sandbox.model else [],
        }
        return tuple(section for section, names in models.items() if any(map(is_handed_off, names)))

    @property
    def handoff_note(self) -> str | None:
        """What any evidence must say of how it was measured, if a model was the hand-off."""
        if not self.handed_off:
            return None
        *others, last = ["the " + name.replace(".model", "'s model") for name in self.handed_off]
        roles = f"{', '.join(others)} and {last}" if others else last
        return (
            f"Replies for {roles} came through the hand-off, from a coding agent that skilltune could neither "
            "identify nor confine; token counts leave out its own prompt and reasoning."
        )

    def with_defaults_of(self, earlier: "Config") -> Self:
        """This config for a resumed run: a key that is not set keeps its value, though the default has changed."""
        kept = {
            name: _with_defaults(getattr(self, name), getattr(earlier, name).model_dump(include=set(keys)))
            for name, keys in CAPABLE_DEFAULTS.items()
        }
        return self.model_copy(update=kept)

    @property
    def short_reply_notes(self) -> list[str]:
        """Warns of limits so low that a hosted model's replies would be paid for and cut off."""
        models = {"agent": list(self.agent.models.values())}
        models["proposer"] = [self.proposer.model_settings] if self.proposer.model else []
        return [
            f"Warning: {section}.max_reply_tokens = {limit} is likely to cut off the replies of {own.model}, which are "
            f"still paid for. If it was meant for the local model, move it to [{section}.local] or delete it."
            for section, settings in models.items()
            for own in settings
            if (limit := own.max_reply_tokens or SHORT_REPLY) < SHORT_REPLY
            and not (is_local(own.model) or is_handed_off(own.model))
        ]

    @field_validator("agent", "proposer")
    @classmethod
    def _limits_a_local_model(cls, section: AgentSection | ProposerSection) -> AgentSection | ProposerSection:
        names = section.models if isinstance(section, AgentSection) else [section.model or ""]
        return section.model_copy(update=section.local.given) if all(map(is_local, names)) else section

    @field_validator(*CAPABLE_DEFAULTS)
    @classmethod
    def _suits_the_agent(cls, section: Section, info: ValidationInfo) -> Section:
        agent = info.data.get("agent", section)
        is_capable = isinstance(agent, AgentSection) and not any(map(is_local, agent.models))
        return _with_defaults(section, CAPABLE_DEFAULTS[str(info.field_name)]) if is_capable else section

    @field_validator("budget")
    @classmethod
    def _is_bounded(cls, budget: Budget) -> Budget:
        return Budget(proposals=USUAL_PROPOSALS) if budget == Budget() else budget


def _with_defaults(section: Section, defaults: Mapping[str, object]) -> Section:
    """The section with other values for keys that the user did not set, which still count as not set."""
    unset = {key: value for key, value in defaults.items() if key not in section.model_fields_set}
    return cast(Section, type(section).model_construct(section.model_fields_set, **dict(section) | unset))


def load_config(path: Path) -> Config:
    text = read_text(path, megabytes=1)
    # tomllib takes time and memory by the square of a dotted key's length.
    if dotted := re.search(rf"""(?m)(^[ \t\[]*+|[{{,][ \t]*+)([\w"'-]++[ \t]*+\.[ \t]*+){{{DEEPEST}}}""", text):
        raise InputError(TOO_DEEP, file=path, line=line_at(text, dotted.start()))
    try:
        if is_too_deep(tables := tomllib.loads(text)):
            raise InputError(TOO_DEEP, file=path)
        return Config.model_validate(tables)
    except RecursionError:
        raise InputError(TOO_DEEP, file=path) from None
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line = re.search(r"\d+", place)
        raise InputError(f"not valid TOML: {cause}", file=path, line=int(line[0]) if line else None) from None
    except ValidationError as error:
        keys, cause = first_problem(error, _keys_of(Config))
        places = (problem["loc"] for problem in error.errors())
        with_items = next((each for each in places if tuple(k for k in each if isinstance(k, str)) == keys), keys)
        raise InputError(cause, file=path, line=line_of(path, *map(str, with_items))) from None
    except ValueError:  # from int(), inside tomllib
        raise InputError("a number has too many digits", file=path) from None


def _keys_of(table: type[Frozen]) -> Iterator[str]:
    for key, field in table.model_fields.items():
        yield key
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Frozen):
                yield from (f"{key}.{inner}" for inner in _keys_of(kind))


def line_of(path: Path, *keys: str) -> int | None:
    """The line of a key, else of the innermost table that should hold it. tomllib keeps no positions."""
    table, lines, listed = "", dict[str, int](), Counter[str]()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if header := re.match(r"\s*\[+\s*([\w.-]+)", line):
            table = header[1]
            lines.setdefault(table, number)
            if "[[" in header[0]:  # the tables of a list go by their places in it
                listed[table] += 1
                lines[table := f"{table}.{listed[table] - 1}"] = number
        elif assignment := re.match(r"""\s*["']?([\w.-]+)["']?\s*=""", line):
            lines.setdefault(f"{table}.{assignment[1]}".lstrip("."), number)
    names = (".".join(keys[:depth]) for depth in range(len(keys), 0, -1))
    return next((lines[name] for name in names if name in lines), None)
