"""A pointer to the skill in a program's instructions file: measured in the sealed test, and offered if it helps."""

import json

import pytest

from skilltune.run.suite import Suite
from skilltune.workspace import Workspace
from tests.skilltune.support.forked_cli import ForkedCli, Stop
from tests.skilltune.support.project import SKILL

LINE = "Use the `abacus` skill before you start on any task that it covers. Does sums."
# It finds the skill by itself only for a plain task, and needs what the task's own AGENTS.md says.
AGENT = """#!/bin/sh
grep -q Plain || grep -q '`abacus` skill' AGENTS.md || exit 0
if test -f .agents/skills/abacus/SKILL.md; then head -1 AGENTS.md > answer.json; fi
"""
# This one always calls its model, and shows it the skill only if it was pointed there.
BLIND_AGENT = """#!/usr/bin/env python
import json, os, pathlib, urllib.request
own, *line = pathlib.Path("AGENTS.md").read_text().split("\\n\\n")
skill = pathlib.Path(".agents/skills/abacus/SKILL.md").read_text() if line else "Go."
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": skill}]}).encode()
headers = {"Authorization": "Bearer " + os.environ["SKILLTUNE_GATEWAY_KEY"], "Content-Type": "application/json"}
urllib.request.urlopen(urllib.request.Request(os.environ["SKILLTUNE_GATEWAY"] + "/v1/chat/completions", body, headers))
pathlib.Path("answer.json").write_text(own if line else "0")
"""


def prepare(project, sealed_prompts, script=AGENT, **agent):
    prompts = [("train", "Plain"), *[("val", "Plain")] * 5, *(("test", prompt) for prompt in sealed_prompts)]
    project.set_tasks(
        [
            {"id": f"t-{n}", "prompt": f"{prompt} {n}.", "expected": n, "split": split, "files": {"AGENTS.md": str(n)}}
            for n, (split, prompt) in enumerate(prompts, 1)
        ]
    )
    project.write("agent.sh", script)
    (project.root / "agent.sh").chmod(0o755)
    project.configure(agent={"command": "./agent.sh", "max_turns": None, "temperature": 0, **agent})
    return project.commit()


def publish(project, sealed_prompts, **agent):
    result = prepare(project, sealed_prompts, **agent).json("try", "--no-skill")
    pack = project.root.parent / "pack"
    said = project.cli("publish", "--out", str(pack)).stdout
    evidence = json.loads((pack / "evidence/abacus/evidence.json").read_text())
    return result, evidence["test"], " ".join(said.split()), (pack / "README.md").read_text()


def test_a_pointer_that_helps_is_offered_and_kept_out_of_the_skills_own_score(project):
    result, published, said, readme = publish(project, ["Plain", *["Obscure"] * 5], preset="codex")

    pointer = result["test"]["pointer"]
    assert (pointer["file"], pointer["line"], pointer["helps"]) == ("AGENTS.md", LINE, True)
    assert (pointer["before"], pointer["after"]) == pytest.approx((1 / 6, 1))
    assert result["test"]["after"] == pytest.approx(1 / 6)
    assert published["pointer"]["line"] == LINE
    assert f"add this line to AGENTS.md: {LINE}" in said
    assert f"```text\n{LINE}\n```" in readme


def test_a_pointer_whose_gain_may_be_chance_is_not_offered(project):
    _, published, said, readme = publish(project, ["Plain", "Obscure"], preset="codex")

    assert (published["pointer"]["better"], published["pointer"]["helps"]) == (1, False)
    assert "is not shown to help" in readme
    assert LINE not in said + readme


