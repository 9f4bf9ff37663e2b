"""What `skilltune tasks` reports."""

from collections import Counter
from typing import Literal

from pydantic import Field, computed_field
from rich.console import Console

from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.onboarding.drafting.drafts import DraftSource, FlawCause
from skilltune.onboarding.drafting.release.differences import ReleaseChanges, show_changes
from skilltune.onboarding.drafting.soundness import RUNS
from skilltune.printable import printable
from skilltune.store import Effort
from skilltune.store.eval_records import Sample
from skilltune.verdict.effort_wording import describe_effort
from skilltune.verdict.rule import SMALLEST_SAVING

# easy: it passed at once, or for less than it could with the skill. struggled: it passed, with more effort than that.
# broken: it failed by the task's fault.
Difficulty = Literal["failed", "struggled", "easy", "broken"]
DROPPED_FILE = "dropped-drafts.jsonl"  # among the runs

_SOURCES: dict[DraftSource, str] = {
    "doctest": "from doctests",
    "readme": "from the README",
    "docs": "from the docs",
    "example": "from example scripts",
    "test": "from tests",
    "model": "written by the model",
    "import": "imported",
    "transcript": "written by the model from real use",
}
_CAUSES: dict[FlawCause, str] = {
    "does_not_run": "do not run alone in the sandbox",
    "disagrees": "give another result than their source shows",
    "deprecated": "use something deprecated",
    "no_fair_prompt": "cannot be put in words fairly",
    "trivial": "have an answer that a guess would find",
    "no_plain_answer": "have no short, plain answer",
    "given_away": "have the answer or the code in the prompt",
    "in_the_skill": "are shown in the skill",
    "duplicate": "repeat another task",
    "missing_input": "lack an input that the agent needs",
    "unfair_grader": "refuse another right answer",
    "too_easy": "were passed easily with no skill, and gave way to others",
    "passes_empty": "pass with an empty answer",
    "solution_fails": "fail in a fresh sandbox",
    "unstable": f"read the clock, or do not pass {RUNS} times of {RUNS}",
    "malformed": "are replies that held no valid task",
    "not_carried": "cannot be carried over whole",
}
_DIFFICULTIES: dict[Difficulty, str] = {
    "failed": "failed",
    "struggled": "passed after exploring or mending errors",
    "easy": "passed at once, or for less than the skill would cost",
    "broken": "failed by the task's own fault",
}
_HEADROOM = {
    "score": "There is headroom: a skill could raise the score.",
    "effort": "There is no headroom in the score, so a skill could only save effort.",
    "smaller_skill": (
        "There is no headroom in the score, and a skill of {tokens:,} tokens cannot pay for itself: reading it costs "
        "about as much as it could save, or more. Add harder tasks, or lower skill.max_tokens, before you tune."
    ),
    "none": "There is no headroom: this agent needs no skill for tasks like these. Add harder ones before you tune.",
}


class SuiteSize(Frozen):
    """How many tasks a suite has, and whether that is enough for a run."""

    tasks: int
    enough: bool  # for a run
    shortage: str | None
    confirmable_gain: float | None
    power: str = Field(default="", exclude=True)  # that gain in words


class LeftOutTask(Frozen):
    """A test of an imported suite that was not added, and why."""

    id: str
    cause: FlawCause
    message: str


class TriedTask(Frozen):
    """How the agent did on one task with no skill. All but `scores` and `cause` is of its first try."""

    id: str
    difficulty: Difficulty
    scores: tuple[float, ...]
    effort: Effort | None
    cause: FlawCause | None  # if it is broken
    problem: str
    dropped: bool = False


class Measurement(Frozen):
    """How the agent did on a sample of the tasks with no skill."""

    model: str
    tasks: tuple[TriedTask, ...]
    no_skill: Sample | None  # first tries at all that are not broken, whether or not they were kept
    skill_tokens: int
    most_saved: float  # the share of effort that a skill of that size saves, if each task then takes only its last step
    rollouts: int
    stopped: str | None  # the limit of the budget that cut it short

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headroom(self) -> Literal["score", "effort", "smaller_skill", "none"] | None:
        """What a skill could improve."""
        if not (sample := self.no_skill):
            return None
        if sample.at_once or sample.score < 1:
            return "none" if sample.at_once else "score"
        return "effort" if self.most_saved >= SMALLEST_SAVING else "smaller_skill"


class DraftingResult(Frozen):
    """What `skilltune tasks` added and dropped, which is also its JSON."""

    file: str
    kept: dict[DraftSource, int]
    dropped: dict[FlawCause, int]
    left_out: tuple[LeftOutTask, ...]
    since: ReleaseChanges | None
    as_documented: int
    stopped: str  # "count", "exhausted", "sources", "seconds", "audit", or the budget's limit
    model: str | None  # that wrote drafts
    usage: Usage
    seconds: float
    measured: Measurement | None
    suite: SuiteSize


