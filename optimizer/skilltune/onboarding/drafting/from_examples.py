"""Drafts tasks from a library's own doctests, README and tests, spread over its API."""

import ast
import doctest
import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import TypeVar

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.onboarding.drafting.drafts import Flaw, TaskDraft
from skilltune.onboarding.drafting.programs import ExampleProgram, ProgramExtractor
from skilltune.onboarding.drafting.prompts import NoFairPromptError, write_prompt
from skilltune.onboarding.drafting.runner import Callee, ExampleRunner, Observation, calls_in
from skilltune.onboarding.drafting.snippets import Snippet, from_docstrings, from_readme, from_tests
from skilltune.onboarding.drafting.soundness import answer_flaw, names_the_call, prompt_flaw, shows
from skilltune.onboarding.drafting.variation import variations
from skilltune.onboarding.init.library import find_test_files, find_tests
from skilltune.onboarding.readmes import find_readmes
from skilltune.tasks import Task
from skilltune.workspace import Workspace

Item = TypeVar("Item")

_MOST_TEST_FILES = 150
# Three runs within seconds would not show that the answer changes tomorrow.
_CLOCK = re.compile(r"\.(now|utcnow|today)\(|\btime\.time\(|\bsleep\(")
_LENIENT = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


class ExampleDrafter:
    """Drafts tasks from a library's examples, with no model."""

    def __init__(self, workspace: Workspace, environment: CandidateEnvironment, runner: ExampleRunner) -> None:
        self._sdk = sdk = environment.start.sdk
        self._skill = environment.start.candidate.skill
        self._runner = runner
        root = workspace.root
        tests = workspace.sdk_tests or find_tests(root, root / sdk.packages[0])
        readmes = environment.copier.files([os.path.relpath(file, root) for file in find_readmes(root, sdk.packages)])
        by_source = [
            list(from_docstrings(sdk)),
            [
                snippet
                for path in sorted(readmes, key=len, reverse=True)
                for snippet in from_readme(readmes[path].source)
            ],
            _from_tests(environment, tests) if tests else [],
        ]
        self._extractor = ProgramExtractor(sdk, by_source[1])
        self._by_source = by_source

    def drafts(self, is_wanted: Callable[[str, str], bool]) -> Iterator[TaskDraft | Flaw]:
        """Drafts the tasks whose id and group `is_wanted`.

        Each source, area and group gets a turn before any gets two.
        """
        last_resort = []
        for snippet in _in_turns(map(_spread, self._by_source)):
            if program := self._extractor.extract(snippet):
                task_id = f"{program.subject}-{short_hash(program.setup + ast.unparse(program.expression))}"
                if is_wanted(task_id, snippet.group):
                    draft = self._draft(task_id, snippet, program)
                    if isinstance(draft, TaskDraft) and draft.as_documented:
                        last_resort.append(draft)
                    else:
                        yield draft
        yield from (draft for draft in last_resort if is_wanted(draft.task.id, draft.task.group or ""))

    def _draft(self, task_id: str, snippet: Snippet, program: ExampleProgram) -> TaskDraft | Flaw:
        if _CLOCK.search(program.setup + ast.unparse(program.expression)):
            return Flaw("unstable")
        seen = self._runner.observe(program, self._extractor.reference(snippet))
        if seen is None:
            return Flaw("does_not_run")
        if seen.deprecated:
            return Flaw("deprecated")
        if not _agrees(snippet, seen):
            return Flaw("disagrees")
        original = self._task(task_id, snippet, program, seen)
        if snippet.source == "test" or (isinstance(original, Flaw) and original.cause != "given_away"):
            return original if isinstance(original, Flaw) else self._unless_shown(TaskDraft("test", original), program)
        for variation in variations(program):
            varied = self._runner.observe(variation)
            if varied and varied.answer != seen.answer and varied.form == seen.form:
                task = self._task(task_id, snippet, variation, varied)
                if isinstance(task, Task):
                    return self._unless_shown(TaskDraft(snippet.source, task), variation)
        if isinstance(original, Flaw):
            return original
        return self._unless_shown(TaskDraft(snippet.source, original, as_documented=True), program)

    def _unless_shown(self, draft: TaskDraft, program: ExampleProgram) -> TaskDraft | Flaw:
        call = re.sub(r"^\w+\.", "", ast.unparse(program.expression))
        is_shown = all(shows(self._skill, code) for code in (call, *map(ast.unparse, program.inputs)))
        return Flaw("in_the_skill") if is_shown else draft

    def _public_name(self, callee: Callee) -> str | None:
        """The SDK's symbol for a callee, whose `__module__` may say where it is exported or where it is defined."""
        if f"{callee.module}.{callee.name}" in self._sdk.symbols:
            return f"{callee.module}.{callee.name}"
        path = callee.module.replace(".", "/")
        files = (f"/{path}.py", f"/{path}/__init__.py", f"/{path}.pyi")
        namesakes = (symbol for symbol in self._sdk.symbols.values() if symbol.qualified_name == callee.name)
        return next((symbol.name for symbol in namesakes if f"/{symbol.file}".endswith(files)), None)

    def _task(self, task_id: str, snippet: Snippet, program: ExampleProgram, seen: Observation) -> Task | Flaw:
        if flaw := Flaw("no_plain_answer") if seen.form == "opaque" else answer_flaw(seen.answer):
            return flaw
        callees = (
            seen.callees.get(number)
            for number, call in enumerate(calls_in(program.expression))
            if program.subject in (getattr(call.func, "attr", None), getattr(call.func, "id", None))
        )
        use = next(filter(None, (self._public_name(c) for c in callees if c)), None)
        try:
            prompt = write_prompt(program, seen, self._sdk.import_names, snippet.prose)
        except NoFairPromptError:
            prompt = None
        if not (prompt and use):
            return Flaw("no_fair_prompt")
        code = ast.unparse(program.expression)
        needs_brackets = seen.conversion.startswith("{}.") and not isinstance(program.expression, ast.Call)
        answer = seen.conversion.format(f"({code})" if needs_brackets else code)
        task = Task(
            id=task_id,
            prompt=prompt,
            expected=seen.answer,
            match="unordered" if seen.form == "set" else "exact",
            setup=program.setup,
            solution="\n".join([*program.imports_for([program.expression]), f"print({answer})"]),
            uses=(use,),
            group=snippet.group,
        )
        return Flaw("given_away") if names_the_call(task) else prompt_flaw(task) or task


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def _from_tests(environment: CandidateEnvironment, tests: str) -> list[Snippet]:
    """The snippets in the SDK's tests. They are read from a copy, so that no key that git ignores gets into a task."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        files = sorted(
            find_test_files(environment.copier.copy_tests(tests, copy)), key=lambda file: short_hash(file.name)
        )
        return [snippet for file in files[:_MOST_TEST_FILES] for snippet in from_tests(file, copy)]


def _agrees(snippet: Snippet, seen: Observation) -> bool:
    if snippet.equals is not None:
        return bool(seen.equal)
    check = doctest.OutputChecker().check_output
    return not snippet.shown or any(check(snippet.shown, f"{shown}\n", _LENIENT) for shown in seen.shown)


def _spread(snippets: list[Snippet]) -> list[Snippet]:
    """Orders snippets so that each group gets one task first, as the gate counts groups. Large areas get more turns."""
    sizes = Counter(area for area, _ in {(snippet.area, snippet.group) for snippet in snippets})
    in_group: Counter[str] = Counter()
    in_area: Counter[tuple[str, int]] = Counter()
    ranked = []
    for snippet in sorted(snippets, key=lambda snippet: short_hash(snippet.group + snippet.area)):
        in_group[snippet.group] += 1
        turn = in_group[snippet.group]
        in_area[snippet.area, turn] += 1
        ranked.append(((turn, in_area[snippet.area, turn] / sizes[snippet.area] ** 0.5), snippet))
    return [snippet for _, snippet in sorted(ranked, key=lambda pair: pair[0])]


def _in_turns(queues: Iterable[Iterable[Item]]) -> Iterator[Item]:
    return (item for item in chain.from_iterable(zip_longest(*queues)) if item is not None)
