"""From what ran in a session to a score."""

import builtins
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from pydantic import JsonValue

from skilltune.agents import Turn
from skilltune.sandbox import CodeError, Execution, Session
from skilltune.sdk import Sdk, missing_names
from skilltune.store import Judgement, Quality, Rollout, Status
from skilltune.tasks import Task, match_answer

OVERFLOW = "the conversation outgrew the model's context"

_NOTHING_RAN = Execution(
    output="",
    error=None,
    submitted=False,
    answered=False,
    answer=None,
    called=frozenset(),
    called_directly=frozenset(),
    alive=True,
)


class Grade(NamedTuple):
    status: Status
    score: float = 0.0
    problem: str = ""
    judgement: Judgement | None = None


class Assessor(Protocol):
    """Scores answers in place of the comparison with `expected`, outside the sandbox."""

    def takes(self, task: Task) -> bool: ...

    def assess(self, task: Task, answer: JsonValue) -> Grade: ...


def prepare(task: Task, session: Session) -> Grade | None:
    """Runs the task's setup. A grade comes back only if that fails."""
    error = session.setup(task.setup).error if task.setup else None
    return Grade("failed", problem=f"its setup raised {describe(error)}") if error else None


def grade(
    task: Task,
    last: Execution | None,
    session: Session,
    *,
    words: str = "",
    compares: bool = True,
    may_raise: Callable[[], Collection[str]] | None = None,
) -> Grade:
    """`last` is the agent's last execution, which carries the answer and the calls of all of them.

    Where the task is judged, or `compares` is false, any answer passes here, and has yet to be `assessed`.
    `may_raise` gives the symbols that count as used even if they only raised. Without it, as for a solution, all do.
    """
    if last is None and not words:
        return Grade("failed", problem="no answer" if task.is_judged else "no code was run")
    last = last or _NOTHING_RAN
    crash = describe(last.error) if last.error else ""
    if not last.alive:
        timed_out = last.error and last.error.kind == "Timeout"
        return Grade("timeout" if timed_out else "failed", problem=crash)
    reads_answer = task.expected is not None or task.is_judged or not compares or "answer" in (task.check or "")
    # A program that is refused a call to its model has not crashed, and what it left stands.
    if reads_answer and last.answered and last.error and last.error.kind != "TurnLimit":
        return Grade("failed", problem=crash)
    score = 1.0
    if task.is_judged or not compares:
        score = float(bool(words) or (last.answer is not None and str(last.answer).strip() != ""))
    elif task.expected is not None:
        score = _best_match(task, last)
    wrong = wrong_answer(last.answer) if last.answered else "no answer"
    if score == 0:
        return Grade("failed", problem=crash or wrong)
    if unused := [name for name in task.uses if name not in last.called]:
        return Grade("failed", problem=f"did not use {', '.join(unused)}")
    raised = [name for name in task.uses if name not in last.returned]
    if raised and may_raise and (failed := sorted(set(raised).difference(may_raise()))):
        return Grade("failed", problem=f"did not use {', '.join(failed)}: each call of it raised")
    if forbidden := [name for name in task.forbid if name in last.called_directly]:
        return Grade("failed", problem=f"used {', '.join(forbidden)}, which the task forbids")
    if task.check and words:  # which the sandbox has not seen, and the check reads as `answer`
        session.run(f"__import__('builtins').submit({words!r})")
    if task.check and (error := session.check(task.check, _builtins_asked_for(task)).error):
        return Grade("failed", problem=crash or f"the check raised {describe(error)}")
    return Grade("passed", score) if score == 1 else Grade("partial", score, f"partly {wrong}")


def _best_match(task: Task, last: Execution) -> float:
    """Programs that print the same score the same, so each text counts too, whole and by its last line."""
    lines = [text.rstrip("\r\n").rpartition("\n")[2] or text for text in last.printed]
    # A writer such as csv's ends each line in CRLF, where `print` would not.
    rows = [text.replace("\r\n", "\n") for text in last.printed if text.endswith("\r\n")]
    texts = dict.fromkeys(text for text in (*last.printed, *lines, *rows) if text.strip())
    best = 0.0
    for answer in (*([last.answer] if last.answered else []), *texts):
        if (best := max(best, match_answer(answer, task.expected, task.match))) == 1:
            break
    return best


def _builtins_asked_for(task: Task) -> list[str]:
    """The built-in names that the task has the agent define anew: its solution does, or its prompt says to."""
    named = set(re.findall(r"\w+", task.check or "")).intersection(dir(builtins))
    solution = r"(?m)^(?:(?:async )?def|class|from .+ import\b.*) +{0}\b|^{0} *(?::.*)?=(?!=)"
    prompt = r"(?i:\b(?:def|define|write|implement|function|class|variable|named|called)) +(?:`{0}\b|{0}\()"
    return [
        name
        for name in sorted(named)
        if re.search(solution.format(name), task.solution or "") or re.search(prompt.format(name), task.prompt)
    ]


def assessed(rollout: Rollout, task: Task, last: Execution | None, assessor: Assessor) -> Rollout:
    """What the assessor spends is not the agent's, so the rollout's usage and seconds stay as they are."""
    if rollout.status != "passed":
        return rollout
    result = assessor.assess(task, rollout.answer)
    if result.score == 0 and last and last.error:  # which says more of the cause
        result = result._replace(problem=describe(last.error))
    return rollout.model_copy(update=result._asdict())


def code_quality(sdk: Sdk, turns: Sequence[Turn]) -> Quality:
    errors = [turn.execution.error for turn in turns if turn.execution.error]
    # Each turn is read with the ones before it, which may hold its imports.
    runnable, missing = "", []
    for turn in turns:
        error = turn.execution.error
        if not (error and error.kind.endswith(("SyntaxError", "IndentationError"))):
            runnable += f"{turn.code}\n"
        missing += missing_names(sdk, runnable, error.message if error else "")
    return Quality(
        ran_first_try=bool(turns) and turns[0].execution.error is None,
        errors=Counter(error.kind for error in errors),
        missing_names=tuple(dict.fromkeys(missing)),
    )


def wrong_answer(answer: JsonValue) -> str:
    return f"wrong answer: {json.dumps(answer):.200}"


def describe(error: CodeError) -> str:
    return f"{error.kind}: {' '.join(error.message.split()):.300}".removesuffix(": ")