class TaskProblem(Frozen):
    """One problem that `tasks --check` found in a task."""

    id: str
    line: int
    cause: FlawCause
    message: str


class SuiteCheck(Frozen):
    """What `tasks --check` found, which is also its JSON."""

    file: str
    problems: tuple[TaskProblem, ...]
    without_solution: int
    suite: SuiteSize


def show_drafting(console: Console, result: DraftingResult) -> None:
    if result.since:
        show_changes(console, result.since)
    for task in result.left_out:
        console.print(printable(f"Left out {task.id}: {task.message}"))
    console.print(printable(f"Added {sum(result.kept.values())} to {result.file} in {result.seconds:.0f} s."))
    for source, count in result.kept.items():
        console.print(f"{count:>6} {_SOURCES[source]}")
    if result.dropped:
        console.print(f"Dropped {sum(result.dropped.values())}.")
    for cause, count in sorted(result.dropped.items(), key=lambda item: -item[1]):
        console.print(f"{count:>6} {_CAUSES[cause]}")
    stops = {
        "count": "The suite has the size asked for; raise --count for more.",
        "exhausted": "The model wrote no more." if result.model else "There is nothing more to draft from.",
        "sources": "",
        "seconds": "Time ran out; run it again to go on, or raise --seconds.",
        "audit": "That leaves the suite short; run it again to fill it.",
    }
    if stop := stops.get(result.stopped, f"The model's budget of {result.stopped} is spent."):
        console.print(stop)
    if result.usage.tokens:
        price = "" if result.usage.dollars is None else f", ${result.usage.dollars:.2f}"
        console.print(f"The model used {result.usage.tokens:,} tokens{price}.")
    if result.as_documented:
        console.print(f"{result.as_documented} kept the documentation's inputs, so an agent can look up their answers.")
    if result.measured:
        _show_measurement(console, result.measured)
    elif result.kept:
        # Without a count, that would first draft more, perhaps with a model that is paid for.
        command = f"skilltune tasks --count {result.suite.tasks} --measure 10"
        console.print(f"None was tried on the agent; `{command}` shows whether it needs a skill.")
    _show_suite_size(console, result.suite)
    if not result.model and (result.stopped == "exhausted" or not result.suite.enough):
        console.print("For more tasks, write your own, or have a model write them: `skilltune tasks --model NAME`.")
    if result.kept and result.suite.enough:
        console.print("\nNext: read the prompts, which were checked by machine only, then run `skilltune doctor`.")


def show_suite_check(console: Console, result: SuiteCheck) -> None:
    for problem in result.problems:
        console.print(printable(f"{result.file}:{problem.line}: task {problem.id!r}: {problem.message}"))
    unsolved = f" {result.without_solution} have no solution to check." if result.without_solution else ""
    console.print(f"Tasks with a problem: {len({problem.id for problem in result.problems})}.{unsolved}")
    _show_suite_size(console, result.suite)


def _show_measurement(console: Console, measured: Measurement) -> None:
    counts = Counter(task.difficulty for task in measured.tasks)
    console.print(printable(f"\nTried {len(measured.tasks)} on {measured.model} with no skill."))
    for difficulty, words in _DIFFICULTIES.items():
        if counts[difficulty]:
            console.print(f"{counts[difficulty]:>6} {words}")
    for task in (task for task in measured.tasks if task.cause):
        console.print(printable(f"       {task.id} ({'dropped' if task.dropped else 'mend it'}): {task.problem}"))
    if measured.stopped:
        console.print(f"The budget of {measured.stopped} cut that short.")
    if sample := measured.no_skill:
        took = f", and a task took {describe_effort(sample.effort)}" if sample.effort else ""
        console.print(f"It scored {sample.score:.0%} on the {sample.tasks} that are sound{took}.")
    if measured.headroom:
        style = None if measured.headroom in ("score", "effort") else "yellow"
        console.print(_HEADROOM[measured.headroom].format(tokens=measured.skill_tokens), style=style)
    if any(task.dropped for task in measured.tasks):
        console.print(f"The drafts that this dropped are in runs/{DROPPED_FILE}, and will not be drafted again.")
    console.print()


def _show_suite_size(console: Console, suite: SuiteSize) -> None:
    if not suite.enough:
        console.print(printable(f"Not enough for a run: {suite.shortage}"), style="yellow")
        return
    console.print(f"The suite's {suite.tasks} tasks are enough for a run. {suite.power}".strip())
