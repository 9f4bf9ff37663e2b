"""Implements the methods of `Workspace`, and converts their results to the API's types."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from skilltune import api_types, store
from skilltune.api.results import Comparison, Evaluation, Result, Shift
from skilltune.errors import InputError, StoppedError
from skilltune.onboarding.render import render_skill
from skilltune.printable import printable
from skilltune.run.commands.evaluate import Thresholds, score_version
from skilltune.run.commands.start import start_run
from skilltune.run.context import Overrides
from skilltune.run.resuming.resume import resume_run
from skilltune.run.scratch import leaving_tempdir_alone
from skilltune.store.checking import RunOptions
from skilltune.store.run_reader import read_run
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import SPLITS, Split
from skilltune.user_function import UserFunction, UserFunctionError
from skilltune.workspace import Workspace, find_runs, open_workspace

_LOG = logging.getLogger("skilltune")


class WorkspaceCall:
    """One call of the API, as a context manager that holds the workspace and the user's own functions."""

    def __init__(
        self,
        root: Path,
        *,
        agent: api_types.Agent | None,
        scorer: api_types.Scorer | None,
        proposer: api_types.Proposer | None = None,
    ) -> None:
        self._workspace = Workspace(root)
        self._failures: list[UserFunctionError] = []
        given = {"agent": agent, "proposer": proposer, "scorer": scorer}
        own = {role: UserFunction(role, each, self._failures) for role, each in given.items() if each is not None}
        self._overrides = Overrides(
            functions=own,
        )
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(leaving_tempdir_alone())
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._open.close()
        if isinstance(error, StoppedError) and self._failures:  # a rollout that was stopped ended before the cause did
            raise self._failures[0]

    def evaluate(self, *, split: Split | None, ref: str | None, against: str | None, with_skill: bool) -> Evaluation:
        if split not in (None, *SPLITS):
            raise InputError(f"split should be 'train', 'val' or 'test', not {split!r:.60}")
        if "" in (ref, against):
            raise InputError(f"{'ref' if ref == '' else 'against'} is empty; name a commit, branch or tag")
        thresholds = Thresholds(against=against, max_drop=None, fail_under=None)
        found = score_version(
            self._workspace,
            LoggedProgress(),
            split=split,
            ref=ref,
            with_skill=with_skill,
            thresholds=thresholds,
            overrides=self._overrides,
        )
        return Evaluation(
            run=found.run,
            score=found.score,
            scores={result.id: result.score for result in found.results},
            problems={result.id: result.problem for result in found.results if result.status != "passed"},
            against=_comparison(found.against.comparison if found.against else None),
            json=found.model_dump(mode="json"),
            effort=found.effort.model_dump(exclude_none=True) if found.effort else {},
        )

    def run(self, *, seed: int, explore: bool, from_run: str | None) -> Result:
        if not (isinstance(seed, int) and 0 <= seed < 2**32):
            raise InputError(f"seed should be a whole number from 0 to {2**32 - 1}, not {seed!r:.60}")
        request = RunOptions(seed=seed, explore=explore, earlier_run=from_run, own=self._overrides.names)
        return stored_result(
            self._workspace.root, start_run(self._workspace, LoggedProgress(), request, self._overrides).run
        )

    def resume(self, run: str | None) -> Result:
        result = resume_run(
            self._workspace, LoggedProgress(), run, RunOptions(own=self._overrides.names), self._overrides
        )
        return stored_result(self._workspace.root, result.run)


def root_of(path: Path) -> Path:
    if not (path := path.expanduser()).exists():  # or a misspelt folder would stand for the workspace above it
        raise InputError("no such file or folder", file=path)
    return open_workspace(path).root


def rendered_skill(root: Path, out: Path | None) -> str:
    rendered = render_skill(Workspace(root), out)
    for note in rendered.notes:
        LoggedProgress().say(note)
    return rendered.skill


def stored_result(root: Path, run: str | None) -> Result:
    with read_run(find_runs(root), run) as record:
        result = record.result
        return Result(
            run=result.run,
            outcome=result.outcome,
            claim=result.claim,
            baseline=result.baseline,
            branch=result.branch,
            resumable=result.resumable,
            skill=record.after.skill,
            gate=_comparison(result.gate),
            test=_comparison(result.test),
            json=result.model_dump(mode="json"),
        )


def _comparison(found: store.Comparison | None) -> Comparison | None:
    if not found:
        return None
    return Comparison(
        **found.model_dump(include={"tasks", "before", "after", "low", "high", "p_value"}),
        effort=_shifts(found.effort),
        effort_against_no_skill=_shifts(found.no_skill.effort if found.no_skill else None),
    )


def _shifts(effort: store.EffortChange | None) -> dict[str, Shift]:
    known = effort.model_dump(include={"turns", "tokens", "dollars"}, exclude_none=True) if effort else {}
    return {measure: Shift(**figures) for measure, figures in known.items()}


class LoggedProgress:
    """Sends a run's progress to the `skilltune` logger."""

    def begin(self, step: str, total: int | None = None) -> None:
        self.say(step)

    def say(self, text: str) -> None:
        _LOG.info("%s", printable(text))

    def proposal_judged(self, proposal: ProposalResult) -> None:
        reason = f"{proposal.edit.reason:.100}; " if proposal.edit else ""
        self.say(f"{proposal.trial} {proposal.outcome} {proposal.proposer}: {reason}{proposal.detail}")

    def advance(self) -> None: ...

    def rollout_done(self, expected: float) -> None: ...

    def pause(self) -> None: ...
