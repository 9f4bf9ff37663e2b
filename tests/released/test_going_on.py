"""New runs and evals build on what a release stored, and do not pay for it again."""

import json

import pytest

import skilltune
from skilltune.sdk import Symbol
from tests.released.stored import agent_calls, differences


def test_resuming_a_finished_run_prints_its_result_and_spends_nothing(restore, server):
    project = restore("c0233f6/tuned")
    for run in project.runs:
        expected = {key: value for key, value in project.printed["diff", run].items() if key not in ("files", "edits")}
        assert differences(expected, project.json("run", "--resume", run)) == []
    assert (skilltune.Workspace(project.root).resume().run, server.requests) == (project.runs[-1], [])


@pytest.mark.parametrize("name", ["killed_in_gate", "interrupted_in_test", "killed_in_try"])
def test_a_run_whose_search_was_over_is_resumed_to_its_win(restore, server, name):
    project = restore(f"c0233f6/{name}")
    (run,) = project.runs
    stopped, stored = project.printed["status", run], project.rollouts(run)

    result = project.json("run", "--resume")

    assert (result["run"], result["outcome"], result["uses"]) == (run, "win", {"val": 1, "test": 1})
    assert [edit["id"] for edit in result["edits"]] == [edit["id"] for edit in stopped["edits"]]
    for comparison, tasks in ((result["gate"], 8), (result["test"], 4)):
        assert (comparison["tasks"], comparison["before"], comparison["after"]) == (tasks, 0, 1)
    # Both sides of the gate and of the sealed test, and the sealed tasks with no skill.
    to_do = 2 * 8 + 3 * 4 - sum(rollout["phase"] in ("gate", "test") for rollout in stored)
    assert len(agent_calls(server)) == to_do <= result["rollouts"] - stopped["rollouts"] <= to_do + 1
    assert project.rollouts(run)[: len(stored)] == [rollout | {"effort": None} for rollout in stored]
    assert all(rollout["effort"] for rollout in project.rollouts(run)[len(stored) :])
    assert project.git("branch", "--list", "skilltune*").split() == [result["branch"]]
    assert project.git("rev-list", "--reverse", f"main..{result['branch']}").split() == result["commits"]
    assert project.json("publish", "--out", "../pack")["evidence"]["confirmed"]


def test_a_new_run_checks_an_old_ones_edits_again_and_counts_its_gates(restore):
    project = restore("c0233f6/tuned")
    project.configure(budget={"proposals": 2})
    earlier = project.printed["diff", project.runs[0]]
    result = project.json("run", "--from", project.runs[0])
    assert {edit["id"] for edit in result["edits"]} == {edit["id"] for edit in earlier["edits"]}
    assert (result["outcome"], result["uses"]) == ("win", {"val": 4, "test": 3})
    assert project.git("diff", result["branch"], earlier["branch"]) == ""


def test_eval_measures_an_old_branch_on_the_splits_that_the_workspace_remembers(restore):
    project = restore("c0233f6/tuned")
    tasks = [json.loads(line) for line in (project.root / "tasks.jsonl").read_text().splitlines()]
    project.set_tasks([{key: value for key, value in task.items() if key != "split"} for task in tasks])
    scored = project.json("eval", "--split", "test", "--ref", "abacus--v1.0.0", "--against", "main")
    assert {result["id"] for result in scored["results"]} == {task["id"] for task in tasks if task["split"] == "test"}
    assert (scored["against"]["comparison"]["before"], scored["score"]) == (0, 1)


def test_the_cut_of_a_run_that_was_killed_while_weighing_is_no_edit_to_check_again(restore):
    project = restore("c0233f6/killed_in_cut")
    refused = project.cli("run", "--from", project.runs[0])
    assert (refused.exit_code, "kept no edit to check again" in refused.stderr) == (2, True), refused.stderr


def test_a_run_goes_on_with_the_sdk_as_its_release_read_it(restore, monkeypatch):
    project = restore("c0233f6/killed_in_gate")
    monkeypatch.setattr("skilltune.sdk.surface.Symbol", lambda **fields: Symbol(**fields | {"deprecated": "New mark."}))
    result = project.json("run", "--resume")
    assert (result["run"], result["outcome"]) == (project.runs[0], "win")


def test_a_new_run_writes_an_old_ones_api_changes_in_todays_form(restore):
    project = restore("c0233f6/signatures")
    project.configure(budget={"proposals": 2})
    earlier = project.printed["diff", project.runs[0]]
    result = project.json("run", "--explore", "--from", project.runs[0])
    assert {edit["id"] for edit in result["edits"]} == {edit["id"] for edit in earlier["edits"]}
    diff = "".join(file["diff"] for file in project.json("diff")["files"])
    assert ('@_keyword_alias("numbers", of="values")' in diff, "_UNSET" in diff) == (True, False)
