"""Checks drafts in parallel, and appends each sound one to the suite at once."""

import math
import os
import time
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InputError
from skilltune.execution.progress import Progress
from skilltune.onboarding.drafting.drafts import Drafts, DraftSource, Flaw, FlawCause, TaskDraft
from skilltune.onboarding.drafting.results import LeftOutTask
from skilltune.onboarding.drafting.soundness import run_flaw
from skilltune.tasks import Task, with_task
from skilltune.workspace import Workspace, replace_files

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

    def wants(self, task_id: str, group: str) -> bool:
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
                elif (draft := next(drafts, None)) is None:
                    break
                elif isinstance(draft, Flaw):
                    self._drop(draft)
                elif any(_are_duplicates(draft.task, task) for task in self._with_pending()):
                    self._drop(Flaw("duplicate", "another task has its id or its prompt"), draft)
                elif draft.checked:
                    self._pending.append((draft, pool.submit(lambda: None)))
                    while self._pending:
                        self._finish_oldest()
                else:
                    self._pending.append((draft, pool.submit(run_flaw, environment, draft.task)))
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

    def _drop(self, flaw: Flaw, draft: TaskDraft | None = None) -> None:
        self.dropped[flaw.cause] += 1
        if name := draft.task.id if draft and draft.as_given else flaw.task:
            self.left_out.append(LeftOutTask(id=name, cause=flaw.cause, message=flaw.detail))

    def _with_pending(self) -> list[Task]:
        return [*self.tasks, *(draft.task for draft, _ in self._pending)]

    def _finish_oldest(self) -> None:
        draft, checked = self._pending.popleft()
        if flaw := checked.result():
            self._drop(flaw, draft)
            return
        if not (suite := with_task(self._file, draft.task)):
            self._drop(Flaw("no_plain_answer", f"{self._file.name} cannot hold it unchanged"), draft)
            return
        replace_files(self._file.parent, {self._file.name: suite})
        self.tasks.append(draft.task)
        self.kept[draft.source] += 1
        self.as_documented += draft.as_documented
        self._progress.advance()


def _are_duplicates(one: Task, other: Task) -> bool:
    same_work = one.uses and one.expected is not None and (one.uses, one.expected) == (other.uses, other.expected)
    same_request = (one.prompt, one.setup, one.files) == (other.prompt, other.setup, other.files)
    return one.id == other.id or same_request or bool(same_work)
