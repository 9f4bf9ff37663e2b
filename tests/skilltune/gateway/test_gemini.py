"""Gemini's API, passed through to Google's models and translated for the rest."""

import json
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from benchmarks.streaming_provider import Answer, Failure, StreamingProvider, in_gemini, written
from skilltune.execution.meter import Meter
from skilltune.gateway.program_gateway import ProgramGateway
from skilltune.gateway.transcript import Transcript
from skilltune.models import DeclinedError, HostedModel, ModelSettings, retrying
from skilltune.rollout.effort import CountingModel
from skilltune.sandbox import Policy
from skilltune.workspace import Budget

KEY = "the-real-key-0123456789"
ELSEWHERE = "http://elsewhere.invalid/"
WHOLE, STREAM = "generateContent", "streamGenerateContent?alt=sse"
TASK = {"role": "user", "parts": [{"text": "It is Monday."}, {"text": "Add."}]}
BODY = {
    "systemInstruction": {"parts": [{"text": "Work."}, {"text": "Be brief."}]},
    "contents": [TASK],
    "tools": [{"functionDeclarations": [{"name": "shell", "parameters": {"type": "OBJECT"}}]}],
    "generationConfig": {"temperature": 1, "thinkingConfig": {"includeThoughts": True, "thinkingLevel": "HIGH"}},
}
CALLING = Answer(("Let me ", "look."), ("shell", {"command": "ls"}))


@pytest.fixture
def provider():
    with StreamingProvider() as provider:
        provider.script = lambda request: CALLING
        yield provider


