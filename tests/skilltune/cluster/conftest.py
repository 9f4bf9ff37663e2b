"""A real scheduler and worker processes on loopback. The workers can read none of the tests' folders."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from skilltune.cluster import worker_pool as workers
from skilltune.sandbox import choose_sandbox

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Cluster:
    def __init__(self, hidden, running):
        from distributed import Client

        self._running = running
        self.sandbox, self._hidden = choose_sandbox(), hidden
        self._folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        self._processes = {}
        # A worker's bubblewrap dies with the thread that started it, which must not be one of the server's.
        self._starter = running.enter_context(ThreadPoolExecutor(1))
        note = self._folder / "scheduler.json"
        self._start("scheduler", self._command("scheduler", "--port", "0", "--scheduler-file", str(note)))
        self.address = json.loads(eventually(lambda: note.exists() and note.read_text()))["address"]
        self.client = running.enter_context(Client(self.address, set_as_default=False))

    def add_worker(self, name, **environment):
        options = ["--name", name, "--no-nanny", "--nthreads", "2", "--memory-limit", "0", "--local-directory", "."]
        self._start(
            name, self.sandbox.hiding([self._hidden], self._command("worker", self.address, *options)), environment
        )

    def workers(self):
        return {worker["name"]: address for address, worker in self.client.scheduler_info()["workers"].items()}

    def kill(self, name):
        """The worker alone, as a crash would. Its sandboxes must end by themselves."""
        process = self._processes[name]
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children()):
                member.kill()

    def left_on(self, name):
        """Our files, and the processes of sandboxes."""
        worker = [self._processes[name], *self._processes[name].children(recursive=True)]
        with suppress(psutil.NoSuchProcess):
            worker = [process for process in worker if "distributed.cli.dask_worker" not in process.cmdline()]
        return [*(self._folder / name).glob("*/*/skilltune-*"), *worker]

    def _command(self, program, *arguments):
        return [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *ON_LOOPBACK]

    def _start(self, name, command, environment=()):
        folder = self._folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        inherited = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        variables = inherited | dict.fromkeys(("HOME", "TMPDIR", "PWD"), str(folder)) | dict(environment)
        with (folder / "log").open("w") as log:
            options = {"cwd": folder, "env": variables, "stdout": log, "stderr": subprocess.STDOUT}
            process = self._starter.submit(psutil.Popen, command, **options).result()
        self._processes[name] = process
        self._running.callback(process.wait)
        self._running.callback(self.kill, name)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    with ExitStack() as running:
        yield Cluster(tmp_path_factory.getbasetemp(), running)


@pytest.fixture(autouse=True)
def _private_and_prompt(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(workers, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(workers, "NEXT_WORKER_SECONDS", 90)
