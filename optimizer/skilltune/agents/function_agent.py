"""The agent that a caller of the Python API brings: a function that runs here, while its code runs in the sandbox."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Self

from pydantic_core import to_jsonable_python

from skilltune.agents.base import Agent, AgentSetup, Attempt, Job
from skilltune.agents.code_agent import observation
from skilltune.agents.conversation import Conversation
from skilltune.api_types import Output
from skilltune.errors import SkilltuneError
from skilltune.models import NO_HINTS, ContextOverflowError, Message, Model
from skilltune.sandbox import Execution, Session
from skilltune.sdk import Sdk
from skilltune.user_function import UserFunction, storable


class FunctionAgent(Agent):
    """Lends the user's function a `skilltune.Session`, and takes what it returns as the answer."""

    calls_our_model = False  # it may never ask for it
    is_replayable = False

    def __init__(self, setup: AgentSetup, function: UserFunction) -> None:
        super().__init__(setup)
        self._function = function

    @classmethod
    def from_config(cls, setup: AgentSetup) -> Self | None:
        return cls(setup, setup.function) if setup.function else None

    def describe(self, models: Sequence[str]) -> str:
        return f"the Python function {self._function.name}"

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        skill, prompt = job.skill, job.prompt
        talk = Conversation(sandbox, Message(role="system", content=skill), Message(role="user", content=prompt))
        lent, where = _LentSession(skill, prompt, talk, self.setup.model), f"on the prompt {prompt!r:.60}"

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
            return talk.result()
        try:
            as_json = storable(json.dumps(to_jsonable_python(answer), ensure_ascii=False))
        except (ValueError, RecursionError) as error:
            self._function.fail(f"returned a {type(answer).__name__} {where}, which JSON cannot hold", error)
        talk.say("assistant", storable(answer) if isinstance(answer, str) else as_json)
        # Through the sandbox, where a check reads it. It is no turn, since it would make a poor example.
        return talk.result(ending=sandbox.run(f"submit(__import__('json').loads({as_json!r}))"))


class _LentSession:
    """The `skilltune.Session` that the function is given."""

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
            return self._talk.ask(self._model(), NO_HINTS, conversation)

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
    error = execution.error.summary if execution.error else None
    return Output(text=observation(execution), error=error, answer=deepcopy(execution.answer))
