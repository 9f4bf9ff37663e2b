"""A model reads related failures and past verdicts, and makes a few bounded edits."""

import json
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.evaluation import Brief, BudgetSpentError
from skilltune.models import ContextOverflowError, Hints, Message, Model, count_tokens
from skilltune.proposers.briefing import summarise
from skilltune.sdk import symbols_used
from skilltune.skill import (
    AddBlock,
    Block,
    Change,
    DropBlock,
    Edit,
    RewriteBlock,
    RewriteDocstring,
    Start,
    UnusableEditError,
)

MOST_CHANGES = 3
MOST_NEW_TOKENS = 400
MOST_FAILURES = 3
MOST_SYMBOLS = 12

INSTRUCTIONS = f"""\
You improve the documentation that a coding agent reads before it uses a Python SDK. Find what the failures \
have in common, and cure it with the smallest edit. Reply with one JSON object:
{{"reason": "one sentence", "edits": [{{"action": "add", "target": "B2", "text": "..."}}]}}
Make at most {MOST_CHANGES} edits, with at most {MOST_NEW_TOKENS} tokens of text in all. The actions:
- add: a new Markdown block after the target block
- rewrite: replace the target block with the text
- drop: remove the target block
- docstring: replace the whole docstring of the target symbol, if any are listed"""


class _Step(BaseModel):
    action: Literal["add", "rewrite", "drop", "docstring"]
    target: str = ""
    text: str = ""


class _Proposal(BaseModel):
    reason: str = Field(min_length=1)
    edits: list[_Step] = Field(min_length=1, max_length=MOST_CHANGES)


class ReflectProposer:
    name = "reflect"
    promise = 0.35
    needs_failures = True

    def __init__(self, start: Start, model: Model, *, tune_docstrings: bool) -> None:
        self._start = start
        self._model = model
        self._tune_docstrings = tune_docstrings
        self._was_refused = False

    def propose(self, brief: Brief) -> Edit | None:
        if self._was_refused:
            return None
        briefing = summarise(brief, most_failures=MOST_FAILURES, max_tokens=self._start.max_tokens)
        blocks = {f"B{number}": block for number, block in enumerate(brief.candidate.blocks, 1)}
        docstrings = self._relevant_docstrings(brief)
        documentation = [
            *(["# Docstrings"] if docstrings else []),
            *(f"[{name}] {self._start.sdk.symbols[name].signature}\n{text}" for name, text in docstrings.items()),
            "# The skill",
            *(f"[{label}]\n{block.text}" for label, block in blocks.items()),
        ]
        messages = [
            Message(role="system", content="\n\n".join([INSTRUCTIONS, *documentation])),
            Message(role="user", content=briefing.as_text()),
        ]
        try:
            reply = self._model.complete(messages, Hints(json_schema=_schema(list(blocks), list(docstrings))))
        except BudgetSpentError:
            raise
        except SkilltuneError as error:
            # A spent account ends this proposer, not the run: the agent's model may be another's.
            self._was_refused = not isinstance(error, ContextOverflowError | InfrastructureError)
            raise UnusableEditError(f"the model gave no reply: {error}") from None
        proposal = _parse(reply.text)
        changes = tuple(self._change(step, blocks, docstrings) for step in proposal.edits)
        edit = Edit(
            changes=changes,
            proposer=self.name,
            reason=" ".join(proposal.reason.split())[:200],
            failures=tuple(failure.task for failure in briefing.failures),
            sources=briefing.tasks_shown_in(changes),
        )
        if count_tokens(edit.new_text) > MOST_NEW_TOKENS:
            raise UnusableEditError(f"it writes more than {MOST_NEW_TOKENS} tokens")
        return edit

    def _relevant_docstrings(self, brief: Brief) -> dict[str, str]:
        """Of a large SDK, those that the failures reach for. The order is fixed, for the sake of prefix caches."""
        if not self._tune_docstrings:
            return {}
        programs = [code for case in brief.failures for code in (case.task.solution or "", *case.rollout.code)]
        used = [name for code in programs for name in symbols_used(self._start.sdk, code)]
        shown = list(dict.fromkeys([*used, *brief.candidate.docstrings]))[:MOST_SYMBOLS]
        return {name: text for name, text in brief.candidate.docstrings.items() if name in shown}

    def _change(self, step: _Step, blocks: dict[str, Block], docstrings: dict[str, str]) -> Change:
        target = step.target.strip("[] ")
        if step.action == "docstring":
            if target not in docstrings:
                raise UnusableEditError(f"{target!r} is not a docstring that it may edit")
            return RewriteDocstring(symbol=target, before=docstrings[target], text=step.text)
        block = blocks.get(target.upper())
        if step.action == "add":
            return AddBlock(text=step.text, after=block.id if block else None)
        if block is None or not self._start.is_plain(block):
            raise UnusableEditError(f"{target!r} is not a block that it may edit")
        return DropBlock(block=block.id) if step.action == "drop" else RewriteBlock(block=block.id, text=step.text)


def _parse(reply: str) -> _Proposal:
    """Takes the last JSON object that fits, whatever prose or fence surrounds it."""
    problem = ""
    for position in reversed([index for index, character in enumerate(reply) if character == "{"]):
        try:
            # Through UTF-8, because JSON can spell half of a surrogate pair and a file cannot.
            found = json.dumps(json.JSONDecoder(strict=False).raw_decode(reply, position)[0], ensure_ascii=False)
            return _Proposal.model_validate_json(found.encode(errors="replace"))
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] != "missing" or not problem:
                problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (ValueError, RecursionError):
            continue
    if not problem:
        problem = "its JSON is broken or cut short" if "{" in reply else "it holds no JSON object"
    raise UnusableEditError(f"the reply is unusable: {problem}")


def _schema(blocks: list[str], symbols: list[str]) -> dict[str, Any]:
    """For a small local model, which keeps to the format only when it must, and can manage one edit at a time."""

    def record(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    text = {"type": "string"}
    steps = [record(action={"enum": ["add", "rewrite", "drop"]}, target={"enum": blocks or [""]}, text=text)]
    if symbols:
        steps.append(record(action={"enum": ["docstring"]}, target={"enum": symbols}, text=text))
    return record(reason=text, edits={"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": 1})
