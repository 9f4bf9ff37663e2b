"""What one trial does: propose an edit and screen it, or try a whole set."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from optuna.trial import FrozenTrial, Trial, TrialState

from skilltune.errors import UnusableEditError
from skilltune.proposers.base import Brief, Proposer
from skilltune.search.combine import knobs_at_rest, try_combination
from skilltune.search.notebook import Notebook
from skilltune.search.pool import KNOBS, ROOM_TO_PROPOSE, EditSet
from skilltune.search.removals import screen_removal
from skilltune.search.revisit import Probe
from skilltune.search.sampler import EDIT, GROUP, MADE_EDIT, PROPOSER, EditSampler, Situation
from skilltune.search.screen import Screened, admit, screen
from skilltune.search.state import State
from skilltune.search.turns import Steps
from skilltune.skill import Candidate, Edit, find_removal
from skilltune.store.run_records import Outcome, ProposalResult

MOST_MISSES = 3
LEFT_BY_A_TRIAL = 0.3  # of a group's headroom, while a trial for it is under way
AN_EDIT = 250  # tokens that a skill should have free, or half of a small cap
VERDICTS_KEPT = 250  # of a proposer, at least

Aim = tuple[str, int | None]  # a proposer and a group


class Trials:
    def __init__(
        self,
        state: State,
        proposers: Sequence[Proposer],
        on_verdict: Callable[[ProposalResult], None],
        on_trial: Callable[[FrozenTrial], None],
    ) -> None:
        self._state = state
        self._proposers = {proposer.name: proposer for proposer in proposers}
        self._on_verdict = on_verdict
        self._sampler = EditSampler(
            {name: each.prior_success_rate for name, each in self._proposers.items()}, state.seed
        )
        self.notebook = Notebook(self._sampler, on_trial)
        self.verdicts: list[ProposalResult] = []  # each proposer's latest
        self.outcomes: Counter[tuple[str, Outcome]] = Counter()  # of all, by proposer
        self.fruitless = 0  # proposals since one joined the best set
        self.screening: set[str] = set()
        self.screened_tokens: dict[str, int] = {}
        self._misses: Counter[Aim] = Counter()
        self._blanks: Counter[Aim] = Counter()  # times running that there was nothing to offer
        self._rests: Counter[Aim] = Counter()  # changes of the best set until it is asked again
        self._aims: set[Aim] = set()  # of each trial under way
        self._judged: set[str] = set()

    @property
    def has_edits_under_way(self) -> bool:
        return bool(self._aims or self.screening)

    def propose(self) -> Steps[None]:
        """From the situation that the sampler was last told of."""
        state, trial = self._state, self.notebook.ask()
        proposer = self._proposers[trial.suggest_categorical(PROPOSER, list(self._proposers))]
        group = trial.suggest_int(GROUP, 0, state.groups - 1) if proposer.needs_failures else None
        aim, beneath = (proposer.name, group), state.pool.build(base := state.best())
        self._aims.add(aim)
        try:
            edit = yield from state.turns.wait(state.executor.propose(proposer, self._brief(beneath, group)), beneath)
            # Its verdict names no edit, so that the edit's first verdict is that of its screening.
            if edit and edit.id in self.screening:
                raise UnusableEditError("it repeats an edit that is being screened")
        except UnusableEditError as unusable:
            self._misses[aim] += 1
            self._conclude(trial, self._verdict(trial, proposer.name, beneath, None, "rejected", str(unusable)))
        else:
            if edit is None:
                self._misses[aim] = MOST_MISSES
                self._blanks[aim] += 1
                self._rests[aim] = 2 ** (self._blanks[aim] - 1)
                self.notebook.tell(trial, TrialState.FAIL)
            else:
                del self._blanks[aim]
                if (yield from self.judge(trial, proposer.name, edit, base, group)) == "rejected":
                    self._misses[aim] += 1
        self._aims.remove(aim)

    def recheck(self, edit: Edit) -> Steps[Outcome]:
        pool = self._state.pool
        # On every earlier edit that still holds, if they fit, since it may have been built on them.
        everything = frozenset(pool.edits)
        base = everything if pool.can_build(everything) else self._state.best()
        return self.judge(self.notebook.ask(), edit.proposer, edit, base, self._group_of(edit))

    def judge(self, trial: Trial, proposer: str, edit: Edit, base: EditSet, group: int | None) -> Steps[Outcome]:
        state = self._state
        try:
            screened = yield from self._screen(trial, edit, base, group)
        except UnusableEditError as unusable:
            self._conclude(
                trial, self._verdict(trial, proposer, state.pool.build(base), edit, "rejected", str(unusable))
            )
            return "rejected"
        admitted, outcome = screened.admitted, screened.outcome
        edit = admitted.candidate.edits[-1]  # which may be the proposal without its removals
        self._judged.add(edit.id)
        self.screened_tokens[edit.id] = admitted.added_tokens
        if outcome == "survived":
            # It may have been retired while it waited for a comparison's other side.
            state.credit.introduce(edit.id, aimed_at=group)
            state.pool.add(edit, admitted.added_tokens, for_room=screened.is_for_room)
            trial.set_user_attr(MADE_EDIT, edit.id)
        verdict = self._verdict(trial, proposer, admitted.beneath, edit, outcome, screened.detail)
        self._conclude(trial, verdict, state.estimate(admitted.candidate))
        return outcome

    def _screen(self, trial: Trial, edit: Edit, base: EditSet, group: int | None) -> Steps[Screened]:
        state = self._state
        if edit.id in self._judged:
            raise UnusableEditError("it was tried before")
        self._judged.add(edit.id)
        removal = find_removal(state.start, state.pool.build(base), edit, tunes_skill=state.tunes_skill)
        self.screening.add(edit.id)
        try:
            if removal:
                group = self._group_of(edit) if group is None else group
                return (yield from screen_removal(state, trial, removal, base, group))
            return (yield from screen(state, trial, admit(state, edit, base), group))
        finally:
            self.screening.remove(edit.id)

    def _group_of(self, edit: Edit) -> int | None:
        """The one that most of the tasks behind the edit are in."""
        evidence = self._state.evidence
        groups = Counter(evidence.clusters.group_of[evidence.places_of([*edit.failures, *edit.sources])].tolist())
        return max(groups, key=groups.__getitem__, default=None)

    def combine(self, *, best_as_it_is: bool) -> Steps[None]:
        """Either checks the best set with its knobs at rest, or tries one that could be the best with TPE's knobs."""
        state = self._state
        self.brief_sampler(include=None if best_as_it_is else state.pool.best(state.credit.beliefs(state.rng)))
        trial = self.notebook.ask(knobs_at_rest(state) if best_as_it_is else None)
        chosen = _suggest_edits(trial, (edit for edit in state.pool.edits.values() if edit.proposer != KNOBS))
        value = yield from try_combination(state, trial, chosen)
        self.notebook.tell(trial, TrialState.FAIL if value is None else TrialState.COMPLETE, value)

    def revisit(self, probe: Probe) -> Steps[None]:
        state = self._state
        self.brief_sampler(include=probe.edits)
        trial = self.notebook.ask()
        candidate = state.pool.build(_suggest_edits(trial, state.pool.edits.values()))
        yield from state.roll_out(candidate, probe.tasks, "combine")
        self.notebook.tell(trial, TrialState.COMPLETE, state.estimate(candidate))

    def _conclude(self, trial: Trial, verdict: ProposalResult, value: float = 0) -> None:
        trial.set_user_attr("verdict", f"{verdict.outcome}: {verdict.detail}")
        trial.set_user_attr("reason", verdict.edit.reason if verdict.edit else None)
        if verdict.outcome == "survived":
            self.notebook.tell(trial, TrialState.COMPLETE, value)
        else:
            self.notebook.tell(trial, TrialState.PRUNED)
        self.fruitless += 1
        if verdict.outcome == "survived" and verdict.edit and verdict.edit.id in self._state.best():
            self.fruitless = 0
            self._reopen_aims()
        self._remember(verdict)
        self._on_verdict(verdict)

    def _reopen_aims(self) -> None:
        """A new skill may give a proposer something new to work on, but seldom one that keeps having nothing."""
        self._rests -= Counter(self._rests.keys())
        self._misses = Counter(dict.fromkeys(self._rests, MOST_MISSES))

    def _remember(self, verdict: ProposalResult) -> None:
        self.outcomes[verdict.proposer, verdict.outcome] += 1
        self.verdicts.append(verdict)
        own = [each.trial for each in self.verdicts if each.proposer == verdict.proposer]
        if len(own) >= 2 * VERDICTS_KEPT:
            forgotten = set(own[:VERDICTS_KEPT])
            self.verdicts = [each for each in self.verdicts if each.trial not in forgotten]

    def _brief(self, candidate: Candidate, group: int | None) -> Brief:
        state = self._state
        failures, successes, untried = state.evidence.cases(candidate, group)
        everywhere = state.evidence.cases(candidate, None)[0]
        own = () if group is None else tuple(failures)
        aimed_at = {case.task.id for case in own}
        pool, beliefs, cap = state.pool, state.credit.beliefs(), state.start.max_tokens
        wanted = max(ROOM_TO_PROPOSE * cap, min(AN_EDIT, cap / 2))
        # A proposer that is aimed at no failure may be looking for something to move.
        shown = pool.build(
            pool.with_moves(state.best(), beliefs, wanted) if group is None else pool.with_room(state.best(), beliefs)
        )
        return Brief(
            candidate=shown,
            wants_shorter=state.objective.per_1000_tokens > 0 or (bool(everywhere) and shown.tokens + wanted > cap),
            failures=own,
            other_failures=tuple(case for case in everywhere if case.task.id not in aimed_at),
            successes=tuple(successes),
            untried=tuple(untried),
            verdicts=tuple(self.verdicts),
        )

    def brief_sampler(self, include: EditSet | None = None) -> Situation:
        """The next trial starts from `include`, or else from the best set."""
        state, best = self._state, self._state.best()
        group_of, failing = state.evidence.clusters.group_of, state.evidence.failing_groups(state.pool.build(best))
        open_groups = {
            name: tuple(
                g
                for g in (failing if proposer.needs_failures else [None])
                if self._misses[name, g] < MOST_MISSES and (name, g) not in self._aims
            )
            for name, proposer in self._proposers.items()
        }
        shortfall = np.maximum(1 - state.credit.beliefs().predict(best), 0.01)
        under_way = np.bincount([group for _, group in self._aims if group is not None], minlength=state.groups)
        self._sampler.situation = Situation(
            open_groups={name: groups for name, groups in open_groups.items() if groups},
            headroom=tuple(np.bincount(group_of, weights=shortfall) * LEFT_BY_A_TRIAL**under_way),
            best=best,
            include=best if include is None else include,
        )
        return self._sampler.situation

    def _verdict(
        self, trial: Trial, proposer: str, beneath: Candidate, edit: Edit | None, outcome: Outcome, detail: str
    ) -> ProposalResult:
        number, base = self.notebook.number_of(trial), tuple(each.id for each in beneath.edits)
        return ProposalResult(trial=number, proposer=proposer, edit=edit, base=base, outcome=outcome, detail=detail)


def _suggest_edits(trial: Trial, edits: Iterable[Edit]) -> EditSet:
    """A boolean each, since the choices of a categorical parameter cannot grow."""
    return frozenset(edit.id for edit in edits if trial.suggest_categorical(EDIT + edit.id, (False, True)))
