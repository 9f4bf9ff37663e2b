"""A program's request, passed through to a provider that speaks its API, and the reply on its way back."""

import json
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from benchmarks.gateway_delay import CASES, measure
from benchmarks.streaming_provider import FORMS, Answer, Failure, StreamingProvider, written
from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.gateway.program_gateway import MOST_BREAKS, ProgramGateway
from skilltune.gateway.session_meter import SessionMeter
from skilltune.gateway.transcript import Transcript
from skilltune.models import HostedModel, Message, ModelSettings, Sent, retrying
from skilltune.rollout.effort import CountingModel
from skilltune.sandbox import Policy
from skilltune.workspace import Budget

KEY = "sk-the-real-key-0123456789"
ELSEWHERE = "http://elsewhere.invalid/"
SCHEMA = {"type": "object", "properties": {"url": {"type": "string"}}}
SHELL = {"name": "shell", "parameters": SCHEMA, "strict": False}
SAID = [{"role": "user", "content": "Add."}, {"role": "system", "content": "Be brief."}]
MESSAGES, RESPONSES, CHAT = FORMS
MODELS = {MESSAGES: "anthropic/claude-sonnet-5-5", RESPONSES: "openai/gpt-6.2-sol", CHAT: "openai/scripted"}
BODIES = {
    MESSAGES: {
        "messages": [SAID[0], SAID[1] | {"output_config": {"effort": "low"}}],
        "tools": [{"name": "shell", "input_schema": SCHEMA}],
        "max_tokens": 128_000,
        "output_config": {"effort": "low"},
    },
    RESPONSES: {"input": SAID, "tools": [{"type": "function", **SHELL}], "reasoning": {"effort": "low"}},
    CHAT: {"messages": SAID, "tools": [{"type": "function", "function": SHELL}], "reasoning_effort": "low"},
}
CALLING = Answer(("Let me ", "look."), ("shell", {"url": "here"}))
each_api = pytest.mark.parametrize("path", FORMS)


@pytest.fixture
def provider():
    with StreamingProvider() as provider:
        yield provider


