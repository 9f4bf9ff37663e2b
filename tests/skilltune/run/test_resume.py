"""Runs that are killed for real, and resumed. benchmarks/kills.py does it at many more points."""

import json
import random
import resource
import signal
import time
from contextlib import closing

import pytest

from benchmarks.kills import stored_trials
from skilltune.errors import InfrastructureError
from skilltune.run.preflight import checks
from skilltune.store import RunStore
from tests.skilltune.support.forked_cli import USAGE, ForkedCli, Stop
from tests.skilltune.support.project import SDK, SKILL, Project, copycat, make_tasks

CONCURRENCY = 2
SKILL_FILE = "skills/abacus/SKILL.md.j2"
TASKS = make_tasks(train=2, val=3, test=2)
CURE = json.dumps(
    {"reason": "Name them", "edits": [{"action": "add", "target": "B1", "text": "Use total. Use spread."}]}
)


def script(messages):
    return CURE if messages[0]["content"].startswith("You improve") else copycat(messages)


def make_forked(folder):
    project = Project(folder, "http://127.0.0.1:9/v1")
    project.set_tasks(TASKS)
    project.configure(
        sdk={"tune": []},
        agent={"concurrency": CONCURRENCY},
        proposer={"use": ["reflect"], "model": "openai/scripted", "max_turns": 1},
        budget={"proposals": 2},
    )
    return ForkedCli(project.commit(), script)


@pytest.fixture
def forked(tmp_path):
    return make_forked(tmp_path.resolve() / "project")


def unchecked(patch):
    for check in ("check_sandbox", "check_version"):
        patch.setattr(checks, check, lambda *_, **__: None)


def refusal(forked, *arguments, **options):
    calls = forked.count("call")
    refused = forked.run("run", "--resume", *arguments, **options)
    assert (refused.exit_code, forked.count("call")) == (2, calls), refused.stderr
    return refused.stderr.splitlines()[-1]


def test_a_run_that_is_stopped_again_and_again_ends_as_one_that_was_left_alone(forked, tmp_path):
    alone = make_forked(tmp_path.resolve() / "alone")
    expected = alone.json("run", "--seed", "7", prepare=unchecked)
    rng = random.Random(0)
    stops = [
        Stop("before put inputs"),
        Stop("after rollout measure", rng.randint(1, 3)),
        Stop("call", 5),  # screening, with the proposal made
        Stop("after trial", 2, by=signal.SIGTERM),
        Stop("before put conclusion"),
        Stop("after rollout gate", rng.randint(2, 5), by=signal.SIGINT),
        Stop("before rollout gate", rng.randint(1, 3)),
        Stop("after rollout test", rng.randint(1, 5)),
        Stop("after git commit-tree"),
        Stop("before git update-ref"),
        Stop("before put result"),
    ]
    assert forked.run("run", "--seed", "7", stop=Stop("check")).exit_code == -signal.SIGKILL
    for stop in stops:
        ended = forked.run("run", "--resume", stop=stop, prepare=unchecked)
        assert ended.exit_code == (-stop.by if stop.by == signal.SIGKILL else 1), (stop, ended.stderr)
        assert (stop.by != signal.SIGKILL) == ("`skilltune run --resume 2" in ended.stderr)

    result = forked.json("run", "--resume", "--seed", "7")

    assert forked.achieved(result) == alone.achieved(expected)
    assert (result["outcome"], result["uses"]) == ("win", {"val": 1, "test": 1})
    assert forked.count("proposal") == alone.count("proposal") > 0
    assert alone.count("call") < forked.count("call") <= result["rollouts"] <= alone.count("call") + 5 * CONCURRENCY
    assert result["usage"]["dollars"] >= USAGE.dollars * alone.count("call")
    events = len(forked.events)
    assert (forked.json("run", "--resume"), len(forked.events)) == (result, events)


