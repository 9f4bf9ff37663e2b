"""Providers' refusals, small contexts and dialects, where a program's request is passed through."""

import json

import pytest

from benchmarks.streaming_provider import Failure
from skilltune.agents.program.presets import PRESETS
from skilltune.gateway.apis.chat import PROVIDERS
from skilltune.gateway.apis.responses import Responses
from skilltune.models import DeclinedError, HostedModel, ModelSettings
from skilltune.models.base import Provider
from skilltune.models.retrying import PROBE
from tests.skilltune.gateway.test_passing import CALLING, CHAT, KEY, MESSAGES, RESPONSES, connect, provider  # noqa: F401
from tests.skilltune.support import provider_replies as real

# ruff: noqa: F811


def then(event):
    """A stream with some text and a tool call, which ends in this event."""
    return CALLING._replace(alter=lambda events: [*events[: -3 if "[DONE]" in events else -1], event])


def chunk(reason, delta=(), **more):
    return {"id": "1", "choices": [{"index": 0, "delta": dict(delta), "finish_reason": reason, **more}]}


FLAGGED = {"code": "cyber_policy", "message": "This content was flagged for possible cybersecurity risk."}
BLOCKED = {"type": "invalid_request_error", "message": "Output blocked by content filtering policy"}
MODERATED = real.REFUSALS["openrouter, 403"][1][1]["error"]


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (MESSAGES, then({"type": "error", "error": BLOCKED})),
        (MESSAGES, Failure(400, BLOCKED["message"])),
        (RESPONSES, then({"type": "response.failed", "response": {"status": "failed", "error": FLAGGED}})),
        (RESPONSES, then({"type": "error", **FLAGGED})),
        (CHAT, Failure(403, MODERATED["message"])),
        (CHAT, then(chunk("error") | {"error": MODERATED})),
        (CHAT, then(chunk("stop", {"refusal": "I can't help with that."}))),
        (CHAT, then(chunk("tool_calls", native_finish_reason="refusal"))),
    ],
)
def test_a_refusal_ends_the_rollout_before_any_tool_is_called(connect, provider, path, answer):
    provider.script, program = lambda request: answer, connect(path)
    assert "shell" not in program.hear()[0]
    with pytest.raises(DeclinedError):
        program.gateway.settle()
    assert len(provider.requests) == 1
    assert (program.meter.usage.tokens > 0) != isinstance(answer, Failure)  # what was written is paid for


@pytest.mark.parametrize("reason", ["error", "abort"])
def test_a_stream_that_the_server_broke_off_is_no_reply(connect, provider, reason):
    provider.script = lambda request: then(chunk(reason))
    heard, is_whole = connect(CHAT).hear()
    assert ("shell" in heard, is_whole) == (False, False)


@pytest.mark.parametrize(
    ("path", "limit"), [(CHAT, "max_tokens"), (CHAT, "max_completion_tokens"), (MESSAGES, "max_tokens")]
)
def test_a_programs_limit_gives_way_to_a_small_context(connect, provider, path, limit):
    no_room = Failure(400, real.NO_ROOM[2].format(limit=32_000, prompt=4100, total=36_100))
    provider.script = lambda request: no_room if {"max_tokens", "max_completion_tokens"} & {*request.body} else CALLING
    program = connect(path, model="openai/scripted")
    assert program.hear(**{limit: 32_000})[1]
    assert [sent.reply_tokens for sent in program.sent] == [None]


@pytest.mark.parametrize("path", [MESSAGES, CHAT], ids=["passed", "translated"])
def test_a_limit_gives_way_to_the_context_of_anthropics_older_models(connect, provider, path):
    def script(request):
        limit = request.body["max_tokens"]
        said = f"input length and `max_tokens` exceed context limit: {prompt} + {limit} > 200000, decrease input length"
        return Failure(400, said) if prompt + limit > 200_000 else CALLING

    provider.script, program = script, connect(path, model="anthropic/claude-sonnet-5-5")
    for prompt in (180_000, 100):  # noqa: B007
        assert program.hear(max_tokens=32_000)[1]
    assert [sent.reply_tokens for sent in program.sent] == [16_384, 32_000]


@pytest.mark.parametrize(("configured", "effort"), [(None, "high"), ("low", "low")])
def test_openrouters_form_of_effort_is_recorded_and_replaced(connect, provider, monkeypatch, configured, effort):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    program = connect(CHAT, model="openrouter/google/gemini-3-flash-preview", reasoning_effort=configured)
    assert program.hear(reasoning_effort=None, reasoning={"effort": "high"}, usage={"include": True})[1]
    [request], [sent] = provider.requests, program.sent
    assert (request.body["reasoning"], request.body.get("reasoning_effort")) == ({"effort": effort}, None)
    assert (sent.effort, "unlisted fields" in sent.changed) == (effort, False)


@pytest.mark.parametrize("name", PROVIDERS)
def test_chat_completions_are_passed_to_where_litellm_would_send_them(connect, provider, monkeypatch, name):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    program = connect(CHAT, model=f"{name}/maker/model")
    assert program.hear()[1]
    HostedModel(ModelSettings(model=f"{name}/maker/model", api_base=f"{provider.url}/v1")).complete(PROBE)
    ours, litellms = ((each.path, each.headers["authorization"], each.body["model"]) for each in provider.requests)
    assert (ours, [sent.route for sent in program.sent], program.notices) == (litellms, ["passed through"], [])


@pytest.mark.parametrize(
    ("address", "is_passed"), [(None, True), ("https://eu.api.openai.com/v1", True), ("http://127.0.0.1/v1", False)]
)
def test_openai_itself_has_responses_for_a_model_that_litellm_does_not_list(monkeypatch, address, is_passed):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    assert bool(Responses().endpoint(Provider("openai", "gpt-next", address, KEY, {}, "", ()), RESPONSES)) == is_passed
    [config] = PRESETS["opencode"].home(ModelSettings(model="openai/gpt-next", api_base=address)).values()
    assert (json.loads(config)["model"] == "openai/gpt-next") == is_passed


def test_a_model_that_needs_responses_for_tools_gets_them_with_the_programs_effort(connect, provider):
    refusal = Failure(400, real.NEEDS_RESPONSES[1]["error"]["message"])
    provider.script = lambda request: refusal if request.path == CHAT else CALLING
    program = connect(CHAT, model="openai/gpt-5.6-terra")
    assert program.hear()[1]
    assert [(sent.api, sent.effort) for sent in program.sent] == [("responses", "low")]


def test_a_program_is_moved_to_ollamas_own_api(connect, provider, server, monkeypatch):
    def streaming(handler):
        events = [chunk(None, {"content": "shortened"}), chunk("stop")]
        lines = [f"data: {json.dumps(event | {'system_fingerprint': 'fp_ollama'})}\n\n" for event in events]
        handler.answer(200, "".join(lines).encode())

    provider.url, server.ollama_version = server.url.removesuffix("/v1"), "0.12.6"
    monkeypatch.setenv("OLLAMA_API_BASE", provider.url)  # where litellm looks up its prices
    server.script = lambda _: "whole" if server.requests[-1]["path"] == "/api/chat" else streaming
    program = connect(CHAT)
    (first, is_first_whole), (second, is_second_whole) = program.hear(), program.hear()
    assert ("whole" in first, is_first_whole, "whole" in second, is_second_whole) == (False, False, True, True)
    program.gateway.settle()
