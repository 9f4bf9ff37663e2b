"""The search as an Optuna study, and that study's file."""

from contextlib import suppress

import optuna
import pytest
from optuna.trial import TrialState

from benchmarks.kills import stored_trials
from benchmarks.simulated import LANDSCAPES, World
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.run import problem_of
from skilltune.errors import BudgetSpentError, SkilltuneError, UnusableEditError
from skilltune.search import SearchObserver, search
from skilltune.search.pruner import ScreeningPruner
from skilltune.search.sampler import EditSampler
from skilltune.store.study import study_storage


class Eventful(World):
    """Every fifth edit is refused, and the search may be ended by `error` at a given rollout."""

    def __init__(self, error=None, at=0):
        super().__init__(LANDSCAPES["local gains"]._replace(tasks=60, idle_proposers=1), 0, proposals=12)
        self.error, self.at, self.vetted = error, at, 0

    def vet(self, candidate, edit):
        self.vetted += 1
        if self.vetted % 5 == 0:
            raise UnusableEditError("it is refused")

    def evaluate(self, jobs, phase):
        if self.error and len(self.jobs) >= self.at:
            raise self.error
        return super().evaluate(jobs, phase)


class Notes(SearchObserver):
    def __init__(self):
        self.proposals, self.bests = [], []
        self.on_proposal, self.on_best = self.proposals.append, self.bests.append


def run(folder, world=None, *, concurrency=1, is_catching_up=lambda: False, observer=None):
    world, storage = world or Eventful(), study_storage(folder / "study.log", is_catching_up)
    problem = problem_of(world)._replace(concurrency=concurrency)
    return search(problem, world.proposers, SimulatedExecutor(world), observer=observer or Notes(), storage=storage)


def interrupted(folder, **options):
    with suppress(KeyboardInterrupt):
        run(folder, Eventful(KeyboardInterrupt, at=50), **options)
    return (folder / "study.log").read_bytes()


def edits_of(trial):
    return {name[5:13] for name, is_in in trial.params.items() if name.startswith("with ") and is_in}


def course(folder):
    trials = stored_trials(folder)
    return [(t.number, t.state, t.values, t.params, t.user_attrs, t.intermediate_values) for t in trials]


@pytest.mark.parametrize("concurrency", [1, 32])
def test_each_proposal_is_a_trial_whose_state_says_what_came_of_it(tmp_path, concurrency):
    run(tmp_path, concurrency=concurrency, observer=(notes := Notes()))
    trials = stored_trials(tmp_path)
    assert {(result.outcome, trials[result.trial].state) for result in notes.proposals} == {
        ("survived", TrialState.COMPLETE),
        ("pruned", TrialState.PRUNED),
        ("rejected", TrialState.FAIL),
    }
    for result in notes.proposals:
        trial = trials[result.trial]
        told = {"outcome": result.outcome, "detail": result.detail, "reason": result.edit.reason}
        assert told.items() <= trial.user_attrs.items()
        assert (trial.params["proposer"], bool(trial.intermediate_values)) == (
            result.proposer,
            trial.state.name != "FAIL",
        )


@pytest.mark.parametrize("prunes", [False, True])
def test_the_pruner_alone_ends_a_screening(tmp_path, monkeypatch, prunes):
    monkeypatch.setattr(ScreeningPruner, "prune", lambda *_: prunes)
    run(tmp_path, observer=(notes := Notes()))
    assert {result.outcome for result in notes.proposals} == {"rejected", "pruned" if prunes else "survived"}


def test_the_sampler_alone_chooses_the_sets_that_are_run_and_the_finalist(tmp_path, monkeypatch):
    sample = EditSampler.sample_relative

    def only_the_first_edit(*arguments):
        params = sample(*arguments)
        return params | {name: place == 1 for place, name in enumerate(params) if name != "kind"}

    monkeypatch.setattr(EditSampler, "sample_relative", only_the_first_edit)
    found = run(tmp_path, world := Eventful(), observer=(notes := Notes()))
    first = next(result.edit for result in notes.proposals if result.outcome == "survived")
    revisits = [trial for trial in stored_trials(tmp_path) if trial.params["kind"] == "revisit"]
    assert found.best.edits == (first,)
    assert sum(job.candidate.edits == (first,) for job in world.jobs) > len(revisits) > 6


