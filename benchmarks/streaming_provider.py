"""A provider on loopback that answers in each API of agent programs, whole or as a stream, and keeps what it is sent.

Its events are those of the providers' own clients: `RawMessageStreamEvent`, `ResponseStreamEvent`,
`ChatCompletionChunk` and `GenerateContentResponse`.
"""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]
Event = Json | str
PROMPT_TOKENS, CACHED_TOKENS, REPLY_TOKENS = 100, 60, 10


class Received(NamedTuple):
    """One request."""

    path: str
    headers: dict[str, str]
    body: Json


class Answer(NamedTuple):
    """A reply, in any API."""

    pieces: tuple[str, ...] = ()  # of its text
    call: tuple[str, Json] | None = None  # a tool's name and its arguments
    is_refused: bool = False
    alter: Callable[[list[Event]], Iterable[Event]] = iter  # the stream, to delay it or to break it


class Failure(NamedTuple):
    """An HTTP error."""

    status: int
    message: str = "scripted failure"


class StreamingProvider(ThreadingHTTPServer):
    """Answers each request as `script` says."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script: Callable[[Received], Answer | Failure] = lambda request: Answer(("ready",))
        self.requests: list[Received] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


def in_messages(answer: Answer, request: Json, number: int) -> tuple[Json, list[Event]]:
    """The whole reply, and its stream."""
    usage = {"input_tokens": PROMPT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    blocks: list[tuple[Json, Json, list[Json]]] = []  # each as it ends, as it starts, and its deltas
    if answer.pieces:
        deltas = [{"type": "text_delta", "text": piece} for piece in answer.pieces]
        blocks.append(({"type": "text", "text": "".join(answer.pieces)}, {"text": ""}, deltas))
    if answer.call:
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.call[0], "input": answer.call[1]}
        blocks.append((use, {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(answer.call[1])}]))
    opening: Json = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events: list[Event] = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": "refusal" if answer.is_refused else "tool_use" if answer.call else "end_turn"}
    written = {"output_tokens": REPLY_TOKENS}
    events += [{"type": "message_delta", "delta": ending, "usage": written}, {"type": "message_stop"}]
    return message | ending | {"content": [block for block, _, _ in blocks], "usage": usage | written}, events


def in_responses(answer: Answer, request: Json, number: int) -> tuple[Json, list[Event]]:
    response = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": request["model"], "output": []}
    items: list[Json] = []
    events: list[Json] = [{"type": "response.created", "response": response | {"status": "in_progress"}}]

    def add(item: Json, empty: Json, between: list[Json]) -> None:
        place = {"output_index": len(items)}
        events.append({"type": "response.output_item.added", "item": item | empty, **place})
        events.extend(event | place | {"item_id": item["id"]} for event in between)
        events.append({"type": "response.output_item.done", "item": item, **place})
        items.append(item)

    if answer.pieces:
        part = {"type": "output_text", "text": "".join(answer.pieces), "annotations": []}
        said: list[Json] = [{"type": "response.content_part.added", "part": part | {"text": ""}}]
        said += [{"type": "response.output_text.delta", "delta": piece, "logprobs": []} for piece in answer.pieces]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
        add(message | {"content": [part]}, {"content": []}, [event | {"content_index": 0} for event in said])
    if answer.call:
        name, arguments = answer.call
        call = {"id": f"fc_{number}", "call_id": f"call_{number}", "name": name, "status": "completed"}
        if "input" in arguments:  # a custom tool takes plain text
            add(call | {"type": "custom_tool_call", **arguments}, {"input": ""}, [])
        else:
            delta = {"type": "response.function_call_arguments.delta", "delta": json.dumps(arguments)}
            add(call | {"type": "function_call", "arguments": delta["delta"]}, {"arguments": ""}, [delta])
    usage = {
        "input_tokens": PROMPT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": REPLY_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": PROMPT_TOKENS + REPLY_TOKENS,
    }
    status = "incomplete" if answer.is_refused else "completed"
    details = {"reason": "content_filter"} if answer.is_refused else None
    whole = response | {"status": status, "incomplete_details": details, "output": items, "usage": usage}
    events.append({"type": f"response.{status}", "response": whole})
    return whole, [event | {"sequence_number": place} for place, event in enumerate(events)]


def in_chat(answer: Answer, request: Json, number: int) -> tuple[Json, list[Event]]:
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": request["model"], "object": "chat.completion.chunk"}
    message: Json = {"role": "assistant", "content": "".join(answer.pieces) or None}
    deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in answer.pieces)]
    if answer.call:
        function = {"name": answer.call[0], "arguments": json.dumps(answer.call[1])}
        message["tool_calls"] = [{"id": f"call_{number}", "type": "function", "function": function}]
        deltas.append({"tool_calls": [message["tool_calls"][0] | {"index": 0}]})
    ending = {
        "index": 0,
        "finish_reason": "content_filter" if answer.is_refused else "tool_calls" if answer.call else "stop",
    }
    usage = {
        "prompt_tokens": PROMPT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": REPLY_TOKENS,
        "total_tokens": PROMPT_TOKENS + REPLY_TOKENS,
    }
    choices = [*({"index": 0, "delta": delta, "finish_reason": None} for delta in deltas), ending | {"delta": {}}]
    events: list[Event] = [head | {"choices": [choice]} for choice in choices]
    if (request.get("stream_options") or {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    whole = head | {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": usage}
    return whole, [*events, "[DONE]"]


def in_gemini(answer: Answer, request: Json, number: int) -> tuple[Json, list[Event]]:
    parts: list[Json] = [{"text": "Thinking.", "thought": True}, *({"text": piece} for piece in answer.pieces)]
    if answer.call:
        parts.append({"functionCall": {"name": answer.call[0], "args": answer.call[1]}, "thoughtSignature": "c2lnbg=="})
    usage = {
        "promptTokenCount": PROMPT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": REPLY_TOKENS - 4,
        "thoughtsTokenCount": 4,
        "totalTokenCount": PROMPT_TOKENS + REPLY_TOKENS,
    }

    def reply(said: list[Json], counted: Json, **ending: str) -> Json:
        candidate = {"content": {"role": "model", "parts": said}, "index": 0, **ending}
        return {"candidates": [candidate], "usageMetadata": counted, "responseId": str(number)}

    ending = "PROHIBITED_CONTENT" if answer.is_refused else "STOP"
    events: list[Event] = [reply([part], {"promptTokenCount": PROMPT_TOKENS}) for part in parts]
    return reply(parts, usage, finishReason=ending), [*events, reply([{"text": ""}], usage, finishReason=ending)]


FORMS = {"/v1/messages": in_messages, "/v1/responses": in_responses, "/v1/chat/completions": in_chat}


def written(events: Iterable[Event]) -> Iterator[bytes]:
    for event in events:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        yield f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StreamingProvider

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        answer = self.server.script(request)
        if isinstance(answer, Failure):
            self._send(answer.status, {"type": "error", "error": {"type": "error", "message": answer.message}})
            return
        form = in_gemini if "contents" in body else FORMS[self.path.partition("?")[0]]
        whole, events = form(answer, body, len(self.server.requests))
        if not (body.get("stream") or ":streamGenerateContent" in self.path):
            self._send(200, whole)
            return
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.close_connection = True
        with suppress(ConnectionError):  # which `alter` may raise too, to cut the connection
            for data in written(answer.alter(events)):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
            self.close_connection = False

    def log_message(self, *_: object) -> None:
        """Thousands of requests would bury the figures."""

    def _send(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(data))})
        self.wfile.write(data)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
