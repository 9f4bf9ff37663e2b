"""OpenAI's chat completions, without tools, for the code that an agent writes."""

import json
import re
import secrets
import time
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

from skilltune.gateway.server import EVENTS, Paths, Request, Response, refusal
from skilltune.gateway.session_meter import RefusedCallError, SessionMeter
from skilltune.models import NO_HINTS, Hints, Message, Reply

PATH = "/v1/chat/completions"
# The caller's own schema goes in the prompt: as a grammar it would be compiled by native code outside the sandbox.
_ANY_OBJECT = Hints(json_schema={"type": "object"})


class _TextPart(BaseModel):
    type: Literal["text"]
    text: str


class _ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_TextPart]

    def plain(self) -> Message:
        text = self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)
        return Message(role="system" if self.role == "developer" else self.role, content=text)


class ResponseFormat(BaseModel):
    """A request's demand for JSON, which is put to the model in words."""

    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def demand(self) -> str:
        schema = self.json_schema.get("schema")
        return "Reply with one JSON object alone." + (f" Its schema: {json.dumps(schema)}" if schema else "")

    def unfenced(self, text: str) -> str:
        fenced = self.type != "text" and re.fullmatch(r"```\w*\n(.*)```", text.strip(), re.DOTALL)
        return fenced[1] if fenced else text


class _Request(BaseModel):
    """A request. Other keys are ignored, since the config chooses the model and its settings."""

    model: str = ""
    messages: list[_ChatMessage]
    response_format: ResponseFormat | None = None
    stream: bool | None = None
    n: Literal[1] | None = None
    tools: list[JsonValue] | None = None


def variables(address: str, key: str) -> dict[str, str]:
    return {"OPENAI_BASE_URL": f"http://{address}/v1", "OPENAI_API_KEY": key}


def paths(meter: SessionMeter) -> Paths:
    return {PATH: partial(_answer, meter)}


def invalid(error: ValidationError) -> Response:
    problem = error.errors()[-1]
    return refusal(400, "invalid_request", f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}")


def _answer(meter: SessionMeter, call: Request) -> Response:
    try:
        request = _Request.model_validate_json(call.body)
    except ValidationError as error:
        return invalid(error)
    if request.tools:
        return refusal(400, "invalid_request", "tools are not served")
    # A provider's refusal of a request would stop the whole run, so what some of them refuse is not passed on.
    messages = [message for message in map(_ChatMessage.plain, request.messages) if message.content.strip()]
    if not messages or messages[-1].role != "user":
        return refusal(400, "invalid_request", "the last message must be the user's, and have some text")
    wanted = request.response_format or ResponseFormat()
    if wanted.type != "text":
        messages[-1] = Message(role="user", content=f"{messages[-1].content}\n\n{wanted.demand}")
    try:
        reply = meter.complete(messages, NO_HINTS if wanted.type == "text" else _ANY_OBJECT, call.hung_up)
    except RefusedCallError as refused:
        return refusal(400, refused.kind, str(refused))  # not 429, which clients retry
    whole = completion(request.model, {"role": "assistant", "content": wanted.unfenced(reply.text)}, reply)
    return Response(200, as_stream(whole), EVENTS) if request.stream else Response(200, json.dumps(whole))


def completion(model: str, message: dict[str, Any], reply: Reply) -> dict[str, Any]:
    ending = "length" if reply.cut_short else "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": reply.usage.prompt_tokens,
            "completion_tokens": reply.usage.reply_tokens,
            "total_tokens": reply.usage.tokens,
        },
    }


def as_stream(whole: dict[str, Any]) -> str:
    """A completion as a stream of one chunk."""
    [choice] = whole["choices"]
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    choices = [{"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}]
    chunk = whole | {"object": "chat.completion.chunk", "choices": choices}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
