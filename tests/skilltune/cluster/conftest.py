"""A real scheduler and worker processes. The workers can read none of the tests' folders."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from skilltune.cluster import worker_pool as workers
from skilltune.sandbox import choose_sandbox

NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE = "600s"  # with a silent connection, so that a machine that stalls loses no worker


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def give_only_the_host_beads(project):
    """The host's interpreter lies in the workspace, so a worker falls back on its own, which lacks that module."""
    python = project.root / "env/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to(os.path.realpath(sys.executable))
    project.write("env/pyvenv.cfg", f"home = {python.readlink().parent}")
    project.write("env/lib/python{}.{}/site-packages/beads.py".format(*sys.version_info), "")
    project.configure(sandbox={"python": "env/bin/python"})


class Loopback:
    """The network on which every machine is this one."""

    def machine(self, name):
        """What runs a command on it, and its address."""
        return [], "127.0.0.1"

    def way_to(self, scheduler):
        return scheduler


class Cluster:
    def __init__(self, hidden, running, network):
        from distributed import Client

        self._running, self.network = running, network
        self.sandbox, self._hidden = choose_sandbox(), hidden
        self._folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        self._processes = {}
        # A worker's bubblewrap dies with the thread that started it, which must not be one of the server's.
        self._starter = running.enter_context(ThreadPoolExecutor(1))
        note = self._folder / "scheduler.json"
        command = self._command("scheduler", "--port", "0", "--scheduler-file", str(note))
        self._start("scheduler", command)
        self._scheduler = json.loads(eventually(lambda: note.exists() and note.read_text()))["address"]
        self.address = network.way_to(self._scheduler)
        self.client = running.enter_context(Client(self.address, set_as_default=False))

    def add_worker(self, name, threads=2, **environment):
        options = [
            "--name",
            name,
            "--no-nanny",
            f"--nthreads={threads}",
            "--memory-limit",
            "0",
            "--local-directory",
            ".",
        ]
        command = self.sandbox.hiding([self._hidden], self._command("worker", self._scheduler, *options))
        self._start(name, command, environment)

    @contextmanager
    def impatient(self):
        """A worker that joins meanwhile is given up soon after it is cut off, and does not notice that itself."""

        def wait_for(time):
            import dask

            dask.config.set({"distributed.comm.timeouts.tcp": time})

        self.client.run_on_scheduler(wait_for, "11s")  # the least that it allows
        try:
            yield
        finally:
            self.client.run_on_scheduler(wait_for, PATIENCE)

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
        left = list((self._folder / name).glob("*/*/skilltune-*"))
        for process in self._processes[name].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                left += [] if "distributed.cli.dask_worker" in process.cmdline() else [process]
        return left

    def _command(self, program, *arguments):
        return [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *NO_DASHBOARD]

    def _start(self, name, command, environment=()):
        folder = self._folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        there, host = self.network.machine(name)
        command = [*there, *command, "--host", host]
        inherited = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        inherited["DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP"] = PATIENCE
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
        yield Cluster(tmp_path_factory.getbasetemp(), running, Loopback())


@pytest.fixture(autouse=True)
def _private_and_prompt(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(workers, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(workers, "NEXT_WORKER_SECONDS", 90)
