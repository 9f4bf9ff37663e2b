"""What one command keeps on one worker: its files and its sessions. This is the part that runs there."""

import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from skilltune.cluster import file_sync
from skilltune.cluster.program import ProgramRequirement
from skilltune.cluster.tunnel import TunnelEntrance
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
from skilltune.sandbox.addresses import LOOPBACK
from skilltune.sandbox.programs import HostProgram, locate_program

_POLL_SECONDS = 0.25


class WorkerRequirements(Frozen):
    """What a worker must be able to do, in the host's paths."""

    backend: BackEndName
    policy: Policy  # the start's
    has_own_python: bool  # the config names one
    data: tuple[Path, ...]  # the readable paths that the user named, and that code may therefore spell out
    modules: tuple[str, ...]
    connects: bool  # sessions dial the host, for a model or a service
    program: ProgramRequirement | None

    @property
    def sent(self) -> list[Path]:
        """The files and folders that every worker gets."""
        return [*self.policy.import_paths, *self.policy.read, *(self.program.own_files if self.program else ())]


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
        self._sessions: dict[str, tuple[Session, threading.Lock]] = {}
        self._tunnels: dict[str, TunnelEntrance] = {}
        self._program_needs: tuple[Path, ...] = ()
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

    async def reach_tunnel(self, request: bytes) -> bytes:
        """Runs one pickled call of a session's tunnel, which need not be there any more."""
        name, method, arguments = pickle.loads(request)
        if method == "listen" and self._is_prepared:
            self._tunnels[name] = TunnelEntrance()
        tunnel = self._tunnels.get(name)
        return pickle.dumps(CallResult(await getattr(tunnel, method)(*arguments))) if tunnel else b""

    def prepare(self, requirements: WorkerRequirements, key: str) -> None:
        """Sets up the sandbox and a folder. `key` is that of the task whose result this is."""
        from distributed import get_worker

        self._requirements = requirements
        self._sandbox = choose_sandbox(requirements.backend)
        self._keeps_paths = self._sandbox.name == "bubblewrap"
        if requirements.connects and self._sandbox.name == "seatbelt":
            raise SkilltuneError("its seatbelt sandbox cannot connect to this machine's gateway or services; use Linux")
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
        get_worker().handlers[key] = self.reach_tunnel
        threading.Thread(target=self._clear_when_released, args=(key, get_worker()), daemon=True).start()
        self._store = self._folder / "blobs"
        self._store.mkdir()

    def store_batch(self, batch: file_sync.Batch) -> None:
        file_sync.store_batch(batch, self._store)

    def lay_out(self, root: Path, manifest: file_sync.Manifest) -> None:
        file_sync.lay_out(manifest, self._store, self._copy_of(root))

    def check_confinement(self) -> None:
        sample = (LOOPBACK, 8080)  # the check leads it to a listener of its own
        routes = {"connect": {sample: sample} if self._requirements.connects else {}}
        check_confinement(self._sandbox, self._localised(self._requirements.policy).model_copy(update=routes))

    def find_program(self, wanted: ProgramRequirement) -> tuple[HostProgram, str]:
        """This machine's installation, which every later session may read, and its version."""
        policy, root = self._localised(self._requirements.policy), self._copy_of(wanted.root)
        root.mkdir(parents=True, exist_ok=True)
        found = locate_program(wanted.command, root, policy.python, wanted.advice)
        wanted.require_needs(self._sandbox, policy)
        # A script is run from its copy, and looks there for the modules beside it.
        self._program_needs = (*found.read, *wanted.system_files, *map(self._copy_of, self._requirements.data))
        return found, wanted.version(found, self._sandbox, self._localised(self._requirements.policy))

    def import_problem(self, modules: Sequence[str]) -> str | None:
        return import_problem(self._sandbox, self._localised(self._requirements.policy), modules)

    def open(
        self, name: str, policy: Policy, files: Mapping[str, str], links: Mapping[str, Path], watch: Sequence[str]
    ) -> None:
        tunnel = self._tunnels.get(name)
        session = Session(
            self._sandbox,
            self._localised(policy).model_copy(update={"connect": tunnel.routes if tunnel else {}}),
            files={file: (self._store / blob).read_bytes() for file, blob in files.items()},
            links={link: self._copy_of(target) for link, target in links.items()},
            watch=watch,
            clock=tunnel.clock if tunnel else time.monotonic,
        )
        self._sessions[name] = session, threading.Lock()

    def execute(self, name: str, mode: str, code: str) -> Execution:
        session, in_use = self._sessions[name]
        tunnel = self._tunnels.get(name)
        with in_use, tunnel.timing() if tunnel else nullcontext():
            execution: Execution = getattr(session, mode)(code)
        return execution

    def close(self, name: str) -> None:
        self._tunnels.pop(name, None)
        if name in self._sessions:
            session, in_use = self._sessions.pop(name)
            with in_use:
                session.close()

    def _clear_when_released(self, key: str, worker: Any) -> None:
        while key in worker.data and worker.status.name not in ("closing", "closed"):
            time.sleep(_POLL_SECONDS)
        self._is_prepared = False
        del worker.handlers[key]
        for tunnel in list(self._tunnels.values()):
            worker.loop.add_callback(tunnel.close)
        while self._calls:
            time.sleep(_POLL_SECONDS)
        for name in list(self._sessions):
            self.close(name)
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
            "read": (*(self._copy_of(path) for path in policy.read if path not in copies), *self._program_needs),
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