@pytest.fixture
def connect(provider, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setattr(retrying, "RETRY_WAITS", (0, 0, 0, 0))
    monkeypatch.setattr(retrying, "LONGEST_PAUSE", 0)
    with ExitStack() as stack:

        def connect(path, budget=None, *, model=None, **settings):
            model, notices = model or MODELS[path], []
            address = provider.url + ("" if model.startswith("anthropic") else "/v1")
            meter, transcript = Meter(budget or Budget(), notices.append), Transcript("Add.", "", 4000, None)
            hosted = meter.watch(HostedModel(ModelSettings(model=model, api_base=address, **settings)))
            counted = CountingModel(lambda: hosted)
            gateway = ProgramGateway(counted, model, 2, transcript, meter.budget)
            own = gateway.meter  # a failure ends the session, as the rollout's clock would have it
            monkeypatch.setattr(own, "fail", lambda error: (SessionMeter.fail(own, error), own.close()))
            env = stack.enter_context(gateway.connected(Policy(python=Path("python")))).env
            headers = {"x-api-key": env["ANTHROPIC_API_KEY"], "anthropic-beta": "new", "x-target-url": ELSEWHERE}
            client = httpx.Client(base_url=env["ANTHROPIC_BASE_URL"], headers=headers, trust_env=False, timeout=120)
            stack.enter_context(client)

            def ask(**more):
                return client.stream("POST", path, json={"model": "m", "stream": True} | BODIES[path] | more)

            def hear(**more):
                """All that the program gets, and whether it ended cleanly."""
                heard = ""
                with ask(**more) as response:
                    try:
                        for text in response.iter_text():
                            heard += text
                    except httpx.RemoteProtocolError:
                        return heard, False
                return heard, response.is_success

            parts = {"gateway": gateway, "transcript": transcript, "meter": meter, "sent": counted.sent}
            return SimpleNamespace(ask=ask, hear=hear, notices=notices, **parts)

        yield connect


def after_text(act):
    """Alters a stream so that `act` is called once its first piece of text has gone."""

    def alter(events):
        first = next(place for place, event in enumerate(events) if "Let me " in str(event))
        yield from events[: first + 1]
        act()
        yield from events[first + 1 :]

    return CALLING._replace(alter=alter)


def cut():
    raise ConnectionResetError


def in_turn(*answers):
    waiting = list(answers)
    return lambda request: waiting.pop(0)


@each_api
@pytest.mark.parametrize("stream", [False, True])
def test_request_and_reply_pass_unchanged_and_are_metered(connect, provider, path, stream):
    provider.script = lambda request: CALLING
    program = connect(path, price={"prompt": 1e6, "cached": 0.0, "reply": 2e6})
    heard, is_whole = program.hear(stream=stream)

    [request], asked = provider.requests, BODIES[path] | {"model": MODELS[path].partition("/")[2], "stream": stream}
    metering = {"stream_options": {"include_usage": True}} if stream and path == CHAT else {}
    assert (request.path, request.body) == (path, asked | metering)
    assert KEY in request.headers["x-api-key" if path == MESSAGES else "authorization"]
    assert not any("skilltune-" in value or ELSEWHERE in value for value in request.headers.values())
    assert request.headers.get("anthropic-beta") == ("new" if path == MESSAGES else None)
    whole, events = FORMS[path](CALLING, asked, 1)
    assert (heard, is_whole) == (b"".join(written(events)).decode() if stream else json.dumps(whole), True)

    assert program.transcript.messages[-1].content == "Let me look.\n\n[shell]\nurl: here"
    for usage in (program.meter.usage, program.gateway.meter.usage):
        assert (usage.prompt_tokens, usage.reply_tokens, usage.dollars) == (100, 10, 40 + 20)
    [sent] = program.sent
    assert (sent.route, sent.effort, sent.changed) == ("passed through", "low", ("model", *metering))
    assert sent.reply_tokens == BODIES[path].get("max_tokens")


@each_api
def test_text_arrives_before_the_reply_ends_and_a_program_that_hangs_up_is_charged(connect, provider, path):
    hung_up = threading.Event()
    provider.script = lambda request: after_text(lambda: hung_up.wait(120))
    program = connect(path)
    with program.ask() as response:
        assert any("Let me " in line for line in response.iter_lines())
        assert program.meter.usage.tokens == 0
    hung_up.set()
    program.gateway.settle()
    assert (program.meter.usage.tokens, program.gateway.meter.usage.tokens, len(provider.requests)) == (110, 110, 1)


@each_api
def test_a_failure_before_any_text_is_retried_unseen(connect, provider, path):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    failures = [Failure(429), Answer(alter=lambda events: [events[0], error]), Answer(alter=lambda events: events[:1])]
    provider.script = in_turn(*failures, CALLING)
    program = connect(path)
    heard, is_whole = program.hear(stream_options=None)
    assert (heard, is_whole) == (
        b"".join(written(FORMS[path](CALLING, provider.requests[0].body | {"stream_options": None}, 4)[1])).decode(),
        True,
    )
    assert program.gateway.meter.usage.tokens == 110


@each_api
@pytest.mark.parametrize("asks_again", [False, True])
def test_a_reply_that_breaks_off_is_paid_for_and_must_be_asked_for_again(connect, provider, path, asks_again):
    provider.script = in_turn(after_text(cut), after_text(cut), CALLING)
    program = connect(path)
    for _ in range(2):  # all the calls that it may make, had they counted
        heard, is_whole = program.hear()
        assert ("Let me " in heard, is_whole) == (True, False)
    assert 2 * 8192 < program.meter.usage.reply_tokens < 128_000
    assert not program.transcript.messages
    if asks_again:
        assert program.hear()[1]
        program.gateway.settle()
    else:
        with pytest.raises(InfrastructureError, match="broke off"):
            program.gateway.settle()


def test_replies_that_always_break_off_end_the_attempt(connect, provider):
    provider.script = lambda request: after_text(cut)
    program = connect(MESSAGES)
    for _ in range(MOST_BREAKS + 1):
        program.hear()
    with pytest.raises(InfrastructureError, match=f"{MOST_BREAKS} times"):
        program.gateway.settle()
    assert len(provider.requests) == MOST_BREAKS


@each_api
def test_the_tool_call_of_a_refused_reply_never_reaches_the_program(connect, provider, path):
    provider.script = lambda request: CALLING._replace(is_refused=True)
    program = connect(path)
    heard, is_whole = program.hear()
    assert ("look." in heard, "shell" in heard, is_whole) == (True, False, False)
    with pytest.raises(InfrastructureError, match="declined"):
        program.gateway.settle()
    assert program.meter.usage.tokens == 110


@each_api
def test_a_key_in_a_reply_or_an_error_stays_out_of_the_sandbox(connect, provider, path):
    provider.script = in_turn(Answer((f"It is {KEY}.",)), Answer(("It is ", *KEY)), Failure(401, f"{KEY} is wrong"))
    program = connect(path)
    assert "It is [hidden]." in program.hear()[0]
    heard, is_whole = program.hear()
    assert ("It is " in heard, '"y"' in heard, is_whole) == (True, False, False)
    assert KEY not in program.hear()[0]
    with pytest.raises(SkilltuneError, match="API key is missing or wrong") as raised:
        program.gateway.settle()
    assert KEY not in str(raised.value)


@each_api
def test_an_overflow_is_the_programs_to_handle(connect, provider, path):
    said = (
        "prompt is too long: 9 tokens > 8 maximum" if path == MESSAGES else "This model's maximum context length is 8"
    )
    provider.script = lambda request: Failure(400, said)
    program = connect(path)
    assert "context_length_exceeded" in program.hear()[0]
    program.gateway.settle()
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("path", "more"),
    [
        (
            MESSAGES,
            {
                "tools": [{"type": "web_fetch_20250910", "name": ELSEWHERE}, *BODIES[MESSAGES]["tools"]],
                "mcp_servers": [{"url": ELSEWHERE}],
                "container": ELSEWHERE,
                "messages": [
                    {"role": "user", "content": [{"type": "document", "source": {"type": "url", "url": ELSEWHERE}}]},
                    {
                        "role": "assistant",
                        "content": [{"type": "tool_use", "id": "1", "name": "shell", "input": {"url": "kept"}}],
                    },
                    {
                        "role": "user",
                        "content": [
                            {
                                "type": "tool_result",
                                "tool_use_id": "1",
                                "content": [{"type": "image", "source": {"type": "file", "file_id": ELSEWHERE}}],
                            },
                            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "kept"}},
                            {"type": "tool_addition", "tool": {"type": "web_search_20250305", "name": ELSEWHERE}},
                        ],
                    },
                ],
            },
        ),
        (
            RESPONSES,
            {
                "tools": [{"type": "mcp", "server_label": "x", "server_url": ELSEWHERE}, *BODIES[RESPONSES]["tools"]],
                "prompt": {"id": ELSEWHERE},
                "input": [
                    {
                        "type": "additional_tools",
                        "role": "developer",
                        "tools": [{"type": "web_search", "x": ELSEWHERE}],
                    },
                    {"type": "item_reference", "id": ELSEWHERE},
                    {"id": ELSEWHERE},
                    {
                        "role": "user",
                        "content": [
                            {"type": "input_file", "file_url": ELSEWHERE},
                            {"type": "input_image", "image_url": "data:kept"},
                        ],
                    },
                    {"type": "function_call", "call_id": "1", "name": "shell", "arguments": '{"url": "kept"}'},
                    {
                        "type": "function_call_output",
                        "call_id": "1",
                        "output": [{"type": "input_image", "image_url": ELSEWHERE}],
                    },
                ],
            },
        ),
        (
            CHAT,
            {
                "tools": [
                    {"type": "mcp", "server_url": ELSEWHERE},
                    BODIES[CHAT]["tools"][0] | {"urlContext": ELSEWHERE},
                ],
                "plugins": [{"id": ELSEWHERE}],
                "api_base": ELSEWHERE,
                "messages": [
                    {
                        "role": "user",
                        "content": [
                            {"type": "image_url", "image_url": {"url": ELSEWHERE}},
                            {"type": "file", "file": {"file_data": ELSEWHERE}},
                            {"type": "text", "text": "", "video_url": ELSEWHERE},
                            {"type": "text", "text": "kept"},
                            {"type": "image_url", "image_url": {"url": "data:kept"}},
                        ],
                    }
                ],
            },
        ),
    ],
)
def test_nothing_is_passed_that_a_provider_would_fetch_or_run(connect, provider, path, more):
    program = connect(path)
    heard, is_whole = program.hear(**more)
    assert is_whole, heard
    [request], [sent] = provider.requests, program.sent
    assert (ELSEWHERE in str(request), str(request).count("kept")) == (False, 2)
    assert request.body["tools"] == BODIES[path]["tools"]
    assert {"tools", "input" if path == RESPONSES else "messages", "unlisted fields"} < set(sent.changed)


