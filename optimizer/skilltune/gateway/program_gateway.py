"""Serves `agent.model` to an agent program, passing its requests through or translating them."""

import math
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from pydantic import TypeAdapter, ValidationError

from skilltune.errors import InfrastructureError, InputError
from skilltune.gateway import chat_completions
from skilltune.gateway.apis import APIS, Api
from skilltune.gateway.connection import share_of
from skilltune.gateway.passing import PassedRequest
from skilltune.gateway.program_request import ProgramRequest
from skilltune.gateway.server import EVENTS, Request, Response, new_key, refusal, serving
from skilltune.gateway.session_meter import BROKEN, Quota, RefusedCallError, SessionMeter
from skilltune.gateway.transcript import Transcript, describe_calls
from skilltune.models import NO_HINTS, Hints, Message, Model, RefusedRequestError, Reply, is_local
from skilltune.models.litellm_adapter.library import Json
from skilltune.sandbox import Policy, as_text
from skilltune.workspace import Budget

_BODY = TypeAdapter(Json)
MOST_BREAKS = 5


class ProgramGateway:
    """The endpoint of one attempt, which meters the program's calls and adds them to a transcript."""

    def __init__(self, model: Model, name: str, calls: int, transcript: Transcript, budget: Budget) -> None:
        """`name` is the model's, as in the config."""
        self.meter = SessionMeter(_ForAProgram(model, name), Quota(calls, tokens=math.inf))
        self.refused: str | None = None  # the kind of refusal that the latest call met
        self._name = name
        self._transcript = transcript
        self._allowance = share_of(budget)
        self._breaks = 0  # of replies, since the last whole one
        self._replies: dict[str, Json] = {}
        self._ids: dict[str, str] = {}

    @contextmanager
    def connected(self, policy: Policy) -> Iterator[Policy]:
        key = new_key()
        paths = {api.path: partial(self._answer, api) for api in APIS}
        with serving(paths, key) as endpoint, self.meter.serving():
            address = f"http://{as_text(endpoint)}"
            env = chat_completions.variables(as_text(endpoint), key) | {
                "ANTHROPIC_BASE_URL": address,
                "ANTHROPIC_API_KEY": key,
                "SKILLTUNE_GATEWAY": address,
                "SKILLTUNE_GATEWAY_KEY": key,
                "SKILLTUNE_MODEL": self._name.rpartition("/")[2],
            }
            yield policy.model_copy(update={"connect": policy.connect | {endpoint: endpoint}, "env": policy.env | env})

    def settle(self) -> None:
        """Waits for the calls that the program left behind, and raises any failure that was not its own doing."""
        self.meter.close()
        self.meter.settle()
        if self._breaks:
            raise InfrastructureError(f"{self._name}: its reply broke off, and the program did not ask again")

    def _answer(self, api: Api, call: Request) -> Response:
        try:
            body = _BODY.validate_json(call.body)
            translation = api.translate(_BODY.validate_json(call.body), call.path)  # litellm alters what it is given
            request = ProgramRequest.model_validate(translation.request, from_attributes=True)
            original = PassedRequest(api, body, call)
            own = {"asked": api.asked(body), "allowance": self._allowance, "original": original}
        except ValidationError as error:
            return chat_completions.invalid(error)
        except Exception as error:  # litellm takes a request's form on trust
            return refusal(400, "invalid_request", f"the request cannot be read: {type(error).__name__}: {error}")
        conversation = request.conversation(self._replies, self._ids)
        if not any(message.role == "user" for message in conversation):
            return refusal(400, "invalid_request", "no message is the user's, with some text")
        try:
            reply = self.meter.complete(conversation, request.hints().model_copy(update=own), call.hung_up)
        except RefusedCallError as refused:
            self.refused = refused.kind
            self._breaks += refused.kind == BROKEN
            if self._breaks >= MOST_BREAKS:
                self.meter.fail(InfrastructureError(f"{self._name}: its reply broke off {MOST_BREAKS} times in a row"))
            return refusal(400, refused.kind, str(refused))  # not 429, which clients retry
        self.refused, self._breaks = None, 0
        try:
            said = describe_calls(reply.native) if reply.native else reply.text
            self._transcript.add(conversation, said, has_tools=bool(request.tools))
            if reply.sent and reply.sent.route == "passed through":
                return original.rest()
            text = request.response_format.unfenced(reply.text) if request.response_format else reply.text
            message = {"role": "assistant", "content": text} | self._calls_of(reply)
            answer = translation.answer(chat_completions.completion(str(body.get("model", "")), message, reply))
            return Response(200, answer, EVENTS) if api.is_streamed(body, call.path) else Response(200, answer)
        except Exception as error:
            self.meter.fail(InfrastructureError(f"{self._name}: its reply could not be passed on: {error}"))
            return refusal(400, "closed", "the session is over")

    def _calls_of(self, reply: Reply) -> Json:
        """A reply's tool calls, under ids that any API can carry. The whole reply is kept for when it comes back."""
        if not reply.native:
            return {}
        calls = []
        for call in reply.native["tool_calls"]:
            known_as = f"call_{secrets.token_hex(12)}"
            self._replies[known_as], self._ids[known_as] = reply.native, call["id"]
            calls.append({"id": known_as, "type": "function", "function": call["function"]})
        return {"content": reply.text or None, "tool_calls": calls}


class _ForAProgram:
    def __init__(self, model: Model, name: str) -> None:
        self._model = model
        self._name = name

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        if hints.tools and is_local(self._name):
            raise InputError(
                f"agent.model: the program sends tools, which {self._name!r} cannot call; use a hosted model"
            )
        try:
            return self._model.complete(messages, hints)
        except RefusedRequestError as error:  # the next conversation may be accepted, so this must not end a run
            raise InfrastructureError(str(error)) from None

    def close(self) -> None:
        """The model is not ours."""
