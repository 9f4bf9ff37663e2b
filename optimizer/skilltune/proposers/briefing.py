"""A brief as JSON and as text, for the proposers that hand it to a model or a program."""

from collections.abc import Iterable

from skilltune.evaluation import Brief
from skilltune.frozen import Frozen
from skilltune.skill import Change, text_of

LONGEST_CODE = 1200
PAST_VERDICTS = 8


class Failure(Frozen):
    task: str
    prompt: str
    code: str
    error: str
    solution: str | None


class PastEdit(Frozen):
    reason: str
    outcome: str
    detail: str


class Briefing(Frozen):
    failures: tuple[Failure, ...]
    verdicts: tuple[PastEdit, ...]
    tokens: int
    max_tokens: int

    def tasks_shown_in(self, changes: Iterable[Change]) -> tuple[str, ...]:
        """A failure whose prompt or solution an edit copies is an example like any other."""

        def bare(code: str) -> str:
            return "".join(code.split()).replace("submit(", "print(")

        written = bare(text_of(changes))
        return tuple(
            failure.task
            for failure in self.failures
            if any(part and bare(part) in written for part in (failure.prompt, failure.solution))
        )

    def as_text(self) -> str:
        parts = ["# Failures"]
        for failure in self.failures:
            parts.append(
                f"Task: {failure.prompt}\nThe agent wrote:\n```python\n{failure.code}\n```\nResult: {failure.error}"
                + (f"\nThis works:\n```python\n{failure.solution}\n```" if failure.solution else "")
            )
        if self.verdicts:
            past = (f"- {edit.reason} ({edit.outcome}: {edit.detail})" for edit in self.verdicts)
            parts += ["# Edits tried so far", "\n".join(past)]
        parts.append(
            f"The skill has {self.tokens} tokens and may have {self.max_tokens}. An edit must help on other "
            "tasks like these. One that states a task's answer is rejected."
        )
        return "\n\n".join(parts)


def summarise(brief: Brief, *, most_failures: int, max_tokens: int) -> Briefing:
    # Rotated, so that a second try at the same group reads other failures.
    first = len(brief.verdicts) % max(1, len(brief.failures))
    cases = (brief.failures[first:] + brief.failures[:first])[:most_failures]
    return Briefing(
        failures=tuple(
            Failure(
                task=case.task.id,
                prompt=case.task.prompt,
                code="\n".join(case.rollout.code)[-LONGEST_CODE:],
                error=case.rollout.problem,
                solution=case.task.solution,
            )
            for case in cases
        ),
        verdicts=tuple(
            PastEdit(reason=verdict.edit.reason, outcome=verdict.outcome, detail=verdict.detail)
            for verdict in brief.verdicts
            if verdict.edit
        )[-PAST_VERDICTS:],
        tokens=brief.candidate.tokens,
        max_tokens=max_tokens,
    )
