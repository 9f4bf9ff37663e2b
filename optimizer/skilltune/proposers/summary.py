"""A short form of a brief, with nothing private in it, for a model or a user's program to read."""

from collections.abc import Sequence

from skilltune.frozen import Frozen
from skilltune.privacy import hide_private
from skilltune.proposers.base import Brief, Case
from skilltune.proposers.waste import Lesson, lessons_across
from skilltune.skill import Change, Edit, text_of
from skilltune.skill.targets.description import LONGEST

MOST_FAILURES = 8
LONGEST_CODE = 1200
PAST_VERDICTS = 8
MOST_LESSONS = 4
LONGEST_STEP = 300

ABOUT_THE_DESCRIPTION = f"""\
The agent sees only the skill's name and description, among those of other skills, when it chooses whether to load it. \
So where it chose wrongly, only the description can help: say what the skill does, and for what kinds of request. A \
description has at most {LONGEST:,} characters, and no angle brackets or three dashes in a row."""


class FailureSummary(Frozen):
    """A failed or wasteful attempt. Its fields are the documented keys of `failures[]` in $SKILLTUNE_BRIEF."""

    task: str
    prompt: str
    code: str
    error: str
    solution: str | None
    loaded: bool | None  # None if the agent was given no choice
    should_trigger: bool | None  # of a request that is scored on that alone
    passed: bool = False  # then `error` says what it wasted

    def as_text(self) -> str:
        if self.should_trigger is not None:
            return f"Request: {self.prompt}\nResult: {self.error}"
        unread = "The agent did not load the skill, and should have.\n" if self.loaded is False else ""
        works = f"\nThis works:\n```python\n{self.solution}\n```" if self.solution else ""
        return (
            f"Task: {self.prompt}\n{unread}The agent wrote:\n```python\n{self.code}\n```\nResult: {self.error}{works}"
        )


class PastEdit(Frozen):
    """An edit that was proposed before, and what came of it."""

    reason: str
    outcome: str
    detail: str


class BriefSummary(Frozen):
    """A few of a brief's failures and its last verdicts, as JSON or as text.

    Wasteful passes are listed with the failures, since a user's proposer may count on there being one.
    """

    failures: tuple[FailureSummary, ...]
    verdicts: tuple[PastEdit, ...]
    tokens: int
    max_tokens: int

    def edit(self, changes: Sequence[Change], proposer: str, reason: str) -> Edit:
        """The edit that answers this summary. A task whose prompt or solution it copies counts as its example."""

        def bare(code: str) -> str:
            return "".join(code.split()).replace("submit(", "print(")

        written = bare(text_of(changes))
        shown = (f for f in self.failures if any(part and bare(part) in written for part in (f.prompt, f.solution)))
        return Edit(
            changes=tuple(changes),
            proposer=proposer,
            reason=reason,
            failures=tuple(failure.task for failure in self.failures),
            sources=tuple(failure.task for failure in shown),
        )

    def as_text(self) -> str:
        has_passes = any(failure.passed for failure in self.failures)
        parts = [
            "# Failures, and passes that wasted effort" if has_passes else "# Failures",
            *(failure.as_text() for failure in self.failures),
        ]
        if self.verdicts:
            past = (f"- {edit.reason} ({edit.outcome}: {edit.detail})" for edit in self.verdicts)
            parts += ["# Edits tried so far", "\n".join(past)]
        parts.append(
            f"The skill has {self.tokens} tokens and may have {self.max_tokens}. An edit must help on other "
            "tasks like these. One that states a task's answer is rejected. Warnings always stay, and other text "
            "goes only if the agent does better without it or its room is needed."
        )
        return "\n\n".join(parts)


def summarise(brief: Brief, *, max_tokens: int, most_failures: int = MOST_FAILURES) -> BriefSummary:
    def rotated(cases: tuple[Case, ...]) -> tuple[Case, ...]:
        """So that a second try at the same group reads other attempts."""
        first = len(brief.earlier) % max(1, len(cases))
        return cases[first:] + cases[:first]

    cases = rotated(brief.failures) + rotated(brief.wasteful)
    lessons = lessons_across([case.rollout for case in cases])
    return BriefSummary(
        failures=tuple(
            FailureSummary(
                task=case.task.id,
                prompt=hide_private(case.task.prompt),
                code=hide_private("\n".join(case.rollout.code))[-LONGEST_CODE:],
                error=hide_private(_wasted(own) if case.rollout.status == "passed" else case.rollout.problem),
                solution=case.task.solution and hide_private(case.task.solution),
                loaded=case.rollout.loaded,
                should_trigger=case.task.should_trigger,
                passed=case.rollout.status == "passed",
            )
            for case, own in zip(cases[:most_failures], lessons, strict=False)
        ),
        verdicts=tuple(
            PastEdit(reason=verdict.edit.reason, outcome=verdict.outcome, detail=verdict.detail)
            for verdict in [each for each in brief.earlier if each.edit][-PAST_VERDICTS:]
            if verdict.edit
        ),
        tokens=brief.candidate.tokens,
        max_tokens=max_tokens,
    )


def _wasted(lessons: Sequence[Lesson]) -> str:
    # Hidden before it is cut, since half of a key would not be found.
    told = (f"It {each.what}, with:\n{hide_private(each.step.code)[:LONGEST_STEP]}" for each in lessons[:MOST_LESSONS])
    return "\n".join(["It passed, but took more effort than it needed.", *told])
