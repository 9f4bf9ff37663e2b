"""Makes the stand-in server cache prompts and report their usage, by the rules in each provider's guide.

A token is four characters, and nothing expires.
"""

import json
import re
import threading
from itertools import accumulate

from tests.skilltune.support.server import anthropic_message, completion, failure

FEWEST_CACHED = 1024
FEWEST_CACHED_BY_GEMINI = 2048
REPLY_TOKENS = 10
OPENAIS = "prompt_cache_breakpoint"


def _parts(request):
    """The prompt's parts in order, each with the role of its message."""
    system = request.get("system") or request.get("instructions") or request.get("system_instruction")
    messages = request.get("messages") or request.get("input") or request.get("contents")
    opening = [{"role": "system"} | (system if isinstance(system, dict) else {"content": system})] if system else []
    for message in opening + messages:
        content = message.get("content") or message.get("parts") or message.get("output") or ""
        for part in [{"text": content}] if isinstance(content, str) else content:
            yield message.get("role", "tool"), part


class CachingProvider:
    """Takes over a `Server`. `reply` gets each message as a role and its text, and gives the text of the answer."""

    def __init__(self, server, reply=lambda messages: "ready"):
        self._reply, self._cache, self._lock = reply, set(), threading.Lock()
        server.script = lambda _: lambda handler: handler.answer(*self._answer(handler.asked))

    def _answer(self, request):
        path, parts = request["path"], list(_parts(request))
        texts = [part.get("text") or json.dumps(part.get("content")) for _, part in parts]
        prefixes = list(accumulate(texts))
        total = len(prefixes[-1]) // 4
        text = self._reply([{"role": role, "content": each} for (role, _), each in zip(parts, texts, strict=True)])
        marked = [place for place, (_, part) in enumerate(parts) if part.get(OPENAIS) or part.get("cache_control")]

        if "generateContent" in path:
            read, _ = self._look_up(prefixes, prefixes, FEWEST_CACHED_BY_GEMINI)
            counts = {"promptTokenCount": total, "candidatesTokenCount": REPLY_TOKENS, "cachedContentTokenCount": read}
            said = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
            return 200, {"candidates": [said], "usageMetadata": counts | {"totalTokenCount": total + REPLY_TOKENS}}

        if path.endswith("/messages"):  # it writes at a mark, and looks back from there for what was written before
            read, written = self._look_up(prefixes[: max(marked, default=-1) + 1], [prefixes[at] for at in marked])
            counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            return 200, anthropic_message(text, model=request["model"], input_tokens=total - read - written, **counts)

        if re.match(r"gpt-(5\.6|6)", request["model"]):  # it matches only at a breakpoint, and adds one at the end
            is_implicit = request.get("prompt_cache_options", {}).get("mode") != "explicit"
            turns = [place - 1 for place, (role, _) in enumerate(parts) if role == "assistant"]
            read, written = self._look_up(
                [prefixes[at] for at in marked + [*turns, -1] * is_implicit],
                [prefixes[at] for at in marked + [-1] * is_implicit],
            )
        elif field := re.search(f"{OPENAIS}|prompt_cache_options", json.dumps(request)):
            return failure(400, f"{field[0]} is not supported on this model", code="invalid_parameter")
        else:
            read, written = self._look_up(prefixes, prefixes)[0], 0
        details = {"cached_tokens": read, "cache_write_tokens": written}
        if path.endswith("/responses"):
            return 200, _response(text, request["model"], total, details)
        usage = {"prompt_tokens": total, "completion_tokens": REPLY_TOKENS, "prompt_tokens_details": details}
        return 200, completion(text, model=request["model"]) | {"usage": usage | {"total_tokens": total + REPLY_TOKENS}}

    def _look_up(self, readable, writable, fewest=FEWEST_CACHED):
        """The tokens that are read from the cache, and those that are written beyond them."""
        kept = {prefix for prefix in writable if len(prefix) // 4 >= fewest}
        with self._lock:
            read = max((len(prefix) // 4 for prefix in readable if prefix in self._cache), default=0)
            self._cache |= kept
        return read, max(0, max((len(prefix) // 4 for prefix in kept), default=0) - read)


def _response(text, model, prompt, details):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}],
        "usage": {
            "input_tokens": prompt,
            "input_tokens_details": details,
            "output_tokens": REPLY_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": prompt + REPLY_TOKENS,
        },
    }