@pytest.mark.parametrize(
    ("path", "limit"), [(MESSAGES, "max_tokens"), (RESPONSES, "max_output_tokens"), (CHAT, "max_completion_tokens")]
)
@pytest.mark.parametrize(
    ("budget", "settings", "lowered"),
    [
        (Budget(tokens=200_000), {}, 20_000),
        (Budget(dollars=2.5), {"price": {"prompt": 0.0, "reply": 10.0}}, 25_000),
        (Budget(tokens=20_000), {}, 8192),
        (None, {"max_reply_tokens": 3000}, 3000),
    ],
)
def test_the_reply_limit_falls_to_suit_the_budget_or_the_config(
    connect, provider, path, limit, budget, settings, lowered
):
    program = connect(path, budget, **settings)
    assert program.hear(**{"thinking": {"type": "enabled", "budget_tokens": 31_999}} if path == MESSAGES else {})[1]
    [request], [sent] = provider.requests, program.sent
    assert (request.body[limit], sent.reply_tokens, limit in sent.changed) == (lowered, lowered, True)
    assert request.body.get("thinking", {}).get("budget_tokens", 0) < lowered
    assert sent.thinking_budget == (lowered - 1 if path == MESSAGES else None)


@pytest.mark.parametrize(
    ("path", "asked"),
    [
        (MESSAGES, {"thinking": {"type": "enabled", "budget_tokens": 2048}, "output_config": {}, "messages": SAID}),
        (CHAT, {"reasoning": {"max_tokens": 2048}, "reasoning_effort": None}),
    ],
)
def test_a_thinking_budget_is_recorded_in_place_of_an_effort(connect, path, asked):
    program = connect(path)
    assert program.hear(**asked)[1]
    [sent] = program.sent
    assert "passed through; thinking budget 2,048, reply limit" in sent.in_words


