"""The workers that are fit to take sessions, as they come and go."""

import functools
import logging
import re
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from skilltune.cluster.file_sync import ManifestBuilder
from skilltune.cluster.worker import Worker, WorkerError
from skilltune.cluster.worker_state import WorkerRequirements, import_problem
from skilltune.errors import SkilltuneError
from skilltune.sandbox import Execution, Sandbox

CONNECT_SECONDS = 15
FIRST_WORKER_SECONDS = 60
NEXT_WORKER_SECONDS = 600
POLL_SECONDS = 1.0
_MISSING_MODULE = re.compile(r"No module named \\?'?([\w.]+)")


class UnreachableError(SkilltuneError):
    """The scheduler does not answer."""


class WorkerPool:
    """Watches the cluster, checks each worker that joins, and hands out the least busy."""

    def __init__(
        self, scheduler: str, requirements: WorkerRequirements, sandbox: Sandbox, say: Callable[[str], None]
    ) -> None:
        """`sandbox` is the host's, which sets the standard for what a worker must be able to import and run."""
        self._scheduler = scheduler
        self._requirements = requirements
        self._say = say
        self._manifests = ManifestBuilder(requirements.policy.hide)
        for path in requirements.sent:
            self._manifests.build(path)  # what is too large is the fault of no worker
        self._host_imports = functools.cache(lambda module: not import_problem(sandbox, requirements.policy, [module]))
        program = requirements.program
        self._program_version = program.version(program.on_host, sandbox, requirements.policy) if program else None
        self._queue: deque[object] = deque()  # of those who wait for a thread
        self._joining: dict[str, Worker] = {}
        self._ready: dict[str, Worker] = {}
        self._refused: dict[str, str] = {}  # with the reason, until the worker leaves
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._client = _connect(scheduler)
        threading.Thread(target=self._watch, name="cluster", daemon=True).start()

    def wait_for_workers(self) -> list[Worker]:
        """Waits for the workers that are there to be checked, and returns those that passed."""
        with self._changed:
            self._changed.wait_for(lambda: (self._ready or self._refused) and not self._joining, FIRST_WORKER_SECONDS)
            return self._await_ready(patience=0)

    def take(self) -> Worker:
        """The least busy worker, which has one more session until it is given back."""
        with self._changed:
            worker = self._least_busy()
            worker.sessions += 1
            return worker

    def take_thread(self) -> Worker:
        """As `take`, but waits its turn for a worker with fewer sessions than threads."""
        with self._changed:
            self._queue.append(ticket := object())
            try:
                while (worker := self._least_busy()).sessions >= worker.threads or self._queue[0] is not ticket:
                    self._changed.wait()
                return self.take()
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()

    def give_back(self, worker: Worker) -> None:
        with self._changed:
            worker.sessions -= 1
            self._changed.notify_all()

    def require_what_was_missed(self, worker: Worker, execution: Execution) -> None:
        """Refuses a worker that lacks a module which the host has. One that is imported late shows only now."""
        # The errors of an agent program, and of the Python that it ran, are in the answer.
        said = f"{execution.error.message if execution.error else ''}\n{execution.output}\n{execution.answer}"
        missed = list(dict.fromkeys(_MISSING_MODULE.findall(said)))
        if modules := [module for module in missed[:3] if self._host_imports(module)]:
            try:
                worker.require_modules(modules)
            except WorkerError as error:
                self._refuse(worker, error)
                raise

    def close(self) -> None:
        with self._changed:
            self._closing.set()
            self._note_present({})
        with suppress(Exception):
            self._client.close(timeout=2)

    def _least_busy(self) -> Worker:
        return min(self._await_ready(NEXT_WORKER_SECONDS), key=lambda each: each.sessions / each.threads)

    def _await_ready(self, patience: float) -> list[Worker]:
        deadline = time.monotonic() + patience
        while not (ready := [worker for worker in self._ready.values() if not worker.is_dismissed]):
            if self._closing.is_set() or (time.monotonic() >= deadline and not self._joining):
                reasons = "; ".join(f"{address}: {reason}" for address, reason in list(self._refused.items())[:3])
                advice = f"; start one with `dask worker {self._scheduler}`"
                raise SkilltuneError(
                    f"the cluster has no {f'usable worker ({reasons})' if reasons else f'workers{advice}'}"
                )
            self._changed.wait(POLL_SECONDS)
        return ready

    def _watch(self) -> None:
        while not self._closing.is_set():
            try:
                present = self._client.nthreads(callback_timeout=CONNECT_SECONDS)
            except Exception:  # the scheduler is away, and may come back
                present = {}
            with self._changed:
                if self._closing.is_set():
                    return
                self._note_present(present)
            if not self._closing.wait(POLL_SECONDS) and self._client.status == "closed":
                with suppress(UnreachableError):
                    self._client = _connect(self._scheduler)

    def _note_present(self, threads: dict[str, int]) -> None:
        """Brings the pool up to date. A dismissed worker that is still there joins again, and is checked again."""
        for group in (self._joining, self._ready):
            for address, worker in list(group.items()):
                if address not in threads or worker.is_dismissed:
                    group.pop(address).dismiss()
                    if group is self._ready and not self._closing.is_set():
                        then = "go on elsewhere" if group else f"wait {NEXT_WORKER_SECONDS / 60:g} minutes for another"
                        self._say(f"Lost the worker {address}. Its rollouts {then}.")
        self._refused = {address: reason for address, reason in self._refused.items() if address in threads}
        for address in threads.keys() - {*self._joining, *self._ready, *self._refused}:
            worker = self._joining[address] = Worker(
                self._client, address, threads[address], self._requirements, self._manifests
            )
            threading.Thread(target=self._admit, args=(worker,), name="cluster", daemon=True).start()
        self._changed.notify_all()

    def _admit(self, worker: Worker) -> None:
        try:
            worker.admit(self._program_version)
        except Exception as error:
            self._refuse(worker, error)
        with self._changed:
            if not worker.is_dismissed:
                self._ready[worker.address] = self._joining.pop(worker.address)
            self._changed.notify_all()

    def _refuse(self, worker: Worker, reason: Exception) -> None:
        with self._changed:
            if not worker.is_dismissed:
                worker.dismiss()
                for group in (self._joining, self._ready):
                    group.pop(worker.address, None)
                self._refused[worker.address] = str(reason)
                self._say(f"Left out the worker {worker.address}: {reason}")


def _connect(scheduler: str) -> Any:
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    # What matters of these is said in one line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore", VersionMismatchWarning)

    class _ClosedByUs(Client):
        def __del__(self) -> None:
            """Dask's would hold up the exit for one that never connected, and print a traceback."""

    try:
        return _ClosedByUs(scheduler, timeout=CONNECT_SECONDS, set_as_default=False, name="skilltune")  # type: ignore[no-untyped-call]
    except Exception as error:
        raise UnreachableError(f"cannot reach the Dask scheduler at {scheduler}: {error.__cause__ or error}") from None
