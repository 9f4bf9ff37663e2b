"""Whole runs: real git, SQLite, sandbox and HTTP, with a scripted model."""

import itertools
import os
import subprocess
import sys
import threading

import pytest

from benchmarks.kills import stored_trials
from skilltune.errors import SkilltuneError
from skilltune.sandbox import choose_sandbox
from tests.skilltune.support.project import SDK, SKILL, copycat, make_tasks
from tests.skilltune.support.server import failure

SKILL_FILE = "skills/abacus/SKILL.md.j2"


def state_of(project):
    return [
        project.git(*command.split())
        for command in ("status --porcelain", "diff", "diff --cached", "log", "branch --show-current")
    ]


def branches(project):
    return project.git("branch", "--list", "skilltune*", "--format=%(refname:short)").split()


def test_a_confirmed_win_goes_to_a_branch(project):
    project.configure(sdk={"tune": []})
    project.write(SKILL_FILE, SKILL + "\nUncommitted.\n")
    project.write("staged.txt", "mine")
    project.git("add", "staged.txt")
    before = state_of(project)

    result = project.json("run")

    assert state_of(project) == before
    assert branches(project) == [result["branch"]] == [f"skilltune/{result['run']}"]
    assert project.git("rev-list", f"main..{result['branch']}").split()[:-1] == result["commits"]
    assert (result["test"]["tasks"], result["test"]["before"], result["test"]["after"]) == (4, 0, 1)
    assert result["gate"]["p_value"] == 2**-6
    skill = project.git("show", f"{result['branch']}:{SKILL_FILE}")
    assert "on a rainy day.\n\nUncommitted.\n\n## Examples\n" in skill
    assert "print(abacus.total([" in skill
    assert "submit" not in skill
    message = " ".join(project.git("log", "-1", "--format=%B", result["branch"]).split())
    assert "Show the solution for total-" in message
    assert "Gate passed on 6 validation tasks, in 2 rounds: 0.0% to 100.0% (6 better, 0 worse), p = 0.016" in message

    rollouts = project.rollouts(result["run"])
    assert len(rollouts) == result["rollouts"]
    split_of = {task["id"]: task["split"] for task in make_tasks()}
    phases = {(rollout["phase"], split_of[rollout["task"]]) for rollout in rollouts}
    assert phases - {("combine", "train")} == {
        ("measure", "train"),
        ("screen", "train"),
        ("gate", "val"),
        ("no-skill", "test"),
        ("test", "test"),
    }
    assert all(r["transcript"] != "[]" and r["prompt_tokens"] == 100 and r["seconds"] > 0 for r in rollouts)

    trials = stored_trials(project.root / "runs" / result["run"])
    assert max(trial.values[0] for trial in trials if trial.state.name == "COMPLETE") > 0.7
    assert {name.split()[0] for trial in trials for name in trial.params} >= {"kind", "proposer", "group", "with"}

    project.git("branch", "-D", result["branch"])
    shown = project.cli("diff").stdout
    assert shown.startswith(
        "Confirmed a win on the suite's 2 templates: the score went from 0.0% to 100.0% on 4 sealed tasks."
    )
    assert "\n+## Examples\n" in shown
    in_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    subprocess.run([sys.executable, "-m", "skilltune", "diff"], cwd=project.root, env=in_ascii, check=True)


def test_when_nothing_helps_nothing_is_committed_and_no_held_out_task_is_spent(project, server):
    server.script = lambda messages: "```python\nprint(0)\n```"
    result = project.json("run")
    assert (result["outcome"], result["branch"], result["commits"], result["test"]) == ("unchanged", None, [], None)
    assert result["uses"] == {"val": 0, "test": 0}
    assert branches(project) == []