def test_changes_are_named_and_only_those_that_would_mix_results_are_refused(forked):
    project = forked.project
    assert "no run to resume" in refusal(forked)
    project.configure(sdk={"tests": "tests"})
    project.write(SKILL_FILE, SKILL + "\nUncommitted.\n")
    forked.run("run", stop=Stop("after put verdict", by=signal.SIGHUP), prepare=unchecked)
    status = project.json("status")
    run, branch = status["run"], status["unconfirmed_branch"]
    assert (status["state"], status["resumable"]) == ("interrupted", True)
    assert f"skilltune run --resume {run}" in project.cli("status").stdout

    assert "began with --seed 0" in refusal(forked, "--seed", "1")
    assert "began without --explore" in refusal(forked, "--explore")
    assert "began without --from" in refusal(forked, "--from", run)
    with closing(RunStore(project.root / "runs" / run, running=True)), pytest.MonkeyPatch.context() as patch:
        patch.setattr("skilltune.liveness._SECONDS_OF_A_LOOK", 0)
        assert "is still going" in project.cli("run", "--resume").stderr
    project.configure(agent={"max_turns": 2}, objective={"per_second": 1})
    assert f"agent.max_turns: was 1 when the run {run} began; objective.per_second was 0" in refusal(forked)
    project.configure(agent={"max_turns": 1, "concurrency": 3}, objective=None, budget={"rollouts": 500})
    project.set_tasks([TASKS[0] | {"expected": 0}, *TASKS[2:]])
    assert "tasks were changed: total-1 (expected); removed: total-2;" in refusal(forked)
    project.set_tasks([TASKS[0] | {"id": "new", "prompt": "Add up [1, 8], please."}, *reversed(TASKS)])
    project.git("switch", "-qc", "looking")
    project.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    assert f"{branch} is checked out" in refusal(forked)
    project.git("symbolic-ref", "HEAD", "refs/heads/main")

    assert project.json("status") == status
    _, first_trial = stored_trials(project.root / "runs" / run)
    assert first_trial.state.name == "COMPLETE"

    project.write(SKILL_FILE, "{{ broken")
    project.write("src/abacus/more.py", SDK)
    project.write("tests/test_more.py", "import abacus.more\n")
    project.commit()
    resumed = forked.run("run", "--resume", run)
    assert resumed.exit_code == 0, resumed.stderr
    assert "to the config: agent.concurrency, budget.rollouts.\nIt leaves out these new tasks: new.\n" in resumed.stderr
    assert f"without your changes to: {SKILL_FILE}, src/abacus/more.py.\n" in resumed.stderr
    assert project.git("branch", "--list", "skilltune*").split() == [f"skilltune/{run}"]
    assert "Uncommitted." in project.git("show", f"skilltune/{run}:{SKILL_FILE}")
    assert project.json("status")["budget"]["rollouts"] == 500
    assert stored_trials(project.root / "runs" / run)[1] == first_trial


def test_a_try_keeps_its_edit_its_finished_rollouts_and_a_hard_budget(forked):
    project = forked.project
    project.configure(budget={"rollouts": 24}, agent={"concurrency": 1})
    project.write(SKILL_FILE, SKILL + "\nUse total. Use spread.\n")
    forked.run("try", stop=Stop("call", 3), prepare=unchecked)
    project.write(SKILL_FILE, SKILL)
    project.configure(budget={"rollouts": 6})
    short = forked.json("run", "--resume", prepare=unchecked)
    assert (short["stopped"], short["resumable"], short["gate"], forked.count("call")) == ("rollouts", True, None, 6)
    assert "only once budget.rollouts is raised" in forked.run("run", "--resume").stderr

    project.configure(budget={"rollouts": 24})
    result = forked.json("run", "--resume", prepare=unchecked)
    assert (result["outcome"], result["gate"]["tasks"], result["test"]["tasks"]) == ("win", 6, 3)
    assert (result["rollouts"], forked.count("call"), result["uses"]["val"]) == (22, 22, 1)
    assert result["usage"]["dollars"] >= USAGE.dollars * (22 + forked.count("check")) - 1e-9
    assert project.git("branch", "--list", "skilltune*").split() == [result["branch"]]


def test_a_gate_that_is_killed_with_no_rollout_to_spare_still_finishes_within_the_budget(forked):
    project = forked.project
    project.configure(budget={"rollouts": 24}, agent={"concurrency": 12})
    project.write(SKILL_FILE, SKILL + "\nUse total. Use spread.\n")
    forked.script = lambda messages: copycat(messages) if len(messages) == 1 else time.sleep(60)
    forked.run("try", stop=Stop("call", 4, delay=0.3), prepare=unchecked)
    forked.script = copycat
    result = forked.json("run", "--resume", prepare=unchecked)
    assert (result["resumable"], result["gate"]["tasks"], result["test"]["tasks"]) == (False, 6, 2)
    assert result["rollouts"] == forked.count("call") == 24


def test_an_outage_and_a_full_disk_cost_the_gate_no_pair(forked):
    def outage(messages):
        raise InfrastructureError("gone")

    def full_disk(patch):
        unchecked(patch)
        add_rollout = RunStore.add_rollout

        def add_and_fill(store, rollout):
            if forked.count("after rollout gate") == faults + 3:
                size = (store.folder / "run.db-wal").stat().st_size
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            add_rollout(store, rollout)

        patch.setattr(RunStore, "add_rollout", add_and_fill)

    forked.project.write(SKILL_FILE, SKILL + "\nUse total. Use spread.\n")
    forked.script = lambda messages: copycat(messages) if len(messages) == 1 else outage(messages)
    assert forked.run("try", prepare=unchecked).exit_code == 1
    faults, forked.script = forked.count("after rollout gate"), copycat

    full = forked.run("run", "--resume", prepare=full_disk)
    assert full.exit_code == 1
    assert "skilltune run --resume" in full.stderr
    assert "run.db: cannot be written: disk I/O error; if the disk is full" in full.stderr.splitlines()[-1]

    result = forked.json("run", "--resume", prepare=unchecked)
    assert (result["outcome"], result["gate"]["tasks"], result["gate"]["dropped"]) == ("win", 6, 0)
    assert sum(row["score"] is not None for row in forked.project.rollouts(result["run"])) == 24
