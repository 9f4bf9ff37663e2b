"""A session on a worker, which outlives the worker."""

import re
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from skilltune.cluster.file_sync import blob_of
from skilltune.cluster.worker import Worker, WorkerError
from skilltune.cluster.worker_pool import WorkerPool
from skilltune.errors import InfrastructureError
from skilltune.sandbox import Execution, Policy, Session

TRIES = 4
_ENDED_FROM_OUTSIDE = re.compile(r"was killed: (Killed|Terminated|Interrupt|Hangup)|session is closed")


class RemoteSession(Session):
    """A sandbox session on a worker of the cluster.

    Starts at its first call. When its worker is lost, the calls so far are made again on another.

    They have no effect outside the session, and the model is not asked again.
    """

    def __init__(
        self,
        workers: WorkerPool,
        policy: Policy,
        *,
        files: Mapping[str, str | bytes],
        links: Mapping[str, Path],
        watch: Sequence[str],
    ) -> None:
        self.delay = 0.0
        """The seconds spent on the network, in queues and on lost workers, for which no candidate is to blame."""
        self._workers = workers
        self._policy = policy
        contents = {name: body.encode() if isinstance(body, str) else body for name, body in files.items()}
        self._files = {name: blob_of(body) for name, body in contents.items()}
        self._blobs = {self._files[name]: body for name, body in contents.items()}
        self._links = dict(links)
        self._watch = tuple(watch)
        self._name = uuid.uuid4().hex
        self._worker: Worker | None = None
        self._history: list[tuple[str, str, Execution]] = []

    def close(self) -> None:
        began = time.monotonic()
        self._leave()
        self.delay += time.monotonic() - began

    def _execute(self, mode: Literal["setup", "run", "check"], code: str) -> Execution:
        began, was_killed = time.monotonic(), False
        for _ in range(TRIES):
            is_new = self._worker is None
            worker = self._worker = self._worker or self._workers.take()
            try:
                if is_new:
                    self._restore(worker)
                reply = worker.call("execute", self._name, mode, code)
                execution: Execution = reply.value
                self._workers.require_what_was_missed(worker, execution)
            except WorkerError as error:
                cause = str(error)
                worker.dismiss()
            else:
                # A machine that is shutting down may end the sandbox before the worker. The code would do it twice.
                if was_killed or not _seems_killed(execution):
                    self._history.append((mode, code, execution))
                    self.delay += time.monotonic() - began - reply.seconds
                    return execution
                cause, was_killed = "its sandbox was killed", True
            self._leave()
        raise InfrastructureError(f"{TRIES} tries on the cluster failed, the last on {worker.address}: {cause}")

    def _restore(self, worker: Worker) -> None:
        worker.send_folders((*self._policy.import_paths, *self._policy.read))
        worker.send_blobs(self._blobs)
        worker.call("open", self._name, self._policy, self._files, self._links, self._watch)
        for mode, code, before in self._history:
            again = worker.call("execute", self._name, mode, code).value
            self._workers.require_what_was_missed(worker, again)
            if (again.output, again.error, again.answer) != (before.output, before.error, before.answer):
                raise InfrastructureError("a worker was lost, and the code so far gave another result when run again")

    def _leave(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(WorkerError):
                worker.call("close", self._name)
            self._workers.give_back(worker)


def _seems_killed(execution: Execution) -> bool:
    return not execution.alive and bool(execution.error and _ENDED_FROM_OUTSIDE.search(execution.error.message))