def test_a_skill_that_is_never_found_is_confirmed_and_published_with_its_line(project):
    prepare(project, ["Plain"] * 3, BLIND_AGENT, preset="codex")
    advice = "The agent loaded the skill in only 0 of {} rollouts. Set `pointer = true` in [agent]"
    assert advice.format(1) in " ".join(project.cli("doctor").stdout.split())
    lost = " ".join(project.cli("try", "--no-skill").stdout.split())
    assert "No confirmed win" in lost
    assert advice.format(5) in lost
    assert lost.endswith("edit skilltune.toml set agent.pointer = true, and run this again")

    project.configure(agent={"pointer": True})
    won, pack = project.json("try", "--no-skill"), project.root.parent / "pack"
    said = " ".join(project.cli("publish", "--out", str(pack)).stdout.split())

    test = won["test"]
    assert (won["outcome"], test["before"], test["after"], test["pointer"]) == ("win", 0, 1, None)
    assert (won["rollouts"], test["reuse"]["earlier_gates"]) == (16, 1)  # the second look is paid for
    evidence = json.loads((pack / "evidence/abacus/evidence.json").read_text())
    assert evidence["agent"]["pointer"] == {"file": "AGENTS.md", "line": LINE}
    assert "its figures need that line" in evidence["verdict"]
    assert f"add this line to AGENTS.md: {LINE}" in said
    assert f"hold only with it:\n\n```text\n{LINE}\n```" in (pack / "README.md").read_text()


@pytest.mark.parametrize(("preset", "cause"), [(None, "needs a 'preset'"), ("mini-swe-agent", "reads no such file")])
def test_a_pointer_that_nothing_would_read_is_refused(project, preset, cause):
    refused = prepare(project, ["Plain"], preset=preset, pointer=True).cli("eval")
    assert (refused.exit_code, cause in " ".join(refused.stderr.split())) == (2, True)


def test_a_users_own_function_is_given_no_pointer_whatever_the_config_names(project):
    suite = Suite(Workspace(prepare(project, ["Plain"], preset="codex").root), has_own_agent=True)
    assert suite.sealed_rollouts(suite.split("test")) == 3


def test_no_pointer_is_paid_for_where_no_file_is_known_to_be_read(project):
    result, published, *_ = publish(project, ["Plain"])

    assert published["pointer"] is None
    assert "pointer" not in {row["phase"] for row in project.rollouts(result["run"])}


def test_the_budget_counts_the_pointers_rollouts(project):
    project.configure(agent={"preset": "codex", "command": "sh"}, budget={"rollouts": 23})
    assert "need 24" in " ".join(project.cli("try", "--no-skill").stderr.split())  # 6 pairs, and 4 tasks three ways


@pytest.mark.parametrize(("rollouts", "pointed"), [(40, 3), (19, None)])
def test_a_kill_during_the_pointer_costs_the_verdict_nothing_even_with_no_rollout_to_spare(project, rollouts, pointed):
    project.configure(budget={"rollouts": rollouts})
    forked = ForkedCli(prepare(project, ["Plain"] * 3, preset="codex"), lambda messages: "Yes.")
    forked.run("try", "--no-skill", stop=Stop("before rollout pointer", 2))
    result = forked.json("run", "--resume")

    test = result["test"]
    assert (result["resumable"], test["tasks"], test["pointer"] and test["pointer"]["tasks"]) == (False, 3, pointed)


def test_a_description_of_several_lines_with_an_emoji_as_json_spells_it_makes_one_line(project):
    project.write("skills/abacus/SKILL.md.j2", SKILL.replace("Does sums.", json.dumps("Does\n```\n[bold]sums 🧮")))
    _, _, said, readme = publish(project, ["Plain", *["Obscure"] * 5], preset="codex")

    line = LINE.replace("sums.", "``` [bold]sums 🧮")
    assert line in said
    assert f"```text\n{line}\n```" in readme


def test_with_several_models_the_pointer_is_in_none_of_their_means(project):
    prepare(project, ["Obscure"], preset="codex", model=["openai/one", "openai/two"])
    said = " ".join(project.cli("try", "--no-skill").stdout.split())

    assert said.index("That is the mean of 2 models") < said.index("scores 100.0% against 0.0%")
    assert "openai/one 0.0% 2 rollouts" in " ".join(project.cli("show", "t-7").stdout.split())
