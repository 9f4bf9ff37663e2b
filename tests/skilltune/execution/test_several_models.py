"""Several models behind one executor."""

import threading
from contextlib import closing
from unittest.mock import Mock

import pytest

from skilltune.errors import BudgetSpentError
from skilltune.execution.executor import RunExecutor
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Silent
from skilltune.execution.recorder import Recorder
from skilltune.models import ContextOverflowError, Usage
from skilltune.rollout import Job
from skilltune.rollout.mean import mean_of, parts_of
from skilltune.sdk.transforms import AliasName
from skilltune.skill import Edit
from skilltune.store import Rollout, create_run
from skilltune.tasks import Task
from skilltune.workspace import Budget
from tests.skilltune.support.rollouts import run_jobs, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

TASK = Task(id="t", prompt="Add up [1, 2].", expected=3)


def rollout(model, score, task="t", **fields):
    status = {None: "fault", 0: "failed", 1: "passed"}[score]
    return Rollout(task=task, candidate="c", model=model, phase="eval", status=status, score=score, **fields)


def test_the_mean_has_the_failing_transcript_and_the_mean_cost():
    passed = rollout("a", 1, code=("help(x)",), usage=Usage(prompt_tokens=100, dollars=1), seconds=1)
    failed = rollout("b", 0, code=("oops",), usage=Usage(prompt_tokens=300, dollars=2), seconds=3)
    mean = mean_of([passed, failed])
    assert (mean.status, mean.score, mean.code, mean.reads_docstrings) == ("partial", 0.5, ("oops",), True)
    assert (mean.usage.tokens, mean.usage.dollars, mean.seconds) == (200, 1.5, 2)
    assert mean_of([passed, rollout("b", None)]).score is None


def test_proposers_see_the_mistakes_of_each_model_that_wrote_code():
    def shown(task):
        return mean_of([rollout("mute", 0, task), *(rollout(m, 0, task, code=(m,)) for m in "ab")]).model

    assert {shown(f"task-{number}") for number in range(20)} == {"a", "b"}


def test_a_model_that_waits_holds_up_no_other(start):
    quick_ones, all_done = [], threading.Event()

    def roll(job, model, phase):
        if model == "waits":
            return rollout("", int(all_done.wait(60)))
        quick_ones.append(job)
        if len(quick_ones) == 3:
            all_done.set()
        return rollout("", 1)

    made = run_jobs(Mock(models=["waits", "quick"], roll_out=roll), [Job(start.candidate, TASK)] * 3)
    assert [each.score for each in made] == [1] * 6


def test_models_share_one_hard_budget(start):
    made, meter = [], Meter(Budget(rollouts=5))
    both = Mock(models="ab", roll_out=lambda *_: rollout("", 1))
    with pytest.raises(BudgetSpentError):
        run_jobs(both, [Job(start.candidate, TASK)] * 4, meter=meter, reported=made)
    assert len(made) == meter.rollouts == 5


def test_an_outage_that_two_models_share_is_taken_off_the_cost_once(skipped_time):
    meter = Meter(Budget())
    with meter.rollout():
        skipped_time.skipped += 3 * 3600
        for _ in "ab":
            meter.note_outage(3600)
    assert meter.spent_on_rollouts()["hours"] == pytest.approx(2, abs=0.1)


def test_a_replay_runs_the_code_of_each_model_and_is_recorded_whole(environment, tmp_path):
    replies = {
        "guesses": fenced("import abacus\nsubmit(abacus.add([1, 2]))"),
        "knows": fenced("import abacus\nsubmit(abacus.total([1, 2]))"),
        "overflows": ContextOverflowError("too long"),
    }
    three = runner_of(environment, {name: ScriptedModel(reply) for name, reply in replies.items()})
    cured = environment.start.build(
        [Edit(changes=(AliasName(symbol="abacus.total", name="add"),), proposer="", reason="")]
    )
    with closing(create_run(tmp_path / "runs", "run")) as store:
        executor = RunExecutor(three, None, Recorder(store, Meter(Budget()), Silent()), 1)
        with executor.logging_steps(None, lambda: None):
            (old,) = executor.evaluate([Job(environment.start.candidate, TASK)], "measure")
            (new,) = executor.replay([(Job(cured, TASK), old)])
    assert (old.score, new.score, new.candidate) == (pytest.approx(1 / 3), pytest.approx(2 / 3), cured.id)
    assert [part.status for part in parts_of(new).values()] == ["passed", "passed", "overflow"]
