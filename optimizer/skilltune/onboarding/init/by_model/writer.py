"""The conversation in which a model studies a library and writes its first skill."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError, UnusableEditError
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.models import Model, Usage
from skilltune.onboarding.init.by_model.draft import CheckedSkill, SkillDraft, check_draft
from skilltune.onboarding.init.by_model.prompt import INSTRUCTIONS, opening
from skilltune.onboarding.init.library import Library
from skilltune.onboarding.opening import opening_models, with_proposers_keys
from skilltune.run.preflight.checks import check_sandbox
from skilltune.store import WorkspaceStore
from skilltune.workbench.bench import Tools, Workbench
from skilltune.workbench.conversation import BenchConversation
from skilltune.workbench.documents import library_documents
from skilltune.workspace import Workspace, read_if_there, replace_files


class WrittenSkill(Frozen):
    """What a model's writing of the first skill gave and cost."""

    model: str
    files: tuple[str, ...]
    snippets: int  # all of which ran
    usage: Usage


class _Requests(Frozen):
    draft: SkillDraft | None


_TOOLS = Tools(module=Path(__file__).with_name("inside") / "skill_tools.py", requests=_Requests)


def write_with_model(workspace: Workspace, library: Library, name: str, progress: Progress) -> WrittenSkill:
    """Replaces the plain skill by the model's last accepted delivery, even if the conversation then breaks off."""
    meter = Meter(workspace.config.budget, progress.say)
    WorkspaceStore(workspace.runs).close()  # makes the folder, which git ignores
    with (
        opening_models(workspace, progress, meter, with_agent=False) as open_role,
        closing(CandidateEnvironment(workspace)) as environment,
    ):
        model = open_role("skill writer", with_proposers_keys(workspace, name))
        check_sandbox(workspace, environment, progress)
        progress.say(f"Asking {name} to study {library.name} and write the skill, which takes some minutes.")
        progress.begin("Writing the skill")
        documents = library_documents(environment, with_examples=True)
        with Workbench(environment, environment.start.candidate, _TOOLS, documents) as bench:
            writer = _Writer(model, bench, environment, progress)
            try:
                last_words = writer.converse(INSTRUCTIONS, opening(environment, library, documents))
            except SkilltuneError as error:
                last_words = str(error)
            finally:
                files = _save(environment, writer.accepted) if writer.accepted else ()
    if not writer.accepted:
        raise SkilltuneError(f"{name} delivered no skill that passed: {' '.join(last_words.split()):.400}")
    return WrittenSkill(model=name, files=files, snippets=len(writer.accepted.snippets), usage=meter.usage)


class _Writer(BenchConversation[_Requests]):
    def __init__(
        self, model: Model, bench: Workbench[_Requests], environment: CandidateEnvironment, progress: Progress
    ) -> None:
        super().__init__(lambda: model, bench, environment.workspace.config.proposer)
        self._environment = environment
        self._progress = progress
        self.accepted: CheckedSkill | None = None

    def has_delivered(self) -> bool:
        return self.accepted is not None

    def answers(self, requests: _Requests) -> Iterator[str]:
        if not requests.draft:
            return
        try:
            self.accepted = skill = check_draft(requests.draft, self._environment)
        except UnusableEditError as faults:
            self._progress.say(f"A draft was sent back: {str(faults).splitlines()[0].removeprefix('- '):.120}")
            yield f"Refused:\n{faults}"
        else:
            self._progress.say(f"A draft of {skill.tokens:,} tokens passed lint, and its code ran.")
            yield "\n".join([f"Accepted, with {skill.tokens:,} tokens.", *(f"- {each}" for each in skill.snippets)])


def _save(environment: CandidateEnvironment, skill: CheckedSkill) -> tuple[str, ...]:
    """Writes the skill, unless that would lose what the user has put there since the model began."""
    workspace, start = environment.workspace, environment.start
    files = {start.workspace_path(name): content for name, content in skill.files.items()}
    plain = {start.skill_file: start.original(start.skill_file)}
    if edited := [path for path in files if read_if_there(workspace.root / path) != plain.get(path)]:
        aside = Path(tempfile.mkdtemp(prefix="first-skill-", dir=workspace.runs))
        replace_files(aside, skill.files)
        raise SkilltuneError(f"{edited[0]} holds your own text, so the model's skill is in {aside}")
    replace_files(workspace.root, files)
    return tuple(files)
