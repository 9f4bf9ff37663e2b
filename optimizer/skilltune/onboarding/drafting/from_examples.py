"""Drafts tasks from a library's own doctests, README, docs, examples and tests, spread over its API."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts, Flaw, TaskDraft
from skilltune.onboarding.drafting.examples import Example, count_uses, library_examples, short_hash
from skilltune.onboarding.drafting.from_scripts import ScriptDrafter, as_a_user_would_write
from skilltune.onboarding.drafting.gaps import name_called
from skilltune.onboarding.drafting.programs import ExampleProgram, ProgramExtractor
from skilltune.onboarding.drafting.prompts import NoFairPromptError, write_prompt
from skilltune.onboarding.drafting.runner import ExampleRunner, Observation, agrees, calls_in
from skilltune.onboarding.drafting.snippets import Snippet, snippets_in
from skilltune.onboarding.drafting.soundness import answer_flaw, input_flaw, names_the_call, prompt_flaw, shows
from skilltune.onboarding.drafting.variation import variations
from skilltune.sdk import names_reached
from skilltune.tasks import Task

Item = TypeVar("Item")

# Three runs within seconds would not show that the answer changes tomorrow.
_CLOCK = re.compile(r"\.(now|utcnow|today)\(|\btime\.time\(|\b(sleep|monotonic|perf_counter)\(")
_PAGES = ("readme", "docs")


class ExampleDrafter:
    """Drafts tasks from a library's examples, with no model."""

    def __init__(
        self,
        context: DraftingContext,
        runner: ExampleRunner,
        topics: Collection[str] | None = None,
        stale: Collection[str] = (),
    ) -> None:
        """With `topics`, every task is about one of those symbols. None is made of `stale` statements alone."""
        self._stale = stale
        self._context, self._runner = context, runner
        self._sdk = sdk = context.environment.start.sdk
        self._skill = context.environment.start.candidate.skill
        self._examples = library_examples(context.environment)
        self._uses = count_uses(self._examples)
        self._extractor = ProgramExtractor(sdk, self._examples)
        self._topics = sdk.symbols if topics is None else topics
        self._names = {name.rpartition(".")[2] for name in self._topics}
        self._scripts = ScriptDrafter(sdk, runner, self._uses, self._topics.__contains__)
        self._served = {task.group for task in context.tasks}

    def drafts(self) -> Drafts:
        """Drafts the tasks that the suite has a place for.

        Each source, area and group gets a turn before any gets two. A block of a page, a docstring or a test becomes
        a script to finish only if none of its expressions made a task.
        """
        first = _in_turns(
            [
                *(map(self._of_snippet, self._snippets(*sources)) for sources in (["doctest"], _PAGES, ["test"])),
                map(self._of_script, self._whole("example")),
            ]
        )
        then = map(self._of_script, [*self._whole(*_PAGES), *self._whole("doctest", "test")])
        last_resort = []
        for draft in filter(None, chain(first, then)):
            if isinstance(draft, TaskDraft):
                self._served.add(draft.task.group)
            if isinstance(draft, TaskDraft) and draft.as_documented:
                last_resort.append(draft)
            else:
                yield draft
        yield from (draft for draft in last_resort if self._context.wants(draft.task.id, draft.task.group or ""))

    def _snippets(self, *sources: str) -> list[Snippet]:
        found = [snippet for each in self._examples if each.source in sources for snippet in snippets_in(each)]
        return self._spread(found, lambda snippet: snippet.example)

    def _whole(self, *sources: str) -> list[Example]:
        return self._spread([each for each in self._examples if each.source in sources], lambda each: each)

    def _spread(self, items: list[Item], example_of: Callable[[Item], Example]) -> list[Item]:
        """Gives each group a turn first, as the gate counts groups. Large areas get more turns.

        In an area, the docstrings of the symbols that are used most come first.
        """
        pairs = [(example_of(item), item) for item in items]
        pairs.sort(
            key=lambda pair: (-self._uses.get(pair[0].subject or "", 0), short_hash(pair[0].group + pair[0].area))
        )
        sizes = Counter(area for area, _ in {(example.area, example.group) for example, _ in pairs})
        in_group: Counter[str] = Counter()
        in_area: Counter[tuple[str, int]] = Counter()
        ranked = []
        for example, item in pairs:
            in_group[example.group] += 1
            turn = in_group[example.group]
            in_area[example.area, turn] += 1
            ranked.append(((turn, in_area[example.area, turn] / sizes[example.area] ** 0.5), item))
        return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]

    def _of_script(self, example: Example) -> TaskDraft | Flaw | None:
        script = example.group not in self._served and self._extractor.script(example)
        if not script or self._names.isdisjoint(names_reached(script.statements)):
            return None
        if all(ast.unparse(step.statement) in self._stale for step in script.steps):
            return None
        script = as_a_user_would_write(script)
        task_id = f"script-{short_hash(script.code)}"
        if not (script.steps and self._context.wants(task_id, example.group)):
            return None
        draft = Flaw("unstable") if _CLOCK.search(script.code) else self._scripts.draft(task_id, example, script)
        return draft._replace(is_whole=True) if isinstance(draft, TaskDraft) else draft

    def _of_snippet(self, snippet: Snippet) -> TaskDraft | Flaw | None:
        program = self._extractor.extract(snippet)
        if not program or program.subject not in self._names or ast.unparse(snippet.expression) in self._stale:
            return None
        task_id = f"{program.subject}-{short_hash(program.setup + ast.unparse(program.expression))}"
        draft = self._draft(task_id, snippet, program) if self._context.wants(task_id, snippet.example.group) else None
        if isinstance(draft, Flaw):
            return draft._replace(part_of=snippet.example.group)
        return draft if draft and draft.task.uses[0] in self._topics else None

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
        if snippet.example.source == "test" or (isinstance(original, Flaw) and original.cause != "given_away"):
            return original if isinstance(original, Flaw) else self._unless_shown(TaskDraft("test", original), program)
        for *inputs, last in variations([*program.inputs, ast.Expr(program.expression)]):
            variation = program._replace(inputs=tuple(inputs), expression=last.value)  # type: ignore[attr-defined]
            varied = self._runner.observe(variation)
            if varied and varied.answer != seen.answer and varied.form == seen.form:
                task = self._task(task_id, snippet, variation, varied)
                if isinstance(task, Task):
                    return self._unless_shown(TaskDraft(snippet.example.source, task), variation)
        if isinstance(original, Flaw):
            return original
        return self._unless_shown(TaskDraft(snippet.example.source, original, as_documented=True), program)

    def _unless_shown(self, draft: TaskDraft, program: ExampleProgram) -> TaskDraft | Flaw:
        call = re.sub(r"^\w+\.", "", ast.unparse(program.expression))
        is_shown = all(shows(self._skill, code) for code in (call, *map(ast.unparse, program.inputs)))
        return Flaw("in_the_skill") if is_shown else draft

    def _task(self, task_id: str, snippet: Snippet, program: ExampleProgram, seen: Observation) -> Task | Flaw:
        if flaw := Flaw("no_plain_answer") if seen.form == "opaque" else answer_flaw(seen.answer):
            return flaw
        callees = (
            seen.callees.get(number)
            for number, call in enumerate(calls_in(program.expression))
            if name_called(call) == program.subject
        )
        use = next(filter(None, (c.symbol_in(self._sdk) for c in callees if c)), None)
        try:
            prompt = write_prompt(program, seen, self._sdk.import_names, snippet.prose)
        except NoFairPromptError:
            prompt = None
        if not (prompt and use):
            return Flaw("no_fair_prompt")
        if self._sdk.symbols[use].kind == "class" and _echoes(program.expression, str(seen.answer)):
            return Flaw("given_away")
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
            group=snippet.example.group,
        )
        return Flaw("given_away") if names_the_call(task) else prompt_flaw(task) or input_flaw(task) or task


def _agrees(snippet: Snippet, seen: Observation) -> bool:
    if snippet.equals is not None:
        return bool(seen.equal)
    return not snippet.shown or any(agrees(snippet.shown, output) for output in seen.shown)


def _echoes(expression: ast.expr, answer: str) -> bool:
    """Whether the answer repeats every text that the expression holds, as a record does when it is printed."""
    texts = [
        node.value for node in ast.walk(expression) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    return bool(texts) and all(repr(text) in answer for text in texts)


def _in_turns(queues: Iterable[Iterable[Item]]) -> Iterator[Item | None]:
    return chain.from_iterable(zip_longest(*queues))