@pytest.fixture
def connect(provider, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setattr(retrying, "RETRY_WAITS", (0, 0, 0, 0))
    monkeypatch.setattr(retrying, "LONGEST_PAUSE", 0)
    with ExitStack() as stack:

        def connect(model="gemini/gemini-3-flash-preview", **settings):
            address = provider.url + ("/v1beta" if model.startswith("gemini/") else "/v1")
            meter, transcript = Meter(Budget(), print), Transcript("Add.", "", 4000, None)
            hosted = meter.watch(HostedModel(ModelSettings(model=model, api_base=address, **settings)))
            counted = CountingModel(lambda: hosted)
            gateway = ProgramGateway(counted, model, 9, transcript, meter.budget)
            env = stack.enter_context(gateway.connected(Policy(python=Path("python")))).env
            headers = {"x-goog-api-key": env["SKILLTUNE_GATEWAY_KEY"]}

            def ask(method=STREAM, **more):
                url = f"{env['SKILLTUNE_GATEWAY']}/v1beta/models/dearest:{method}"
                return httpx.post(url, json=BODY | more, headers=headers, trust_env=False, timeout=120)

            return SimpleNamespace(ask=ask, gateway=gateway, transcript=transcript, meter=meter, sent=counted.sent)

        yield connect


@pytest.mark.parametrize("method", [WHOLE, STREAM])
def test_request_and_reply_pass_unchanged_and_thoughts_are_paid_for(connect, provider, method):
    program = connect(price={"prompt": 1e6, "cached": 0.0, "reply": 2e6})
    heard = program.ask(method).content
    [request] = provider.requests
    assert (request.path, request.body) == (f"/v1beta/models/gemini-3-flash-preview:{method}", BODY)
    assert request.headers["x-goog-api-key"] == KEY
    whole, events = in_gemini(CALLING, BODY, 1)
    assert heard == (b"".join(written(events)) if method == STREAM else json.dumps(whole).encode())
    said = [message.content.strip() for message in program.transcript.messages]
    assert said == ["Work.\nBe brief.\n\nIt is Monday.", "Add.", "Let me look.\n\n[shell]\ncommand: ls"]
    usage = program.meter.usage
    assert (usage.prompt_tokens, usage.reply_tokens, usage.dollars) == (100, 10, 40 + 20)


def test_a_reply_that_breaks_off_is_retried_unseen(connect, provider):
    error = {"error": {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"}}
    answers = [
        Failure(503),
        CALLING._replace(alter=lambda events: events[:-1]),
        CALLING._replace(alter=lambda events: [*events[:2], error]),
        CALLING,
    ]
    provider.script = lambda request: answers[len(provider.requests) - 1]
    program = connect()
    assert program.ask().content == b"".join(written(in_gemini(CALLING, BODY, 4)[1]))
    program.gateway.settle()


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        (WHOLE, CALLING._replace(is_refused=True)),
        (STREAM, CALLING._replace(is_refused=True)),
        (STREAM, Answer(alter=lambda _: [{"promptFeedback": {"blockReason": "OTHER"}}])),
    ],
)
def test_a_refusal_is_paid_for_once_and_never_reaches_the_program(connect, provider, method, answer):
    provider.script = lambda request: answer
    program = connect()
    fail = program.gateway.meter.fail  # which ends the session, as the rollout's clock would have it
    program.gateway.meter.fail = lambda error: (fail(error), program.gateway.meter.close())
    assert program.ask(method).status_code == 400
    with pytest.raises(DeclinedError):
        program.gateway.settle()
    assert (len(provider.requests), program.meter.usage.prompt_tokens > 0, program.transcript.messages) == (1, True, [])


def test_nothing_is_passed_that_google_would_fetch_or_run(connect, provider):
    far, near = {"fileData": {"fileUri": ELSEWHERE}}, {"inlineData": {"mimeType": "image/png", "data": "kept"}}
    contents = [
        {"role": "user", "parts": [far, {"text": "Look.", "file_data": {"file_uri": ELSEWHERE}}, near]},
        {"role": "model", "parts": [{"functionCall": {"name": "shell", "args": {"url": "kept"}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "shell", "response": {}, "parts": [far, near]}}]},
    ]
    tools = [BODY["tools"][0] | {"urlContext": {}}, {"googleSearch": {}}]
    answer = connect().ask(contents=contents, tools=tools, systemInstruction={"parts": [far]}, cachedContent=ELSEWHERE)
    assert answer.is_success, answer.text
    [request] = provider.requests
    assert (ELSEWHERE in str(request), str(request).count("kept"), request.body["tools"]) == (False, 3, BODY["tools"])


@pytest.mark.parametrize(
    ("model", "thinking"),
    [("gemini-3-flash-preview", {"thinkingLevel": "low"}), ("gemini-2.5-pro", {"thinkingBudget": 1024})],
)
def test_the_configs_settings_replace_the_programs(connect, provider, model, thinking):
    program = connect(f"gemini/{model}", reasoning_effort="low", max_reply_tokens=3000, temperature=0)
    program.ask()
    assert [sent.thinking_budget for sent in program.sent] == [thinking.get("thinkingBudget")]
    wanted = {"temperature": 0, "maxOutputTokens": 3000, "thinkingConfig": {"includeThoughts": True} | thinking}
    assert provider.requests[0].body["generationConfig"] == wanted


@pytest.mark.parametrize(
    ("method", "settings", "complaint"),
    [
        (WHOLE, {"candidateCount": 8}, "Input should be 1"),
        (WHOLE, {"max_output_tokens": 9}, "max_output_tokens in camelCase"),
        ("streamGenerateContent", {}, "alt=sse"),
    ],
)
def test_what_cannot_be_served_is_refused(connect, provider, method, settings, complaint):
    answer = connect().ask(method, generationConfig=settings)
    assert (answer.status_code, complaint in answer.text, provider.requests) == (400, True, [])


def test_another_provider_gets_each_result_under_its_own_call(connect, provider):
    program = connect("openai/scripted")
    [candidate] = program.ask(WHOLE).json()["candidates"]
    said, made = candidate["content"]["parts"]
    assert (said, made["functionCall"]["args"]) == ({"text": "Let me look."}, {"command": "ls"})

    def result(output, **more):
        return {"functionResponse": {"name": "shell", "response": {"output": output}, **more}}

    unnamed = [{"functionCall": {"name": "shell", "args": {"command": line}}} for line in ("pwd", "id")]
    contents = [
        *(TASK, candidate["content"], {"role": "user", "parts": [result("é", id=made["functionCall"]["id"])]}),
        {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, *unnamed]},
        {"role": "user", "parts": [{"text": "Go on."}, result("/"), result("root")]},
    ]
    assert program.ask(contents=contents).text.startswith("data: ")
    sent = provider.requests[-1].body
    assert [each["role"] for each in sent["messages"][2:]] == ["assistant", "tool", "assistant", "tool", "tool", "user"]
    calls = [call["id"] for each in sent["messages"] for call in each.get("tool_calls", ())]
    results = [(each["tool_call_id"], each["content"]) for each in sent["messages"] if each["role"] == "tool"]
    assert results == [(id_, f'{{"output": "{text}"}}') for id_, text in zip(calls, ("é", "/", "root"), strict=True)]
    assert (calls[0], len(set(calls)), "Hmm." in str(sent)) == ("call_1", 3, False)
    assert (sent["tools"][0]["function"]["parameters"]["type"], sent["reasoning_effort"]) == ("object", "high")
