"""The trials that each get one new edit, screen it, and say what came of it."""

from collections import Counter
from collections.abc import Callable, Sequence

from optuna import Study, Trial
from optuna.trial import TrialState

from skilltune.errors import UnusableEditError
from skilltune.proposers.base import Brief, Proposer
from skilltune.proposers.waste import lessons_across
from skilltune.search.pruner import SCREENING
from skilltune.search.removals import screen_removal
from skilltune.search.scheduler import Pausable
from skilltune.search.screening import Screened, admit, is_for_waste, screen
from skilltune.search.state import SearchState
from skilltune.search.study import (
    DETAIL,
    EDIT,
    NO_EDIT,
    OUTCOME,
    PROPOSER,
    REASON,
    ask,
    complete,
    fail,
    suggest_group,
    suggest_kind,
)
from skilltune.search.survivors import EditSet
from skilltune.skill import Candidate, Edit, find_removal
from skilltune.store.run_records import ProposalOutcome, ProposalResult


class Proposals:
    """Runs the trials of new edits, from a proposer or from an earlier run, and keeps count of them."""

    def __init__(
        self,
        state: SearchState,
        study: Study,
        proposers: Sequence[Proposer],
        on_result: Callable[[ProposalResult], None],
    ) -> None:
        self._state, self._study, self._on_result = state, study, on_result
        self._proposers = {proposer.name: proposer for proposer in proposers}
        self._free = {proposer.name: proposer for proposer in proposers if proposer.is_free}
        self.made = 0
        self.wasted_free = 0  # free edits that did not survive
        self.fruitless = 0  # proposals since one joined the best set
        self._recent: list[ProposalResult] = []
        self._screening: set[str] = set()
        self._seen: set[str] = set()

    @property
    def are_under_way(self) -> bool:
        return bool(self._state.aims_under_way or self._screening)

    def propose(self) -> Pausable[None]:
        """Asks the sampler's proposer for an edit to the sampler's group of tasks, and screens it."""
        state, trial = self._state, self._study.ask()
        suggest_kind(trial)
        proposer = self._suggest_proposer(trial)
        group = suggest_group(trial, state) if proposer.needs_failures else None
        yield from self._ask(trial, proposer, self._brief(state.survivors.build(state.best()), group), group)

    def propose_thoroughly(self, proposer: Proposer, tasks: int) -> Pausable[None]:
        """Shows a thorough proposer every rollout so far, and screens its edit on that many tasks."""
        trial = ask(self._study, "proposal", {PROPOSER: proposer.name})
        return self._ask(trial, self._suggest_proposer(trial), self._whole_brief(), None, tasks)

    def has_queued(self, proposer: Proposer) -> bool:
        """Whether its last call made further edits, which it will hand out at no cost."""
        last = next((result for result in reversed(self._recent) if result.proposer == proposer.name), None)
        return bool(last and last.edit and last.edit.queued)

    def _ask(
        self, trial: Trial, proposer: Proposer, brief: Brief, group: int | None, spread: int = 0
    ) -> Pausable[None]:
        state = self._state
        best = state.survivors.build(base := state.best())
        state.aims_under_way.add((proposer.name, group))
        try:
            edit = yield from state.scheduler.wait(state.executor.propose(proposer, brief), best)
            # Its result names no edit, so that the edit's first result is that of its screening.
            if edit and edit.id in self._screening:
                raise UnusableEditError("it repeats an edit that is being screened")
        except UnusableEditError as unusable:
            self._conclude(trial, _result(trial, proposer.name, best, None, "rejected", str(unusable)))
        else:
            if edit:
                yield from self._judge(trial, proposer.name, edit, base, group, spread)
            else:
                fail(trial, NO_EDIT, "the proposer had nothing to offer")
        state.aims_under_way.remove((proposer.name, group))

    def next_free_edit(self) -> Pausable[None] | None:
        """The trial of an edit that takes no model to make, if there is one. Asking costs nothing, so is no choice."""
        state = self._state
        for name, proposer in self._free.items():
            best = state.survivors.build(base := state.best())
            wasteful = tuple(state.history.wasteful(best, None))
            brief = Brief(
                candidate=best,
                failures=tuple(state.history.every_failure(best)),
                successes=wasteful,
                wasteful=wasteful,
                untried=(),
                earlier=tuple(self._recent),
            )
            if (edit := state.executor.propose(proposer, brief)()) and edit.id not in self._screening:
                trial = ask(self._study, "proposal", {PROPOSER: name})
                group = self._group_of(edit) if is_for_waste(state, edit, best) else None
                return self._judge(trial, self._suggest_proposer(trial).name, edit, base, group)
        return None

    def screen_earlier(self, edit: Edit) -> Pausable[None]:
        """Screens another run's edit on all of those that still hold, if they fit: it may have been built on them."""
        everything = frozenset(self._state.survivors.edits)
        base = everything if self._state.survivors.can_build(everything) else self._state.best()
        return self._judge(ask(self._study, "earlier edit"), edit.proposer, edit, base, self._group_of(edit))

    def _suggest_proposer(self, trial: Trial) -> Proposer:
        return self._proposers[trial.suggest_categorical(PROPOSER, list(self._proposers))]

    def _brief(self, best: Candidate, group: int | None) -> Brief:
        state, settings, cap = self._state, self._state.settings, self._state.start.max_tokens
        failures, successes, untried = state.history.cases(best, group)
        everywhere = state.history.cases(best, None)[0]
        own = () if group is None else tuple(failures)
        aimed_at = {case.task.id for case in own}
        wanted = max(settings.room_to_propose * cap, min(settings.edit_tokens, cap / 2))
        if group is None:  # it may be looking for something to move
            shown = state.survivors.build(state.survivors.with_moves(state.best(), state.beliefs(), wanted))
        else:
            shown = state.survivors.build(state.survivors.with_room(state.best(), state.beliefs()))
        is_full = bool(everywhere) and shown.tokens + wanted > cap
        return Brief(
            candidate=shown,
            wants_shorter=state.problem.objective.per_1000_tokens > 0 or is_full,
            failures=own,
            other_failures=tuple(case for case in everywhere if case.task.id not in aimed_at),
            successes=tuple(successes),
            wasteful=tuple(state.history.wasteful(best, group)),
            untried=tuple(untried),
            earlier=tuple(self._recent),
        )

    def _whole_brief(self) -> Brief:
        """With the rollouts of pruned edits too, since why an edit failed is what its proposer most needs to know."""
        state = self._state
        best, cases = state.survivors.build(state.best()), state.history.every_case()
        lessons = lessons_across([case.rollout for case in cases]) if state.effort_model else ()
        return Brief(
            candidate=best,
            wants_shorter=state.problem.objective.per_1000_tokens > 0,
            failures=(),
            other_failures=tuple(case for case in cases if case.rollout.status != "passed"),
            successes=tuple(case for case in cases if case.rollout.status == "passed"),
            wasteful=tuple(case for case, own in zip(cases, lessons, strict=False) if own),
            untried=tuple(state.history.cases(best, None)[2]),
            earlier=tuple(self._recent),
        )

    def _judge(
        self, trial: Trial, proposer: str, edit: Edit, base: EditSet, group: int | None, spread: int = 0
    ) -> Pausable[None]:
        """Screens the edit on top of `base`, and ends its trial. With a `spread`, it is on that many tasks."""
        state = self._state
        if edit.is_rewrite:
            base, spread = state.survivors.beside_a_rewrite(base), spread or sum(state.settings.spread_batches)
        try:
            screened = yield from self._screen(trial, edit, base, group, spread)
        except UnusableEditError as unusable:
            self._conclude(
                trial, _result(trial, proposer, state.survivors.build(base), edit, "rejected", str(unusable))
            )
            return
        admitted = screened.admitted
        # It may be the proposal without its removals.
        edit = admitted.edit.model_copy(update={"notes": edit.notes, "queued": edit.queued})
        self._seen.add(edit.id)
        state.screened_tokens[edit.id] = admitted.added_tokens
        result = _result(trial, proposer, admitted.base, edit, screened.outcome, screened.detail)
        if screened.outcome != "survived":
            self._conclude(trial, result)
            return
        # It may have been retired while it waited for a comparison's other side.
        state.effect_model.add(edit.id, aimed_at=group)
        state.survivors.add(edit, admitted.added_tokens, for_room=screened.is_for_room)
        if edit.is_rewrite:
            standing = "is now the best" if edit.id in state.best() else "does not beat the best so far"
            result = result.model_copy(update={"detail": f"{result.detail}; it {standing}"})
        self._conclude(trial, result, survivor=admitted.candidate)

    def _screen(self, trial: Trial, edit: Edit, base: EditSet, group: int | None, spread: int) -> Pausable[Screened]:
        state = self._state
        if edit.id in self._seen:
            raise UnusableEditError("it was tried before")
        self._seen.add(edit.id)
        removal = find_removal(state.start, state.survivors.build(base), edit, tunes_skill=state.problem.tunes_skill)
        self._screening.add(edit.id)
        try:
            if removal and not edit.is_rewrite:
                group = self._group_of(edit) if group is None else group
                return (yield from screen_removal(state, trial, removal, base, group))
            return (yield from screen(state, trial, admit(state, edit, base), group, spread=spread))
        finally:
            self._screening.remove(edit.id)

    def _group_of(self, edit: Edit) -> int | None:
        """The one that most of the tasks behind the edit are in."""
        tasks = self._state.history.indexes_of([*edit.failures, *edit.sources])
        groups = Counter(self._state.clusters.group_of[tasks].tolist())
        return max(groups, key=groups.__getitem__, default=None)

    def _conclude(self, trial: Trial, result: ProposalResult, survivor: Candidate | None = None) -> None:
        """Tells the study and the observer. A trial that never came before the pruner has failed, and is not pruned."""
        if result.edit:
            trial.set_user_attr(EDIT, result.edit.id)
            trial.set_user_attr(REASON, result.edit.reason)
        trial.set_user_attr(OUTCOME, result.outcome)
        trial.set_user_attr(DETAIL, result.detail)
        if survivor:
            complete(trial, self._state, survivor)
        else:
            self._study.tell(trial, state=TrialState.PRUNED if SCREENING in trial.user_attrs else TrialState.FAIL)
        self.made += 1
        self.wasted_free += result.proposer in self._free and not survivor
        self.fruitless = 0 if survivor and survivor.edits[-1].id in self._state.best() else self.fruitless + 1
        self._remember(result)
        self._on_result(result)

    def _remember(self, result: ProposalResult) -> None:
        kept = self._state.settings.recent_results
        if self._state.is_frugal and result.edit and result.edit.is_rewrite:  # small edits would take a rival's place
            result = result.model_copy(update={"edit": result.edit.model_copy(update={"queued": ()})})
        self._recent.append(result)
        own = [each.trial for each in self._recent if each.proposer == result.proposer]
        if len(own) >= 2 * kept:
            forgotten = set(own[:kept])
            self._recent = [each for each in self._recent if each.trial not in forgotten]


def _result(
    trial: Trial, proposer: str, base: Candidate, edit: Edit | None, outcome: ProposalOutcome, detail: str
) -> ProposalResult:
    ids = tuple(each.id for each in base.edits)
    return ProposalResult(trial=trial.number, proposer=proposer, edit=edit, base=ids, outcome=outcome, detail=detail)
