"""The search's Optuna study: its objectives, and the parameters and attributes that its trials have.

These names are what a user reads in optuna-dashboard.
"""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, cast, get_args

import optuna
from optuna import Study, Trial
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from skilltune.search.state import SearchState
from skilltune.search.survivors import EditSet
from skilltune.skill import Candidate, Edit
from skilltune.words import stretches

STUDY_NAME = "skilltune"
# The second is left out where effort is no goal.
OBJECTIVES: dict[str, Literal["maximize", "minimize"]] = {
    "estimated training score": "maximize",
    "estimated effort, as a share of the start's": "minimize",
}

# start: the start as it was measured, for comparison.
# proposal, earlier edit: one new edit, screened on top of the best set so far.
# revisit: the set and the group on which rollouts are likeliest to change the best set.
# best set, layout: a whole set on tasks of every group, with the start's layout or with another.
# finalist: the set that the search ends with. It has no rollouts of its own.
Kind = Literal["start", "proposal", "earlier edit", "revisit", "best set", "layout", "finalist"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Parameters. There are also those of the layout, and a boolean for each edit: a categorical's choices cannot grow.
KIND, PROPOSER, GROUP = "kind", "proposer", "group"
IN_OR_OUT = (False, True)
_EDIT_PREFIX = "with "  # the dashboard sorts by name, and these many should come last
_LONGEST_NAME = 56

# User attributes.
OUTCOME, DETAIL, EDIT, REASON = "outcome", "detail", "edit", "reason"
NO_EDIT = "no edit"  # the outcome where a proposer had nothing to offer

_ABOUT = (
    "The search's choice is the finalist, not the best trial. A complete trial's value is an estimate from the "
    "rollouts made until then, so the best is often luck. Its 'screening', and any intermediate values, are means on "
    "the few tasks that screened it. For what each edit is worth, see `skilltune diff`, not the importances."
)


def create_study(state: SearchState, sampler: BaseSampler, pruner: BasePruner, storage: BaseStorage | None) -> Study:
    """A new study, whose first trial is the start. It is in memory unless it is given a storage."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    names = list(OBJECTIVES)[: 2 if state.effort_model else 1]
    directions = [OBJECTIVES[name] for name in names]
    study = optuna.create_study(
        study_name=STUDY_NAME, directions=directions, sampler=sampler, pruner=pruner, storage=storage
    )
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.set_metric_names(names)
    study.set_user_attr("about", _ABOUT)
    study.set_user_attr("finalist", "not chosen yet")  # so that it is listed beside the best trial
    for group in range(state.clusters.groups):
        tasks = [state.problem.training[task].id for task in state.clusters.members(group)]
        study.set_user_attr(f"{GROUP} {group}", f"{len(tasks)} tasks, such as {', '.join(tasks[:3])}")
    complete(ask(study, "start"), state, state.problem.trimmed_start)
    return study


def ask(study: Study, kind: Kind, fixed: Mapping[str, Any] | None = None) -> Trial:
    """Begins a trial whose kind is not the sampler's to choose."""
    study.enqueue_trial({KIND: kind, **(fixed or {})})
    trial = study.ask()
    suggest_kind(trial)
    return trial


def suggest_kind(trial: Trial) -> Kind:
    return cast(Kind, trial.suggest_categorical(KIND, KINDS))


def suggest_group(trial: Trial, state: SearchState) -> int:
    return trial.suggest_int(GROUP, 0, state.clusters.groups - 1)


def suggest_edits(trial: Trial, edits: Iterable[Edit]) -> EditSet:
    """Those of the edits that the sampler puts in the trial's set."""
    return frozenset(edit.id for edit in edits if trial.suggest_categorical(parameter_of(edit), IN_OR_OUT))


def parameter_of(edit: Edit) -> str:
    """Its id and the opening of its reason. Only words are taken, since the dashboard's charts read markup."""
    name = " ".join([f"{_EDIT_PREFIX}{edit.id}:", *stretches(edit.reason, compounds=True)])
    return f"{name[:_LONGEST_NAME]}…" if len(name) > _LONGEST_NAME else name


def complete(trial: Trial, state: SearchState, candidate: Candidate) -> None:
    """Ends a trial with the candidate's value for each of the `OBJECTIVES`."""
    trial.set_user_attr("skill tokens", candidate.tokens)
    trial.study.tell(trial, _values(state, candidate))


def _values(state: SearchState, candidate: Candidate) -> list[float]:
    saving = state.saving(candidate, state.problem.trimmed_start, range(len(state.problem.training)))
    return [round(state.estimate(candidate), 4), *([round(math.exp(-saving), 4)] if state.effort_model else [])]


def fail(trial: Trial, outcome: str, detail: str) -> None:
    """Ends a trial that measured nothing."""
    trial.set_user_attr(OUTCOME, outcome)
    trial.set_user_attr(DETAIL, detail)
    trial.study.tell(trial, state=TrialState.FAIL)


def add_finalist(study: Study, state: SearchState) -> None:
    """Ends the study with a trial whose set, as the sampler chooses it, is the search's result."""
    trial = ask(study, "finalist")
    finalist = state.survivors.build(suggest_edits(trial, state.survivors.edits.values()))
    estimates = " and ".join(f"{value:.4f}" for value in _values(state, finalist))
    study.set_user_attr("finalist", f"trial {trial.number}, estimated at {estimates}")
    complete(trial, state, finalist)


def fail_unfinished(study: Study) -> None:
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        study.tell(trial.number, state=TrialState.FAIL)


def finalist_of(study: Study) -> EditSet:
    """The edits of the study's finalist. Its `best_trial` would be the luckiest of many noisy estimates."""
    finished = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    params = next(trial.params for trial in reversed(finished) if trial.params[KIND] == "finalist")
    chosen = (name for name, is_in in params.items() if name.startswith(_EDIT_PREFIX) and is_in)
    return frozenset(name.removeprefix(_EDIT_PREFIX).partition(":")[0] for name in chosen)
