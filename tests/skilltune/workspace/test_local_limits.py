import re
from pathlib import Path

import pytest

from skilltune.onboarding.opening import with_proposers_keys
from skilltune.workspace import Config, Workspace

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
UNCOMMENTED = re.sub(r"#.*", "", RELEASED)


@pytest.fixture
def opened(tmp_path):
    def workspace(text, model="local"):
        (tmp_path / "skilltune.toml").write_text(text.replace('model = "local"', f'model = "{model}"'))
        return Workspace(tmp_path)

    return workspace


def limits(config):
    (agent,), proposer = config.agent.models.values(), config.proposer.model_settings
    return config.agent.max_turns, agent.max_reply_tokens, proposer.temperature, proposer.max_reply_tokens


@pytest.mark.parametrize("text", [TODAYS, RELEASED, UNCOMMENTED], ids=["today's", "released", "uncommented"])
def test_an_examples_limits_hold_only_for_the_local_model(opened, text):
    local, hosted = opened(text).config, opened(text, "openai/gpt-5.6").config
    assert (limits(local), local.unused_limits_note) == ((1, 128, 0.7, 200), None)
    assert limits(hosted) == (20, None, None, None)
    assert "proposer.max_reply_tokens = 200" in hosted.unused_limits_note


def test_one_limit_that_was_left_behind_is_lifted_too(opened):
    text = re.sub(r"# These.*\n.*\n.*\n|temperature.*", "", RELEASED)
    assert limits(opened(text, "openai/gpt-5.6").config) == (20, None, None, None)


def test_an_agent_program_gets_its_own_turns(opened):
    text = RELEASED.replace("[agent]", '[agent]\npreset = "codex"')
    assert opened(text, "openai/gpt-5.6").config.agent.max_turns == 30


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (RELEASED.replace("= 1\n", "= 2\n").replace("= 200", "= 900"), (2, None, None, 900)),
        (UNCOMMENTED.replace("max_reply_tokens = 128", ""), (1, None, None, None)),
        (RELEASED.replace("[agent]", "[agent]\nlocal = {}"), (1, 128, None, None)),
    ],
    ids=["other values", "no example", "asked for"],
)
def test_a_users_own_limits_stand(opened, text, kept):
    assert limits(opened(text, "openai/gpt-5.6").config) == kept


def test_a_run_that_began_under_the_limits_resumes_under_them(opened):
    now = opened(RELEASED, "openai/gpt-5.6").config
    stored = now.model_dump()
    stored["agent"] |= {"max_turns": 1, "max_reply_tokens": 128}
    assert limits(now.with_defaults_of(Config.model_validate(stored))) == (1, 128, None, None)


def test_a_hosted_author_does_not_get_the_local_proposers_limits(opened):
    workspace = opened(TODAYS)
    assert with_proposers_keys(workspace, "openai/gpt-5.6").max_reply_tokens is None
    assert with_proposers_keys(workspace, "local:1.7B").max_reply_tokens == 200
