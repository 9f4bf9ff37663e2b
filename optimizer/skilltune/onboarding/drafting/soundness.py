"""Decides whether a task is worth keeping, from its answer, its prompt and runs of its solution."""

import ast
import json
import re
from collections.abc import Iterator

import regex
from pydantic import JsonValue

from skilltune.agents.base import Attempt, Turn
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.graders import Grade, Graders, GraderSetup
from skilltune.graders.base import set_up
from skilltune.onboarding.drafting.drafts import Flaw
from skilltune.rollout import Job
from skilltune.sdk import Sdk
from skilltune.sdk.syntax import parse_leniently
from skilltune.tasks import Task
from skilltune.words import SPACED_CHARACTER

RUNS = 3
_LONGEST_ANSWER = 1500
_IN_WORDS = {
    2: "two|second|twice|half|halve|pair|double|square",
    3: "three|third|triple|cube",
    **dict(enumerate(["four", "five|fifth", "six", "seven|week", "eight", "nine|ninth", "ten", "eleven"], 4)),
    12: "twelve|dozen|month",
    24: "day|hour",
    60: "minute|hour",
    100: "hundred|cent|%",
}
# Notes each deprecation that is laid at the door of the solution, or of a file in the working folder.
_NOTE_DEPRECATIONS = """\
import os, warnings
noted = warnings.noted = []
def note(message, category, filename, *_):
    is_deprecation = issubclass(category, (DeprecationWarning, PendingDeprecationWarning, FutureWarning))
    if is_deprecation and filename.startswith(("<turn", os.environ["HOME"])):
        noted.append(message)
warnings.showwarning = note
warnings.simplefilter("always")"""


def answer_flaw(answer: JsonValue) -> Flaw | None:
    """Checks that an answer is short, plain and hard to guess."""
    leaves = list(_leaves(answer))
    # A guess would pass these.
    if all(leaf in (None, "") for leaf in leaves) or (len(leaves) == 1 and leaves[0] in (0, 1, -1)):
        return Flaw("trivial")
    text = json.dumps(answer)
    return Flaw("no_plain_answer") if len(text) > _LONGEST_ANSWER or re.search(r'"<\w+| at 0x', text) else None


def prompt_flaw(task: Task, *, shortest: int = 1) -> Flaw | None:
    """Checks that the prompt gives away neither code nor an answer of at least `shortest` characters."""
    expected, prompt = task.expected, re.sub(r"(?m)^\d\. |step \d", "", task.prompt)
    spellings = [expected] if isinstance(expected, str) else [json.dumps(expected), repr(expected)]
    for spelling in spellings if expected is not None else ():
        pattern = r"\s*".join(map(regex.escape, spelling.split()))
        whole = rf"(?V1)(?<!{SPACED_CHARACTER}|[.-]){pattern}(?!-|\.?{SPACED_CHARACTER})"
        if len(spelling.strip()) >= shortest and regex.search(whole, prompt):
            return Flaw("given_away", "its prompt holds the answer")
    lines = (ast.unparse(node) for node in ast.walk(parse_leniently(task.solution or "")) if isinstance(node, ast.Call))
    calls = [line for line in lines if any(re.match(rf"[\w.]*\b{re.escape(_last(use))}\(", line) for use in task.uses)]
    if any(_squeezed(call) in _squeezed(task.prompt) for call in calls):
        return Flaw("given_away", "its prompt holds the solution's code")
    return None


def input_flaw(task: Task) -> Flaw | None:
    """Checks that the agent is told each number and phrase that the solution passes to a call.

    A single word may be the library's own, which is for the agent to find.
    """
    given = "\n".join([task.prompt, task.setup or "", *map(str, task.files.values())]).lower()
    numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", f"{given} {given.replace(',', '')} 0 1")}
    numbers |= {number for number, words in _IN_WORDS.items() if re.search(words, given)}
    calls = (node for node in ast.walk(parse_leniently(task.solution or "")) if isinstance(node, ast.Call))
    passed = [argument for call in calls for argument in (*call.args, *(each.value for each in call.keywords))]
    for argument in passed:
        passed += getattr(argument, "elts", ())
    for value in (node.value for node in passed if isinstance(node, ast.Constant)):
        is_phrase = isinstance(value, str) and re.fullmatch(r"\w+( \w+)+", value)
        if (isinstance(value, int | float) and value not in numbers) or (is_phrase and str(value).lower() not in given):
            return Flaw("missing_input", f"its solution uses {value!r:.80}, which its prompt does not give")
    return None


