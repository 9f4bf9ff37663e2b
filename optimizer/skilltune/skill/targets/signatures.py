"""The SDK's API as a target: new names, keywords and defaults. sdk/transforms/ rewrites the code."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, get_args

from skilltune.errors import UnusableEditError
from skilltune.sdk import Sdk
from skilltune.sdk.transforms import (
    AcceptOneOrMany,
    AliasKeyword,
    AliasName,
    ApiChange,
    Export,
    GiveDefault,
    PointTo,
    RefusedChangeError,
    Rename,
    apply_api_change,
    breaking_changes,
    describe_change,
    rewrite_calls,
    smoke_script,
)
from skilltune.sdk.transforms.changes import AnyApiChange
from skilltune.skill.targets.base import CandidateDraft, CheckContext, Target
from skilltune.tasks import Task

if TYPE_CHECKING:
    from skilltune.skill.edits import Edit

MOST_REWRITTEN = 6  # solutions that are run in a change's new spelling


class SignaturesTarget(Target[ApiChange]):
    """Changes what the SDK accepts, and checks that the old spelling and the new both work."""

    kinds = get_args(AnyApiChange)
    scope = title = "signatures"

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        draft.sdk = revised_sdk(draft.start.sdk, edits)
        draft.sdk_files |= revised_files(draft.start.sdk, edits)

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        before, after = (revised_sdk(context.start.sdk, side.edits) for side in (context.before, context.after))
        if breaks := breaking_changes(before, after):
            return f"it breaks the API: {breaks[0]}"
        solved = [task for task in context.training if task.solution]
        programs = []
        for made, change in enumerate(self.changes_in(edit)):
            if error := context.run(smoke_script(after, change)):
                return f"the new spelling does not work: {error}"
            # A later change may name what an earlier one made, which no solution can have used.
            with suppress(RefusedChangeError, KeyError) if made else nullcontext():
                programs += [(task, code, " in the new spelling") for task, code in _rewritten(before, change, solved)]
        programs += [(task, task.solution or "", "") for task in solved]

        def problem(program: tuple[Task, str, str]) -> str | None:
            task, code, how = program
            why = context.grade(task, code)
            return None if why is None else f"the solution of {task.id} fails{how}: {why}"

        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        try:
            return next(filter(None, pool.map(problem, programs)), None)
        finally:
            pool.shutdown(cancel_futures=True)

    def describe(self, change: ApiChange) -> str:
        return describe_change(change)

    def touches_sdk(self, change: ApiChange) -> bool:
        return True

    def shows_outside_skill(self, change: ApiChange) -> bool:
        return isinstance(change, PointTo)

    def only_accepts_more(self, change: ApiChange) -> bool:
        return isinstance(change, AliasKeyword | AcceptOneOrMany | GiveDefault | AliasName | Export)


def revised_sdk(sdk: Sdk, edits: Iterable[Edit]) -> Sdk:
    """The SDK with the edits' changes to its signatures, and none to its docstrings."""
    return with_api_changes(sdk, SignaturesTarget().changes_in(*edits))


def revised_files(sdk: Sdk, edits: Iterable[Edit]) -> dict[str, bytes | None]:
    """The SDK's files that the edits' changes to signatures alter."""
    revised = revised_sdk(sdk, edits)
    return {} if revised is sdk else {path: text for path, text in revised.sources.items() if text != sdk.sources[path]}


def with_api_changes(sdk: Sdk, changes: Iterable[ApiChange]) -> Sdk:
    return _with_api_changes(_ByIdentity(sdk), tuple(changes))


def present_name(symbol: str, changes: Iterable[ApiChange]) -> str:
    """What the symbol is called once the changes have been made."""
    for change in changes:
        if isinstance(change, Rename) and f"{symbol}.".startswith(f"{change.symbol}."):
            symbol = f"{change.symbol.rpartition('.')[0]}.{change.name}{symbol.removeprefix(change.symbol)}"
    return symbol


@dataclass(frozen=True)
class _ByIdentity:
    """Keys a cache by an SDK without hashing all of it."""

    sdk: Sdk

    def __hash__(self) -> int:
        return id(self.sdk)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.sdk is self.sdk


@lru_cache(maxsize=256)
def _with_api_changes(start: _ByIdentity, changes: tuple[ApiChange, ...]) -> Sdk:
    if not changes:
        return start.sdk
    earlier, last = changes[:-1], changes[-1]
    sdk = _with_api_changes(start, earlier)
    try:
        return apply_api_change(sdk, last.model_copy(update={"symbol": present_name(last.symbol, earlier)}))
    except RefusedChangeError as refusal:
        raise UnusableEditError(str(refusal)) from None


def _rewritten(sdk: Sdk, change: ApiChange, tasks: Sequence[Task]) -> list[tuple[Task, str]]:
    programs = ((task, rewrite_calls(task.solution or "", sdk, change)) for task in tasks)
    return [(task, code) for task, code in programs if code and code != task.solution][:MOST_REWRITTEN]
