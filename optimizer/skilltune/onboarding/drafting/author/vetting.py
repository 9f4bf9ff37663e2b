"""Turns what a model wrote into a task, or says why it is none. Its answer comes from a run of its solution."""

import json
import re
from typing import Literal

from pydantic import Field, JsonValue, ValidationError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.frozen import Frozen, OneOrMany
from skilltune.graders import Grade, Graders, GraderSetup
from skilltune.onboarding.drafting.drafts import Flaw
from skilltune.onboarding.drafting.soundness import answer_flaw, prompt_flaw, run_flaw
from skilltune.rollout import Job
from skilltune.sandbox.execution import clipped
from skilltune.sdk import Sdk
from skilltune.tasks import Task
from skilltune.tasks.code import first_code_fault

MOST_TASK_CHARS = 100_000
SHOWN_TRACEBACK = 700  # characters

_NO_WORD = re.compile(r"[A-Za-z]_[A-Za-z]|[a-z][A-Z]")


class WrittenTask(Frozen):
    """A task as a model writes it."""

    prompt: str
    solution: str
    files: dict[str, str] = Field(default_factory=dict)
    check: str | None = None
    match: Literal["exact", "unordered"] = "exact"
    uses: OneOrMany[str] = ()
    also: tuple[str, ...] = ()  # other right solutions, which must pass
    wrong: tuple[str, ...] = ()  # likely mistakes, which must fail


def vetted(environment: CandidateEnvironment, task_id: str, fields: JsonValue) -> Task | Flaw:
    """The sound task that the fields of a `WrittenTask` make, or its first flaw, in words for its author."""
    try:
        written = WrittenTask.model_validate(fields)
        if flaw := _form_flaw(written, environment.start.sdk):
            return flaw
        parts = written.model_dump(exclude={"also", "wrong"}) | {"prompt": written.prompt.strip()}
        answer = None if written.check else _answer(environment, written)
        if isinstance(answer, Flaw):
            return answer
        task = Task(id=task_id, expected=answer, **parts)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}".lstrip(": ") for each in error.errors())
        return Flaw("malformed", "; ".join(problems))
    # One such fault would make the whole suite unreadable.
    if fault := first_code_fault([task], environment.workspace.sandbox_python):
        return Flaw("malformed", f"its {fault.key}: {fault.cause}")
    flaw = prompt_flaw(task) or run_flaw(environment, task) or _grading_flaw(environment, task, written)
    if flaw and flaw.cause == "solution_fails" and task.check:
        return flaw._replace(detail=f"{flaw.detail}\n{_failing_line(environment, task)}")
    return flaw or task


def _form_flaw(written: WrittenTask, sdk: Sdk) -> Flaw | None:
    if len(written.model_dump_json()) > MOST_TASK_CHARS:
        return Flaw("malformed", f"it has over {MOST_TASK_CHARS:,} characters; use less data")
    if written.check and written.uses:
        return Flaw("malformed", "`uses` does not go with `check`, since a right agent may only write files")
    if written.check and not written.wrong:
        return Flaw("malformed", "a task with a `check` needs a likely mistake in `wrong`, to show that it is caught")
    if unknown := [name for name in written.uses if not sdk.find(name)]:
        return Flaw("malformed", f"`uses` takes full dotted names, and the library has no {', '.join(unknown)}")
    code = "\n".join([written.solution, *written.files.values()])
    if sdk.import_names and not any(re.search(rf"\b(import|from) .*\b{name}\b", code) for name in sdk.import_names):
        return Flaw("trivial", "its solution does not use the library")
    if named := _calls_named(written, sdk):
        return Flaw("given_away", f"its prompt names {', '.join(named)}, which the agent should have to find")
    return None


def _calls_named(written: WrittenTask, sdk: Sdk) -> list[str]:
    """The library's names that the solution needs and the prompt spells as code, unless the agent's files show them."""
    symbols = {name.rpartition(".")[2] for name in sdk.symbols}
    keywords = {parameter.name for symbol in sdk.symbols.values() for parameter in symbol.parameters}
    needed = symbols.intersection(re.findall(r"(\w+)\(", written.solution))
    needed |= keywords.intersection(re.findall(r"(\w+)=(?!=)", written.solution))
    own = [*written.files.values(), *re.findall(r"(?m)\b(?:def|class) .*", written.solution), *sdk.import_names]
    spelled = {*re.findall(r"(\w+)\(", written.prompt), *filter(_NO_WORD.search, re.findall(r"\w+", written.prompt))}
    return sorted((needed & spelled).difference(re.findall(r"\w+", " ".join(own))))


def _answer(environment: CandidateEnvironment, written: WrittenTask) -> JsonValue | Flaw:
    unsolved = Task(id="draft", prompt=written.prompt, files=dict(written.files), expected=0)
    with environment.session(environment.start.candidate, unsolved) as session:
        execution = session.run(written.solution)
    if error := execution.error:
        return Flaw(
            "does_not_run", f"its solution fails:\n{clipped(error.traceback or error.summary, SHOWN_TRACEBACK)}"
        )
    if flaw := answer_flaw(execution.answer):
        fault = "a guess would find" if flaw.cause == "trivial" else "is not short, plain data"
        return Flaw(flaw.cause, f"its answer is one that {fault}: {json.dumps(execution.answer):.200}")
    return execution.answer


def _failing_line(environment: CandidateEnvironment, task: Task) -> str:
    """A grade names only the error, and a bare `assert` has no message."""
    with environment.session(environment.start.candidate, task) as session:
        error = session.run(task.solution or "").error or session.check(task.check or "").error
    return clipped(error.traceback, SHOWN_TRACEBACK) if error else ""


def _grading_flaw(environment: CandidateEnvironment, task: Task, written: WrittenTask) -> Flaw | None:
    def graded(code: str) -> Grade:
        grader = Graders(GraderSetup(environment)).of(task)
        return grader.grade_code(Job(environment.start.candidate, task), code).grade

    for place, code in enumerate(written.also):
        if not (grade := graded(code)).passed:
            answer = "" if task.check else f", where the solution gives {json.dumps(task.expected):.200}"
            return Flaw("no_fair_prompt", f"also[{place}] does not pass: {grade.problem}{answer}")
    for place, code in enumerate(written.wrong):
        if graded(code).passed:
            return Flaw("trivial", f"wrong[{place}] passes, so the data or the check does not catch that mistake")
    return None
