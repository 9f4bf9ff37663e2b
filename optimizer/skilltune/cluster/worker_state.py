"""What one command keeps on one worker: its files and its sessions. This is the part that runs there."""

import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Container, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from skilltune.cluster import file_sync
from skilltune.errors import InputError, SkilltuneError
from skilltune.frozen import Frozen
from skilltune.sandbox import (
    BackEndName,
    Execution,
    Limits,
    Policy,
    Sandbox,
    Session,
    check_confinement,
    choose_sandbox,
)

_POLL_SECONDS = 0.25


class WorkerRequirements(Frozen):
    """What a worker must be able to do, in the host's paths."""

    backend: BackEndName
    policy: Policy  # the start's
    has_own_python: bool  # the config names one
    data: tuple[Path, ...]  # the readable paths that the user named, and that code may therefore spell out
    modules: tuple[str, ...]


class CallResult(NamedTuple):
    """What a call on a worker gave or raised, and how long it took there."""

    value: Any = None
    seconds: float = 0
    error: SkilltuneError | None = None


class WorkerState:
    """The files and sessions that one command has on a worker.

    It is the result of a Dask task, so the scheduler lets go of it however the host ends, and it then clears up.
    """

    def __init__(self) -> None:
        self._is_prepared = False
        self._sessions: dict[str, Session] = {}
        self._calls: list[None] = []  # one for each under way

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Pickles as an unprepared state, which refuses all work, since Dask may move a result or make it again."""
        return WorkerState, ()

    def __call__(self, request: bytes) -> bytes:
        """Runs one pickled call. It is bytes both ways, so that the scheduler needs no skilltune."""
        method, arguments = pickle.loads(request)
        began = time.monotonic()
        self._calls.append(None)
        try:
            if not self._is_prepared and method != "prepare":
                raise SkilltuneError("it was restarted")
            reply = CallResult(getattr(self, method)(*arguments), time.monotonic() - began)
        except (SkilltuneError, OSError) as error:
            reply = CallResult(error=(InputError if isinstance(error, InputError) else SkilltuneError)(str(error)))
        finally:
            self._calls.pop()
        return pickle.dumps(reply)

    def prepare(self, requirements: WorkerRequirements, key: str) -> None:
        """Sets up the sandbox and a folder. `key` is that of the task whose result this is."""
        from distributed import get_worker

        self._requirements = requirements
        self._sandbox = choose_sandbox(requirements.backend)
        self._keeps_paths = self._sandbox.name == "bubblewrap"
        named = [Path(value) for value in requirements.policy.env.values()]
        for path in () if self._keeps_paths else requirements.data:
            if not any(other.is_relative_to(path) for other in named):
                raise SkilltuneError(
                    f"its {self._sandbox.name} sandbox cannot show a copy of {path} at that path; "
                    "install bubblewrap there, or give the code the path in sandbox.variables"
                )
        # Dask removes what a killed worker left in this folder.
        self._folder = Path(tempfile.mkdtemp(prefix="skilltune-", dir=get_worker().local_directory)).resolve()
        self._is_prepared = True
        threading.Thread(target=self._clear_when_released, args=(key, get_worker().data), daemon=True).start()
        self._store = self._folder / "blobs"
        self._store.mkdir()

    def store_batch(self, batch: file_sync.Batch) -> None:
        file_sync.store_batch(batch, self._store)

    def lay_out(self, root: Path, manifest: file_sync.Manifest) -> None:
        file_sync.lay_out(manifest, self._store, self._copy_of(root))

    def check_confinement(self) -> None:
        check_confinement(self._sandbox, self._localised(self._requirements.policy))

    def import_problem(self, modules: Sequence[str]) -> str | None:
        return import_problem(self._sandbox, self._localised(self._requirements.policy), modules)

    def open(
        self, name: str, policy: Policy, files: Mapping[str, str], links: Mapping[str, Path], watch: Sequence[str]
    ) -> None:
        self._sessions[name] = Session(
            self._sandbox,
            self._localised(policy),
            files={file: (self._store / blob).read_bytes() for file, blob in files.items()},
            links={link: self._copy_of(target) for link, target in links.items()},
            watch=watch,
        )

    def execute(self, name: str, mode: str, code: str) -> Execution:
        execution: Execution = getattr(self._sessions[name], mode)(code)
        return execution

    def close(self, name: str) -> None:
        if session := self._sessions.pop(name, None):
            session.close()

    def _clear_when_released(self, key: str, results: Container[object]) -> None:
        while key in results:
            time.sleep(_POLL_SECONDS)
        self._is_prepared = False
        while self._calls:
            time.sleep(_POLL_SECONDS)
        for session in self._sessions.values():
            session.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _copy_of(self, path: Path) -> Path:
        return self._folder / "files" / path.relative_to(path.anchor)

    def _localised(self, policy: Policy) -> Policy:
        data = self._requirements.data
        copies = {path: self._copy_of(path) for path in data} if self._keeps_paths else {}
        moved = {
            name: str(self._copy_of(Path(value)))
            for name, value in policy.env.items()
            if not self._keeps_paths and any(map(Path(value).is_relative_to, data))
        }
        examples = find_spec("skilltune_examples")  # they hold answers
        here = {
            "python": policy.python
            if self._requirements.has_own_python and policy.python.exists()
            else Path(sys.executable),
            "import_paths": tuple(map(self._copy_of, policy.import_paths)),
            "read": tuple(self._copy_of(path) for path in policy.read if path not in copies),
            "copies": {path: copy for path, copy in copies.items() if copy.exists()},
            "hide": (*policy.hide, *map(Path, (examples and examples.submodule_search_locations) or ())),
            "env": policy.env | moved,
        }
        return policy.model_copy(update=here)


def import_problem(sandbox: Sandbox, policy: Policy, modules: Sequence[str]) -> str | None:
    with Session(sandbox, policy.model_copy(update={"limits": Limits(seconds=120, memory_mb=8192)})) as session:
        for module in modules:
            if error := session.setup(f"__import__({module!r})").error:
                return f"importing {module} with {policy.python} raises {error.kind}: {error.message:.200}"
    return None
