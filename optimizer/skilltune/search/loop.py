"""The steps of a search, and how it shares its budget among them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from optuna.storages import BaseStorage

from skilltune.errors import BudgetSpentError
from skilltune.execution.base import Executor
from skilltune.proposers.base import Proposer
from skilltune.search.harms import remove_harms, rollouts_for_harms
from skilltune.search.layout import try_layout
from skilltune.search.proposals import Proposals
from skilltune.search.pruner import ScreeningPruner
from skilltune.search.removals import offer_room
from skilltune.search.revisit import revisit
from skilltune.search.sampler import EditSampler
from skilltune.search.scheduler import Pausable
from skilltune.search.settings import DEFAULT_SEARCH, SearchSettings
from skilltune.search.state import SearchProblem, SearchState, measure_start
from skilltune.search.study import add_finalist, create_study, fail_unfinished, finalist_of, suggest_kind
from skilltune.search.survivors import EditSet
from skilltune.skill import Candidate
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult, SearchEstimates
from skilltune.verdict.losses import RECHECK_PAIRS


class SearchResult(NamedTuple):
    """The best set of edits that a search has found, and what it believes of everything that it tried."""

    best: Candidate
    estimates: SearchEstimates
    proposals: int
    stopped: str  # a limit of the budget, "exhausted" or "stalled"
    gate_rounds: int  # that rollouts were kept for


class SearchObserver:
    """Is told how a search goes. This one does nothing; a subclass may end the search by raising an error."""

    def on_measured(self, rollouts: Sequence[Rollout], groups: int) -> None:
        """The start has had its first rollouts, and the tasks are in that many groups."""

    def on_proposal(self, result: ProposalResult) -> None:
        """A proposal has been judged."""

    def on_best(self, so_far: SearchResult) -> None:
        """Called after every step, and when the search ends in any way, so that an interrupted run keeps its best."""


def search(
    problem: SearchProblem,
    proposers: Sequence[Proposer],
    executor: Executor,
    *,
    observer: SearchObserver | None = None,
    storage: BaseStorage | None = None,
    settings: SearchSettings = DEFAULT_SEARCH,
) -> SearchResult:
    """Measures the start, and searches from it until the budget or the ideas run out.

    Given the same answers from the executor it takes the same course, which resuming relies on.
    """
    observer = observer or SearchObserver()
    state = measure_start(problem, executor, settings)
    observer.on_measured(state.measured, state.clusters.groups)
    offer_room(state, problem.spare_moves)
    return _Search(state, proposers, observer, storage).run()


class _Search:
    def __init__(
        self, state: SearchState, proposers: Sequence[Proposer], observer: SearchObserver, storage: BaseStorage | None
    ) -> None:
        self._state, self._settings, self._observer = state, state.settings, observer
        self._sampler = EditSampler(state, proposers)
        self._study = create_study(state, self._sampler, ScreeningPruner(state.settings), storage)
        self._proposals = Proposals(state, self._study, proposers, observer.on_proposal)
        self._gate_rounds = 1

    def run(self) -> SearchResult:
        state, settings = self._state, self._settings
        self._report_best()
        for_lost_tasks = self._reserve(2 * RECHECK_PAIRS if state.problem.is_gated else 0, settings.lost_tasks_share)
        self._reserve_gate_rounds()
        for_harms = self._reserve(rollouts_for_harms(state), settings.harm_share)
        for_whole_sets = min(settings.whole_set_share * state.rollouts_left(), settings.whole_set_rollouts)
        try:
            self._run([self._measure_passing_groups()])
            self._screen_earlier_edits()
            self._run(self._trials(for_whole_sets))
            self._run(self._last_free_edits())
            state.reserved -= for_harms
            self._run([remove_harms(state)])
        except BudgetSpentError as spent:
            state.stopped = spent.limit
            fail_unfinished(self._study)
        except BaseException:
            self._report_best()
            raise
        self._fit_gate_rounds(for_lost_tasks)
        add_finalist(self._study, state)
        result = self._result(finalist_of(self._study))
        self._observer.on_best(result)
        return result

    def _run(self, trials: Iterable[Pausable[None] | None]) -> None:
        for _ in self._state.scheduler.run(trials):
            self._state.retire_edits()
            self._report_best()

    def _measure_passing_groups(self) -> Pausable[None]:
        """Runs more tasks of each group that has shown no failure, since a proposer can aim only at failures."""
        state, start, group_of = self._state, self._state.problem.trimmed_start, self._state.clusters.group_of
        rollouts = self._settings.passing_groups_share * state.rollouts_left()
        while rollouts >= 1 and state.rollouts_left() >= 1:
            failing = state.history.failing_groups(start)
            if not (tasks := [task for task in state.history.never_run(start) if group_of[task] not in failing]):
                return
            tasks = tasks[: int(min(self._settings.batch * len(set(group_of[tasks])), rollouts))]
            rollouts -= len(tasks)
            yield from state.roll_out(start, tasks, "measure")

    def _screen_earlier_edits(self) -> None:
        """One at a time, since each may have been built on the last."""
        for edit in self._state.problem.earlier_edits:
            if self._may_propose(keep=0):
                self._run([self._proposals.screen_earlier(edit)])

    def _trials(self, for_whole_sets: float) -> Iterator[Pausable[None] | None]:
        """Proposals until they stop, and then whole sets."""
        state = self._state
        while not state.stopped:
            has_edits = bool(state.survivors.edits.keys() - state.survivors.for_room)
            trial = self._next_proposal() if self._may_propose(keep=for_whole_sets if has_edits else 0) else None
            if trial or not (state.stopped or self._stop_ahead_of_screenings()):
                yield trial
        while True:
            yield self._try_whole_set() if self._sampler.has_whole_set() else None

    def _next_proposal(self) -> Pausable[None] | None:
        """Free edits go first. They count as proposals, so those that come to nothing may take only about half."""
        proposals, has_others = self._proposals, self._sampler.has_proposal()
        may_be_free = proposals.wasted_free < proposals.made / 2 + self._settings.most_rejections or not has_others
        if may_be_free and (trial := proposals.next_free_edit()):
            return trial
        return proposals.propose() if has_others else self._look_for_failures()

    def _look_for_failures(self) -> Pausable[None] | None:
        """Runs the best set where it may yet fail. If there is no such task, the search is exhausted."""
        state = self._state
        if self._proposals.are_under_way:
            return None
        best = state.survivors.build(state.best())
        taken = {task for each in state.scheduler.in_flight for task in each.tasks}
        if tasks := [task for task in state.history.may_hide_failures(best) if task not in taken]:
            return self._measure(best, tasks[: self._settings.layout_tasks])
        state.stopped = "" if state.scheduler.in_flight else "exhausted"
        return None

    def _measure(self, candidate: Candidate, tasks: Sequence[int]) -> Pausable[None]:
        yield from self._state.roll_out(candidate, tasks, "measure")

    def _try_whole_set(self) -> Pausable[None]:
        trial = self._study.ask()
        return (revisit if suggest_kind(trial) == "revisit" else try_layout)(self._state, trial)

    def _last_free_edits(self) -> Iterator[Pausable[None] | None]:
        """The rollouts of the whole sets may have shown failures that cost nothing to cure."""
        while True:
            may_go_on = self._state.rollouts_left() >= 0 and self._has_proposals_left()
            yield self._proposals.next_free_edit() if may_go_on else None

    def _report_best(self) -> None:
        self._observer.on_best(self._result(self._state.best()))

    def _result(self, edits: EditSet) -> SearchResult:
        state, best = self._state, self._state.survivors.build(edits)
        return SearchResult(best, state.estimates(best), self._proposals.made, state.stopped, self._gate_rounds)

    def _may_propose(self, keep: float) -> bool:
        """Whether another edit can be screened with `keep` rollouts to spare. If not, the proposals stop.

        They only pause while trials are under way, since those may need less than is kept for them, or find something.
        """
        state, under_way = self._state, len(self._state.scheduler.in_flight)
        left = state.executor.remaining(self._proposals.made + under_way)
        reason = state.stopped
        if left.rollouts - state.reserved < keep + self._settings.batch * (1 + under_way):
            reason = left.limit
        elif left.proposals < 1:
            reason = "proposals"
        elif self._proposals.fruitless >= self._settings.most_fruitless:
            reason = "stalled"
        if not under_way:
            state.stopped = reason
        return not reason

    def _stop_ahead_of_screenings(self) -> bool:
        """After the last proposal, whole sets may fill the slots that its screening leaves idle, given edits enough."""
        if 2 * len(self._state.survivors.edits) >= self._settings.most_layout_trials and not self._has_proposals_left():
            self._state.stopped = "proposals"
        return bool(self._state.stopped)

    def _has_proposals_left(self) -> bool:
        return (
            self._state.executor.remaining(self._proposals.made + len(self._state.scheduler.in_flight)).proposals >= 1
        )

    def _reserve(self, most: int, share: float) -> int:
        """Keeps rollouts from the trials, up to that share of what is left, and says how many."""
        kept = int(min(most, share * max(0, self._state.rollouts_left())))
        self._state.reserved += kept
        return kept

    def _reserve_gate_rounds(self) -> None:
        state = self._state
        if a_round := state.problem.gate_round:
            measured, left = sum(each.score is not None for each in state.measured), state.executor.remaining()
            rollouts = left.rollouts - state.reserved
            self._gate_rounds = self._settings.gate_rounds(measured, rollouts, left.proposals, a_round=a_round)
            state.reserved += (self._gate_rounds - 1) * a_round

    def _fit_gate_rounds(self, for_lost_tasks: int) -> None:
        """Drops the rounds that can no longer be paid for."""
        if self._gate_rounds > 1:
            state, left = self._state, self._state.executor.remaining()
            # Other limits than rollouts are reckoned with a margin, so a little less than was kept will do.
            kept = min(max(0, left.rollouts) * (1 if left.limit == "rollouts" else 1.2), state.reserved)
            self._gate_rounds = min(
                self._gate_rounds, 1 + int(max(0, kept - for_lost_tasks) // state.problem.gate_round)
            )
