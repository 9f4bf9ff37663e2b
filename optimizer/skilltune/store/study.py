"""The file of a run's Optuna study.

Each finished trial is added to a journal as one line. Through Optuna's SQL
storage a trial would cost more than all else that the search does for it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import BaseJournalBackend, JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial

from skilltune.errors import InputError, SkilltuneError

NAME = "skilltune"
_TRIALS_A_PAGE = 200


@contextmanager
def study_file(folder: Path) -> Iterator[Callable[[FrozenTrial], None]]:
    """Yields the call that adds a finished trial. A resumed search repeats those that the file has."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    path = folder / "study.log"
    with _explaining(path):
        _clear_up_after_a_kill(path)
        stored = optuna.create_study(storage=_storage(path), study_name=NAME, direction="maximize", load_if_exists=True)
    written, numbers = len(stored.get_trials(deepcopy=False)), count()

    def write(trial: FrozenTrial) -> None:
        nonlocal stored
        if (new := next(numbers) - written) >= 0:
            with _explaining(path):
                if new % _TRIALS_A_PAGE == 0:
                    stored = optuna.load_study(study_name=NAME, storage=JournalStorage(_Page(path)))
                stored.add_trial(trial)

    yield write


class _Page(BaseJournalBackend):
    """Adds to the file, but shows Optuna only the study's first line and its own: it holds in memory all it reads."""

    def __init__(self, path: Path) -> None:
        self._file = JournalFileBackend(str(path))
        self._lines = list(islice(self._file.read_logs(0), 1))

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self._lines[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self._file.append_logs(logs)
        self._lines += logs


def _storage(path: Path) -> JournalStorage:
    try:
        return JournalStorage(JournalFileBackend(str(path)))
    except (ValueError, LookupError, TypeError):
        raise InputError("is damaged; delete it, and `run --resume` will write it anew", file=path) from None


def _clear_up_after_a_kill(path: Path) -> None:
    """Optuna would wait for its own lock, and then write on from the middle of a line."""
    for lock in path.parent.glob(f"{path.name}.lock*"):
        lock.unlink()
    if path.exists():
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkilltuneError(f"{path}: cannot be written: {error.strerror}; what was stored is intact") from None
