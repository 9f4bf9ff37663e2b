from pathlib import Path

import pytest

from skilltune.models import HostedModel, ModelSettings
from skilltune.onboarding.opening import with_proposers_keys
from skilltune.run import context
from skilltune.workspace import Workspace

ROOT = Path(__file__).parents[3]
TODAYS = (ROOT / "skilltune.toml").read_text()
PATHS = '[skill]\npath = "skill"\n[evals]\ntasks = "tasks.jsonl"\n'
RELEASED = f"""{PATHS}
[agent]
# "local" is a 360M model that needs no key. It shows the loop working. For a skill that you will publish,
model = "local"
# These two keep the local run short. With a hosted model, delete them.
max_turns = 1
max_reply_tokens = 128

[proposer]
model = "local"
temperature = 0.7
max_reply_tokens = 200
"""


@pytest.fixture
def opened(tmp_path):
    def workspace(text, model="local"):
        (tmp_path / "skilltune.toml").write_text(text.replace('model = "local"', f'model = "{model}"'))
        return Workspace(tmp_path)

    return workspace


def limits(config):
    (agent,), proposer = config.agent.models.values(), config.proposer.model_settings
    return config.agent.max_turns, agent.max_reply_tokens, proposer.temperature, proposer.max_reply_tokens


def test_the_examples_limits_hold_only_for_the_local_model(opened):
    local, hosted = opened(TODAYS).config, opened(TODAYS, "openai/gpt-5.6").config
    assert (limits(local), limits(hosted)) == ((1, 128, 0.7, 200), (20, None, None, None))
    assert local.short_reply_notes == hosted.short_reply_notes == []


def test_an_agent_program_gets_its_own_turns(opened):
    text = TODAYS.replace("[agent]", '[agent]\npreset = "codex"')
    assert opened(text, "openai/gpt-5.6").config.agent.max_turns == 30


def test_limits_beside_the_model_stand_and_a_hosted_model_is_warned_of_low_ones(opened):
    hosted = opened(RELEASED, "openai/gpt-5.6").config
    assert limits(hosted) == (1, 128, 0.7, 200)
    warned = [note.split(" is likely")[0] for note in hosted.short_reply_notes]
    assert warned == ["Warning: agent.max_reply_tokens = 128", "Warning: proposer.max_reply_tokens = 200"]
    assert opened(RELEASED).config.short_reply_notes == opened(RELEASED, "handoff").config.short_reply_notes == []


def test_a_hosted_author_does_not_get_the_local_proposers_limits(opened):
    workspace = opened(TODAYS)
    assert with_proposers_keys(workspace, "openai/gpt-5.6").max_reply_tokens is None
    assert with_proposers_keys(workspace, "local:1.7B").max_reply_tokens == 200


@pytest.mark.parametrize(("model", "is_told"), [("local", True), ("openai/scripted", False)])
def test_the_user_is_told_that_a_local_model_takes_no_effort(project, server, monkeypatch, model, is_told):
    scripted = HostedModel(ModelSettings(model="openai/scripted", api_base=server.url))
    monkeypatch.setattr(context, "open_model", lambda *_, **__: scripted)
    project.configure(agent={"model": model, "reasoning_effort": "high"})
    assert ("is a local model: reasoning_effort" in project.cli("eval").stderr) == is_told
