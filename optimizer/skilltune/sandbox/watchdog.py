"""Holds a tree of processes to its limits on memory, processes and disk."""

import math
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from skilltune.sandbox.backend import Confined
from skilltune.sandbox.execution import CodeError
from skilltune.sandbox.policy import MEGABYTE, Limits


class ChildLists:
    """Finds a process's descendants in the lists of each thread's children that most Linux kernels keep.

    `psutil.Process.children` reads every process on the machine each time, which would cost more than most turns do.
    """

    def descendants_of(self, child: int, staleness: float = 0) -> list[psutil.Process]:
        family, pids = [], [child]
        for pid in pids:
            with suppress(psutil.Error):
                family.append(psutil.Process(pid))
                pids += _children_of(pid)
        return family

    def refresh(self) -> None:
        """Does nothing, since the lists are always read afresh."""


def _children_of(pid: int) -> list[int]:
    """The children of each of a process's threads, any of which may end meanwhile."""
    children: list[int] = []
    with suppress(OSError), os.scandir(f"/proc/{pid}/task") as threads:
        for thread in threads:
            with suppress(OSError), open(f"{thread.path}/children", "rb", buffering=0) as listed:  # noqa: PTH123
                children += map(int, listed.read().split())
    return children


class ProcessTable:
    """Finds descendants where there are no such lists, by reading each process once for all sessions."""

    def __init__(self) -> None:
        self._outsiders: set[int] = set()
        self._ours: dict[int, tuple[int, psutil.Process]] = {}  # each with the child of ours that it descends from
        self._refreshed = -math.inf
        self._lock = threading.Lock()

    def descendants_of(self, child: int, staleness: float = 0) -> list[psutil.Process]:
        """The child and its descendants, as they were no more than `staleness` seconds ago."""
        self.refresh(staleness)
        with self._lock:
            return [process for ancestor, process in self._ours.values() if ancestor == child]

    def refresh(self, staleness: float = 0) -> None:
        asked = time.monotonic()
        with self._lock:
            if self._refreshed > asked - staleness:
                return
            self._refreshed = time.monotonic()
            running = set(psutil.pids())
            self._outsiders &= running
            self._ours = {pid: entry for pid, entry in self._ours.items() if pid in running}
            for pid in sorted(running - self._outsiders - self._ours.keys()):
                with suppress(psutil.Error):
                    self._place(psutil.Process(pid))

    def _place(self, process: psutil.Process) -> None:
        """Notes whether a process is ours. One whose parent is not yet known waits for the next refresh."""
        parent = process.ppid()
        if parent == os.getpid():
            self._ours[process.pid] = process.pid, process
        elif parent in self._ours:
            self._ours[process.pid] = self._ours[parent][0], process
        elif parent in self._outsiders or parent == 0:
            self._outsiders.add(process.pid)


PROCESS_TREE = ChildLists() if Path("/proc/thread-self/children").exists() else ProcessTable()


class Watchdog:
    """Measures one session's processes, and ends them if they are over a limit."""

    def __init__(self, confined: Confined, limits: Limits) -> None:
        self._confined = confined
        self._limits = limits
        self._members: dict[int, psutil.Process] = {}
        self._lock = threading.Lock()
        self.breach: CodeError | None = None

    def check(self, staleness: float = 0) -> None:
        """Ends the tree if it is over a limit, and keeps the reason in `breach`."""
        with self._lock:
            if self.breach is None:
                self._members = {member.pid: member for member in self._family(staleness)}
                self.breach = self._find_breach()
                if self.breach:
                    self._confined.process.terminate()

    def members(self) -> list[psutil.Process]:
        """The tree's processes, with those of the last check, which are orphans if it ended the tree."""
        return [*self._members.values(), *self._family()]

    def _family(self, staleness: float = 0) -> list[psutil.Process]:
        return PROCESS_TREE.descendants_of(self._confined.process.pid, staleness)

    def _find_breach(self) -> CodeError | None:
        limits = self._limits
        if len(self._members) - self._confined.overhead > limits.processes:
            return CodeError(kind="ProcessLimit", message=f"ran more than {limits.processes} processes")
        # Resident sizes are cheap but count a page once for each fork that shares it, so confirm an excess.
        if all(self._memory(measure) > limits.memory_mb * MEGABYTE for measure in ("rss", "pss")):
            return CodeError(kind="MemoryLimit", message=f"used more than {limits.memory_mb} MB of memory")
        if self._confined.disk_used(self._members.keys()) > limits.disk_mb * MEGABYTE:
            return CodeError(kind="DiskLimit", message=f"wrote more than {limits.disk_mb} MB of files")
        return None

    def _memory(self, measure: str) -> int:
        total = 0
        for member in self._members.values():
            with suppress(psutil.Error):
                size = member.memory_info().rss
                with suppress(psutil.AccessDenied, AttributeError):  # only Linux has the second measure
                    size = member.memory_full_info().pss if measure == "pss" else size
                total += size
        return total
