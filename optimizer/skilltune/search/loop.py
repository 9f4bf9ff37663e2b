"""Which trial comes next, and when the search is over."""

from collections.abc import Callable, Iterator, Sequence

from optuna.trial import FrozenTrial

from skilltune.errors import BudgetSpentError
from skilltune.frozen import Frozen
from skilltune.proposers.base import Brief, Proposer
from skilltune.search.combine import COMBINE_TASKS, knobs_at_rest
from skilltune.search.harms import remove_harms, rollouts_for_harms
from skilltune.search.pool import KNOBS
from skilltune.search.revisit import REVISIT_TASKS, most_telling
from skilltune.search.scouting import of_quiet_groups, where_failures_may_hide
from skilltune.search.screen import BATCH
from skilltune.search.state import State
from skilltune.search.trials import MOST_MISSES, Trials
from skilltune.search.turns import Steps
from skilltune.skill import Candidate, Edit
from skilltune.store import Effect
from skilltune.store.run_records import ProposalResult
from skilltune.verdict.losses import RECHECK_PAIRS

ROLLOUTS_PER_PROPOSAL = 7  # on average, for estimates
COMBINE_SHARE = 0.2
MOST_COMBINATIONS = 12
REVISITS_AN_EDIT = 2
MOST_FRUITLESS_PROPOSALS = 50
SCOUTING_SHARE = 0.15
GATE_SHARE = 0.3  # of the rollouts of the search and the gate together
MOST_ROUNDS = 8
RECHECK_SHARE = 0.125
HARM_SHARE = 0.08


def gate_rounds(measured: int, left: float, proposals: float, *, a_round: int) -> int:
    """`left` is for the search after measuring, with one round set aside."""
    searching = min(left, ROLLOUTS_PER_PROPOSAL * proposals + MOST_COMBINATIONS * COMBINE_TASKS)
    return max(1, round(min(MOST_ROUNDS, GATE_SHARE * (measured + searching + a_round) / a_round)))


class Found(Frozen):
    best: Candidate
    effects: dict[str, Effect]  # of every edit that was run
    added_tokens: dict[str, int]
    estimates: dict[str, float]  # of every candidate that was run, and of the best
    harmful: frozenset[str]  # the edits that were seen to break a group of tasks
    proposals: int
    stopped: str  # a limit of the budget, "exhausted" or "stalled"
    gate_rounds: int  # that rollouts were kept for