@each_api
def test_the_configs_settings_replace_the_programs_and_a_refused_one_is_not_recorded(connect, provider, path):
    provider.script = lambda request: (
        Failure(400, "temperature is not supported") if "temperature" in request.body else CALLING
    )
    program = connect(path, reasoning_effort="high", temperature=0)
    assert program.hear()[1]
    first, second = (request.body for request in provider.requests)
    assert (first["temperature"], "'low'" in str(second), "'high'" in str(second)) == (0, False, True)
    assert [(sent.route, sent.effort, sent.temperature) for sent in program.sent] == [("passed through", "high", None)]


def test_a_server_that_refuses_the_programs_own_request_gets_a_translation(connect, provider):
    provider.script = lambda request: Failure(400, "unknown field seed") if "seed" in request.body else CALLING
    program = connect(CHAT)
    assert program.hear(seed=1)[1]
    assert [sent.route for sent in program.sent] == ["translated"]
    assert "translated" in program.notices[0]


def test_a_translation_keeps_the_effort_the_limit_a_late_system_message_and_strict(connect, provider):
    program = connect(MESSAGES, model="openai/scripted")
    assert program.hear(tools=[{"name": "shell", "input_schema": SCHEMA, "strict": True}])[1]
    [request] = provider.requests
    assert (request.body["messages"], request.body["tools"][0]["function"]["strict"]) == (SAID, True)
    assert (request.body["reasoning_effort"], request.body["max_tokens"]) == ("low", 128_000)
    assert list(program.sent) == [Sent(api="chat completions", route="translated", effort="low", reply_tokens=128_000)]
    assert program.notices == [retrying.TRANSLATED]


