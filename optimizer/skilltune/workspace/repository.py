"""Reads and writes git objects without touching the working tree, the index or the current branch."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.workspace.checkout import Checkout, CheckoutFile, is_hidden
from skilltune.workspace.git import FILE, LINK, SCRIPT, Git, GitError, null_separated


class NoRepositoryError(InputError):
    """No git repository holds the folder."""


class Commit(Frozen):
    """One commit to be made: its message, and the files that it changes."""

    message: str
    files: dict[str, bytes | None]  # by workspace path; None removes one
    executable: dict[str, bool] = {}  # noqa: RUF012 (any other file keeps its mode)


class Repository(Git):
    """The repository around a workspace.

    Paths are relative to the workspace, which may lie below the top of the repository.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        try:
            prefix = self._run("rev-parse", "--show-prefix")
        except GitError as error:
            if "not a git repository (or any" in error.cause:
                raise NoRepositoryError("not in a git repository; `git init` makes one", file=root) from None
            raise InputError(f"git cannot open this repository: {error.cause}", file=root) from None
        self._prefix = prefix
        self.top = root.resolve().parents[prefix.count("/") - 1] if prefix else root.resolve()
        self.git_folder = (root / self._run("rev-parse", "--git-common-dir")).resolve()
        self._checkout = Checkout(self.top)

    def head(self) -> str | None:
        """The current commit, or None before the first."""
        return self._try("rev-parse", "--verify", "--quiet", "HEAD^{commit}")

    def existing_branch(self, *names: str) -> str | None:
        return next((n for n in names if self._try("rev-parse", "--verify", "--quiet", f"refs/heads/{n}")), None)

    def resolve(self, ref: str) -> str:
        commit = self._try("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        if commit is None:
            raise InputError(f"git knows no commit, branch or tag {ref!r}")
        return commit

    def ignored(self, paths: Sequence[str]) -> list[str]:
        return self._list("ls-files", "--others", "--ignored", "--exclude-standard", "--", *paths)

    def submodule_of(self, path: str) -> str | None:
        """The submodule, or other repository inside this one, that holds a path. No commit of ours can change it."""
        folder = self._checkout.repository_around(self._from_top(path))
        return folder and folder.removeprefix(self._prefix)

    def files(self, paths: Sequence[str], scratch: Path, ref: str | None = None) -> dict[str, CheckoutFile]:
        """As `Checkout.files`. A path may lead out of the workspace, to another part of the repository."""
        files = self._checkout.files(list(map(self._from_top, paths)), scratch, ref and self.resolve(ref))
        return {os.path.relpath(f"/{path}", f"/{self._prefix}"): file for path, file in files.items()}

    def snapshot(self, paths: Sequence[str], *, keeps_out: Callable[[str], bool] = lambda path: False) -> str:
        """The tree of HEAD with what `git add` would make of these paths.

        Untracked hidden files stay out. The files for which `keeps_out` holds are as in HEAD.
        """
        for path in filter(self.submodule_of, paths):
            raise InputError("is in a repository of its own; put the workspace in that one", file=path)
        checkout, head, tops = self._checkout, self.head(), [self._from_top(path) for path in paths]
        committed = checkout.tree(head, tops) if head else {}
        staged, changed = checkout.index(tops)[0], checkout.changed(tops)
        present = {path: entry for path, entry in staged.items() if changed.get(path) != "D"}
        entries = {path: entry._replace(mode="0") for path, entry in committed.items()} | present
        new = [
            path
            for top in tops
            for path in checkout.others([top], "untracked")
            if not (is_hidden(path, top) or path.endswith("/") or "__pycache__" in PurePosixPath(path).parts)
        ]
        on_disk = [path.removeprefix(self._prefix) for path in (*new, *(changed.keys() & present))]
        with self._private_index(head):
            self._put_in_index({p: e for p, e in entries.items() if not keeps_out(p.removeprefix(self._prefix))})
            listed = null_separated(path for path in on_disk if not keeps_out(path))
            self._run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)
            return self._run("write-tree")

    def commit_tree(self, tree: str, parent: str | None, message: str) -> str:
        """Commits a tree, and gives the commit: `parent` itself if the tree is the same as its own."""
        if parent and self._run("rev-parse", f"{parent}^{{tree}}") == tree:
            return parent
        parents = ["-p", parent] if parent else []
        with self._with_variables(self._missing_identity()):
            # Signing could ask for a passphrase in the middle of the night.
            return self._run("commit-tree", "--no-gpg-sign", tree, *parents, stdin=message.encode(errors="replace"))

    def commit(self, parent: str, commit: Commit) -> str:
        with self._private_index(parent):
            self._stage(commit.files, commit.executable)
            return self.commit_tree(self._run("write-tree"), parent, commit.message)

    def create_branch(self, name: str, commit: str) -> None:
        self._run("update-ref", f"refs/heads/{name}", commit, "")

    def delete_branch(self, name: str, commit: str) -> None:
        """Fails if it has moved on from that commit."""
        self._run("update-ref", "-d", f"refs/heads/{name}", commit)

    def is_checked_out(self, branch: str) -> bool:
        return bool(self._run("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}"))

    def has_commit(self, commit: str) -> bool:
        return self._try("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def commit_working_tree(self, paths: Sequence[str], message: str) -> None:
        """Makes an ordinary commit, in a repository that we have only just made."""
        self._run("add", "--", *paths)
        self._run("update-ref", "HEAD", self.commit_tree(self._run("write-tree"), None, message))

    def _stage(self, files: Mapping[str, bytes | None], executable: Mapping[str, bool] | None = None) -> None:
        heeds_modes = self._heeds_file_modes()
        for path, content in files.items():
            if self._is_link_to_another(path, files):
                continue
            if content is None:
                self._run("update-index", "--force-remove", "--", path)
                continue
            # --path applies the line-ending rules that `git add` would.
            blob = self._run("hash-object", "-w", f"--path={path}", "--stdin", stdin=content)
            mode = SCRIPT if self._mode(path) == SCRIPT else FILE
            if executable and path in executable and heeds_modes:
                mode = SCRIPT if executable[path] else FILE
            self._run("update-index", "--add", "--replace", "--cacheinfo", mode, blob, self._prefix + path)

    def _is_link_to_another(self, path: str, files: Mapping[str, bytes | None]) -> bool:
        """Whether this is a committed link, which changes with its target and must stay a link."""
        root = self._folder.resolve()
        target = os.path.relpath(os.path.realpath(root / path), root)
        steps = (path, *map(str, PurePosixPath(path).parents[:-1]))
        return target != path and target in files and any(self._mode(step) == LINK for step in steps)

    def _mode(self, path: str) -> str | None:
        lines = self._list("ls-files", "--stage", "--", path)
        return next((line.split()[0] for line in lines if line.partition("\t")[2] == path), None)

    def _from_top(self, path: str) -> str:
        return os.path.normpath(self._prefix + path)

    def _missing_identity(self) -> dict[str, str]:
        return {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            if self._try("var", f"GIT_{role}_IDENT") is None
            for part, value in (("NAME", "skilltune"), ("EMAIL", "skilltune@localhost"))
        }


def create_repository(root: Path) -> Repository | None:
    """Makes a repository of the folder. None if it is already in one."""
    try:
        Repository(root)
    except NoRepositoryError:
        Git(root)._run("init", "--quiet")
        return Repository(root)
    return None
