"""Gemini's API, which Gemini CLI speaks, as OpenCode does to Google's models."""

import json
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from skilltune.gateway.apis.base import Api, Endpoint, StreamError, as_completion, with_value
from skilltune.models.base import CallSettings, Provider
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.litellm_adapter.translation import (
    Translation,
    gemini_ending,
    gemini_options,
    gemini_thinking,
    gemini_usage,
)

_ADDRESS = "https://generativelanguage.googleapis.com/v1beta"
_THINKING = "generationConfig.thinkingConfig"
_SETTINGS = (
    *("maxOutputTokens", "temperature", "topP", "topK", "seed", "stopSequences", "presencePenalty", "frequencyPenalty"),
    *(
        "thinkingConfig",
        "responseMimeType",
        "responseSchema",
        "responseJsonSchema",
        "mediaResolution",
        "candidateCount",
    ),
)
_PART_FIELDS = {"text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData"}


class GenerateContent(Api):
    """Gemini's generateContent. Its path names the model, and says whether to stream."""

    name = "gemini"
    path = r"/v1beta/models/[^:]+:(generateContent|streamGenerateContent)"
    fields = ("contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings")
    headers = "x-goog-api-client|accept-language|sec-fetch-mode"
    thinking_budget_path = f"{_THINKING}.thinkingBudget"
    setting_paths = {  # noqa: RUF012
        "reply_tokens": "generationConfig.maxOutputTokens",
        "effort": f"{_THINKING}.thinkingLevel",
        "temperature": "generationConfig.temperature",
    }

    def is_streamed(self, body: Json, path: str) -> bool:
        return ":streamGenerateContent" in path

    def translate(self, body: Json, path: str) -> Translation:
        settings, is_streamed = body.get("generationConfig") or {}, self.is_streamed(body, path)
        # Google takes either spelling, so the other would be dropped unseen.
        if misspelt := [key for key in (*body, *settings) if "_" in key]:
            raise ValueError(f"write {misspelt[0]} in camelCase")
        if is_streamed and "alt=sse" not in path:
            raise ValueError("a stream needs ?alt=sse")

        def answer(completion: Json) -> str:
            reply = json.dumps(_as_reply(completion))
            return f"data: {reply}\r\n\r\n" if is_streamed else reply

        request = {"messages": list(_messages(body)), "n": settings.get("candidateCount")}
        return Translation(request | gemini_options(body), answer)

    def endpoint(self, provider: Provider, path: str) -> Endpoint | None:
        env = os.environ  # as litellm reads it
        key = provider.key or env.get("GOOGLE_API_KEY") or env.get("GEMINI_API_KEY")
        if provider.name != "gemini" or not key:
            return None
        base = provider.address or env.get("GEMINI_API_BASE") or _ADDRESS
        method = "streamGenerateContent?alt=sse" if self.is_streamed({}, path) else "generateContent"
        return Endpoint(f"{base.rstrip('/')}/models/{provider.model}:{method}", {"x-goog-api-key": key})

    def confined(self, body: Json) -> Json:
        body = body | {"contents": [_inline_only(content) for content in body["contents"]]}
        if system := body.get("systemInstruction"):
            body["systemInstruction"] = _inline_only(system)
        if settings := body.get("generationConfig"):
            body["generationConfig"] = {key: value for key, value in settings.items() if key in _SETTINGS}
        if tools := body.get("tools"):
            own = [{key: tool[key]} for tool in tools for key in tool if key == "functionDeclarations"]
            body = with_value(body, "tools", own or None)
        return body

    def asked(self, body: Json) -> CallSettings:
        thinking = (body.get("generationConfig") or {}).get("thinkingConfig") or {}
        level = (thinking.get("thinkingLevel") or "").lower().removeprefix("thinking_level_unspecified")
        return super().asked(with_value(body, self.setting_paths["effort"], level or None))

    def addressed(self, body: Json, provider: Provider, changes: Mapping[str, Any]) -> Json:
        body = with_value(super().addressed(body, provider, changes), "model", None)
        if effort := changes.get("effort"):  # older models take a number of tokens, and none takes both
            thinking = gemini_thinking(effort, provider.model)
            for key in ("thinkingLevel", "thinkingBudget"):
                body = with_value(body, f"{_THINKING}.{key}", thinking.get(key))
        return body

    def piece(self, event: Json) -> str:
        return "".join(
            _as_text(part["functionCall"]) if "functionCall" in part else part.get("text") or ""
            for part in _parts(event)
        )

    def ends_streaming(self, event: Json) -> bool:
        """Gemini CLI gives up when a stream is cut, so it gets only whole replies, and we can retry unseen."""
        return True

    def assembled(self, events: Sequence[Json]) -> Json:
        whole = {key: value for event in events for key, value in event.items()}
        if whole.get("error"):
            raise StreamError(whole["error"])
        if not (ending := next(filter(None, map(_ending, events)), None)):
            raise ValueError("the stream ended before a finishReason")
        parts = [part for event in events for part in _parts(event)]
        return whole | {"candidates": [{"content": {"parts": parts}, "finishReason": ending}]}

    def completion(self, reply: Json) -> Json:
        parts = _parts(reply)
        made = enumerate(part["functionCall"] for part in parts if "functionCall" in part)
        calls = [(call.get("id") or f"call_{n}", call["name"], _as_text(call.get("args"))) for n, call in made]
        text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
        ending, usage = gemini_ending(_ending(reply)), gemini_usage(reply.get("usageMetadata") or {})
        return as_completion({"model": reply.get("modelVersion")}, text, calls, ending, usage)


