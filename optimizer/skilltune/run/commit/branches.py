"""A run's branches. Their commits are stored before the branch is made, so that none is made twice."""

from collections.abc import Sequence

from skilltune.errors import InputError
from skilltune.store import RunStore
from skilltune.store.resume_records import Branch
from skilltune.workspace import Commit, Repository


def require_free_branch_names(repository: Repository) -> None:
    """Refuses a repository in which the run's branches could not be made, before the night and not after it."""
    if blocker := repository.existing_branch("skilltune", "skilltune-unconfirmed"):
        raise InputError(f"git cannot make the branch {blocker}/<run> while one named {blocker} exists; rename it")


class Branches:
    """Makes and withdraws the git branches of one run."""

    def __init__(self, repository: Repository, store: RunStore) -> None:
        self._repository = repository
        self._store = store

    def make(self, name: str, base: str, commits: Sequence[Commit], *, is_provisional: bool) -> tuple[str, ...]:
        repository = self._repository
        branch, exists = self._store.branches.get(name), repository.existing_branch(name)
        if exists and not branch:
            raise InputError(f"the branch {name} is not this run's; rename it")
        if not branch or not repository.has_commit(branch.commits[-1]):
            hashes = [base]
            for commit in commits:
                hashes.append(repository.commit(hashes[-1], commit))
            branch = Branch(name=name, commits=tuple(hashes[1:]), is_provisional=is_provisional)
            self._store.branches.put(branch, name)
        if not exists:
            self._unlock(name)
            repository.create_branch(name, branch.commits[-1])
        return branch.commits

    def require_provisional_unused(self) -> None:
        repository = self._repository
        for branch in filter(lambda branch: repository.existing_branch(branch.name), self._provisional()):
            has_moved = repository.resolve(f"refs/heads/{branch.name}") != branch.commits[-1]
            if has_moved or repository.is_checked_out(branch.name):
                raise InputError(
                    f"the branch {branch.name} {'has commits of yours' if has_moved else 'is checked out'}, and the "
                    f"run would replace it; keep it with `git branch -m {branch.name} NAME`"
                )

    def withdraw_provisional(self) -> None:
        self.require_provisional_unused()
        for branch in self._provisional():
            if self._repository.existing_branch(branch.name):
                self._unlock(branch.name)
                self._repository.delete_branch(branch.name, branch.commits[-1])
            self._store.branches.delete(branch.name)

    def _provisional(self) -> list[Branch]:
        return [branch for branch in self._store.branches.all() if branch.is_provisional]

    def _unlock(self, name: str) -> None:
        """Removes the lock of a git that was killed with the run. No other writes to the run's branches."""
        (self._repository.git_folder / f"refs/heads/{name}.lock").unlink(missing_ok=True)