def test_a_gain_on_training_alone_is_kept_as_unconfirmed(project, server):
    training = [task["prompt"] for task in make_tasks() if task["split"] == "train"]
    server.script = lambda messages: copycat(messages) if messages[-1]["content"] in training else "```python\n0\n```"
    shown = project.cli("run").stdout
    result = project.json("diff")
    assert "No confirmed win" in shown
    assert (result["branch"], result["commits"], result["test"], result["uses"]) == (
        None,
        [],
        None,
        {"val": 1, "test": 0},
    )
    assert branches(project) == [f"skilltune-unconfirmed/{result['run']}"]
    assert "Gate not passed" in project.git("log", "-1", result["unconfirmed_branch"])


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_a_command_tunes_a_docstring_and_the_skill_in_separate_commits(project, backend):
    try:
        choose_sandbox(backend)
    except SkilltuneError as unavailable:
        pytest.skip(str(unavailable))
    project.configure(sandbox={"backend": backend})
    project.write(
        "propose.py",
        "import json, os, pathlib, sys\n"
        f"try: open({str(project.root / 'tasks.jsonl')!r}).read()[0]; sys.exit('read the tasks')\n"
        "except (OSError, IndexError): pass\n"
        "assert json.load(open(os.environ['SKILLTUNE_BRIEF']))['failures'][0]['prompt'] in sys.stdin.read()\n"
        f"for file, old, new in [({SKILL_FILE!r}, 'on lists.', 'on lists. Use spread {{{{ 1 }}}}.'),\n"
        "        ('src/abacus/__init__.py', 'Adds up.', 'Use total to add up.')]:\n"
        "    path = pathlib.Path(file); path.write_text(path.read_text().replace(old, new))\n"
        "print('Fixes #1 [skip ci] \\x1b[2J')\n",
    )
    project.configure(
        proposer={"use": ["command"], "command": f"{sys.executable} propose.py"},
        sdk={"tests": "tests"},
        budget={"proposals": 1},
    )
    result = project.json("run")
    changed = [project.git("show", "--format=", "--name-only", commit).strip() for commit in result["commits"]]
    assert changed == [SKILL_FILE, "src/abacus/__init__.py"]
    assert project.git("show", f"{result['branch']}:src/abacus/__init__.py") == SDK.replace(
        "Adds up.", "Use total to add up."
    )
    assert "Use spread {{ 1 }}." in (project.root / "runs" / result["run"] / "skill/SKILL.md").read_text()
    assert "- Fixes # 1 (skip ci)" in project.git("log", "-1", result["branch"])
    assert "\x1b" not in project.git("log", result["branch"]) + project.cli("diff").stdout


def test_a_small_suite_is_refused_before_anything_is_spent_unless_exploring(project, server):
    project.set_tasks([{**task, "split": None} for task in make_tasks(1, 1, 1)])
    refused = project.cli("run")
    assert refused.exit_code == 2
    assert "at least 5 validation tasks, so about 17 tasks in all; this suite has" in refused.stderr
    assert server.requests == []
    result = project.json("run", "--explore")
    assert (result["outcome"], result["branch"], result["gate"]) == ("unconfirmed", None, None)


@pytest.mark.parametrize(("limit", "allowed"), [("rollouts", 50), ("tokens", 11_000)])
def test_the_budget_is_kept_with_room_for_the_gate_and_the_test(project, server, limit, allowed):
    project.configure(budget={"proposals": None, limit: allowed}, sdk={"tune": []}, agent={"max_reply_tokens": 50})
    result = project.json("run")
    assert {"rollouts": len(server.requests) - 1, "tokens": 110 * len(server.requests)}[limit] <= allowed
    assert result["test"]["tasks"] == 4


def test_an_outage_in_the_gate_stops_the_run_and_keeps_its_best(project, server):
    held_out = [task["prompt"] for task in make_tasks() if task["split"] != "train"]
    server.script = lambda messages: failure(500, "gone") if messages[-1]["content"] in held_out else copycat(messages)
    stopped = project.cli("run")
    assert stopped.exit_code == 1
    assert "met a fault" in stopped.stderr.splitlines()[-1]
    assert branches(project)[0].startswith("skilltune-unconfirmed/")


def test_a_run_that_is_stopped_before_any_edit_does_not_blame_the_search(project, server):
    reached, stopped = threading.Event(), threading.Event()

    def script(messages):
        if len(messages) > 1:  # and so not the check that the model answers
            reached.set()
            stopped.wait(120)
        return copycat(messages)

    server.script = script
    with subprocess.Popen([sys.executable, "-m", "skilltune", "run"], cwd=project.root) as process:
        assert reached.wait(120)
        process.terminate()
    stopped.set()
    assert "No win yet. The run was interrupted" in project.cli("status").stdout


def test_being_told_to_stop_keeps_the_best_so_far(project, server):
    reached, calls = threading.Event(), itertools.count()

    def script(messages):
        if next(calls) == 24:
            reached.set()
        return copycat(messages)

    server.script = script
    command = [sys.executable, "-m", "skilltune", "run"]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(120)
        process.terminate()
        assert process.communicate()[1].splitlines()[-1] == "error: interrupted"
    assert project.json("diff")["stopped"] == "interrupted"
    assert len(branches(project)) == 1
    resumed = project.json("run", "--resume")  # under another hash seed
    assert (resumed["outcome"], branches(project)) == ("win", [resumed["branch"]])
