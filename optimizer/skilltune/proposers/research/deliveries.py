"""Answers a researcher's requests: grades its code on training tasks, checks its edits, and keeps those that pass."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from skilltune.errors import InfrastructureError, UnusableEditError
from skilltune.privacy import hide_private
from skilltune.proposers.base import Brief, ProposerSetup
from skilltune.proposers.edited_files import NAMED_CHANGES, named_changes, read_changes
from skilltune.proposers.research.materials import cases_in, wrong_rows
from skilltune.proposers.research.requests import Review, Try
from skilltune.proposers.research.snippets import check_snippets
from skilltune.rollout import Job
from skilltune.sandbox.execution import clipped
from skilltune.skill import Candidate, Change, Edit, find_removal, text_of

MOST_EDITS = 4  # of one session
LONGEST_NOTES = 6000  # characters
SHOWN_OUTPUT = 300

_REMOVES = """\
It takes out some of the present text. Such a removal is kept only if that text is shown to harm, which is rare, and \
otherwise only what you add is kept. If the text should go, deliver again with rewrite=True."""


class Deliveries:
    """The edits of one session, each on top of the last. A rewrite replaces them, and takes in any that follow."""

    def __init__(self, setup: ProposerSetup, brief: Brief, proposer: str) -> None:
        self.edits: list[Edit] = []
        self.candidate = brief.candidate  # with those edits
        self._setup = setup
        self._proposer = proposer
        self._brief = brief
        self._tasks = {task.id: task for task in setup.training if not task.is_request}
        self._failures = tuple(dict.fromkeys(c.task.id for c in cases_in(brief) if c.rollout.status != "passed"))

    def first_edit(self, notes: str) -> Edit:
        """The first edit, which carries the others and the notes."""
        first, *rest = self.edits
        return first.model_copy(update={"queued": tuple(rest), "notes": clipped(hide_private(notes), LONGEST_NOTES)})

    def is_all_in(self, files: Mapping[str, bytes]) -> bool:
        """Whether the files hold no work that has yet to be delivered."""
        try:
            return not self._changes(self.candidate, files)
        except UnusableEditError:
            return False

    def draft(self, files: Mapping[str, bytes]) -> Candidate:
        """The candidate that the files make as they stand, unchecked."""
        return self._setup.start.preview(self.candidate, *self._changes(self.candidate, files))

    def try_task(self, asked: Try, draft: Candidate) -> tuple[str, dict[str, JsonValue]]:
        """Grades the code as a rollout's would be. It gives the result in words, and as data."""
        if not (task := self._tasks.get(asked.task)):
            return f"try_task({asked.task!r:.80}): tasks.json has no such task to try.", {}
        runner = self._setup.checker.runner
        try:
            grade, attempt, _ = runner.graders.of(task).grade_code(Job(draft, task), asked.code, runner.paying_meter())
        except InfrastructureError as fault:
            return f"try_task({task.id!r}) met a fault that is not your code's: {fault}", {}
        last = attempt.last if attempt else None
        output = last.output if last else ""
        told = [
            f"try_task({task.id!r}): {grade.status}, score {grade.score:.3g}. {grade.problem:.200}".strip(),
            f"It printed {len(output):,} characters: {clipped(output, SHOWN_OUTPUT)!r}",
            clipped(last.error.traceback, 2 * SHOWN_OUTPUT) if last and last.error else "",
            wrong_rows(task, attempt.answer) if attempt and not grade.passed else "",
        ]
        data: dict[str, JsonValue] = {"task": task.id, "score": grade.score, "output": output}
        return "\n".join(filter(None, told)), data | {"answer": attempt.answer if attempt else None}

    def review(self, asked: Review, files: Mapping[str, bytes]) -> str:
        """Checks the files as the search will, delivers them if asked to, and says what came of it."""
        # A later change mends the rewrite. Apart from it, it might never get its turn to be measured.
        start, is_rewrite = self._setup.start, asked.rewrite or any(edit.is_rewrite for edit in self.edits)
        kept = start.kept_by_a_rewrite(self.candidate.edits) if is_rewrite else self.candidate.edits
        beneath, staying = start.build(kept, capped=False), [edit for edit in self.edits if edit in kept]
        try:
            if len(staying) >= MOST_EDITS:
                raise UnusableEditError(f"a session may deliver {MOST_EDITS} edits")
            edit = self._edit(self._changes(beneath, files, is_rewrite=is_rewrite), asked.reason or "", kept)
            candidate = start.build([*kept, edit])
            self._vet(candidate, edit)
            snippets = check_snippets(self._setup, edit, beneath, candidate, next(iter(self._tasks.values()), None))
        except (UnusableEditError, InfrastructureError) as problem:
            return f"NOT delivered, and your files stay as they are. Mend this and try again: {problem}"
        if asked.reason is None:
            verdict = "It passes every check, and is NOT yet delivered."
        else:
            replaced = ", in place of what you delivered before" if len(staying) < len(self.edits) else ""
            self.edits, self.candidate = [*staying, edit], candidate
            verdict = f"Delivered as edit {len(self.edits)}{replaced}."
        size = f"The skill has {candidate.tokens:,} tokens of the {start.max_tokens:,} allowed."
        removes = _REMOVES if not is_rewrite and find_removal(start, beneath, edit) else ""
        return "\n".join(filter(None, [f"{verdict} {size}", snippets, removes]))

    def _changes(self, beneath: Candidate, files: Mapping[str, bytes], *, is_rewrite: bool = False) -> list[Change]:
        made = [change for edit in beneath.edits for change in edit.api_changes]
        named = [change for change in named_changes(files.get(NAMED_CHANGES), NAMED_CHANGES) if change not in made]
        setup = self._setup
        edited = read_changes(
            setup.start, beneath, files, originals=setup.environment.root, scope=setup.config.scope, whole=is_rewrite
        )
        return [*edited, *named]

    def _edit(self, changes: Sequence[Change], reason: str, kept: Sequence[Edit]) -> Edit:
        if not changes:
            raise UnusableEditError("nothing has changed in the skill, its references/ and scripts/, or the SDK")
        written = "".join(text_of(changes).split())

        def is_copied(part: str | None) -> bool:
            return bool(part and "".join(part.split()).replace("submit(", "print(") in written)

        return Edit(
            changes=tuple(changes),
            proposer=self._proposer,
            reason=hide_private(" ".join(reason.split()))[:200] or "The researcher gave no reason",
            earlier_reasons=tuple(edit.whole_reason for edit in self._brief.candidate.edits if edit not in kept),
            failures=self._failures,
            sources=tuple(
                task.id for task in self._tasks.values() if is_copied(task.prompt) or is_copied(task.solution)
            ),
        )

    def _vet(self, candidate: Candidate, edit: Edit) -> None:
        if candidate.id == self._brief.candidate.id:
            raise UnusableEditError("it changes nothing")
        if edit.id in self._brief.tried:
            raise UnusableEditError("this very edit was tried before")
        checker = self._setup.checker
        if answered := checker.leaks.answered_by(edit.describe()):
            own = ", ".join(task for task in answered if task in self._tasks)
            raise UnusableEditError(
                f"it carries a task's answer{f' ({own})' if own else ''}; put made-up values in place of real ones"
            )
        checker.vet(candidate, edit)
