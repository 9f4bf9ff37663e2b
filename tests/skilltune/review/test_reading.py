"""`status`, `diff` and `show`."""

import itertools
import re
import subprocess
import sys
import threading
import time

import pytest

from tests.skilltune.support.project import SKILL, copycat, make_tasks

SKILL_FILE = "skills/abacus/SKILL.md.j2"
HOSTILE = "[bold]x[/bold] \x1b[2J\x1b]0;title\x07 :smile:"


def test_diff_puts_each_edits_lines_under_its_reason_cost_and_effect(won):
    won.write("skilltune.toml", "broken [")
    parts = re.split(r"(?m)^(?=[0-9a-f]{8}  )", won.cli("diff").stdout)[1:]
    assert len(parts) == len(won.result["edits"]) == 2
    for edit, part in zip(won.result["edits"], parts, strict=True):
        assert part.startswith(f"{edit['id']}  {edit['reason']}")
        effect = f"{round(100 * edit['effect']['mean']):+} ± {100 * edit['effect']['deviation']:.0f}"
        saving = f"{round(-100 * edit['saving']['mean'])}% ± {100 * edit['saving']['deviation']:.0f}"
        assert f"{effect} points and " in part
        assert f"{saving} effort in training, +{edit['tokens']} tokens" in part
        called = set(re.findall(r"(?m)^\+.*abacus\.(\w+)\(", part))
        assert [won.edit_for[kind] for kind in called] == [edit["id"]]


def test_the_json_of_diff_is_a_patch_that_git_applies(won):
    won.write("patch", "".join(file["diff"] for file in won.json("diff")["files"]))
    won.git("apply", "patch")
    assert won.git("diff", won.result["branch"], "--", SKILL_FILE) == ""


def test_colour_marks_the_changed_words_and_foreign_text_stays_text(project, server, monkeypatch):
    server.script = lambda messages: f"{HOSTILE}\n```python\nprint({HOSTILE!r})\n```"
    project.set_tasks([task | {"prompt": task["prompt"] + HOSTILE} for task in make_tasks()])
    project.write(SKILL_FILE, SKILL.replace("on lists", "on tuples") + "\n[red]Mine[/red]\n")
    project.json("try", "-m", HOSTILE)
    for command in (["diff"], ["status"], ["show"], ["show", "r1"], ["show", "total-5"]):
        shown = project.cli(*command).stdout
        assert "[bold]x[/bold] \\x1b[2J\\x1b]0;title\\x07 :smile:" in shown
        assert "\x1b" not in shown
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = project.cli("diff").stdout
    assert re.findall(r"\x1b\[1;7;(3\d)m(.*?)\x1b", coloured) == [("31", "lists"), ("32", "tuples")]
    assert "+[red]Mine[/red]" in coloured


def test_show_leads_from_the_list_to_an_edit_to_a_rollout(won):
    listed = won.json("show")["edits"]
    assert [edit["id"] for edit in listed if edit["fate"] == "kept"] == [edit["id"] for edit in won.result["edits"]]
    edit = won.json("show", won.edit_for["total"])
    assert "+print(abacus.total([" in edit["files"][0]["diff"]
    first = edit["rollouts"][0]
    rollout = won.json("show", first["id"], won.result["branch"])
    assert (rollout["task"], rollout["split"], rollout["status"]) == (first["task"], "train", first["status"])
    assert edit["id"] in rollout["edits"]
    assert rollout["code"][0].splitlines()[-1] in won.cli("show", won.result["run"], first["id"][1:]).stdout
    assert "Kept in the result" in won.cli("show", edit["id"]).stdout


def test_show_gives_a_tasks_rollouts_in_an_eval_too(project):
    name = project.json("eval", "--split", "val")["run"]
    shown = project.cli("show", "spread-5", name).stdout
    assert "failed on the task spread-5" in shown
    assert "has no attribute 'compute'" in shown
    assert "is an eval" in project.cli("diff", name).stderr


@pytest.mark.parametrize("arguments", [["show", "nope"], ["show", "r99999"], ["status", "nope"], ["diff", "../x"]])
def test_an_unknown_name_is_bad_input(won, arguments):
    refused = won.cli(*arguments)
    assert (refused.exit_code, refused.stderr.count("\n")) == (2, 1)


def test_a_run_can_be_read_while_it_goes_on_and_applied_after_it_is_killed(project, server):
    project.configure(sdk={"tune": []})
    held_out = [task["prompt"] for task in make_tasks() if task["split"] != "train"]
    checking, checked, at_gate, over = (threading.Event() for _ in range(4))
    gate_calls = itertools.count()

    def script(messages):
        if len(messages) == 1:
            checking.set()
            checked.wait(60)
        elif messages[-1]["content"] in held_out and next(gate_calls):
            at_gate.set()
            over.wait(60)
        return copycat(messages)

    server.script = script
    with subprocess.Popen([sys.executable, "-m", "skilltune", "run"], cwd=project.root) as process:
        try:
            assert checking.wait(120)
            assert project.json("status") == {"state": "checking", "run": None, "handoff": None}
            checked.set()
            assert at_gate.wait(120)
            for _ in range(300):
                if (status := project.json("status"))["phase"] == "gate":
                    break
                time.sleep(0.1)
            assert (status["state"], status["phase"], len(status["edits"])) == ("running", "gate", 2)
            assert status["rollouts"] == len(project.rollouts(status["run"])) < status["expected_rollouts"]
            assert status["training"]["before"] < 0.2 < 0.7 < status["training"]["after"]
            assert "at the gate" in project.cli("status").stdout
        finally:
            process.kill()
            checked.set()
            over.set()
    assert "was killed" in project.cli("status").stdout
    assert project.json("apply")["evidence"] == "unconfirmed"
    assert "print(abacus.spread([" in (project.root / SKILL_FILE).read_text()
