"""Sessions on a cluster's workers, and what becomes of each when its worker is lost."""

import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from skilltune.cluster.file_sync import blob_of
from skilltune.cluster.tunnel import carry_connections
from skilltune.cluster.worker import Worker, WorkerError
from skilltune.cluster.worker_pool import WorkerPool
from skilltune.errors import AttemptLostError, InfrastructureError
from skilltune.sandbox import Execution, Policy, Session
from skilltune.sandbox.programs import HostProgram

TRIES = 4
SHUTDOWN_SECONDS = 5  # for which a worker may outlast its sandboxes when its machine shuts down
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


class ConnectedSession(RemoteSession):
    """A session on a worker whose code dials the host, as an agent program does for its model.

    It has one of the worker's threads to itself, since its code may wait on a model for hours.

    Its calls cannot be made again, so when the worker is lost it raises `AttemptLostError`.
    """

    def __init__(self, workers: WorkerPool, policy: Policy, *, clock: Callable[[], float], **contents: Any) -> None:
        """`clock` is as for `Session`."""
        super().__init__(workers, policy, **contents)
        self._clock = clock
        self._carrying: Future[None] | None = None
        self._has_ended = False

    def program(self) -> HostProgram:
        """The agent program, as this session's worker has it."""
        program = self._take().program
        assert program
        return program

    def _take(self) -> Worker:
        if not self._worker:
            began = time.monotonic()
            self._worker = self._workers.take_thread()
            self.delay += time.monotonic() - began
        return self._worker

    def _execute(self, mode: Literal["setup", "run", "check"], code: str) -> Execution:
        worker, began = self._take(), time.monotonic()
        try:
            if not self._carrying:
                self._open(worker)
            seconds, clock = self._policy.limits.seconds, self._timing(worker)
            reply = worker.call("execute", self._name, mode, code, clock=clock, seconds=seconds)
            execution: Execution = reply.value
            self._workers.require_what_was_missed(worker, execution)
            if not self._has_ended and _seems_killed(execution) and worker.is_dismissed_within(SHUTDOWN_SECONDS):
                raise WorkerError("it was shut down")
        except WorkerError as error:
            worker.dismiss()
            raise AttemptLostError(f"the worker {worker.address} did not finish the attempt: {error}") from None
        self._has_ended = not execution.alive
        self.delay += time.monotonic() - began - reply.seconds
        return execution

    def _open(self, worker: Worker) -> None:
        self._clock()  # the command may have been stopped during the wait for a thread
        worker.tell_tunnel(self._name, "listen", list(self._policy.connect))
        self._carrying = worker.start(carry_connections(partial(worker.ask_tunnel, self._name), self._policy.connect))
        # Code that is left without its connections would fail, and be scored.
        self._carrying.add_done_callback(lambda carrying: None if carrying.cancelled() else worker.dismiss())
        self._restore(worker)

    def _timing(self, worker: Worker) -> Callable[[], float]:
        """The clock of one call. Past the limit it tells the worker, which alone knows when the code really began."""
        began, first = time.monotonic(), self._clock()

        def clock() -> float:
            seconds = self._clock() - first
            if seconds > self._policy.limits.seconds:
                worker.tell_tunnel(self._name, "advance_clock", time.monotonic() - began - seconds)
            return seconds

        return clock

    def _leave(self) -> None:
        if self._worker and self._carrying:
            self._carrying.cancel()
            with suppress(WorkerError):
                self._worker.tell_tunnel(self._name, "close")
        super()._leave()


def _seems_killed(execution: Execution) -> bool:
    return not execution.alive and bool(execution.error and _ENDED_FROM_OUTSIDE.search(execution.error.message))
