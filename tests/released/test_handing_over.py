"""Today's search cannot follow a release's step by step, so a run that stopped in it goes on as a new run."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.released.stored import agent_calls, differences

DOLLARS_A_CALL = (100 * 3 + 10 * 15) / 1e6  # the server's tokens, at the stored config's price


@pytest.mark.parametrize(("name", "in_flight"), [("killed_in_search", 1), ("interrupted_in_search", 0)])
def test_a_new_run_takes_over_the_edits_and_the_paid_rollouts_once(restore, server, name, in_flight):
    project = restore(f"c0233f6/{name}")
    (old,) = project.runs
    stopped, stored = project.printed["status", old], project.rollouts(old)
    transcripts = (project.json("show", f"r{rollout['id']}", old)["transcript"] for rollout in stored)
    paid_for = {(transcript[0]["content"], transcript[1]["content"]) for transcript in transcripts}

    resumed = project.cli("run", "--resume", "--json")

    assert (resumed.exit_code, old in resumed.stderr, "new run" in resumed.stderr) == (0, True, True), resumed.stderr
    result, calls = json.loads(resumed.stdout), agent_calls(server)
    assert (result["run"] != old, result["outcome"]) == (True, "win")
    assert {edit["id"] for edit in stopped["edits"]} < {edit["id"] for edit in result["edits"]}
    assert (len(paid_for), paid_for & set(calls)) == (len(stored), set())
    assert result["rollouts"] == stopped["rollouts"] + in_flight + len(calls)
    assert result["usage"]["dollars"] > stopped["usage"]["dollars"] + len(calls) * DOLLARS_A_CALL
    assert stopped["proposals"] <= result["proposals"] <= stopped["budget"]["proposals"]

    assert project.rollouts(old) == stored
    for arguments, printed in project.printed.items():
        if arguments[0] == "show" and old in arguments:
            assert differences(printed, project.json(*arguments)) == [], arguments
    assert not project.json("status", old)["resumable"]
    requests = len(server.requests)
    assert project.json("run", "--resume", old) == project.json("run", "--resume", result["run"]) == result
    assert project.cli("run", "--resume").exit_code == 0
    assert (len(server.requests), len(list(project.root.glob("runs/*/run.db")))) == (requests, 2)


def test_what_the_old_run_spent_counts_against_the_budget(restore, server):
    project = restore("c0233f6/interrupted_in_search")
    spent = project.printed["status", project.runs[0]]["rollouts"]
    project.configure(budget={"rollouts": spent + 45})  # with no limit, it takes more
    result = project.json("run", "--resume")
    assert spent + len(agent_calls(server)) == result["rollouts"] <= spent + 45
    assert "screen" in {rollout["phase"] for rollout in project.rollouts(result["run"])}
    assert result["gate"]["tasks"] == 8


def test_with_no_budget_to_check_the_edits_again_the_old_best_goes_straight_to_the_gate(restore, server):
    project = restore("c0233f6/interrupted_in_search")
    stopped = project.printed["status", project.runs[0]]
    project.configure(budget={"rollouts": stopped["rollouts"] + 29})  # the gate and the sealed test hold 28
    result = project.json("run", "--resume")
    assert [edit["id"] for edit in result["edits"]] == [edit["id"] for edit in stopped["edits"]]
    assert (result["stopped"], result["gate"]["tasks"], result["gate"]["after"]) == ("rollouts", 8, 0.5)
    assert result["rollouts"] - stopped["rollouts"] == len(agent_calls(server)) == 2 * 8


def test_a_run_that_was_killed_while_it_cut_its_start_ends_within_the_cap(restore, server):
    project = restore("c0233f6/killed_in_cut")
    stopped = project.printed["status", project.runs[0]]
    result = project.json("run", "--resume")
    assert (result["outcome"], result["test"]["after"]) == ("cut", 1)
    assert result["skill_tokens"]["after"] <= result["skill_tokens"]["cap"] < result["skill_tokens"]["before"]
    assert result["rollouts"] == stopped["rollouts"] + 1 + len(agent_calls(server))


def change_store(project, run, sql):
    with closing(sqlite3.connect(project.root / "runs" / run / "run.db")) as db, db:
        db.execute(sql)


def render_differently(project):
    """As if the release had shown the same start in other words."""
    start = "(select min(rowid) from records where kind = 'candidate')"
    sql = f"update records set json = json_set(json, '$.skill', 'Other words.') where rowid = {start}"
    change_store(project, project.runs[0], sql)


def test_a_start_that_renders_differently_gives_no_second_gate(restore, server):
    project = restore("c0233f6/interrupted_in_test")
    render_differently(project)
    refused = project.cli("run", "--resume")
    assert (refused.exit_code, f"run --from {project.runs[0]}" in refused.stderr) == (2, True), refused.stderr
    assert (agent_calls(server), len(list(project.root.glob("runs/*/run.db")))) == ([], 1)


def test_a_start_that_renders_differently_hands_over_its_edits_and_no_rollout(restore, server):
    project = restore("c0233f6/interrupted_in_search")
    stopped = project.printed["status", project.runs[0]]
    render_differently(project)
    project.configure(budget={"rollouts": stopped["rollouts"] + 29})
    result = project.json("run", "--resume")
    assert [edit["id"] for edit in result["edits"]] == [edit["id"] for edit in stopped["edits"]]
    assert {rollout["phase"] for rollout in project.rollouts(result["run"])} == {"gate"}
    assert project.json("status", project.runs[0])["successor"] == result["run"]

    # A kill while the new run was being stored leaves it named, but empty.
    change_store(project, result["run"], "delete from records")
    assert project.json("status", project.runs[0])["resumable"]
    shutil.rmtree(project.root / "runs" / result["run"])
    assert project.json("status", project.runs[0])["resumable"]


def test_a_run_that_was_killed_while_it_cut_its_start_needs_no_budget_for_a_search(restore):
    project = restore("c0233f6/killed_in_cut")
    project.configure(budget={"rollouts": project.printed["status", project.runs[0]]["rollouts"] + 20})
    assert project.json("run", "--resume")["skill_tokens"]["after"] <= 260


@pytest.mark.parametrize("rollouts", [None, 37])  # the second leaves nothing to check the changes again
def test_a_run_that_was_choosing_api_changes_commits_them_in_todays_forms(restore, server, rollouts):
    project = restore("c0233f6/killed_in_signatures")
    (old,) = project.runs
    stopped, stored = project.printed["status", old], project.rollouts(old)
    project.configure(budget={"rollouts": rollouts})

    result = project.json("run", "--resume")

    assert (result["run"] != old, result["outcome"], project.rollouts(old)) == (True, "win", stored)
    assert {edit["id"] for edit in result["edits"]} == {edit["id"] for edit in stopped["edits"]}
    assert result["rollouts"] == stopped["rollouts"] + 1 + len(agent_calls(server))
    source = project.git("show", f"{result['branch']}:src/abacus/__init__.py")
    assert "_UNSET" not in source
    names = {}
    exec(source, names)
    assert (names["add"]([1, 2]), names["spread"](numbers=[1, 4])) == (3, 3)
