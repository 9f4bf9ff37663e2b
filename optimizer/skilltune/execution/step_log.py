"""Every answer that a search has been given, in order.

A search is seeded and does no I/O of its own. Given the same answers it asks the same questions, so a run is resumed by
running it again from the top, at no cost until the log ends.
"""

import hashlib
import json
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter

from skilltune.errors import BudgetSpentError, ProtectedEditError, SkilltuneError, UnusableEditError
from skilltune.execution.recorder import Recorder
from skilltune.store.resume_records import LoggedStep, Refusal

Answer = TypeVar("Answer")

# The errors that are answers too, the most specific first.
_REFUSALS: dict[Refusal, type[Exception]] = {
    "protected": ProtectedEditError,
    "unusable": UnusableEditError,
    "budget": BudgetSpentError,
}


class DivergedError(SkilltuneError):
    """The search asked something other than what its log holds, so it cannot be resumed."""


def question_of(what: str, details: Any) -> str:
    return f"{what} {hashlib.sha256(json.dumps(details).encode()).hexdigest()[:12]}"


class StepLog:
    """Answers a search's questions from the log while it lasts, and then logs the new answers."""

    def __init__(self, recorder: Recorder, on_caught_up: Callable[[], None]) -> None:
        self._recorder = recorder
        self._steps = recorder.store.steps
        self._on_caught_up = on_caught_up
        self._recorded = self._steps.count()
        self._asked = 0
        if not self._recorded:
            on_caught_up()

    @property
    def is_behind(self) -> bool:
        """Whether what the search does now was done, and written down, before."""
        return self._asked < self._recorded

    def answer(self, what: str, details: Any, form: TypeAdapter[Answer], find: Callable[[], Answer]) -> Answer:
        """The answer to a question, which `find` gives if it is new. `details` are all that decides it."""
        question = question_of(what, details)
        step = self._recall(question) if self.is_behind else self._record(question, form, find)
        self._asked += 1
        if self._asked == self._recorded:
            self._on_caught_up()
        # A new answer is read back too, so that it is exactly what a resumed run would get.
        answer = json.loads(zlib.decompress(step.answer))
        if step.refusal:
            raise _REFUSALS[step.refusal](answer)
        return form.validate_python(answer)

    def require_caught_up(self) -> None:
        if self.is_behind:
            raise DivergedError(f"it now ends after {self._asked} of its {self._recorded} steps")

    def _recall(self, question: str) -> LoggedStep:
        step = self._steps.get(str(self._asked))
        if not step or step.question != question:
            raise DivergedError(f"it now takes another course at step {self._asked + 1} of {self._recorded}")
        return step

    def _record(self, question: str, form: TypeAdapter[Answer], find: Callable[[], Answer]) -> LoggedStep:
        refusal = None
        try:
            answer = form.dump_python(find())
        except (UnusableEditError, BudgetSpentError) as error:
            refusal = next(name for name, kind in _REFUSALS.items() if isinstance(error, kind))
            answer = error.limit if isinstance(error, BudgetSpentError) else str(error)
        step = LoggedStep(question=question, refusal=refusal, answer=zlib.compress(json.dumps(answer).encode()))
        with self._recorder.store.together():
            self._steps.put(step, str(self._asked))
            self._recorder.note_spending()
        return step
