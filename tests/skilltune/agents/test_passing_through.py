"""The real programs, against a provider that speaks their own API. `scripts/install-agents` fetches them."""

import json
from collections.abc import Callable
from typing import NamedTuple

import pytest

from benchmarks.streaming_provider import Answer, StreamingProvider
from skilltune.agents.program.presets import PRESETS
from skilltune.gateway.program_gateway import ProgramGateway
from skilltune.store.run_store import open_run
from tests.skilltune.agents.test_presets import TASK, install

pytestmark = pytest.mark.real_agent

KEY = "the-real-key-0123456789"
SOLVE = "python -c 'import abacus; print(abacus.total([1, 2]))' > answer.json"
KEY_HEADERS = {"authorization", "x-api-key", "x-goog-api-key"}
CONNECTION_HEADERS = {"host", "connection", "content-length", "accept-encoding"}


class Row(NamedTuple):
    model: str
    key_variable: str
    base_path: str
    running: Callable[[str], tuple[str, dict]]  # the tool call that runs a command
    effort: str | None
    reply_tokens: int | None
    last: Answer = Answer(("Done.",))
    changed: tuple[str, ...] = ()  # the fields of the body that may differ


def from_javascript(command):
    return "exec", {"input": f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"}


def in_bash(command):
    return "bash", {"command": command}


# By the preset, and after a comma the provider, if it speaks several APIs.
ROWS = {
    "claude-code": Row(
        "anthropic/claude-sonnet-5-5",
        "ANTHROPIC_API_KEY",
        "",
        lambda line: ("Bash", {"command": line}),
        "medium",
        128_000,
    ),
    "codex": Row("openai/gpt-6.2-sol", "OPENAI_API_KEY", "/v1", from_javascript, "low", None),
    "gemini-cli": Row(
        *("gemini/gemini-3-flash-preview", "GEMINI_API_KEY", "/v1beta"),
        *(lambda line: ("run_shell_command", {"command": line}), "high", None),
    ),
    "opencode": Row("anthropic/claude-sonnet-5-5", "ANTHROPIC_API_KEY", "", in_bash, None, 32_000),
    "opencode, google": Row("gemini/gemini-3-flash-preview", "GEMINI_API_KEY", "/v1beta", in_bash, "high", 32_000),
    "opencode, openai": Row("openai/gpt-6.2-sol", "OPENAI_API_KEY", "/v1", in_bash, None, None),
    "opencode, openrouter": Row(
        *("openrouter/google/gemini-3-flash-preview", "OPENROUTER_API_KEY", "/v1", in_bash, "high", 32_000),
        changed=("stream_options",),
    ),
    "opencode, deepseek": Row("deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY", "/v1", in_bash, None, 32_000),
    "opencode, compatible": Row("openai/scripted", "OPENAI_API_KEY", "/v1", in_bash, None, 32_000),
    "mini-swe-agent": Row(
        *("openai/scripted", "OPENAI_API_KEY", "/v1", in_bash, None, None),
        last=Answer(call=("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})),
    ),
}


@pytest.fixture
def evaluate(project, monkeypatch):
    """Has a provider give these answers in turn. Gives the requests as made and as received, and the run's record."""
    made, answer = [], ProgramGateway._answer
    monkeypatch.setattr(ProgramGateway, "_answer", lambda self, api, call: made.append(call) or answer(self, api, call))

    def evaluate(name, *answers):
        row, preset = ROWS[name], name.partition(",")[0]
        install(project, preset, monkeypatch)
        monkeypatch.setenv(row.key_variable, KEY)
        with StreamingProvider() as provider:
            provider.script = lambda request: answers[len(provider.requests) - 1]
            project.set_tasks([TASK])
            agent = {"preset": preset, "max_turns": 2, "model": row.model, "api_base": provider.url + row.base_path}
            project.configure(agent=agent)
            run = project.json("eval")["run"]
        [rollout] = project.rollouts(run)
        assert (rollout["status"], rollout["prompt_tokens"]) == ("passed", 200), rollout["problem"]
        store = open_run(project.root / "runs", run)
        sent = store.sent.all()
        store.close()
        return made, provider.requests, sent

    return evaluate


def without(mapping, names):
    return {name: value for name, value in mapping.items() if name not in names}


@pytest.mark.parametrize("preset", PRESETS | ROWS)
def test_the_provider_gets_the_programs_own_request(evaluate, preset):
    row = ROWS[preset]
    made, received, [sent] = evaluate(preset, Answer(("I will add.",), row.running(SOLVE)), row.last)
    assert len(made) == 2
    for own, got in zip(made, received, strict=True):
        assert (got.path, without(got.body, row.changed)) == (own.path, without(json.loads(own.body), row.changed))
        ours = KEY_HEADERS | CONNECTION_HEADERS
        assert without(got.headers, ours) == without(own.headers, ours)
        assert [KEY in got.headers[name] for name in KEY_HEADERS & got.headers.keys()] == [True]
        assert KEY not in str(own)
    assert (sent.route, sent.changed) == ("passed through", row.changed)
    assert (sent.effort, sent.reply_tokens) == (row.effort, row.reply_tokens)


@pytest.mark.parametrize("preset", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_a_program_asks_again_for_a_reply_that_broke_off(evaluate, preset):
    row = ROWS[preset]
    broken = Answer(("I will add.",), row.running("mkdir answer.json"), alter=lambda events: events[:-1])
    _, received, _ = evaluate(preset, broken, Answer(call=row.running(SOLVE)), row.last)
    assert len(received) == 3
