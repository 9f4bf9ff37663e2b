"""Checks drafts in parallel, and appends each sound one to the suite at once."""

import json
import math
import os
import tempfile
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InputError
from skilltune.execution.progress import Progress
from skilltune.onboarding.drafting.drafts import Drafts, DraftSource, Flaw, FlawCause, TaskDraft
from skilltune.onboarding.drafting.results import DROPPED_FILE, LeftOutTask
from skilltune.onboarding.drafting.soundness import grading_flaw, naming_the_library, run_flaw
from skilltune.sdk import Sdk
from skilltune.tasks import Task, with_task
from skilltune.workspace import Workspace, read_if_there, replace_files

WORKERS = min(8, os.cpu_count() or 1)
_MOST_IN_A_GROUP = 3


class SuiteBuilder:
    """Grows the suite's file from drafts, and counts those that were kept and dropped."""

    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        file = workspace.tasks_file
        self.tasks = list(workspace.load_tasks(may_be_empty=True).values())
        if not with_task(file, Task(id="trial", prompt="trial", expected=0)):  # before any draft is paid for
            raise InputError("tasks cannot be added to a file laid out like this; make it one plain list", file=file)
        self.kept: Counter[DraftSource] = Counter()
        self.dropped: Counter[FlawCause] = Counter()
        self.left_out: list[LeftOutTask] = []
        self.as_documented = 0
        self.stopped: str | None = None  # "seconds", or the limit of the budget that was reached
        self._file, self._progress = file, progress
        self._pending: deque[tuple[TaskDraft, Future[Flaw | None]]] = deque()
        self._written = self._original = file.read_bytes()
        self._added: list[TaskDraft] = []  # to `_original`, which gives `_written`
        self._dropped_parts = defaultdict[str | None, Counter[FlawCause]](Counter)  # by group
        self._dropped_file = workspace.runs / DROPPED_FILE
        self._dropped_before = _ids_in(self._dropped_file)

    def wants(self, task_id: str, group: str) -> bool:
        if task_id in self._dropped_before:
            return False
        tasks = self._with_pending()
        return all(t.id != task_id for t in tasks) and sum(t.group == group for t in tasks) < _MOST_IN_A_GROUP

    def fill(self, environment: CandidateEnvironment, drafts: Drafts, size: float, seconds: float = math.inf) -> float:
        """Adds drafts until the suite has `size` tasks, and returns the seconds that are left.

        They are taken in order, so a library gives the same suite.
        """
        pool, deadline = ThreadPoolExecutor(WORKERS), time.monotonic() + seconds
        try:
            while len(self.tasks) < size:
                if time.monotonic() >= deadline:
                    self.stopped = self.stopped or "seconds"
                    break
                if len(self._pending) > WORKERS or len(self._with_pending()) >= size:
                    self._finish_oldest()
                elif (draft := _naming_the_library(next(drafts, None), environment.start.sdk)) is None:
                    break
                elif isinstance(draft, Flaw):
                    self._drop(draft)
                elif draft.task.id in self._dropped_before and not draft.as_given:
                    continue
                elif any(_are_duplicates(draft.task, task) for task in self._with_pending()):
                    self._drop(Flaw("duplicate", "another task has its id or its prompt"), draft)
                elif draft.checked:
                    self._pending.append((draft, pool.submit(lambda: None)))
                    while self._pending:
                        self._finish_oldest()
                else:
                    check = grading_flaw if draft.as_given else run_flaw
                    self._pending.append((draft, pool.submit(check, environment, draft.task)))
        except BudgetSpentError as error:
            self.stopped = error.limit
        except KeyboardInterrupt:
            self._pending.clear()
            self._progress.say(f"The {self.kept.total()} tasks kept so far are in the suite; run again to go on.")
            raise
        finally:
            # Also when the model fails, or its budget is spent: these are paid for.
            while self._pending:
                self._finish_oldest()
            pool.shutdown(cancel_futures=True)
        return deadline - time.monotonic()

    def droppable(self) -> list[Task]:
        """The drafts that this command has added, since the user last edited the file."""
        self._notice_edits()
        return [draft.task for draft in self._added if not draft.as_given]

    def revise(self, flaws: Mapping[str, Flaw], selected: Collection[str]) -> None:
        """Takes some `droppable` drafts out again, for good, and marks others as `selected`. Both go by id."""
        if not flaws:
            return
        with self._dropped_file.open("a", encoding="utf-8") as dropped:
            for draft in (draft for draft in self._added if draft.task.id in flaws):
                flaw, fields = flaws[draft.task.id], draft.task.model_dump(mode="json", exclude_defaults=True)
                print(json.dumps({"cause": flaw.cause, "message": flaw.detail, "task": fields}), file=dropped)
                self.tasks.remove(draft.task)
                self.kept -= Counter([draft.source])
                self.dropped[flaw.cause] += 1
                self.as_documented -= draft.as_documented
        self._added = [draft for draft in self._added if draft.task.id not in flaws]
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, self._file.name)).write_bytes(self._original)
            for task in (draft.task for draft in self._added):
                suite = with_task(copy, task.model_copy(update={"selected": task.id in selected}))
                assert suite  # it was added once
                copy.write_bytes(suite)
            self._write(copy.read_bytes())

    def _notice_edits(self) -> None:
        if (present := self._file.read_bytes()) != self._written:
            self._written, self._original, self._added = present, present, []

    def _write(self, suite: bytes) -> None:
        replace_files(self._file.parent, {self._file.name: suite})
        self._written = suite

    def _drop(self, flaw: Flaw, draft: TaskDraft | None = None) -> None:
        self.dropped[flaw.cause] += 1
        self._dropped_parts[flaw.part_of][flaw.cause] += 1
        if name := draft.task.id if draft and draft.as_given else flaw.task:
            self.left_out.append(LeftOutTask(id=name, cause=flaw.cause, message=flaw.detail))

    def _with_pending(self) -> list[Task]:
        return [*self.tasks, *(draft.task for draft, _ in self._pending)]

    def _finish_oldest(self) -> None:
        draft, checked = self._pending.popleft()
        if flaw := checked.result():
            self._drop(flaw, draft)
            return
        self._notice_edits()
        if not (suite := with_task(self._file, draft.task)):
            self._drop(Flaw("no_plain_answer", f"{self._file.name} cannot hold it unchanged"), draft)
            return
        self._write(suite)
        self._added.append(draft)
        self.tasks.append(draft.task)
        self.kept[draft.source] += 1
        if draft.is_whole:
            self.dropped -= self._dropped_parts.pop(draft.task.group, Counter())
        self.as_documented += draft.as_documented
        self._progress.advance()


def _ids_in(dropped: Path) -> set[str]:
    lines = (read_if_there(dropped) or b"").splitlines()
    try:
        return {json.loads(line)["task"]["id"] for line in lines if line.strip()}
    except (ValueError, LookupError, TypeError):
        raise InputError("is not as `skilltune tasks` wrote it; mend or delete it", file=dropped) from None


def _naming_the_library(draft: TaskDraft | Flaw | None, sdk: Sdk) -> TaskDraft | Flaw | None:
    if isinstance(draft, TaskDraft) and not draft.as_given:
        return draft._replace(task=naming_the_library(draft.task, sdk))
    return draft


def _are_duplicates(one: Task, other: Task) -> bool:
    same_work = one.uses and one.expected is not None and (one.uses, one.expected) == (other.uses, other.expected)
    same_request = (one.prompt, one.setup, one.files) == (other.prompt, other.setup, other.files)
    return one.id == other.id or same_request or bool(same_work)
