"""The user's own program, such as a coding agent, edits a scratch copy of the skill and the SDK."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import UnusableEditError
from skilltune.models.secrets import hide, known_secrets
from skilltune.proposers.base import Brief, ConfiguredProposer, ProposerSetup
from skilltune.proposers.edited_files import named_changes, sdk_changes, skill_changes
from skilltune.proposers.summary import ABOUT_THE_DESCRIPTION, BriefSummary, summarise
from skilltune.sandbox import ending_its_group
from skilltune.skill import Candidate, Change, Edit, Start
from skilltune.user_files import text_or_none
from skilltune.workspace import Config, Scope

INSTRUCTIONS = """\
A coding agent reads the skill in {skill} before it uses a Python SDK, and still fails the tasks below. \
Edit {editable} in place, with the smallest change that cures what they have in common. {frontmatter} \
{code} The last line that you print is recorded as the reason."""

NO_FRONTMATTER = "Leave the frontmatter alone."
ONLY_THE_DESCRIPTION = f"Of the frontmatter, change only the description. {ABOUT_THE_DESCRIPTION}"

NO_CODE = "Change no code."
SOME_CODE = """\
In the SDK's code you may only add another name for a function, method or keyword, rename one, export a name, give a \
required parameter a literal default, or add annotations. Old spellings are kept working for you. To have a parameter \
accept one item or a list, or an error name the right call, write a JSON list to the file {changes}, like \
[{{"kind": "one_or_many", "symbol": "pkg.find", "parameter": "tags", "takes": "many"}}, \
{{"kind": "point_to", "symbol": "pkg.find", "guess": "pkg.search"}}]. `takes` is what the parameter takes today."""

NAMED_CHANGES = "changes.json"

# Runs a command with the file $0 as its input, and kills its process group once the shell's own input ends. That is a
# pipe from this process, so it ends even at `kill -9`. The watcher is orphaned, or the command might wait for it.
_ON_A_LEASH = ["/bin/sh", "-c", 'exec 3<&0 <"$0"; ( (read -r _ <&3; kill -s KILL 0) & ); exec "$@" 3<&-']


class CommandProposer(ConfiguredProposer):
    """Runs `proposer.command`, and reads what it changed as an edit."""

    name = "command"

    def __init__(
        self,
        start: Start,
        command: Callable[[], Sequence[str]],
        *,
        originals: Path,
        scope: Scope,
        seconds: Callable[[], float],
    ) -> None:
        self._start = start
        self._command = command
        self._originals = originals  # the start's skill and SDK at their workspace paths, and nothing else
        self._scope = scope
        self._seconds = seconds

    @classmethod
    def missing_setting(cls, config: Config) -> str | None:
        return None if config.proposer.command else "'command' must be set"

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self:
        environment, config = setup.environment, setup.config
        # Put together at each call, since only the paths that exist by then can be hidden.
        command = partial(environment.sandbox.hiding, environment.private_paths, _command_words(environment))
        return cls(
            setup.start,
            command,
            originals=environment.root,
            scope=config.scope,
            seconds=lambda: min(config.proposer.seconds, setup.seconds_left()),
        )

    def propose(self, brief: Brief) -> Edit:
        summary = summarise(brief, max_tokens=self._start.max_tokens)
        with tempfile.TemporaryDirectory(prefix="skilltune-proposer-") as scratch:
            copy = Path(scratch, "workspace")
            shutil.copytree(self._originals, copy, ignore=shutil.ignore_patterns("*.egg-info"))
            for file, content in self._start.files(brief.candidate).items():
                (copy / file).parent.mkdir(parents=True, exist_ok=True)
                (copy / file).write_bytes(content)
            before = _contents(copy)
            last_line = self._run(summary, copy)
            after = _contents(copy)
            # New files are ignored, since editors and agents leave their own behind.
            edited = {file: after.get(file) for file in before if after.get(file) != before[file]}
            changes = [*self._changes(brief.candidate, copy, edited), *named_changes(Path(scratch, NAMED_CHANGES))]
        if not changes:
            raise UnusableEditError("the command changed no block, public docstring or signature")
        return summary.edit(changes, self.name, last_line or "The command gave no reason")

    def _run(self, summary: BriefSummary, copy: Path) -> str:
        as_json, as_text, out, err = (copy.parent / name for name in ("brief.json", "brief.md", "out", "err"))
        named, scope = copy.parent / NAMED_CHANGES, self._scope
        parts = {"it": scope.skill, "the SDK's docstrings": scope.docstrings, "the SDK's signatures": scope.signatures}
        editable = " or ".join(part for part, is_tuned in parts.items() if is_tuned)
        code = SOME_CODE.format(changes=named) if scope.signatures else NO_CODE
        head = ONLY_THE_DESCRIPTION if scope.description else NO_FRONTMATTER
        instructions = INSTRUCTIONS.format(skill=self._start.skill_file, editable=editable, frontmatter=head, code=code)
        as_json.write_bytes(summary.model_dump_json(indent=2).encode())
        as_text.write_bytes(f"{instructions}\n\n{summary.as_text()}\n".encode())
        environment = os.environ | {"SKILLTUNE_BRIEF": str(as_json), "SKILLTUNE_CHANGES": str(named), "PWD": str(copy)}
        # Files, not pipes: a child that outlives the command would hold a pipe open.
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                [*_ON_A_LEASH, as_text, *self._command()],
                cwd=copy,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        with ending_its_group(process):
            try:
                status = process.wait(seconds := self._seconds())
            except subprocess.TimeoutExpired:
                raise UnusableEditError(f"the command did not finish in {seconds:.0f} seconds") from None
        if status != 0:
            raise UnusableEditError(f"the command exited with {status}: {_last_line(err) or _last_line(out)}")
        return _last_line(out)

    def _changes(self, candidate: Candidate, copy: Path, edited: dict[str, bytes | None]) -> list[Change]:
        scope = self._scope
        editable = {self._start.skill_file, *(self._start.sdk.sources if scope.docstrings or scope.signatures else ())}
        files = {}
        for file, content in edited.items():
            if content is None or file not in editable:
                raise UnusableEditError(f"it {'changes' if content else 'removes'} {file}, which is not being tuned")
            files[file] = content
        changes: list[Change] = []
        if (skill := files.pop(self._start.skill_file, None)) is not None:
            if (text := text_or_none(skill)) is None:
                raise UnusableEditError("it leaves a skill that is not text")
            changes += skill_changes(candidate, text)
        if files:
            changes += sdk_changes(self._start, candidate, copy, files, signatures=scope.signatures)
        return changes


def _command_words(environment: CandidateEnvironment) -> list[str]:
    """Splits `proposer.command`. It runs in a scratch copy, so the workspace's files in it get their full paths."""
    workspace, root = environment.workspace, environment.workspace.root
    try:
        words = shlex.split(workspace.config.proposer.command or "") or [""]
    except ValueError as error:
        raise workspace.problem("proposer.command", str(error).lower()) from None
    program = shutil.which(root / words[0] if "/" in words[0] else words[0])
    if program is None:
        raise workspace.problem("proposer.command", f"no such program, or it is not executable: {words[0]}")

    def locate(word: str) -> str:
        stays_behind = os.path.isfile(root / word) and not os.path.exists(environment.root / word)  # noqa: PTH110, PTH113
        return str(root / word) if stays_behind else word

    return [program, *map(locate, words[1:])]


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _last_line(path: Path) -> str:
    lines = path.read_bytes().decode(errors="replace").strip().splitlines()
    return hide(lines[-1].strip(), known_secrets())[:200] if lines else ""  # it has the keys, and this is committed
