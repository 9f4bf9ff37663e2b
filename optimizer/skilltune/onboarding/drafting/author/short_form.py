"""Tasks from a model that is too small to explore: one short request for each of the SDK's main symbols."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter, ValidationError

from skilltune.models import ContextOverflowError, Hints, Message, Model
from skilltune.models.json_replies import json_in
from skilltune.onboarding.drafting.author.vetting import vetted
from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts, DraftSource, Flaw, TaskDraft
from skilltune.onboarding.drafting.examples import most_used_symbols, short_hash
from skilltune.sdk import Symbol
from skilltune.words import words

_DOCSTRING_CHARS = 3000
_WRITE = """\
Write two different tasks that test whether a coding agent can use this part of a Python library.

{name}{signature}
{docstring}

Reply with a JSON list of objects, each with these keys:
- "prompt": a user's request in plain words. Give every input, and say exactly what form the answer takes. Name the \
library, but no function or keyword of it. Hold no code and no answer. Do not reuse the documentation's data.
- "solution": Python that imports the library, calls {name}, and prints the answer last.

The answer must be plain data, the same on every run, and hard to guess: not a boolean, None or empty. \
There is no network."""


class _Written(BaseModel):
    prompt: str
    solution: str


_REPLY = TypeAdapter(list[_Written])


def short_form_drafts(context: DraftingContext, model: Model, leads: Sequence[str], source: DraftSource) -> Drafts:
    """Makes at most one call for each task that is wanted."""
    for symbol in _symbols(context, leads)[: context.room()]:
        if context.room() <= 0:
            return
        if not (written := _ask(model, symbol)):
            yield Flaw("malformed")
        for each in written[:2]:
            task_id = f"{symbol.name.rpartition('.')[2]}-{short_hash(each.prompt + each.solution)}"
            task = vetted(context.environment, task_id, each.model_dump() | {"uses": symbol.name})
            if isinstance(task, Flaw):
                yield task
            else:
                yield TaskDraft(source, task.model_copy(update={"group": _group(symbol)}), checked=True)


def _symbols(context: DraftingContext, leads: Sequence[str]) -> list[Symbol]:
    """Those not yet written about, by their likely use. With leads, only those that share the most words with them."""
    sdk, groups = context.environment.start.sdk, {task.group for task in context.tasks}
    ranked = (sdk.symbols[name] for name in most_used_symbols(context.environment))
    symbols = [symbol for symbol in ranked if _group(symbol) not in groups]
    wanted = {word for word in words(" ".join(leads)) if len(word) > 3}.difference(sdk.import_names)

    def shared(symbol: Symbol) -> int:
        summary = symbol.docstring.partition("\n\n")[0]
        return len(wanted.intersection(words(f"{symbol.qualified_name.replace('_', ' ')} {summary}")))

    return sorted(filter(shared, symbols), key=shared, reverse=True) if leads else symbols


def _group(symbol: Symbol) -> str:
    return f"model:{symbol.name}"


def _ask(model: Model, symbol: Symbol) -> list[_Written]:
    """The first JSON list of tasks in the model's reply, whatever prose or fence is around it."""
    request = _WRITE.format(name=symbol.name, signature=symbol.signature, docstring=symbol.docstring[:_DOCSTRING_CHARS])
    with suppress(ContextOverflowError):
        reply = model.complete([Message(role="user", content=request)], Hints(json_schema=_REPLY.json_schema()))
        for found in json_in(reply.text, nested=True):
            with suppress(ValidationError):
                if written := _REPLY.validate_python(found):
                    return written
    return []