@pytest.mark.parametrize("error", [None, BudgetSpentError("dollars")])
def test_the_study_ends_with_the_finalist_also_if_the_budget_cuts_it_short(tmp_path, error):
    found = run(tmp_path, Eventful(error, at=70), concurrency=12)
    first, *others, last = stored_trials(tmp_path)
    assert (first.params["kind"], last.params["kind"]) == ("start", "finalist")
    assert edits_of(last) == {edit.id for edit in found.best.edits} != set()
    assert last.value == round(found.estimates.estimates[found.best.id], 4) > first.value
    assert all(trial.state.is_finished() for trial in others)
    assert found.stopped == ("dollars" if error else "proposals")


def test_an_interrupted_search_has_told_its_observer_of_its_best(tmp_path):
    interrupted(tmp_path, observer=(notes := Notes()))
    assert notes.bests[-1].best.edits
    assert notes.bests[-1].proposals == len(notes.proposals)


def test_a_reason_puts_no_markup_into_the_name_of_a_parameter(tmp_path):
    class Marked(Eventful):
        def advise(self, *arguments):
            return super().advise(*arguments).model_copy(update={"reason": '<a href="x">Use\nit</a>'})

    run(tmp_path, Marked())
    assert {name[13:] for name in stored_trials(tmp_path)[-1].params if name != "kind"} == {": a href x Use it a"}


@pytest.mark.parametrize("concurrency", [1, 32])
@pytest.mark.parametrize("cut", [0, 30, 900], ids=["between writes", "in a line", "among the lines of a write"])
def test_a_killed_search_that_is_run_again_keeps_its_lines_and_ends_as_if_left_alone(tmp_path, concurrency, cut):
    (alone := tmp_path / "alone").mkdir()
    run(alone, concurrency=concurrency)
    path, written = tmp_path / "study.log", interrupted(tmp_path, concurrency=concurrency)
    path.write_bytes(written := written[: len(written) - cut])
    (tmp_path / "study.log.lock").symlink_to(path)

    run(tmp_path, concurrency=concurrency)

    assert course(tmp_path) == course(alone)
    assert path.read_bytes().startswith(written[: written.rindex(b"\n")])
    assert sorted(tmp_path.iterdir()) == [alone, path]


@pytest.mark.parametrize("damage", [b"not JSON\n", b"[1]\n", b"\xff\n", b""])
def test_a_damaged_file_is_written_anew_from_the_damage_on(tmp_path, damage):
    run(tmp_path)
    path, whole = tmp_path / "study.log", course(tmp_path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:20], damage, *lines[21:]]))
    run(tmp_path)
    assert course(tmp_path) == whole


def test_a_search_that_never_catches_up_leaves_the_file_as_it_was(tmp_path):
    run(tmp_path, is_catching_up=lambda: True)
    assert not list(tmp_path.iterdir())
    written = interrupted(tmp_path) + b'{"op_co'
    (tmp_path / "study.log").write_bytes(written)
    run(tmp_path, World(LANDSCAPES["no gain"], 1, proposals=3), is_catching_up=lambda: True)
    assert (tmp_path / "study.log").read_bytes() == written


def test_a_note_from_the_dashboard_outlasts_resuming(tmp_path):
    interrupted(tmp_path)
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(tmp_path / "study.log")))
    storage.set_study_system_attr(0, "dashboard:note_str:0", "Looks good")
    run(tmp_path)
    assert storage.get_study_system_attrs(0)["dashboard:note_str:0"] == "Looks good"
    assert storage.get_all_trials(0)[-1].params["kind"] == "finalist"


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(SkilltuneError, match=r"study\.log: cannot be written"):
        run(tmp_path / "gone")
