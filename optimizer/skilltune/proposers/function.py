"""A user's function as a proposer. Its edits are vetted, screened and gated like any other's."""

from collections.abc import Iterator, Mapping
from typing import Self

from skilltune import api_types
from skilltune.errors import InfrastructureError, UnusableEditError
from skilltune.proposers.base import Brief, ConfiguredProposer, ProposerSetup
from skilltune.proposers.edited_files import skill_changes
from skilltune.proposers.summary import summarise
from skilltune.skill import Candidate, Change, Edit, RewriteDocstring
from skilltune.user_function import UserFunction, one_line, storable


class FunctionProposer(ConfiguredProposer):
    """Calls the function that was passed to the Python API, and reads what it returns as an edit."""

    name = "own"

    def __init__(self, function: UserFunction, setup: ProposerSetup) -> None:
        self._function = function
        self._start = setup.start
        self._scope = setup.config.scope

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.function, setup) if setup.function else None

    def propose(self, brief: Brief) -> Edit | None:
        candidate = brief.candidate
        summary = summarise(brief, max_tokens=self._start.max_tokens)
        shown = api_types.Brief(
            skill=candidate.source,
            docstrings=dict(candidate.docstrings) if self._scope.docstrings else {},
            failures=tuple(api_types.Failure(**dict(failure)) for failure in summary.failures),
            tried=tuple(f"{past.reason} ({past.outcome}: {past.detail})" for past in summary.verdicts),
            tokens_left=summary.max_tokens - summary.tokens,
        )
        try:
            edit = self._function("on a brief", shown)
        except InfrastructureError as error:
            raise UnusableEditError(f"it met a fault: {error}") from None
        if edit is None:
            return None
        if not _is_an_edit(edit):
            self._function.fail(f"returned {edit!r:.80}, not None or a skilltune.Edit that holds text")
        if not (changes := tuple(_changes(candidate, edit))):
            raise UnusableEditError("it changes no block or docstring")
        return summary.edit(changes, self.name, one_line(edit.reason)[:200] or "The proposer gave no reason")


def _is_an_edit(edit: object) -> bool:
    if not (isinstance(edit, api_types.Edit) and isinstance(edit.docstrings, Mapping)):
        return False
    return all(isinstance(text, str) for text in (edit.reason, edit.skill or "", *edit.docstrings.values()))


def _changes(candidate: Candidate, edit: api_types.Edit) -> Iterator[Change]:
    if edit.skill is not None:
        yield from skill_changes(candidate, storable(edit.skill))
    for symbol, text in edit.docstrings.items():
        if symbol not in candidate.docstrings:
            raise UnusableEditError(f"{symbol!r:.80} is not a docstring that it may edit")
        if text != candidate.docstrings[symbol]:
            yield RewriteDocstring(symbol=symbol, before=candidate.docstrings[symbol], text=storable(text))
