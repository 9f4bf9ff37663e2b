"""Triggering where the agent is a program, which chooses for itself."""

from contextlib import closing
from pathlib import Path

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.workspace import Workspace
from tests.skilltune.support import choosing
from tests.skilltune.support.choosing import SKILL_FILE, described
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.rollouts import runner_of
from tests.skilltune.support.tool_calls import calling

INSTALLED = ".agents/skills/abacus/SKILL.md"


def reads_the_description_first(messages):
    prompt, *outputs = (message["content"].lower() for message in messages if message["role"] != "assistant")
    if not outputs and "the word ready" not in prompt:
        return calling("shell", command=f"grep ^description: {INSTALLED}")
    fits = len(outputs) == 1 and prompt.split()[0] in outputs[0]
    return calling("shell", command=f"cat {INSTALLED}") if fits else "Done."


def test_the_description_is_tuned_for_a_program(project, server):
    server.script = reads_the_description_first
    project.write("agent.py", Path(choosing.__file__).with_name("shell_agent.py").read_text())
    project.write(SKILL_FILE, described("Does sums."))
    splits = enumerate(["train"] * 2 + ["val"] * 5 + ["test"])
    project.set_tasks([{"query": f"Reckon {n}.", "should_trigger": True, "split": split} for n, split in splits])
    project.configure(
        agent={"command": "python agent.py", "max_turns": None},
        triggering={"off_topic": 1},
        proposer={"use": ["description"]},
        budget={"proposals": 1},
    )

    result = project.commit().json("run")

    assert result["outcome"] == "win"
    assert [side["load_rate"]["mean"] for side in result["test"]["triggering"].values()] == [0, 1]
    assert {row["score"] for row in project.rollouts(result["run"]) if row["task"] == "off-topic-1"} == {1}
    assert "Agent: openai/scripted in a custom program." in " ".join(project.git("log", result["branch"]).split())


@pytest.mark.parametrize(
    ("preset", "command", "triggering", "note"),
    [
        ("codex", "sh", {}, 'set agent.command = "sh --disable omit_skill_descriptions"'),
        ("codex", "sh --disable=omit_skill_descriptions", {}, None),
        ("claude-code", "sh", {}, None),
        ("codex", "sh", None, None),
    ],
)
def test_a_description_that_cannot_be_tuned_is_pointed_out(project, preset, command, triggering, note):
    project.configure(agent={"preset": preset, "command": command}, triggering=triggering)
    with closing(CandidateEnvironment(Workspace(project.root))) as environment:
        said = runner_of(environment).agent.note_before()
    assert note in said if note else said is None


def test_a_program_that_never_calls_its_model_has_not_loaded_the_skill(project):
    project.set_tasks([{"query": "echo 3", "should_trigger": True}])
    project.configure(agent={"command": "sh", "max_turns": None}, triggering={"off_topic": 0})
    (result,) = project.json("eval")["results"]
    assert (result["score"], result["loaded"]) == (0, False)


def test_a_run_that_fails_for_want_of_loading_says_so(project, server):
    server.script = lambda messages: "ready"
    project.write("agent.py", Path(choosing.__file__).with_name("shell_agent.py").read_text())
    project.set_tasks(make_tasks(1, 0, 0))
    project.configure(agent={"command": "python agent.py", "max_turns": None})
    said = " ".join(project.cli("run", "--explore").stderr.split())
    assert "in 2 of 2 failures, the agent had not loaded the skill. Add [triggering]" in said
