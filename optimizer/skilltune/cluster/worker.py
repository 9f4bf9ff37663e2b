"""The host's handle on one Dask worker. Every call is a task that may run there and nowhere else."""

import asyncio
import operator
import pickle
import pkgutil
import threading
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from skilltune.cluster import build, file_sync
from skilltune.cluster.worker_state import CallResult, WorkerRequirements
from skilltune.errors import InfrastructureError, InputError
from skilltune.sandbox.programs import HostProgram

# Beyond the code's own limit. Other people's tasks may be ahead of ours.
ANSWER_SECONDS = 900
_CLOCK_SECONDS = 0.1


class WorkerError(InfrastructureError):
    """A worker failed a call or is gone."""


class Worker:
    """Checks one worker, sends it files, and calls its `WorkerState`."""

    def __init__(
        self,
        client: Any,
        address: str,
        threads: int,
        requirements: WorkerRequirements,
        manifests: file_sync.ManifestBuilder,
    ) -> None:
        self.address = address
        self.threads = threads
        self.sessions = 0
        self.program: HostProgram | None = None  # its own installation of the agent program
        self._client = client
        self._requirements = requirements
        self._manifests = manifests
        self._state: Any = None
        self._dismissal: Future[None] = Future()
        self._sending = threading.RLock()
        self._roots: set[Path] = set()
        self._blobs: set[str] = set()

    @property
    def is_dismissed(self) -> bool:
        return self._dismissal.done()

    def dismiss(self) -> None:
        """Fails the calls under way and all later ones, and lets the worker clear our files away."""
        with suppress(InvalidStateError):
            self._dismissal.set_result(None)
        if self._state is not None:
            self._state.release()

    def is_dismissed_within(self, seconds: float) -> bool:
        return bool(wait([self._dismissal], seconds).done)

    def admit(self, program_version: str | None) -> None:
        """Prepares the worker, and raises a `SkilltuneError` that says why it is unfit, if it is."""
        theirs = self._result("version", operator.call, self._function("build:describe"))
        if theirs != build.describe():
            raise WorkerError(f"it has {theirs}, and this is {build.describe()}")
        state = self._state = self._submit("state", operator.call, self._function("worker_state:WorkerState"))
        self.call("prepare", self._requirements, state.key)
        self.send_folders(self._requirements.sent)
        self.call("check_confinement")
        self.require_modules(self._requirements.modules)
        if wanted := self._requirements.program:
            self.program, version = self.call("find_program", wanted).value
            if version != program_version:
                name = wanted.on_host.file.name
                raise WorkerError(f"`{name} --version` gives {version} there, and {program_version} here")

    def require_modules(self, modules: Iterable[str]) -> None:
        if problem := self.call("import_problem", tuple(modules)).value:
            raise WorkerError(problem)

    def send_folders(self, roots: Iterable[Path]) -> None:
        with self._sending:
            for root in roots:
                if root not in self._roots:
                    manifest, blobs = self._manifests.build(root)
                    self.send_blobs(blobs)
                    self.call("lay_out", root, manifest)
                    self._roots.add(root)

    def send_blobs(self, blobs: file_sync.Blobs) -> None:
        with self._sending:
            try:
                for batch in file_sync.batches({blob: blobs[blob] for blob in blobs.keys() - self._blobs}):
                    self.call("store_batch", batch)
            except BaseException:
                self.dismiss()  # sending a blob again would append to the part of it that is there
                raise
            self._blobs.update(blobs)

    def call(
        self, method: str, *arguments: object, clock: Callable[[], float] = time.monotonic, seconds: float = 0
    ) -> CallResult:
        """`seconds` is how long it may take by `clock`. What the clock raises ends the wait, but not the call."""
        request = pickle.dumps((method, arguments))
        seconds = seconds or self._requirements.policy.limits.seconds
        reply: CallResult = pickle.loads(
            self._result(method, operator.call, self._state, request, clock=clock, seconds=seconds)
        )
        if reply.error:
            raise reply.error if isinstance(reply.error, InputError) else WorkerError(str(reply.error))
        return reply

    async def ask_tunnel(self, session: str, method: str, *arguments: object) -> Any:
        """Calls a session's `TunnelEntrance`. A task would queue behind the code that is waiting for it."""
        message = {"op": self._state.key, "request": pickle.dumps((session, method, arguments))}
        try:
            return pickle.loads(await self._client.scheduler.proxy(worker=self.address, msg=message)).value
        except Exception:  # nothing is asked twice, since its bytes may have arrived
            raise self._lost() from None

    def tell_tunnel(self, session: str, method: str, *arguments: object) -> None:
        asking = self.start(self.ask_tunnel(session, method, *arguments))
        self._wait(asking, time.monotonic, 0)
        if asking.cancelled() or asking.exception():
            raise self._lost()

    def start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        """Starts work in the event loop of Dask's client."""
        if not self.is_dismissed:
            with suppress(AttributeError, RuntimeError):  # a client that has lost its scheduler has no loop
                return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)
        work.close()
        raise self._lost()

    def _function(self, name: str) -> Any:
        """A function of ours that the worker looks up, since a scheduler imports the functions that it is sent."""
        return self._submit("import", pkgutil.resolve_name, f"{__package__}.{name}")

    def _submit(self, name: str, function: Callable[..., object], *arguments: object) -> Any:
        if not self.is_dismissed:
            with suppress(Exception):  # Dask has many for a client that has lost its scheduler
                key = f"skilltune_{name}-{uuid.uuid4().hex}"
                return self._client.submit(function, *arguments, key=key, workers=[self.address], pure=False)
        raise self._lost()

    def _result(
        self,
        name: str,
        function: Callable[..., object],
        *arguments: object,
        clock: Callable[[], float] = time.monotonic,
        seconds: float = 0,
    ) -> Any:
        """Runs a task there."""
        task = self._submit(name, function, *arguments)

        async def fetch() -> object:
            return await task

        try:
            self._wait(result := self.start(fetch()), clock, seconds)
            try:
                return result.result()
            except Exception as error:
                if task.status == "error":
                    raise WorkerError(f"{type(error).__name__}: {error}") from None
                raise self._lost() from None
        finally:
            task.release()

    def _wait(self, result: Future[Any], clock: Callable[[], float], seconds: float) -> None:
        """Leaves it done or cancelled. Dask would wait for ever for a worker that has left, so a dismissal ends it."""
        either: list[Future[Any]] = [result, self._dismissal]
        try:
            deadline = clock() + seconds + ANSWER_SECONDS
            while not wait(either, _CLOCK_SECONDS, FIRST_COMPLETED).done and clock() < deadline:
                pass
        finally:
            result.cancel()

    def _lost(self) -> WorkerError:
        self.dismiss()
        return WorkerError("it was lost")
