"""What must hold of every kind of agent, and that a new kind needs nothing but its registration."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from skilltune import agents
from skilltune.agents import AGENTS, Agent
from skilltune.agents.conversation import Conversation
from skilltune.errors import InfrastructureError
from skilltune.models import ContextOverflowError, Message
from skilltune.rollout import Job, RolloutRunner
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from tests.skilltune.support.rollouts import rollout_of, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced
from tests.skilltune.support.shapes import SHAPES

TASK = Task(id="t", prompt="Add up [7000, 77].", expected=7077, solution="print(7077)", check="assert answer == 7077")
CALL = f"<tool_call>{json.dumps([{'name': 'total', 'arguments': {'values': [7000, 77]}}])}</tool_call>"


def asks_for_code(session):
    session.run(session.ask([{"role": "user", "content": f"{session.skill}\n{session.prompt}"}]))


class Sample(NamedTuple):
    """How a workspace asks for a kind of agent, and the replies with which that passes the task."""

    keys: dict
    replies: list


SAMPLES = {
    "function": Sample({"own": {"agent": UserFunction("agent", asks_for_code, [])}}, ["print(7000 + 77)"]),
    "program": Sample({"command": "python agent.py"}, ["7077"]),
    "tools": Sample({"tools": ["abacus.total"]}, [CALL, '{"answer": 7077}']),
    "code": Sample({}, [fenced("submit(7000 + 77)")]),
}


@pytest.fixture(params=AGENTS)
def kind(request, project):
    project.write("agent.py", (Path(__file__).parents[1] / "support" / "shell_agent.py").read_text())
    return request.param


def test_an_agent_passes_unaided_by_the_key_and_is_charged_for_every_call(kind, environment):
    model = ScriptedModel(*SAMPLES[kind].replies)
    runner = runner_of(environment, model, **SAMPLES[kind].keys)
    rollout = rollout_of(runner, TASK)
    assert type(runner.agent) is AGENTS[kind]
    assert (rollout.score, rollout.usage.tokens) == (1, 110 * len(SAMPLES[kind].replies))
    assert (rollout.effort.turns, rollout.effort.tokens > 100) == (len(SAMPLES[kind].replies), True)
    first = "\n".join(message.content for message in model.conversations[0])
    assert TASK.prompt in first
    assert "7077" not in first
    assert (environment.start.candidate.body.strip() in first) == (not runner.agent.chooses_skills)
    if rollout.replayable:
        assert runner.replay(Job(environment.start.candidate, TASK), rollout).score == 1
        assert len(model.conversations) == len(SAMPLES[kind].replies)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape["id"])
@pytest.mark.parametrize("kind", ["function", "program", "code"], indirect=True)
def test_every_shape_of_draft_is_graded_alike_by_the_agents_that_write_code(kind, environment, shape):
    def score(code):
        def own_program(prompt):
            how = "-m task_session" if "task_session" in prompt else "-"
            return f"python {how} <<'END'\n{code}\nEND\nexit\n{prompt}"

        if kind != "program":
            model = ScriptedModel(fenced(code) if kind == "code" else code)
            return rollout_of(runner_of(environment, model, **SAMPLES[kind].keys), Task(**shape)).score
        told = rollout_of(runner := runner_of(environment, ScriptedModel(), command="sh"), scripted("exit\n"))
        return rollout_of(runner, scripted(own_program(told.transcript[1].content))).score

    def scripted(script):
        return Task(**shape | {"prompt": script + shape["prompt"]})

    assert (score(shape["solution"]), score("import abacus")) == (1, 0)


def test_an_overflow_is_the_agents_doing_and_a_fault_is_not(kind, environment):
    model = ScriptedModel(ContextOverflowError("too long"), InfrastructureError("the provider is down"))
    runner = runner_of(environment, model, **SAMPLES[kind].keys)
    assert rollout_of(runner, TASK).status == "overflow"
    with pytest.raises(InfrastructureError, match="the provider is down"):
        rollout_of(runner, TASK)


def test_no_model_is_opened_to_build_an_agent_or_to_ask_about_it(kind, environment):
    own = SAMPLES[kind].keys.get("own", {})
    runner_of(environment, **SAMPLES[kind].keys)  # which sets the config
    runner = RolloutRunner(environment, lambda *_: pytest.fail("a model was opened"), own=own)
    assert (runner.refusal(TASK), runner.agent.note_before(), runner.agent.note_after([])) == (None, None, None)
    assert ("the-model" in runner.agent.describe(["the-model"])) == runner.agent.calls_our_model


def test_a_new_kind_is_one_class_and_one_registration(project, server, monkeypatch):
    class Obedient(Agent):
        """Calls the function that fits the prompt, but only if the skill shows how."""

        calls_our_model = False

        def describe(self, models):
            return "an obedient one"

        def attempt(self, job, sandbox, sdk):
            talk = Conversation(sandbox, Message(role="user", content=job.prompt))
            name = "total" if job.prompt.startswith("Add") else "spread"
            name = name if f"abacus.{name}([" in job.skill else "compute"
            talk.run(f"import abacus\nprint(abacus.{name}({job.prompt[job.prompt.index('[') : -1]}))")
            return talk.result()

    monkeypatch.setattr(agents, "AGENTS", {"obedient": Obedient} | AGENTS)
    result = project.json("run")
    assert (result["outcome"], result["test"]["after"], server.requests) == ("win", 1, [])
    assert "Agent: an obedient one." in project.git("log", "-1", result["branch"])