def test_a_translation_asks_for_no_longer_a_reply_than_the_model_is_listed_with(connect, provider):
    assert connect(MESSAGES, model="openai/gpt-4o").hear()[1]
    assert provider.requests[-1].body["max_tokens"] == 16_384


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"delta": {"refusal": "No."}}, "declined"),
        ({"native_finish_reason": "refusal"}, "declined"),
        ({"finish_reason": "error"}, "failed partway"),
    ],
)
def test_a_stream_that_ends_badly_in_a_providers_own_words_is_not_scored(connect, provider, more, cause):
    def alter(events):
        events[-3]["choices"][0] |= more
        return events

    provider.script = lambda request: Answer(call=CALLING.call, alter=alter)
    program = connect(CHAT)
    assert "shell" not in program.hear()[0]
    with pytest.raises(InfrastructureError, match=cause):
        program.gateway.settle()


def test_a_translation_gives_way_to_what_the_model_refuses(connect, provider):
    def script(request):
        if "reasoning_effort" in request.body:
            return Failure(400, "Unrecognized request argument supplied: reasoning_effort")
        if request.body["max_tokens"] > 32_000:
            return Failure(400, "max_tokens is too large")
        return (
            Failure(500, "System message must be at the beginning.")
            if request.body["messages"][-1] == SAID[1]
            else CALLING
        )

    provider.script, program = script, connect(MESSAGES, model="openai/scripted")
    assert program.hear(system="Work.")[1]
    assert [message["role"] for message in provider.requests[-1].body["messages"]] == ["system", "user", "user"]
    assert [(sent.effort, sent.reply_tokens) for sent in program.sent] == [(None, 32_000)]


@pytest.mark.parametrize(
    ("model", "path", "api"),
    [
        (MODELS[MESSAGES], MESSAGES, "messages"),
        ("openai/scripted", CHAT, "chat completions"),
        ("openai/responses/gpt-6.2-sol", RESPONSES, "responses"),
    ],
)
def test_our_own_calls_carry_the_configs_effort(connect, provider, model, path, api):
    address = provider.url + ("" if path == MESSAGES else "/v1")
    hosted = HostedModel(ModelSettings(model=model, api_base=address, reasoning_effort="high"))
    sent = hosted.complete([Message(role="user", content="Add.")]).sent
    [request] = provider.requests
    assert (request.path, "effort': 'high'" in str(request.body)) == (path, True)
    assert sent == Sent(api=api, effort="high", reply_tokens=8192)


def test_the_benchmark_takes_both_routes_from_each_api(connect):
    routes = [measure(path, model, 1, 0)[0].partition(" to ")[0] for path, model in CASES]
    assert routes == ["passed through"] * 3 + ["translated"] * 3
