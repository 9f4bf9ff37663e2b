"""What publishing needs of git: tags and patches."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from skilltune.workspace.repository import Repository

# So that a patch is the same whatever the user's settings are.
_DIFF_SETTINGS = ("core.quotePath=true", "core.attributesFile=", "diff.suppressBlankEmpty=false", "core.compression=0")
_DIFF_OPTIONS = ("--patch", "--binary", "--full-index", "--no-renames", "--indent-heuristic", "--unified=3")


class ReleaseRepository(Repository):
    """A repository that can be tagged and can make patches."""

    def tags(self, prefix: str) -> dict[str, str]:
        """The message of each tag whose name begins so."""
        listing = self._run("for-each-ref", "--format=%(refname:strip=2)%00%(contents)%00", f"refs/tags/{prefix}*")
        fields = listing.split("\0")
        return {name.strip(): message for name, message in zip(fields[:-1:2], fields[1::2], strict=True)}

    def create_tag(self, name: str, commit: str, message: str) -> None:
        """Makes an annotated tag, and fails rather than move one that exists."""
        with self._with_variables(self._missing_identity()):
            self._run("tag", "--annotate", "--no-sign", "--cleanup=verbatim", "--message", message, name, commit)

    def tree_of(self, files: Mapping[str, bytes | None]) -> str:
        with self._private_index(None):
            self._stage(files)
            return self._run("write-tree")

    def patch(self, old: str, new: str, paths: Sequence[str]) -> bytes:
        """The patch between two commits or trees, for `git apply` at the top of the repository."""
        with tempfile.NamedTemporaryFile() as file:
            options = (*_DIFF_OPTIONS, f"--output={file.name}")
            self._run("diff-tree", *options, old, new, "--", *paths, settings=_DIFF_SETTINGS)
            return Path(file.name).read_bytes()
