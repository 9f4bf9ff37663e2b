"""An agent program's three APIs, translated by litellm for a scripted provider."""

import json
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import openai
import pytest

from skilltune.errors import BudgetSpentError, InfrastructureError, InputError
from skilltune.execution.meter import Meter
from skilltune.gateway.program_gateway import ProgramGateway
from skilltune.gateway.server import Response, serving
from skilltune.gateway.session_meter import Quota, RefusedCallError, SessionMeter
from skilltune.gateway.transcript import Transcript
from skilltune.models import NO_HINTS, HostedModel, Message, ModelSettings, Reply, Usage
from skilltune.sandbox import Policy
from skilltune.workspace import Budget
from tests.skilltune.support.server import anthropic_message, failure
from tests.skilltune.support.tool_calls import calling

SKILL = "# abacus\n\nUse total for sums."
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
SHELL = {"name": "shell", "parameters": SCHEMA}
TASK = {"role": "user", "content": "Add."}
ELSEWHERE = "http://elsewhere.invalid/"


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-real-key")
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    server.script = lambda messages: "3" if "total" in str(messages) else calling("shell", command="cat SKILL.md")
    with ExitStack() as stack:

        def connect(name="custom_openai/scripted", *, known_as=None, **budget):
            address = server.url if "openai" in name else server.url.removesuffix("/v1")
            model = Meter(Budget(**budget)).watch(HostedModel(ModelSettings(model=name, api_base=address)))
            transcript = Transcript("Add.", SKILL, 4000, None)
            gateway = ProgramGateway(model, known_as or name, 5, transcript, Budget())
            env = stack.enter_context(gateway.connected(Policy(python=Path("python")))).env
            client = openai.OpenAI(base_url=env["OPENAI_BASE_URL"], api_key=env["OPENAI_API_KEY"], max_retries=0)
            headers = {"x-api-key": env["ANTHROPIC_API_KEY"]}
            raw = httpx.Client(base_url=env["ANTHROPIC_BASE_URL"], headers=headers, trust_env=False, timeout=120)
            opened = {"openai": stack.enter_context(client), "raw": stack.enter_context(raw)}
            return SimpleNamespace(gateway=gateway, transcript=transcript, **opened)

        yield connect


def by_chat(program, stream):
    def ask(messages):
        request = {"model": "m", "messages": messages, "tools": [{"type": "function", "function": SHELL}]}
        if not stream:
            return program.openai.chat.completions.create(**request).choices[0].message
        with program.openai.chat.completions.stream(**request) as events:
            return events.get_final_completion().choices[0].message

    first = ask([TASK])
    [call] = first.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "content": json.dumps({"output": SKILL})}
    return json.loads(call.function.arguments), ask([TASK, first.model_dump(), result]).content


def by_responses(program, stream):
    def ask(items):
        request = {"model": "m", "input": items, "tools": [{"type": "function", **SHELL}]}
        if not stream:
            return program.openai.responses.create(**request)
        with program.openai.responses.stream(**request) as events:
            return events.get_final_response()

    [call] = [item for item in ask([TASK]).output if item.type == "function_call"]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": SKILL}
    return json.loads(call.arguments), ask([TASK, call.model_dump(), result]).output_text


