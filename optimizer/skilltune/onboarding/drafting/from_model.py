"""Has a model write tasks, and reword drafts. Its answers are never trusted: a solution's run gives them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter, ValidationError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.models import ContextOverflowError, Hints, Message, Model
from skilltune.models.json_replies import json_in
from skilltune.onboarding.drafting.drafts import Flaw, TaskDraft
from skilltune.onboarding.drafting.from_examples import short_hash
from skilltune.onboarding.drafting.soundness import answer_flaw, names_the_call, prompt_flaw
from skilltune.sdk import Symbol
from skilltune.tasks import Task

_DOCSTRING_CHARS = 3000
_WRITE = """\
Write two different tasks that test whether a coding agent can use this part of a Python library.

{name}{signature}
{docstring}

Reply with a JSON list of objects, each with these keys:
- "prompt": a user's request in plain words. Give every input, and say exactly what form the answer takes. Name the \
library, but no function or keyword of it. Hold no code and no answer. Do not reuse the documentation's data.
- "setup": Python that defines the inputs which the prompt names, or "".
- "solution": Python that imports the library, calls {name}, and prints the answer last.

The answer must be plain data, the same on every run, and hard to guess: not a boolean, None or empty. \
There is no network."""
_REWORD = """\
Reword this task as a user would ask it, in plain words. Keep its meaning, the form of the answer, every name in \
backticks, and every number and quoted value as it is. Name no function, and give no code. Reply with the task alone.

{prompt}"""
_INPUT = re.compile(r"`\w+`|(?<!\w)'[^'\n]*'|\d+(?:\.\d+)?")


class _Written(BaseModel):
    prompt: str
    setup: str | None = None
    solution: str


_REPLY = TypeAdapter(list[_Written])


class ModelDrafter:
    """Drafts tasks about an SDK's symbols by asking a model."""

    def __init__(self, model: Model, environment: CandidateEnvironment) -> None:
        self._model = model
        self._environment = environment

    def drafts(self, tasks: Sequence[Task], most_calls: int) -> Iterator[TaskDraft | Flaw]:
        """Drafts tasks with one call for each symbol not yet written about: first those that no task uses."""
        used, groups = {use for task in tasks for use in task.uses}, {task.group for task in tasks}
        symbols = [s for s in self._environment.start.sdk.symbols.values() if f"model:{s.name}" not in groups]
        symbols.sort(key=lambda s: (not s.docstring, s.name in used, s.name.count("."), short_hash(s.name)))
        for symbol in symbols[:most_calls]:
            docstring = symbol.docstring[:_DOCSTRING_CHARS]
            request = _WRITE.format(name=symbol.name, signature=symbol.signature, docstring=docstring)
            reply = self._ask(request, Hints(json_schema=_REPLY.json_schema()))
            if not (written := _read(reply)):
                yield Flaw("malformed")
            yield from (self._draft(symbol, item) for item in written[:2])

    def reword(self, task: Task) -> Task:
        """Has the model reword a prompt. The old words stay if the new ones lose an input or give something away."""
        prompt = self._ask(_REWORD.format(prompt=task.prompt), Hints()).strip()
        inputs = _INPUT.findall(re.sub(r"(?m)^\d\. |step \d", "", task.prompt))
        reworded = task.model_copy(update={"prompt": prompt})
        is_whole = prompt and all(given.strip("'") in prompt for given in inputs)
        return reworded if is_whole and not names_the_call(reworded) and not prompt_flaw(reworded) else task

    def _ask(self, request: str, hints: Hints) -> str:
        try:
            return self._model.complete([Message(role="user", content=request)], hints).text
        except ContextOverflowError:
            return ""

    def _draft(self, symbol: Symbol, written: _Written) -> TaskDraft | Flaw:
        with self._environment.session(self._environment.start.candidate) as session:
            failed = written.setup and session.setup(written.setup).error
            execution = session.run(written.solution)
        if failed or execution.error:
            return Flaw("does_not_run")
        if flaw := answer_flaw(execution.answer):
            return flaw
        try:
            task = Task(
                id=f"{symbol.name.rpartition('.')[2]}-{short_hash(written.prompt + written.solution)}",
                expected=execution.answer,
                uses=(symbol.name,),
                group=f"model:{symbol.name}",
                **written.model_dump(),
            )
        except ValidationError:
            return Flaw("malformed")
        return Flaw("given_away") if names_the_call(task) else prompt_flaw(task) or TaskDraft("model", task)


def _read(reply: str) -> list[_Written]:
    """The first JSON list of tasks, whatever prose or fence is around it."""
    for found in json_in(reply, nested=True):
        with suppress(ValidationError):
            if written := _REPLY.validate_python(found):
                return written
    return []
