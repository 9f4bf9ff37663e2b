"""Chooses what each trial tries: its kind, its proposer and group, or its set of edits and their layout."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from skilltune.proposers.base import Proposer
from skilltune.search.goal import Goal
from skilltune.search.layout import start_layout
from skilltune.search.revisit import Revisit, most_informative_revisit
from skilltune.search.state import Aim, SearchState
from skilltune.search.study import EDIT, GROUP, IN_OR_OUT, KIND, KINDS, NO_EDIT, OUTCOME, PROPOSER, Kind, parameter_of
from skilltune.search.survivors import LAYOUT_PROPOSER, EditSet


class EditSampler(BaseSampler):
    """Samples trials for a search whose space grows with every edit that is proposed.

    A proposer is chosen by Thompson sampling, a group by the score and effort still to be won in it, a set of edits by
    the effect model, and a layout by TPE. TPE is kept from the edits: over such booleans it does no better than chance.

    Optuna cannot take a trial back, so ask `has_proposal` or `has_whole_set` before asking the study for one.
    """

    def __init__(self, state: SearchState, proposers: Sequence[Proposer]) -> None:
        self._state, self._settings, seed = state, state.settings, state.problem.seed
        self._proposers = [proposer for proposer in proposers if not (proposer.is_free or proposer.is_thorough)]
        self._rng = np.random.default_rng([seed, 1])
        self._tpe = TPESampler(seed=seed, n_startup_trials=self._settings.random_layouts, multivariate=False)
        self._rejections: Counter[Aim] = Counter()
        self._blanks: Counter[Aim] = Counter()  # times running that there was nothing to offer
        self._rests: Counter[Aim] = Counter()  # changes of the best set until it is asked again
        self._revisit: Revisit | None = None  # the next, if it is the turn of one
        self._revisits = 0
        self._layout_trials = 0

    def has_proposal(self) -> bool:
        """Whether any proposer that costs something is worth asking."""
        return bool(self._open_groups())

    def has_whole_set(self) -> bool:
        """Whether any set is worth more rollouts. Where the layout can vary, its trials get half of them."""
        state, settings, survivors = self._state, self._settings, self._state.survivors
        unneeded, left = survivors.for_room - state.best(), state.rollouts_left()
        edits = sum(edit.proposer != LAYOUT_PROPOSER and edit.id not in unneeded for edit in survivors.edits.values())
        may_lay_out = (
            self._layout_trials < min(settings.most_layout_trials, 2 * edits)
            and left >= settings.layout_tasks / 2
            and not state.is_frugal
            and bool(start_layout(state))
        )
        is_layouts_turn = settings.layout_tasks * (self._layout_trials - 1) <= settings.revisit_tasks * self._revisits
        may_revisit = self._revisits < settings.revisits_per_edit * edits and left >= 1
        is_revisits_turn = may_revisit and not (may_lay_out and is_layouts_turn)
        self._revisit = most_informative_revisit(state) if is_revisits_turn else None
        return may_lay_out or bool(self._revisit)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """A trial's kind and its set are sampled together. A proposal has no set to choose: it goes on the best."""
        edits = self._state.survivors.edits.values() if self._state.stopped else ()
        in_or_out = CategoricalDistribution(IN_OR_OUT)
        return {KIND: CategoricalDistribution(KINDS)} | {parameter_of(edit): in_or_out for edit in edits}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not self._state.stopped:
            return {KIND: "proposal"}
        kind = trial.params.get(KIND) or self._sample_kind()
        chosen = self._sample_set(kind)
        return {KIND: kind} | {parameter_of(edit): edit.id in chosen for edit in self._state.survivors.edits.values()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if param_name == PROPOSER:
            return self._sample_proposer(study)
        if param_name == GROUP:
            return self._revisit.group if self._revisit else self._sample_group(study, trial.params[PROPOSER])
        if trial.params[KIND] == "best set":
            return start_layout(self._state)[param_name]
        return self._tpe.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        """Gives up on a proposer for a group where it keeps failing, until the best set changes."""
        most, outcome = self._settings.most_rejections, trial.user_attrs.get(OUTCOME)
        if PROPOSER in trial.params:
            aim = trial.params[PROPOSER], trial.params.get(GROUP)
            self._rejections[aim] += outcome == "rejected"
            if outcome == NO_EDIT:
                self._rejections[aim] = most
                self._rests[aim] = 2 ** self._blanks[aim]
                self._blanks[aim] += 1
            elif EDIT in trial.user_attrs:
                del self._blanks[aim]
        if outcome == "survived" and trial.user_attrs[EDIT] in self._state.best():
            # A new skill may give a proposer something new to work on, but seldom one that keeps having nothing.
            self._rests -= Counter(self._rests.keys())
            self._rejections = Counter(dict.fromkeys(self._rests, most))

    def _sample_kind(self) -> Kind:
        if self._revisit:
            self._revisits += 1
            return "revisit"
        self._layout_trials += 1
        return "best set" if self._layout_trials % 2 else "layout"

    def _sample_set(self, kind: Kind) -> EditSet:
        state = self._state
        if kind == "revisit" and self._revisit:
            return self._revisit.edits
        # Thompson sampling: the set that would be the best if one draw from the posterior were the truth.
        drawn = state.survivors.best(state.effect_model.draw(state.rng)) if kind == "layout" else None
        return state.best() if drawn is None else drawn

    def _sample_proposer(self, study: Study) -> str:
        """The one with the highest draw from its chance of making an edit that joins the best set."""
        if len(self._proposers) == 1:
            return self._proposers[0].name
        (paid, unpaid), weight = self._payoffs(study, PROPOSER), self._settings.prior_trials
        priors = {proposer.name: proposer.prior_success_rate for proposer in self._proposers}
        draws = {
            name: self._rng.beta(weight * prior + paid[name], weight * (1 - prior) + unpaid[name])
            for name, prior in priors.items()
        }
        return max(self._open_groups(), key=draws.__getitem__)

    def _sample_group(self, study: Study, proposer: str) -> int:
        """The one with the most still to be won or saved, allowing for tries that did not pay or are under way."""
        state, settings, best = self._state, self._settings, self._state.best()
        shortfall = np.maximum(1 - state.beliefs().predict(best), 0.01)
        price = Goal.keeping(state.beliefs().value(best), settings).effort_price
        for task, share in state.history.waste(state.survivors.build(best)).items():
            shortfall[task] += price * share
        headroom = np.bincount(state.clusters.group_of, weights=shortfall)
        busy, unpaid = Counter(group for _, group in state.aims_under_way), self._payoffs(study, GROUP)[1]
        groups = [group for group in self._open_groups()[proposer] if group is not None]
        appeal = [
            headroom[group] * settings.busy_group_share ** busy[group] * settings.group_patience ** unpaid[group]
            for group in groups
        ]
        return groups[int(np.argmax(appeal * self._rng.uniform(0.8, 1.2, len(groups))))]

    def _open_groups(self) -> dict[str, list[int | None]]:
        """For each proposer that is worth asking, the groups to ask it about; None if it needs no failures."""
        state = self._state
        with_lessons = state.history.groups_with_lessons(state.survivors.build(state.best()))
        groups: dict[str, list[int | None]] = {}
        for proposer in self._proposers:
            for group in with_lessons if proposer.needs_failures else [None]:
                aim = proposer.name, group
                if self._rejections[aim] < self._settings.most_rejections and aim not in state.aims_under_way:
                    groups.setdefault(proposer.name, []).append(group)
        return groups

    def _payoffs(self, study: Study, parameter: str) -> tuple[Counter[Any], Counter[Any]]:
        """By the parameter's value, how many proposals made an edit that is in the best set now, and how many not."""
        best, paid, unpaid = self._state.best(), Counter[Any](), Counter[Any]()
        for past in study.get_trials(deepcopy=False)[-self._settings.recent_trials :]:
            if parameter in past.params and (outcome := past.user_attrs.get(OUTCOME, NO_EDIT)) != NO_EDIT:
                has_paid = outcome == "survived" and past.user_attrs[EDIT] in best
                (paid if has_paid else unpaid)[past.params[parameter]] += 1
        return paid, unpaid