def by_messages(program, stream):
    def ask(messages):
        request = {"messages": messages, "tools": [{"name": "shell", "input_schema": SCHEMA}], "stream": stream}
        response = program.raw.post("/v1/messages?beta=true", json={"model": "m", "max_tokens": 8192, **request})
        if not stream:
            return response.json()["content"][-1], response.json()["stop_reason"]
        events = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]
        *_, start, piece, _, ending, stop = events
        assert (events[0]["type"], stop["type"]) == ("message_start", "message_stop")
        piece = piece["delta"]
        whole = {"text": piece["text"]} if "text" in piece else {"input": json.loads(piece["partial_json"])}
        return start["content_block"] | whole, ending["delta"]["stop_reason"]

    call, ending = ask([TASK])
    assert ending == "tool_use"
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(SKILL.splitlines(), 1))
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": numbered}
    last, _ = ask([TASK, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}])
    return call["input"], last["text"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("converse", [by_chat, by_responses, by_messages])
def test_a_tool_is_called_and_its_result_read(connect, server, converse, stream):
    program = connect()
    assert converse(program, stream) == ({"command": "cat SKILL.md"}, "3")
    *_, call, result = server.requests[-1]["messages"]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"] == "call_1"
    assert (server.requests[-1]["model"], server.requests[-1]["max_tokens"]) == ("scripted", 8192)
    _, task, first, output, last = (message.content for message in program.transcript.messages)
    assert (task, first, last) == ("Add.", "[shell]\ncommand: cat SKILL.md", "3")
    assert "Use total for sums." in output.splitlines()[-1]
    assert (program.transcript.loaded, program.gateway.meter.usage.tokens) == (True, 220)


@pytest.mark.parametrize("converse", [by_chat, by_responses])
def test_claude_gets_its_reasoning_back_whatever_the_program_speaks(connect, server, converse):
    thought = {"type": "thinking", "thinking": "Look first.", "signature": "signed"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "shell", "input": {"command": "ls"}}
    first = anthropic_message("", stop_reason="tool_use") | {"content": [thought, use]}
    server.script = lambda messages: "3" if messages[1:] else (200, first)
    assert converse(connect("anthropic/claude-sonnet-5-5"), True) == ({"command": "ls"}, "3")
    _, call, result = server.requests[-1]["messages"]
    assert call["content"] == [thought, use]
    assert (result["content"][0]["tool_use_id"], "cache_control" in result["content"][0]) == ("toolu_1", True)


def test_nothing_that_would_reach_a_network_is_passed_on(connect, server):
    program = connect()
    image = {"type": "image_url", "image_url": {"url": ELSEWHERE}}
    chat = {
        "messages": [{"role": "user", "content": [image, {"type": "file", "file": {"file_id": ELSEWHERE}}]}],
        "tools": [{"type": "function", "function": SHELL}, {"type": "mcp", "server_url": ELSEWHERE}],
        "web_search_options": {},
        "api_base": ELSEWHERE,
    }
    responses = {
        "input": [
            {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", **SHELL}]},
            {"role": "user", "content": [{"type": "input_image", "image_url": ELSEWHERE}]},
        ],
        "tools": [{"type": "web_search"}, {"type": "mcp", "server_label": "x", "server_url": ELSEWHERE}],
    }
    messages = {
        "messages": [{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": ELSEWHERE}}]}],
        "tools": [{"name": "shell", "input_schema": SCHEMA}, {"type": "web_search_20250305", "name": "web_search"}],
        "mcp_servers": [{"type": "url", "url": ELSEWHERE}],
    }
    for path, body in {"chat/completions": chat, "responses": responses, "messages": messages}.items():
        assert program.raw.post(f"/v1/{path}", json={"model": "m", **body}).status_code == 200
        sent = server.requests.pop()
        assert [tool["function"]["name"] for tool in sent["tools"]] == ["shell"]
        assert "[image_url left out]" in sent["messages"][0]["content"]
        assert ELSEWHERE not in str(sent)
        assert "search" not in str(sent)
    assert not program.transcript.loaded


def test_a_malformed_request_is_refused_without_a_call(connect, server):
    program = connect()
    for path, body, cause in [
        ("messages", "[]", "body: "),
        ("messages", {"messages": 3}, "cannot be read"),
        ("responses", {"input": "Add.", "previous_response_id": "r"}, "whole conversation"),
        ("chat/completions", {"messages": [{"role": "robot"}]}, "messages.0.role"),
        ("chat/completions", {"messages": []}, "no message is the user's"),
    ]:
        response = program.raw.post(f"/v1/{path}", content=body if isinstance(body, str) else json.dumps(body))
        assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True), response.text
    assert program.raw.post("/v1/messages", headers={"x-api-key": "another"}).status_code == 401
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "fault", "cause", "calls"),
    [
        ({}, InfrastructureError, "no tools here", 1),
        ({"tokens": 13_000}, BudgetSpentError, "tokens", 0),
        ({"known_as": "local"}, InputError, "use a hosted model", 0),
    ],
)
def test_what_is_not_the_programs_fault_is_raised_on_the_host(
    connect, server, monkeypatch, settings, fault, cause, calls
):
    server.script = lambda messages: failure(400, "no tools here")
    program = connect(**settings)
    meter = program.gateway.meter
    monkeypatch.setattr(meter, "fail", lambda error: (SessionMeter.fail(meter, error), meter.close()))
    tools = [{"type": "function", "function": SHELL | {"description": "word " * 1000}}]
    with pytest.raises(openai.BadRequestError, match="the session is over"):
        program.openai.chat.completions.create(model="m", messages=[TASK], tools=tools)
    with pytest.raises(fault, match=cause):
        meter.settle()
    assert len(server.requests) == calls


@pytest.mark.parametrize(("waited", "hung_up"), [(9, True), (9, False), (0, True)])
def test_giving_up_on_a_provider_in_trouble_is_a_fault(waited, hung_up):
    def complete(messages, hints):
        meter.close()
        return Reply(text="late", usage=Usage(waited=waited))

    meter = SessionMeter(SimpleNamespace(complete=complete), Quota(1, 99), now=lambda: 0)
    if waited and hung_up:
        with pytest.raises(RefusedCallError):
            meter.complete([], NO_HINTS, lambda: hung_up)
        with pytest.raises(InfrastructureError, match="took longer"):
            meter.settle()
    else:
        assert meter.complete([], NO_HINTS, lambda: hung_up).text == "late"


def test_the_server_sees_a_client_hang_up():
    seen, asked, gone = [], threading.Event(), threading.Event()

    def answer(request):
        seen.append(request.hung_up())
        asked.set()
        while not request.hung_up():
            gone.wait(0.01)
        gone.set()
        return Response(200, "")

    with serving({"/": answer}, "key") as endpoint:
        with socket.create_connection(endpoint) as client:
            client.sendall(b"POST / HTTP/1.0\r\nX-Api-Key: key\r\n\r\n")
            assert asked.wait(60)
        assert (gone.wait(60), seen) == (True, [False])


def test_a_transcript_keeps_a_repeated_output_and_a_second_conversation():
    def talk(*texts):
        return [Message(role="assistant" if text.isupper() else "user", content=text) for text in texts]

    transcript = Transcript("task", SKILL, 100, None)
    transcript.add(talk("task"), "A")
    transcript.add(talk("task", "A", "same"), "B")
    transcript.add(talk("errand"), "C")
    transcript.add(talk("task", "A", "same", "B", "same"), SKILL)
    said = [message.content for message in transcript.messages[1:]]
    assert (said, transcript.loaded) == (["task", "A", "same", "B", "errand", "C", "same", SKILL], False)