class Search:
    def __init__(
        self,
        state: State,
        proposers: Sequence[Proposer],
        *,
        on_verdict: Callable[[ProposalResult], None] = lambda verdict: None,
        on_trial: Callable[[FrozenTrial], None] = lambda trial: None,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self._state = state
        self._free_proposers = [proposer for proposer in proposers if proposer.is_free]
        self._trials = Trials(state, [proposer for proposer in proposers if not proposer.is_free], on_verdict, on_trial)
        self._on_step = on_step
        self._combinations = 0
        self._revisits = 0
        self._gate_rounds = 1
        self._stopped = ""

    def run(self, earlier: Sequence[Edit] = (), *, gate_round: int = 0, is_gated: bool = False) -> None:
        """`earlier` edits are screened first, in their order, as any proposal would be.

        `gate_round` is the rollouts that one more round of the gate would take, or 0 where it would add nothing.
        A search that `is_gated` also leaves some rollouts for running lost tasks again.
        """
        state, take = self._state, self._state.turns.take
        for_lost_tasks = self._hold_back(2 * RECHECK_PAIRS if is_gated else 0, RECHECK_SHARE)
        if gate_round:
            measured, proposals = len(state.start_scores), state.executor.remaining().proposals
            self._gate_rounds = gate_rounds(measured, state.rollouts_left()[0], proposals, a_round=gate_round)
            state.held_back += (self._gate_rounds - 1) * gate_round
        for_harms = self._hold_back(rollouts_for_harms(state), HARM_SHARE)
        for_combining = min(COMBINE_SHARE * state.rollouts_left()[0], MOST_COMBINATIONS * COMBINE_TASKS)
        scouting = iter([self._scout(SCOUTING_SHARE * state.rollouts_left()[0])])
        rechecks, harms = iter(earlier), iter([remove_harms(state)])
        try:
            take(lambda: next(scouting, None), self._end_step)
            take(lambda: self._next_recheck(rechecks), self._end_step)
            take(lambda: self._next_trial(keep=for_combining if self._has_edits_to_combine else 0), self._end_step)
            take(self._next_last_free_edit, self._end_step)
            state.held_back -= for_harms
            take(lambda: next(harms, None), self._end_step)
        except BudgetSpentError as spent:
            self._stopped = spent.limit
            self._trials.notebook.give_up()
        if self._gate_rounds > 1:
            spare = max(0, self._left_for_the_gate() - for_lost_tasks)
            self._gate_rounds = min(self._gate_rounds, 1 + int(spare // gate_round))

    def found(self) -> Found:
        """The best set so far, also of a search that was cut short."""
        state = self._state
        best, beliefs = state.pool.build(state.best()), state.credit.beliefs()
        candidates = state.tried | {best.id: tuple(edit.id for edit in best.edits)}
        return Found(
            best=best,
            effects=state.last_effects | {edit: state.credit.effect(edit) for edit in beliefs.effects},
            added_tokens=self._trials.screened_tokens | state.pool.added_tokens,
            estimates=state.last_estimates | {name: beliefs.value(edits) for name, edits in candidates.items()},
            harmful=frozenset(state.harmful),
            proposals=self._trials.outcomes.total(),
            stopped=self._stopped,
            gate_rounds=self._gate_rounds,
        )

    def _hold_back(self, most: int, share: float) -> int:
        """Keeps rollouts from the search, up to that share of what it has left, and says how many."""
        kept = int(min(most, share * max(0, self._state.rollouts_left()[0])))
        self._state.held_back += kept
        return kept

    @property
    def _has_edits_to_combine(self) -> bool:
        return bool(self._state.pool.edits.keys() - self._state.pool.for_room)

    def _left_for_the_gate(self) -> float:
        """Other limits than rollouts are reckoned with a margin, so a little less than was kept will do."""
        left, limit, _ = self._state.executor.remaining()
        return min(max(0, left) * (1 if limit == "rollouts" else 1.2), self._state.held_back)

    def _end_step(self) -> None:
        self._state.retire_edits()
        self._on_step()

    def _scout(self, rollouts: float) -> Steps[None]:
        """Without this, a group whose few measured tasks passed would wait until all the others were spent."""
        state = self._state
        while (tasks := of_quiet_groups(state)) and rollouts >= 1 and state.rollouts_left()[0] >= 1:
            tasks = tasks[: int(min(len(tasks), rollouts))]
            rollouts -= len(tasks)
            yield from state.roll_out(state.trimmed_start, tasks, "measure")

    def _next_recheck(self, earlier: Iterator[Edit]) -> Steps[object] | None:
        """One at a time, since each may have been built on the last."""
        edit = None if self._state.turns.waits else next(earlier, None)
        return self._trials.recheck(edit) if edit and not self._must_stop(keep=0) else None

    def _next_trial(self, keep: float) -> Steps[object] | None:
        """Revisits and knobs come last. Given edits enough, they fill the slots that the last screenings leave idle."""
        state = self._state
        if not self._stopped and (trial := self._next_proposal(keep)):
            return trial
        if not self._stopped and 2 * len(state.pool.edits) >= MOST_COMBINATIONS and not self._has_proposals_left():
            self._stopped = "proposals"
        return self._next_combination() if self._stopped else None

    def _next_proposal(self, keep: float) -> Steps[object] | None:
        """Free edits go first. They count as proposals, so those that come to nothing may take only about half."""
        if self._must_stop(keep):
            return None
        free = {proposer.name for proposer in self._free_proposers}
        outcomes = self._trials.outcomes
        wasted = sum(count for (name, outcome), count in outcomes.items() if name in free and outcome != "survived")
        has_others = bool(self._trials.brief_sampler().open_groups)
        if (wasted < outcomes.total() / 2 + MOST_MISSES or not has_others) and (trial := self._next_free_edit()):
            return trial
        if has_others:
            return self._trials.propose()
        return self._look_for_failures()

    def _next_combination(self) -> Steps[object] | None:
        """Where the skill has knobs, they get half of the rollouts."""
        state = self._state
        unneeded = state.pool.for_room - state.best()
        made = sum(edit.proposer != KNOBS and edit.id not in unneeded for edit in state.pool.edits.values())
        left = state.rollouts_left()[0]
        may_combine = self._combinations < min(MOST_COMBINATIONS, 2 * made) and left >= COMBINE_TASKS / 2
        may_combine = may_combine and bool(knobs_at_rest(state))
        is_knobs_turn = COMBINE_TASKS * (self._combinations - 1) <= REVISIT_TASKS * self._revisits
        may_revisit = self._revisits < REVISITS_AN_EDIT * made and left >= 1
        if may_revisit and not (may_combine and is_knobs_turn) and (probe := most_telling(state)):
            self._revisits += 1
            return self._trials.revisit(probe)
        if may_combine:
            self._combinations += 1
            return self._trials.combine(best_as_it_is=self._combinations % 2 == 1)
        return None

    def _next_last_free_edit(self) -> Steps[object] | None:
        may_go_on = self._state.rollouts_left()[0] >= 0 and self._has_proposals_left()
        return self._next_free_edit() if may_go_on else None

    def _must_stop(self, keep: float) -> bool:
        """Only for now, if trials are under way: they may need less than is kept for them, or find something."""
        left, limit = self._state.rollouts_left()
        under_way = len(self._state.turns.waits)
        reason = self._stopped
        if left < keep + BATCH * (1 + under_way):
            reason = limit
        elif not self._has_proposals_left():
            reason = "proposals"
        elif self._trials.fruitless >= MOST_FRUITLESS_PROPOSALS:
            reason = "stalled"
        if not under_way:
            self._stopped = reason
        return bool(reason)

    def _has_proposals_left(self) -> bool:
        made = self._trials.outcomes.total() + len(self._state.turns.waits)
        return self._state.executor.remaining(made).proposals >= 1

    def _next_free_edit(self) -> Steps[object] | None:
        state = self._state
        for proposer in self._free_proposers:
            best = state.pool.build(base := state.best())
            failures = tuple(state.evidence.every_failure(best))
            brief = Brief(
                candidate=best, failures=failures, successes=(), untried=(), verdicts=tuple(self._trials.verdicts)
            )
            if (edit := state.executor.propose(proposer, brief)()) and edit.id not in self._trials.screening:
                return self._trials.judge(self._trials.notebook.ask(), proposer.name, edit, base, None)
        return None

    def _look_for_failures(self) -> Steps[object] | None:
        state = self._state
        if self._trials.has_edits_under_way:
            return None
        best = state.pool.build(state.best())
        taken = {task for wait in state.turns.waits for task in wait.tasks}
        if tasks := [task for task in where_failures_may_hide(state, best) if task not in taken][:COMBINE_TASKS]:
            return state.roll_out(best, tasks, "measure")
        self._stopped = "" if state.turns.waits else "exhausted"
        return None
