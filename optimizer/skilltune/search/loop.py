"""The steps of a search, and when it moves from one to the next."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from optuna.storages import BaseStorage

from skilltune.errors import BudgetSpentError
from skilltune.execution.base import Executor
from skilltune.proposers.base import Proposer
from skilltune.search.harms import remove_harms
from skilltune.search.layout import try_layout
from skilltune.search.proposals import Proposals
from skilltune.search.pruner import ScreeningPruner
from skilltune.search.removals import offer_room
from skilltune.search.reserves import Reserves, affordable_gate_rounds, set_aside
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


_NOBODY = SearchObserver()


def search(
    problem: SearchProblem,
    proposers: Sequence[Proposer],
    executor: Executor,
    *,
    observer: SearchObserver = _NOBODY,
    storage: BaseStorage | None = None,
    settings: SearchSettings = DEFAULT_SEARCH,
) -> SearchResult:
    """Measures the start, and searches from it until the budget or the ideas run out.

    Given the same answers from the executor it takes the same course, which resuming relies on.
    """
    state = measure_start(problem, executor, settings)
    observer.on_measured(state.measured, state.clusters.groups)
    offer_room(state, problem.spare_moves)
    state.is_frugal = any(each.is_thorough for each in proposers) and state.rollouts_left() <= settings.few_rollouts
    return _Search(state, proposers, set_aside(state), observer, storage).run()


class _Search:
    """One search, from the measured start to its finalist."""

    def __init__(
        self,
        state: SearchState,
        proposers: Sequence[Proposer],
        reserves: Reserves,
        observer: SearchObserver,
        storage: BaseStorage | None,
    ) -> None:
        self._state, self._settings, self._reserves, self._observer = state, state.settings, reserves, observer
        self._sampler = EditSampler(state, proposers)
        self._study = create_study(state, self._sampler, ScreeningPruner(state.settings), storage)
        self._proposals = Proposals(state, self._study, proposers, observer.on_proposal)
        self._thorough = [proposer for proposer in proposers if proposer.is_thorough]
        self._has_quick_proposers = any(not (each.is_thorough or each.is_free) for each in proposers)

    def run(self) -> SearchResult:
        try:
            self._report_best()
            self._run([self._measure_passing_groups()])
            self._screen_earlier_edits()
            for proposer in self._thorough:
                self._ask_thoroughly(proposer)
            self._run(chain(self._proposal_trials(), self._whole_set_trials()))
            self._run(self._last_free_edits())
            self._state.reserved -= self._reserves.harms
            self._run([remove_harms(self._state)])
        except BudgetSpentError as spent:
            self._state.stopped = spent.limit
            fail_unfinished(self._study)
        except BaseException:
            self._report_best()
            raise
        gate_rounds = affordable_gate_rounds(self._state, self._reserves)
        add_finalist(self._study, self._state)
        result = self._result(finalist_of(self._study), gate_rounds)
        self._observer.on_best(result)
        return result

    def _run(self, trials: Iterable[Pausable[object] | None]) -> None:
        for _ in self._state.scheduler.run(trials):
            self._state.retire_edits()
            self._report_best()

    def _measure_passing_groups(self) -> Pausable[None]:
        """Runs more tasks of each group that has shown no failure and no waste, which are what proposers aim at."""
        state, start, group_of = self._state, self._state.problem.trimmed_start, self._state.clusters.group_of
        rollouts = 0 if state.is_frugal else self._settings.passing_groups_share * state.rollouts_left()
        while rollouts >= 1 and state.rollouts_left() >= 1:
            known = state.history.groups_with_lessons(start)
            if not (tasks := [task for task in state.history.never_run(start) if group_of[task] not in known]):
                return
            tasks = tasks[: int(min(self._settings.batch * len(set(group_of[tasks])), rollouts))]
            rollouts -= len(tasks)
            yield from state.roll_out(start, tasks, "measure")

    def _screen_earlier_edits(self) -> None:
        """One at a time, since each may have been built on the last."""
        for edit in self._state.problem.earlier_edits:
            if self._may_propose(keep=0):
                self._run([self._proposals.screen_earlier(edit)])

    def _ask_thoroughly(self, proposer: Proposer) -> None:
        """One call at a time, since each reads the rollouts of the last, for as long as they pay and are paid for."""
        state, settings, proposals = self._state, self._settings, self._proposals
        others = 1 - settings.thorough_share if self._has_quick_proposers and not state.is_frugal else 0
        keep = max(self._reserves.whole_sets, others * min(state.rollouts_left(), settings.many_rollouts))
        most = max(settings.thorough_proposals, (1 - others) * self._proposals_left())
        misses = calls = 0
        while proposals.has_queued(proposer) or (misses < settings.thorough_misses and calls < most):
            rollouts, full = state.rollouts_left() - keep, sum(settings.spread_batches)
            if rollouts < full / 2 or self._proposals_left() < 1:
                if state.is_frugal and calls:  # on what is left, a small edit could join the best set only by luck
                    self._may_propose(keep=full / 2)
                return
            # Rather a task fewer for each edit than a last one with too few to judge it.
            edits = min(self._proposals_left(), max(1, round(min(rollouts / full, settings.thorough_proposals))))
            is_call, made = not proposals.has_queued(proposer), proposals.made
            best = state.survivors.build(state.best())
            self._run([proposals.propose_thoroughly(proposer, int(min(full, rollouts / edits)))])
            if proposals.made == made:
                return
            calls += is_call
            misses = 0 if self._is_clearly_better_than(best) else misses + is_call

    def _is_clearly_better_than(self, before: Candidate) -> bool:
        """Whether the best set now is. Idle edits join it by luck, and must not keep a dear proposer going."""
        state, settings = self._state, self._settings
        now = state.survivors.build(state.best())
        saving = state.saving(now, before, range(len(state.problem.training)))
        return state.estimate(now) - state.estimate(before) >= settings.clear_gain or saving >= settings.clear_saving

    def _proposal_trials(self) -> Iterator[Pausable[object] | None]:
        state, for_whole_sets = self._state, self._reserves.whole_sets
        while not state.stopped:
            has_edits = bool(state.survivors.edits.keys() - state.survivors.for_room)
            trial = self._next_proposal() if self._may_propose(keep=for_whole_sets if has_edits else 0) else None
            if trial or not (state.stopped or self._stop_ahead_of_screenings()):
                yield trial

    def _next_proposal(self) -> Pausable[object] | None:
        """Free edits go first. They count as proposals, so those that come to nothing may take only about half."""
        proposals, has_others = self._proposals, self._sampler.has_proposal()
        may_be_free = proposals.wasted_free < proposals.made / 2 + self._settings.most_rejections or not has_others
        if may_be_free and (trial := proposals.next_free_edit()):
            return trial
        return proposals.propose() if has_others else self._look_for_failures()

    def _look_for_failures(self) -> Pausable[object] | None:
        """Runs the best set where it may yet fail. If there is no such task, the search is exhausted."""
        state = self._state
        if self._proposals.are_under_way:
            return None
        best = state.survivors.build(state.best())
        taken = {task for each in state.scheduler.in_flight for task in each.tasks}
        if tasks := [task for task in state.history.may_hide_failures(best) if task not in taken]:
            return state.roll_out(best, tasks[: self._settings.layout_tasks], "measure")
        state.stopped = "" if state.scheduler.in_flight else "exhausted"
        return None

    def _whole_set_trials(self) -> Iterator[Pausable[object] | None]:
        while True:
            if self._sampler.has_whole_set():
                trial = self._study.ask()
                yield (
                    revisit(self._state, trial) if suggest_kind(trial) == "revisit" else try_layout(self._state, trial)
                )
            else:
                yield None

    def _last_free_edits(self) -> Iterator[Pausable[object] | None]:
        """The rollouts of the whole sets may have shown failures that cost nothing to cure."""
        while True:
            may_go_on = self._state.rollouts_left() >= 0 and self._has_proposals_left()
            yield self._proposals.next_free_edit() if may_go_on else None

    def _report_best(self) -> None:
        if self._observer is not _NOBODY:  # the estimates would be a fifth of a simulation's time
            self._observer.on_best(self._result(self._state.best(), self._reserves.gate_rounds))

    def _result(self, edits: EditSet, gate_rounds: int) -> SearchResult:
        state, best = self._state, self._state.survivors.build(edits)
        return SearchResult(best, state.estimates(best), self._proposals.made, state.stopped, gate_rounds)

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
        return self._proposals_left() >= 1

    def _proposals_left(self) -> float:
        return self._state.executor.remaining(self._proposals.made + len(self._state.scheduler.in_flight)).proposals