def _candidate(reply: Json) -> Json:
    return next(iter(reply.get("candidates") or ()), {})


def _parts(reply: Json) -> list[Json]:
    return (_candidate(reply).get("content") or {}).get("parts") or []


def _ending(reply: Json) -> str:
    """Why a reply ended. A prompt that is blocked gets no candidate to say so."""
    is_blocked = (reply.get("promptFeedback") or {}).get("blockReason")
    return "SAFETY" if is_blocked else _candidate(reply).get("finishReason") or ""


def _inline_only(content: Json) -> Json:
    """The content with a note in place of each part that names a file, or is of a kind that we do not know."""

    def kept(part: Json) -> Json:
        if unknown := sorted(part.keys() - _PART_FIELDS):
            return {"text": f"[{unknown[0]} left out]"}
        if attached := (part.get("functionResponse") or {}).get("parts"):
            inline = [each for each in attached if each.keys() == {"inlineData"}]
            return with_value(part, "functionResponse.parts", inline or None)
        return part

    return content | {"parts": [kept(part) for part in content["parts"]]}


def _messages(body: Json) -> Iterator[Json]:
    """The conversation as chat completions. litellm's own translation gives all calls of a tool the same id."""
    if system := body.get("systemInstruction"):
        yield {"role": "system", "content": _words(system["parts"])}
    numbers, unanswered = count(), deque[str]()
    for content in body["contents"]:
        parts = content["parts"]
        if content.get("role") == "model":
            calls: list[Json] = [
                {
                    "id": call.get("id") or f"unnamed_{next(numbers)}",
                    "function": {"name": call["name"], "arguments": _as_text(call.get("args"))},
                }
                for part in parts
                if (call := part.get("functionCall"))
            ]
            unanswered = deque(call["id"] for call in calls)
            yield {"role": "assistant", "content": _words(parts), "tool_calls": calls}
            continue
        for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
            in_order = unanswered.popleft() if unanswered else None  # ids are optional
            yield {
                "role": "tool",
                "tool_call_id": result.get("id") or in_order,
                "content": _as_text(result["response"]),
            }
        yield {"role": "user", "content": _words(parts)}


def _words(parts: Sequence[Json]) -> list[Json]:
    """What was said, without thoughts, calls and their results."""
    return [
        {"type": next(iter(part)), "text": part.get("text")}
        for part in parts
        if part.keys() - {"thoughtSignature"}
        and not any(map(part.get, ("thought", "functionCall", "functionResponse")))
    ]


def _as_text(fields: Json | None) -> str:
    return json.dumps(fields or {}, ensure_ascii=False)


def _as_reply(completion: Json) -> Json:
    [choice], usage = completion["choices"], completion["usage"]
    message = choice["message"]
    calls = [
        {
            "functionCall": {
                "id": call["id"],
                "name": call["function"]["name"],
                "args": _args(call["function"]["arguments"]),
            }
        }
        for call in message.get("tool_calls", ())
    ]
    said = [{"text": message["content"] or ""}] if message["content"] or not calls else []
    ending = "MAX_TOKENS" if choice["finish_reason"] == "length" else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": said + calls}, "finishReason": ending, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": usage["prompt_tokens"],
            "candidatesTokenCount": usage["completion_tokens"],
            "totalTokenCount": usage["total_tokens"],
        },
    }


def _args(arguments: str) -> Json:
    """A call's arguments. Those that are no object become none, so the program tells its model what is missing."""
    try:
        fields = json.loads(arguments)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}