def names_the_call(task: Task) -> bool:
    """Whether the prompt spells, as code, a symbol that the agent should have to find."""
    spellings = (rf"\b{name}\(|[`.]{name}\b" for name in (re.escape(_last(use)) for use in task.uses))
    return any(re.search(spelling, task.prompt) for spelling in spellings)


def shows(text: str, code: str) -> bool:
    """Whether a text holds the code, whatever its spacing and quotes."""
    return _squeezed(code) in _squeezed(text)


def naming_the_library(task: Task, sdk: Sdk) -> Task:
    """The task, saying which library it is about. Otherwise an agent with no skill would fail for not being told."""
    code = "\n".join([task.setup or "", task.solution or "", *task.uses, *map(str, task.files.values())])
    names = [name for name in sdk.import_names if re.search(rf"\b{re.escape(name)}\b", code)] or sdk.import_names
    if not names or any(re.search(rf"(?ai)\b{re.sub('[_.]', '.', name)}\b", task.prompt) for name in names):
        return task
    return task.model_copy(update={"prompt": f"{task.prompt.rstrip()}\nUse {' and '.join(names)} for this."})


def run_flaw(environment: CandidateEnvironment, task: Task) -> Flaw | None:
    """Checks a draft by running it. It is held to more than a task that a person wrote."""
    return grading_flaw(environment, task) or fairness_flaw(environment, task, as_json=True)


def fairness_flaw(environment: CandidateEnvironment, task: Task, *, as_json: bool) -> Flaw | None:
    """Checks that a solution which passes needs nothing deprecated.

    With `as_json`, its answer must also pass as plain data, which is how a program or a function gives one.
    """
    symbols = environment.start.sdk.symbols
    for name in (name for name in task.uses if name in symbols and symbols[name].deprecated is not None):
        return Flaw("deprecated", f"it requires {name}, which is deprecated")
    if not task.solution:
        return None
    with environment.session(environment.start.candidate, task) as sandbox:
        set_up(task, sandbox)
        sandbox.setup(f"exec({_NOTE_DEPRECATIONS!r}, {{}})")
        execution = sandbox.run(task.solution)
        if resubmits := as_json and execution.answered and "answer" in (task.check or ""):
            sandbox.run(f"submit(__import__('json').loads({json.dumps(execution.answer)!r}))")
        attempt = Attempt(turns=(Turn(code=task.solution, execution=execution),))
        grade = Graders(GraderSetup(environment)).of(task).grade(task, attempt, sandbox)
        warned = sandbox.setup("__import__('builtins').print(*__import__('warnings').noted[:1])").output.strip()
    if warned:
        return Flaw("deprecated", f"its solution uses something deprecated: {warned:.200}")
    if resubmits and not grade.passed:
        return Flaw("no_plain_answer", f"its check refuses the right answer as JSON gives it: {grade.problem}")
    return None


def grading_flaw(environment: CandidateEnvironment, task: Task) -> Flaw | None:
    """Checks that the solution passes and doing nothing fails, each in a fresh sandbox and graded as a rollout is."""
    # With no check, doing nothing gives no answer and so scores zero; with no solution, it still tries the setup.
    if task.check or (task.setup and not task.solution):
        empty = _graded(environment, task, "pass")
        if empty.score > 0:
            return Flaw("passes_empty", "it passes when the agent does nothing")
        if empty.problem.startswith("its setup"):
            return Flaw("does_not_run", empty.problem)
    for run in range(RUNS if task.solution else 0):
        if (solved := _graded(environment, task, task.solution or "")).status != "passed":
            if run:
                return Flaw("unstable", f"its solution passes only at times: {solved.problem}")
            return Flaw("solution_fails", f"its solution does not pass: {solved.problem}")
    return None


def _graded(environment: CandidateEnvironment, task: Task, code: str) -> Grade:
    grader = Graders(GraderSetup(environment)).of(task)
    return grader.grade_code(Job(environment.start.candidate, task), code).grade


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _squeezed(text: str) -> str:
    return re.sub(r"\s+|\.\.\.|,(?=\s*[)\]}])", "", text).replace('"', "'")


def _leaves(value: JsonValue) -> Iterator[JsonValue]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
