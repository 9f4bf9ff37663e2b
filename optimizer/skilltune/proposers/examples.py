"""Turns code that is known to work on a training task into a worked example."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Self

import libcst as cst
from libcst import matchers

from skilltune.checks.private_edits import new_private
from skilltune.models import count_tokens
from skilltune.proposers.base import Brief, Case, ConfiguredProposer, ProposerSetup
from skilltune.proposers.waste import calls_in, last_run, lessons_in
from skilltune.rollout.mean import parts_of
from skilltune.sdk import as_example, symbols_used
from skilltune.sdk.syntax import parse_leniently
from skilltune.skill import AddBlock, Change, Edit, ExtendDocstring, Start
from skilltune.tasks import Task
from skilltune.words import is_alphabetic, words

HEADING = "## Examples"
# A small model copies a lone example's literals, and learns what varies from two or three.
MOST_EXAMPLES = 3
MOST_IN_A_DOCSTRING = 2
MOST_TOKENS = 400


class _Example(NamedTuple):
    task: Task
    code: str
    origin: str

    @property
    def parts(self) -> tuple[str, str]:
        """The prompt and the code, to scan as they are: comment signs would break up a key of several lines."""
        return self.task.prompt, self.code

    @property
    def text(self) -> str:
        """The example as code. The prompt is a comment, so nothing in it can pass for the skill's own Markdown."""
        return "\n".join([*(f"# {line}".rstrip() for line in self.task.prompt.strip().splitlines()), self.code])


class ExamplesProposer(ConfiguredProposer):
    """Adds worked examples to the skill."""

    name = "examples"
    prior_success_rate = 0.6

    def __init__(self, start: Start) -> None:
        self._start = start

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.start) if setup.config.scope.skill else None

    def propose(self, brief: Brief) -> Edit | None:
        brief = brief.where_skill_was_read()
        room = min(MOST_TOKENS, self._start.max_tokens - self._start.candidate.tokens)
        chosen = _varied(list(self._fresh_examples(brief)), min(_most_to_show(brief), MOST_EXAMPLES), room)
        changes = [AddBlock(text=_fenced(example.text), heading=HEADING) for example in chosen]
        return self._edit(brief, chosen, changes, "the skill") if chosen else None

    def _fresh_examples(self, brief: Brief) -> Iterator[_Example]:
        tried = {task for v in brief.earlier if v.edit and v.proposer == self.name for task in v.edit.sources}
        has_lessons = bool(brief.failures or brief.wasteful)
        fresh = (example for example in _examples(brief) if has_lessons and example.task.id not in tried)
        return (example for example in fresh if not new_private(example.parts, self._start.candidate))

    def _edit(self, brief: Brief, shown: Sequence[_Example], changes: Sequence[Change], place: str) -> Edit:
        origins = " and ".join(dict.fromkeys(example.origin for example in shown))
        sources = tuple(example.task.id for example in shown)
        return Edit(
            changes=tuple(changes),
            proposer=self.name,
            reason=f"Show {origins} for {', '.join(sources)} in {place}",
            failures=tuple(case.task.id for case in brief.failures or brief.wasteful),
            sources=sources,
        )


class DocstringExamplesProposer(ExamplesProposer):
    """Puts examples in the docstring of the symbol that they are about. The search learns which place pays."""

    name = "examples:docstring"
    prior_success_rate = 0.3

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.start) if setup.config.scope.docstrings else None

    def propose(self, brief: Brief) -> Edit | None:
        brief = brief.where_skill_was_read()
        by_symbol: dict[str, list[_Example]] = {}
        for example in self._fresh_examples(brief):
            if symbol := self._subject(example):
                by_symbol.setdefault(symbol, []).append(example)
        for symbol, examples in sorted(by_symbol.items(), key=lambda item: -len(item[1])):
            for count in range(min(_most_to_show(brief), MOST_IN_A_DOCSTRING), 0, -1):
                chosen = _varied(examples, count, MOST_TOKENS)
                code = "\n\n".join(example.text for example in chosen)
                change = ExtendDocstring(
                    symbol=symbol, text=as_example(code, self._start.sdk.symbols[symbol].docstring)
                )
                if self._start.would_show(brief.candidate, change):
                    return self._edit(brief, chosen, [change], f"the docstring of {symbol}")
        return None

    def _subject(self, example: _Example) -> str | None:
        """The last function that it calls, or else the last property or class. Nobody looks up `__getitem__`."""
        sdk = self._start.sdk
        used = [sdk.symbols[name] for name in reversed(symbols_used(sdk, example.code)) if not name.endswith("__")]
        subject = min(used, key=lambda symbol: (symbol.kind == "class", symbol.kind == "property"), default=None)
        return subject.name if subject else None


def _most_to_show(brief: Brief) -> int:
    """How many tasks an edit may show. One that is shown can no longer screen it, so most are kept back."""
    return max(1, (len(brief.failures) + len(brief.successes) + len(brief.untried)) // 3)


def _examples(brief: Brief) -> Iterator[_Example]:
    """The examples on offer: first what the agent cannot do yet, last what it did on a like task; short before long."""
    failed, passed = ([_example_of(case) for case in cases] for cases in (brief.failures, brief.successes))
    untried = [_Example(task, task.solution or "", "the solution") for task in brief.untried]
    for examples in (failed, untried, passed):
        for example in sorted(examples, key=lambda example: len(example.code)):
            if example.code and count_tokens(example.text) <= MOST_TOKENS:
                with suppress(cst.ParserSyntaxError):
                    yield example._replace(code=_without_submit(example.code.strip()))


def _example_of(case: Case) -> _Example:
    """The task's solution, or else the code of any model that passed it, without the runs that were wasted."""
    for rollout in () if case.task.solution else parts_of(case.rollout).values():
        is_clean = not (rollout.quality.errors or (len(rollout.code) > 1 and lessons_in(rollout)))
        code = "\n".join(dict.fromkeys(rollout.code)) if is_clean else last_run(rollout)
        if rollout.status == "passed" and "answer.json" not in code and (is_clean or _stands_alone(code, case.task)):
            return _Example(case.task, code, "the agent's passing code")
    return _Example(case.task, case.task.solution or "", "the solution")


def _stands_alone(code: str, task: Task) -> bool:
    """Whether the last of several runs does the work itself, and uses no name that only an earlier run defined."""
    defined, used = {"submit", *dir(builtins)}, set()
    for node in ast.walk(parse_leniently(f"{task.setup or ''}\n{code}")):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.alias():
                defined.add((node.asname or node.name).partition(".")[0])
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                defined.add(name)
    return bool(calls_in(code)) and used <= defined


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
    return set(filter(is_alphabetic, words(example.task.prompt)))


def _fenced(code: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    return f"{fence}python\n{code}\n{fence}"


@lru_cache(maxsize=4096)
def _without_submit(code: str) -> str:
    """The code with print() for submit(), which the agents that will read the skill do not have."""
    if "submit" not in code:
        return code
    module = matchers.replace(
        cst.parse_module(code),
        matchers.Call(func=matchers.Name("submit")),
        lambda call, _: call.with_changes(func=cst.Name("print")),
    )
    assert isinstance(module, cst.Module)
    return module.code
