"""Turns code that is known to work on a training task into a worked example."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import libcst as cst
from libcst import matchers

from skilltune.evaluation import Brief
from skilltune.models import count_tokens
from skilltune.sdk import symbols_used
from skilltune.skill import AddBlock, Change, Edit, ExtendDocstring, Start
from skilltune.tasks import Task

HEADING = "## Examples"
# A small model copies a lone example's literals, and learns what varies from two or three.
MOST_EXAMPLES = 3
MOST_TOKENS = 400


class _Example(NamedTuple):
    task: Task
    code: str
    origin: str

    @property
    def text(self) -> str:
        """The prompt is a comment, so nothing in it can pass for the skill's own Markdown."""
        return "\n".join([*(f"# {line}".rstrip() for line in self.task.prompt.strip().splitlines()), self.code])


class ExamplesProposer:
    name = "examples"
    promise = 0.6
    needs_failures = True

    def __init__(self, start: Start) -> None:
        self._start = start

    def propose(self, brief: Brief) -> Edit | None:
        # A task that is shown can no longer screen the edit, so most of them are kept back.
        count = (len(brief.failures) + len(brief.successes) + len(brief.untried)) // 3
        room = min(MOST_TOKENS, self._start.max_tokens - self._start.candidate.tokens)
        chosen = _varied(list(self._fresh_examples(brief)), min(count, MOST_EXAMPLES), room)
        changes = [AddBlock(text=_fenced(example.text), heading=HEADING) for example in chosen]
        return self._edit(brief, chosen, changes, "the skill") if chosen else None

    def _fresh_examples(self, brief: Brief) -> Iterator[_Example]:
        tried = {task for v in brief.verdicts if v.edit and v.proposer == self.name for task in v.edit.sources}
        return (example for example in _examples(brief) if example.task.id not in tried)

    def _edit(self, brief: Brief, shown: Sequence[_Example], changes: Sequence[Change], place: str) -> Edit:
        origins = " and ".join(dict.fromkeys(example.origin for example in shown))
        sources = tuple(example.task.id for example in shown)
        return Edit(
            changes=tuple(changes),
            proposer=self.name,
            reason=f"Show {origins} for {', '.join(sources)} in {place}",
            failures=tuple(case.task.id for case in brief.failures),
            sources=sources,
        )


class DocstringExamplesProposer(ExamplesProposer):
    """Puts one example on the last of the SDK's symbols that it uses. The search learns which place pays."""

    name = "examples:docstring"
    promise = 0.3

    def propose(self, brief: Brief) -> Edit | None:
        for example in self._fresh_examples(brief):
            # The agent would meet any other docstring only by calling help().
            used = sorted(symbols_used(self._start.sdk, example.code), key=lambda name: not name.endswith("__"))
            if symbols := [name for name in used if self._start.shows(brief.candidate, name) == "full"]:
                change = ExtendDocstring(symbol=symbols[-1], text=f"Example:\n{textwrap.indent(example.text, '    ')}")
                return self._edit(brief, [example], [change], f"the docstring of {symbols[-1]}")
        return None


def _examples(brief: Brief) -> Iterator[_Example]:
    """First what the agent cannot do yet, last what it did on a like task; short before long."""
    solution = "the solution"
    passed = [
        _Example(case.task, "\n".join(dict.fromkeys(case.rollout.code)), "the agent's passing code")
        if not (case.task.solution or case.rollout.quality.errors)
        else _Example(case.task, case.task.solution or "", solution)
        for case in brief.successes
    ]
    failed = [_Example(case.task, case.task.solution or "", solution) for case in brief.failures]
    untried = [_Example(task, task.solution or "", solution) for task in brief.untried]
    for examples in (failed, untried, passed):
        for example in sorted(examples, key=lambda example: len(example.code)):
            if example.code and count_tokens(example.text) <= MOST_TOKENS:
                with suppress(cst.ParserSyntaxError):
                    yield example._replace(code=_without_submit(example.code.strip()))


def _varied(examples: list[_Example], count: int, room: int) -> list[_Example]:
    """The first, then those whose wording adds the most, while they fit."""
    chosen, rest = examples[:1], examples[1:]
    while rest and len(chosen) < count:
        known = set().union(*(_wording(example) for example in chosen))
        novelty = [len(_wording(example) - known) for example in rest]
        example = rest.pop(novelty.index(max(novelty)))
        if sum(count_tokens(_fenced(each.text)) for each in [*chosen, example]) <= room:
            chosen.append(example)
    return chosen


def _wording(example: _Example) -> set[str]:
    return set(re.findall(r"[^\W\d]+", example.task.prompt.lower()))


def _fenced(code: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    return f"{fence}python\n{code}\n{fence}"


def _without_submit(code: str) -> str:
    """The agents that will read the skill have no submit(), and learning ours is no gain."""
    if "submit" not in code:
        return code
    module = matchers.replace(
        cst.parse_module(code),
        matchers.Call(func=matchers.Name("submit")),
        lambda call, _: call.with_changes(func=cst.Name("print")),
    )
    assert isinstance(module, cst.Module)
    return module.code
