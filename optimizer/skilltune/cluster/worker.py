"""The host's handle on one Dask worker. Every call is a task that may run there and nowhere else."""

import asyncio
import operator
import pickle
import pkgutil
import threading
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from skilltune.cluster import build, file_sync
from skilltune.cluster.worker_state import CallResult, WorkerRequirements
from skilltune.errors import InfrastructureError, InputError

# Beyond the code's own limit. Other people's tasks may be ahead of ours.
ANSWER_SECONDS = 900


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

    def admit(self) -> None:
        """Prepares the worker, and raises a `SkilltuneError` that says why it is unfit, if it is."""
        theirs = self._result("version", operator.call, self._function("build:describe"))
        if theirs != build.describe():
            raise WorkerError(f"it has {theirs}, and this is {build.describe()}")
        state = self._state = self._submit("state", operator.call, self._function("worker_state:WorkerState"))
        self.call("prepare", self._requirements, state.key)
        self.send_folders((*self._requirements.policy.import_paths, *self._requirements.policy.read))
        self.call("check_confinement")
        self.require_modules(self._requirements.modules)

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

    def call(self, method: str, *arguments: object) -> CallResult:
        reply: CallResult = pickle.loads(
            self._result(method, operator.call, self._state, pickle.dumps((method, arguments)))
        )
        if reply.error:
            raise reply.error if isinstance(reply.error, InputError) else WorkerError(str(reply.error))
        return reply

    def _function(self, name: str) -> Any:
        """A function of ours that the worker looks up, since a scheduler imports the functions that it is sent."""
        return self._submit("import", pkgutil.resolve_name, f"{__package__}.{name}")

    def _submit(self, name: str, function: Callable[..., object], *arguments: object) -> Any:
        if not self.is_dismissed:
            with suppress(Exception):  # Dask has many for a client that has lost its scheduler
                key = f"skilltune_{name}-{uuid.uuid4().hex}"
                return self._client.submit(function, *arguments, key=key, workers=[self.address], pure=False)
        raise self._lost()

    def _result(self, name: str, function: Callable[..., object], *arguments: object) -> Any:
        """Runs a task there. Dask would wait for ever for a worker that has left, so a dismissal ends the wait."""
        task = self._submit(name, function, *arguments)

        async def fetch() -> object:
            return await task

        try:
            result = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
            either: list[Future[Any]] = [result, self._dismissal]
            wait(either, ANSWER_SECONDS + self._requirements.policy.limits.seconds, FIRST_COMPLETED)
            result.cancel()
            return result.result()
        except Exception as error:
            if task.status == "error":
                raise WorkerError(f"{type(error).__name__}: {error}") from None
            raise self._lost() from None
        finally:
            task.release()

    def _lost(self) -> WorkerError:
        self.dismiss()
        return WorkerError("it was lost")
