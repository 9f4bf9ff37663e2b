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

from skilltune.cluster import build
from skilltune.cluster import file_sync as cargo
from skilltune.cluster.site import Needs, Reply
from skilltune.errors import InfrastructureError, InputError

# Beyond the code's own limit. Other people's tasks may be ahead of ours.
ANSWER_SECONDS = 900


class WorkerError(InfrastructureError):
    """A worker failed a call or is gone."""


class Worker:
    def __init__(self, client: Any, address: str, threads: int, needs: Needs, packer: cargo.Packer) -> None:
        self.address = address
        self.threads = threads
        self.sessions = 0
        self._client = client
        self._needs = needs
        self._packer = packer
        self._site: Any = None
        self._dismissal: Future[None] = Future()
        self._shipping = threading.RLock()
        self._roots: set[Path] = set()
        self._blobs: set[str] = set()

    @property
    def is_dismissed(self) -> bool:
        return self._dismissal.done()

    def dismiss(self) -> None:
        """Fails the calls under way and all later ones, and lets the worker clear our files away."""
        with suppress(InvalidStateError):
            self._dismissal.set_result(None)
        if self._site is not None:
            self._site.release()

    def admit(self) -> None:
        """Raises a `SkilltuneError` that says why the worker is unfit, if it is."""
        theirs = self._result("version", operator.call, self._function("build:describe"))
        if theirs != build.describe():
            raise WorkerError(f"it has {theirs}, and this is {build.describe()}")
        site = self._site = self._submit("site", operator.call, self._function("site:Site"))
        self.call("prepare", self._needs, site.key)
        self.send_folders((*self._needs.policy.import_paths, *self._needs.policy.read))
        self.call("check_confinement")
        self.require_modules(self._needs.modules)

    def require_modules(self, modules: Iterable[str]) -> None:
        if problem := self.call("import_problem", tuple(modules)).value:
            raise WorkerError(problem)

    def send_folders(self, roots: Iterable[Path]) -> None:
        with self._shipping:
            for root in roots:
                if root not in self._roots:
                    manifest, blobs = self._packer.pack(root)
                    self.send_blobs(blobs)
                    self.call("lay_out", root, manifest)
                    self._roots.add(root)

    def send_blobs(self, blobs: cargo.Blobs) -> None:
        with self._shipping:
            try:
                for batch in cargo.batches({blob: blobs[blob] for blob in blobs.keys() - self._blobs}):
                    self.call("unload", batch)
            except BaseException:
                self.dismiss()  # sending a blob again would append to the part of it that is there
                raise
            self._blobs.update(blobs)

    def call(self, method: str, *arguments: object) -> Reply:
        reply: Reply = pickle.loads(self._result(method, operator.call, self._site, pickle.dumps((method, arguments))))
        if reply.error:
            raise reply.error if isinstance(reply.error, InputError) else WorkerError(str(reply.error))
        return reply

    def _function(self, name: str) -> Any:
        """Found by the worker, since a scheduler imports the functions that it is sent."""
        return self._submit("import", pkgutil.resolve_name, f"{__package__}.{name}")

    def _submit(self, name: str, function: Callable[..., object], *arguments: object) -> Any:
        if not self.is_dismissed:
            with suppress(Exception):  # Dask has many for a client that has lost its scheduler
                key = f"skilltune_{name}-{uuid.uuid4().hex}"
                return self._client.submit(function, *arguments, key=key, workers=[self.address], pure=False)
        raise self._lost()

    def _result(self, name: str, function: Callable[..., object], *arguments: object) -> Any:
        """Dask would wait for ever for a worker that has left, so the wait also ends at its dismissal."""
        task = self._submit(name, function, *arguments)

        async def fetch() -> object:
            return await task

        try:
            result = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
            either: list[Future[Any]] = [result, self._dismissal]
            wait(either, ANSWER_SECONDS + self._needs.policy.limits.seconds, FIRST_COMPLETED)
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
