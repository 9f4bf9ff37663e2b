"""Runs an old version's examples on today's code, to find changes that no signature shows."""

import ast
import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

from skilltune.onboarding.drafting.drafts import DraftingContext
from skilltune.onboarding.drafting.examples import Example
from skilltune.onboarding.drafting.programs import Script
from skilltune.onboarding.drafting.release.differences import Finding
from skilltune.onboarding.drafting.runner import ExampleRunner, ScriptRun, StepResult, agrees, calls_in
from skilltune.onboarding.drafting.suite_builder import WORKERS
from skilltune.sdk import Sdk
from skilltune.skill import Candidate

_RUNS = 5  # of each version, before other output counts as a change and not as chance
_LONGEST_DETAIL = 160
_LONGEST_CODE = 600
_WORDED = re.compile(r"[^\s─-╿]")  # as a table's border is not
_ADDRESS = re.compile(r" at 0x\w+")
_SET = re.compile(r"(?<=\{)[^{}:()\n]+(?=\})")
_PATH = re.compile(r" \(/.*\)$")  # of the sandbox's copy, in an ImportError
_ABSENT = ("NameError", "ModuleNotFoundError", "FileNotFoundError")  # which the sandbox or a fragment may cause


def compare_examples(
    context: DraftingContext, old: Candidate | None, scripts: Sequence[tuple[Example, Script]]
) -> list[Finding | None]:
    """Each example's difference, in their order. Several run at once, and each worker has its own sandboxes."""
    environment, waiting = context.environment, deque(enumerate(scripts))
    found: list[Finding | None] = [None] * len(scripts)

    def work() -> None:
        with closing(ExampleRunner(environment)) as today, closing(ExampleRunner(environment, old)) as earlier:
            comparer = _ExampleComparer(environment.start.sdk, today, earlier if old else None)
            while True:
                try:
                    place, (example, script) = waiting.popleft()
                except IndexError:
                    return
                found[place] = comparer.finding(example, script)
                context.progress.advance()

    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            for worker in as_completed([pool.submit(work) for _ in range(WORKERS)]):
                worker.result()
        finally:
            waiting.clear()
    return found


class _ExampleComparer:
    """Compares what an old example does today with what it did."""

    def __init__(self, sdk: Sdk, today: ExampleRunner, earlier: ExampleRunner | None) -> None:
        """Without an `earlier` runner, the output that the example shows stands for what it did."""
        self._sdk, self._today, self._earlier = sdk, today, earlier

    def finding(self, example: Example, script: Script) -> Finding | None:
        """The example's first difference, as the later ones may only follow from it."""
        if not (now := self._today.run(script)):
            return None
        shown = [None] * (len(now.results) - len(script.steps)) + [step.shown for step in script.steps]
        if all(map(_is_as_shown, now.results, shown)):
            return None
        documented = [StepResult(printed=text or "", value="", error="", deprecation="") for text in shown]
        before = _steady(self._earlier, script, 1) if self._earlier else documented
        found = self._first_difference(example, script, now, zip(before, now.results, strict=False))
        if not found or found.kind != "output":
            return found
        before = _steady(self._earlier, script, _RUNS) if self._earlier else documented
        after = _steady(self._today, script, _RUNS)
        return self._first_difference(example, script, now, zip(before, after, strict=False))

    def _first_difference(
        self, example: Example, script: Script, run: ScriptRun, pairs: Iterable[tuple[StepResult | None, ...]]
    ) -> Finding | None:
        codes = [*script.import_lines, *map(ast.unparse, script.statements)]
        context = range(len(script.import_lines), len(codes) - len(script.steps))
        for number, (was, now) in enumerate(pairs):
            if was and now and not was.error and (found := self._difference(example.place, was, now)):
                if number not in context:
                    symbols = self._symbols(example, script, run, number - len(script.import_lines))
                    return found._replace(code=codes[number][:_LONGEST_CODE], symbols=symbols)
                if found.kind == "fails":  # an earlier example has that difference
                    break
        return None

    def _difference(self, place: str, was: StepResult, now: StepResult) -> Finding | None:
        if now.error:
            is_unsure = not self._earlier and now.error.startswith(_ABSENT)
            return None if is_unsure else Finding("fails", place, _short(_PATH.sub("", now.error)))
        if now.deprecation and not was.deprecation:
            return Finding("deprecated", place, _short(now.deprecation))
        old, new = _lines(was.output), _lines(now.output)
        if old == new or not (self._earlier or (old and not agrees(was.output, now.output))):
            return None
        gone, come = (_short(next(filter(_WORDED.search, lines), "nothing")) for lines in (old - new, new - old))
        return Finding("output", place, f"{come}, where it gave {gone}")

    def _symbols(self, example: Example, script: Script, run: ScriptRun, number: int) -> tuple[str, ...]:
        """What a docstring documents, or else what the statement calls."""
        if example.subject:
            return (symbol.name,) if (symbol := self._sdk.find(example.place)) else ()
        callees, calls = run.callees_of(script), calls_in(script.statements[number]) if number >= 0 else []
        return tuple(filter(None, (callees[call].symbol_in(self._sdk) for call in calls if call in callees)))


def _is_as_shown(result: StepResult, shown: str | None) -> bool:
    return not (result.error or result.deprecation) and agrees(shown or "", result.output)


def _steady(runner: ExampleRunner, script: Script, runs: int) -> Sequence[StepResult | None]:
    """What each statement did, or None where its output was not the same in every run."""
    results = [run.results if (run := runner.run(script)) else () for _ in range(runs)]
    by_step = zip(*results, strict=False)
    return [one if all(_lines(one.output) == _lines(each.output) for each in rest) else None for one, *rest in by_step]


def _lines(output: str) -> Counter[str]:
    """The lines in no order, since rows often come in none. A set's order may differ from one sandbox to another."""
    output = _SET.sub(lambda found: ", ".join(sorted(found[0].split(", "))), _ADDRESS.sub("", output))
    return Counter(" ".join(line.split()) for line in output.splitlines())


def _short(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:_LONGEST_DETAIL]}..."
