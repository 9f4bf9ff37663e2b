"""Keeps a run's Optuna study in `study.log`, a journal file that optuna-dashboard opens."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optuna.storages.journal import BaseJournalBackend, JournalFileBackend, JournalStorage

from skilltune.errors import SkilltuneError

Entry = dict[str, Any]

# They differ each time that a search is run.
_INCIDENTAL = dict.fromkeys(["worker_id", "datetime_start", "datetime_complete"])


def study_storage(path: Path, is_catching_up: Callable[[], bool]) -> JournalStorage:
    """The storage for one search, new or resumed. Nothing is written while it `is_catching_up`."""
    return JournalStorage(_ResumableJournal(path, is_catching_up))


class _ResumableJournal(BaseJournalBackend):
    """Optuna's journal file, for a search that is resumed by running it again from the top.

    Such a search must find its study empty, so it reads back only its own entries. Those that the file already has are
    not written twice. The others are written together whenever a trial ends, since each write locks and syncs.
    """

    def __init__(self, path: Path, is_catching_up: Callable[[], bool]) -> None:
        self._path, self._is_catching_up = path, is_catching_up
        with _explaining(path):
            self._stored = deque(path.read_bytes().splitlines(keepends=True) if path.exists() else ())
        self._repeated = 0  # bytes of the file, that the search has come to again
        self._unread: list[Entry] = []
        self._unwritten: list[Entry] = []
        self._file: JournalFileBackend | None = None

    def read_logs(self, log_number_from: int) -> list[Entry]:
        unread, self._unread = self._unread, []
        return unread

    def append_logs(self, logs: list[Entry]) -> None:
        self._unread += logs
        for entry in logs:
            as_written = json.loads(json.dumps(entry))  # also a copy, since Optuna goes on to change parts of it
            if self._unwritten or not self._skip_stored(as_written):
                self._unwritten.append(as_written)
        if any("datetime_complete" in entry for entry in logs) and not self._is_catching_up():
            with _explaining(self._path):
                self._write()

    def _skip_stored(self, entry: Entry) -> bool:
        """Moves past the file's next entry, if it is this one."""
        while self._stored and _is_from_the_dashboard(self._stored[0]):
            self._repeated += len(self._stored.popleft())
        if not self._stored or not _says_the_same(self._stored[0], entry):
            return False
        self._repeated += len(self._stored.popleft())
        return True

    def _write(self) -> None:
        if not self._file:
            # After a kill, Optuna would wait for its own lock.
            for lock in self._path.parent.glob(f"{self._path.name}.lock*"):
                lock.unlink()
            self._file = JournalFileBackend(str(self._path))
        if self._unwritten:
            if self._stored:  # a line that a kill cut short, or other damage
                os.truncate(self._path, self._repeated)
                self._stored.clear()
            self._file.append_logs(self._unwritten)
            self._unwritten = []


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkilltuneError(f"{path}: cannot be written: {error.strerror}; what was stored is intact") from None


def _says_the_same(line: bytes, entry: Entry) -> bool:
    try:
        return line.endswith(b"\n") and bool(json.loads(line) | _INCIDENTAL == entry | _INCIDENTAL)
    except (ValueError, TypeError):
        return False


def _is_from_the_dashboard(line: bytes) -> bool:
    """Such as a note that the user wrote there."""
    return b'"system_attr":{"dashboard:' in line and line.endswith(b"\n")
