"""Keeps keys and personal data out of any proposer's edits."""

from skilltune.checks.private_edits import private_in
from skilltune.privacy import hide_private
from skilltune.proposers.base import Brief, Proposer
from skilltune.skill import Edit, UnusableEditError


class ScreenedProposer:
    """Wraps a proposer. An edit that holds something private is dropped whole, and a reason has it hidden."""

    def __init__(self, proposer: Proposer) -> None:
        self.name, self.prior_success_rate = proposer.name, proposer.prior_success_rate
        self.needs_failures, self.is_free = proposer.needs_failures, proposer.is_free
        self.is_concurrent = proposer.is_concurrent
        self._proposer = proposer

    def propose(self, brief: Brief) -> Edit | None:
        try:
            edit = self._proposer.propose(brief)
        except UnusableEditError as unusable:
            raise UnusableEditError(hide_private(str(unusable))) from None
        if edit is None:
            return None
        edit = edit.model_copy(update={"reason": hide_private(edit.reason)})
        if private := private_in(edit, brief.candidate):
            raise UnusableEditError(f"it holds {private.what}")
        return edit
