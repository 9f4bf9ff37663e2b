"""A user's function as the agent. It runs here, and the code that it is given to run does not."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy

from pydantic_core import to_jsonable_python

from skilltune.agents import Attempt
from skilltune.agents.code_agent import observation
from skilltune.agents.conversation import Conversation
from skilltune.api.parts import Output
from skilltune.api.user_function import UserFunction, storable
from skilltune.errors import SkilltuneError
from skilltune.models import NO_HINTS, ContextOverflowError, Message, Model
from skilltune.rollout.scoring import describe
from skilltune.sandbox import Execution, Session
from skilltune.sdk import Sdk

_OPENING = threading.Lock()  # so that the first rollouts, which ask at once, open one model


class OwnAgent:
    def __init__(self, function: UserFunction, model: Callable[[], Model]) -> None:
        self._function = function
        self._model = model

    def attempt(self, skill: str, prompt: str, session: Session, sdk: Sdk) -> Attempt:
        talk = Conversation(session, Message(role="system", content=skill), Message(role="user", content=prompt))
        lent, where = _LentSession(skill, prompt, talk, self._model), f"on the prompt {prompt!r:.60}"

        def is_ours(error: BaseException) -> bool:
            return bool(lent.failure) or isinstance(error, ContextOverflowError)

        try:
            answer = self._function(where, lent, lets_pass=is_ours)
        except ContextOverflowError:
            return talk.result(overflowed=True)
        finally:
            # An agent that caught a provider's fault, or the end of the budget, must not be scored on what it did next.
            if lent.failure:
                raise lent.failure
        if answer is None:
            attempt = talk.result()
            return attempt.model_copy(update={"ending": attempt.last})  # with which it is not replayed
        try:
            as_json = storable(json.dumps(to_jsonable_python(answer), ensure_ascii=False))
        except (ValueError, RecursionError) as error:
            self._function.fail(f"returned a {type(answer).__name__} {where}, which JSON cannot hold", error)
        talk.say("assistant", storable(answer) if isinstance(answer, str) else as_json)
        # Through the sandbox, where a check reads it. It is no turn, since it would make a poor example.
        ending = session.run(f"submit(__import__('json').loads({as_json!r}))")
        return talk.result().model_copy(update={"ending": ending})


class _LentSession:
    def __init__(self, skill: str, prompt: str, talk: Conversation, model: Callable[[], Model]) -> None:
        self.skill = skill
        self.prompt = prompt
        self.failure: SkilltuneError | None = None
        self._talk = talk
        self._model = model
        self._lock = threading.Lock()

    def run(self, code: str) -> Output:
        if not isinstance(code, str):
            raise TypeError(f"code should be text, not {code!r:.60}")
        with self._one_at_a_time():
            self._talk.say("assistant", f"```python\n{storable(code)}\n```")
            execution = self._talk.run(storable(code))
            self._talk.say("user", observation(execution))
        return _output(execution)

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        if isinstance(messages, str) or not messages:
            raise TypeError('messages should be a list such as [{"role": "user", "content": "..."}]')
        conversation = [Message.model_validate(dict(message)) for message in messages]
        with self._one_at_a_time():
            with _OPENING:
                model = self._model()
            return self._talk.ask(model, NO_HINTS, conversation)

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        with self._lock:
            if self.failure:
                raise self.failure
            try:
                yield
            except ContextOverflowError:  # the agent's own doing, which it may mend
                raise
            except SkilltuneError as error:
                self.failure = error
                raise


def _output(execution: Execution) -> Output:
    error = describe(execution.error) if execution.error else None
    return Output(text=observation(execution), error=error, answer=deepcopy(execution.answer))
