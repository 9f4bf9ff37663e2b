"""Passes a program's request to a provider that speaks its API, and the reply back as it arrives.

Text and reasoning go on at once. Other events wait for the next of those, so that an early failure is retried
unseen. Tool calls and the last events wait until the reply has been metered and accepted.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from urllib.parse import urlsplit

from skilltune.gateway.apis.base import Api, StreamError
from skilltune.gateway.server import EVENTS, Request, Response
from skilltune.models.base import BrokenStreamError, CallSettings, OriginalRequest, Provider, Sent
from skilltune.models.litellm_adapter.calls import post, raise_as_litellm
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.secrets import hide_only

_COMMON_HEADERS = r"accept|user-agent|x-stainless-.*|x-(opencode-)?session-(id|affinity)"
_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(r"^data: ?([^\r\n]*)", re.MULTILINE)
# An image costs far fewer tokens than it has bytes.
_LONG_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{20000})[A-Za-z0-9+/]+")
_START_OF_A_KEY = 4  # characters, after which nothing is streamed until the whole reply has been searched


class PassedRequest(OriginalRequest):
    """One request of a program, over all tries at it."""

    def __init__(self, api: Api, body: Json, call: Request) -> None:
        self.api = api.name
        self.received = 0
        self.has_begun = False
        self._api = api
        self._call = call
        self._original = body
        self._body = api.confined({key: value for key, value in body.items() if key in api.fields})
        self._asked = api.asked(body)
        self._is_streamed = api.is_streamed(body, call.path)
        self._held: list[str] = []

    def reaches(self, provider: Provider) -> bool:
        return self._api.endpoint(provider, self._call.path) is not None

    def as_billed(self) -> str:
        return _LONG_BASE64.sub(r"\1", json.dumps(self._body, ensure_ascii=False, separators=(",", ":")))

    def send(
        self, provider: Provider, settings: CallSettings, seconds: float, called_off: Callable[[], bool]
    ) -> tuple[Json, Sent]:
        if self.has_begun:
            raise BrokenStreamError("the provider's reply broke off")
        changes = {name: value for name, value in settings if value != getattr(self._asked, name)}
        named = provider._replace(model=provider.model.removeprefix("responses/"))
        body, (url, headers) = self._api.addressed(self._body, named, changes), self._destination(provider)
        budget, changed = self._api.thinking_budget(body), self._changed(body)
        self.received, self._held = 0, []
        with closing(post(provider, url, headers, body, seconds=seconds, called_off=called_off)) as chunks:
            try:
                read = self._relay if self._is_streamed else self._read
                completion = self._api.completion(read(chunks, provider.secrets))
            except StreamError as error:
                if self.received:  # so it is paid for, which an error with a status is not
                    raise
                raise_as_litellm(provider, error.status, json.dumps(error.body), {})
        _require_no_key(json.dumps(completion), provider.secrets)
        sent = Sent(api=self.api, route="passed through", thinking_budget=budget, changed=changed, **dict(settings))
        return completion, sent

    def rest(self) -> Response:
        """What was held back of the latest reply."""
        return Response(200, "".join(self._held), EVENTS if self._is_streamed else "application/json")

    def _destination(self, provider: Provider) -> tuple[str, dict[str, str]]:
        endpoint = self._api.endpoint(provider, self._call.path)
        assert endpoint
        listed = re.compile(f"{_COMMON_HEADERS}|{self._api.headers}")
        own = {name: value for name, value in self._call.headers.items() if listed.fullmatch(name)}
        ours = {name.lower(): value for name, value in {**endpoint.headers, **provider.headers}.items()}
        headers = ours | own | {"content-type": "application/json"}
        if "anthropic-beta" in ours.keys() & own.keys():  # some keys need a beta of their own
            headers["anthropic-beta"] += f",{ours['anthropic-beta']}"
        query = provider.query and f"{'&' if urlsplit(endpoint.url).query else '?'}{provider.query}"
        return endpoint.url + query, headers

    def _changed(self, sent: Mapping[str, object]) -> tuple[str, ...]:
        """The fields that differ. They are published, so a name that the program made up is not among them."""
        changed = [key for key in self._api.fields if sent.get(key) != self._original.get(key)]
        return (*changed, *(["unlisted fields"] if self._original.keys() - set(self._api.fields) else []))

    def _read(self, chunks: Iterable[bytes], secrets: Collection[str]) -> Json:
        self._held = [hide_only(b"".join(chunks).decode(errors="replace"), secrets)]
        reply: Json = json.loads(self._held[0])
        return reply

    def _relay(self, chunks: Iterable[bytes], secrets: Collection[str]) -> Json:
        events, said, is_streaming = list[Json](), "", True
        for text in _events(chunks):
            text = hide_only(text, secrets)
            data = "\n".join(_DATA.findall(text)).strip()
            event = json.loads(data) if data not in ("", "[DONE]") else {}
            if self._api.is_wanted(event, self._original):
                self._held.append(text)
            if event:
                events.append(event)
            self.received += len(piece := self._api.piece(event))
            said = said[-_START_OF_A_KEY:] + piece
            if self._api.ends_streaming(event) or any(secret[:_START_OF_A_KEY] in said for secret in secrets):
                is_streaming = False
            if is_streaming and piece:
                self.has_begun = True
                self._call.stream("".join(self._held))
                self._held.clear()
        _require_no_key("".join(map(self._api.piece, events)), secrets)
        return self._api.assembled(events)


def _require_no_key(text: str, secrets: Collection[str]) -> None:
    if any(secret in text for secret in secrets):
        raise ValueError("it quotes a key, in pieces that cannot be hidden")


def _events(chunks: Iterable[bytes]) -> Iterator[str]:
    """Server-sent events as they were written, with the blank line that ends each."""
    waiting = b""
    for chunk in chunks:
        waiting += chunk
        while end := _END_OF_EVENT.search(waiting):
            yield waiting[: end.end()].decode(errors="replace")
            waiting = waiting[end.end() :]
    if waiting.strip():
        yield waiting.decode(errors="replace")
