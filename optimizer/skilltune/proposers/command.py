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
from skilltune.proposers.edited_files import (
    NAMED_CHANGES,
    named_changes,
    read_changes,
    rules_for_code,
    rules_for_frontmatter,
    write_copy,
)
from skilltune.proposers.summary import BriefSummary, summarise
from skilltune.sandbox import ending_its_group
from skilltune.skill import Edit, Start
from skilltune.workspace import Config, Scope, read_if_there

INSTRUCTIONS = """\
A coding agent reads the skill in {skill} before it uses a Python SDK, and still fails, or wastes effort on, the \
tasks below. Edit {editable} in place, with the smallest change that cures what they have in common. \
{frontmatter} {code} The last line that you print is recorded as the reason."""

ABOUT_FILES = "You may add and change text files in the skill's references/ and scripts/. "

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
            copy = write_copy(self._originals, self._start.files(brief.candidate), Path(scratch, "workspace"))
            last_line = self._run(summary, copy)
            files, named = _contents(copy), read_if_there(Path(scratch, NAMED_CHANGES))
        changes = [
            *read_changes(self._start, brief.candidate, files, originals=self._originals, scope=self._scope),
            *named_changes(named, "$SKILLTUNE_CHANGES"),
        ]
        if not changes:
            raise UnusableEditError("the command changed no block, reference, script, public docstring or signature")
        return summary.edit(changes, self.name, last_line or "The command gave no reason")

    def _run(self, summary: BriefSummary, copy: Path) -> str:
        as_json, as_text, out, err = (copy.parent / name for name in ("brief.json", "brief.md", "out", "err"))
        named, scope = copy.parent / NAMED_CHANGES, self._scope
        parts = {"it": scope.skill, "the SDK's docstrings": scope.docstrings, "the SDK's signatures": scope.signatures}
        editable = " or ".join(part for part, is_tuned in parts.items() if is_tuned)
        code = rules_for_code(scope, str(named))
        head = f"{ABOUT_FILES if scope.skill else ''}{rules_for_frontmatter(scope)}"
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
