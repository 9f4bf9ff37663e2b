"""Runs git so that it starts no hook and leaves the user's index as it is."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skilltune.errors import SkilltuneError

FILE, SCRIPT, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

_SETTINGS = (
    # By default git leaves new objects and refs to the page cache, where a power cut would lose them.
    "core.fsync=objects,reference",
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",  # a hook that hooksPath does not govern
    "core.splitIndex=false",  # or a private index would leave its shared half in the git folder
    "core.safecrlf=false",
    "submodule.recurse=false",
)
_VARIABLES = {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class GitError(SkilltuneError):
    """Git refused a command. `cause` is in its own words."""

    def __init__(self, command: str, cause: str) -> None:
        super().__init__(f"git {command} failed: {cause}")
        self.cause = cause


class IndexEntry(NamedTuple):
    """A path's entry in an index or a tree."""

    mode: str
    object: str


class Git:
    """The base of the classes that run git in a folder."""

    def __init__(self, folder: Path, environment: Mapping[str, str] = os.environ) -> None:
        self._folder = folder
        self._environment = {**environment, **_VARIABLES}

    def _run(self, *arguments: str, stdin: bytes = b"", settings: Iterable[str] = ()) -> str:
        options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
        try:
            # In a session of its own, git outlives a kill of ours for long enough to take its lock files away.
            done = subprocess.run(
                ["git", *options, *arguments],
                cwd=self._folder,
                env=self._environment,
                input=stdin,
                capture_output=True,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(arguments[0], f"{error.filename}: {error.strerror}") from None
        if done.returncode:
            raise GitError(arguments[0], " ".join(done.stderr.decode(errors="replace").split()))
        return os.fsdecode(done.stdout).removesuffix("\n")

    def _try(self, *arguments: str) -> str | None:
        try:
            return self._run(*arguments)
        except GitError:
            return None

    def _list(self, command: str, *arguments: str) -> list[str]:
        return self._run(command, "-z", *arguments).split("\0")[:-1]

    def _heeds_file_modes(self) -> bool:
        return self._try("config", "--bool", "core.fileMode") != "false"

    def _put_in_index(self, entries: Mapping[str, IndexEntry]) -> None:
        """Paths are from the top of the repository. The mode "0" removes one."""
        lines = (f"{entry.mode} {entry.object}\t{path}" for path, entry in entries.items())
        self._run("update-index", "-z", "--index-info", stdin=null_separated(lines))

    @contextmanager
    def _private_index(self, commit: str | None) -> Iterator[None]:
        with tempfile.TemporaryDirectory() as folder, self._with_variables({"GIT_INDEX_FILE": f"{folder}/index"}):
            self._run("read-tree", commit or "--empty")
            yield

    @contextmanager
    def _with_variables(self, variables: Mapping[str, str]) -> Iterator[None]:
        usual = self._environment
        self._environment = {**usual, **variables}
        try:
            yield
        finally:
            self._environment = usual


def null_separated(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)
