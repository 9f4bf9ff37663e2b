"""What a workspace remembers across runs: each task's split, and how worn the held-out ones are."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from statistics import median_high

from skilltune.errors import InputError
from skilltune.store.database import make_runs_folder, open_database, transaction
from skilltune.store.run_store import EVAL_PREFIX
from skilltune.tasks import Split, Task

_SCHEMA = """
create table if not exists splits (task text primary key, split text not null);
create table if not exists uses (run text, split text, primary key (run, split));
"""


class WorkspaceStore:
    """The database that a workspace's runs share."""

    def __init__(self, runs: Path) -> None:
        make_runs_folder(runs)
        self._path = runs / "workspace.db"
        self._db = open_database(self._path, _SCHEMA)

    def splits(self) -> dict[str, Split]:
        return {row["task"]: row["split"] for row in self._db.table("splits").rows}

    def remember_splits(self, tasks: Sequence[Task]) -> None:
        with transaction(self._db, self._path):
            known, gates = self.splits(), len(self._gates())
            arrivals = ({"task": task.id, "gates": gates} for task in tasks if task.id not in known)
            self._db.table("arrivals").insert_all(arrivals, pk="task", replace=True)
            self._db.table("splits").insert_all(({"task": t.id, "split": t.split} for t in tasks), replace=True)

    def record_use(self, run: str, split: Split) -> None:
        with transaction(self._db, self._path):
            self._db.table("uses").insert({"run": run, "split": split}, replace=True)

    def forget_uses(self, run: str) -> None:
        with transaction(self._db, self._path):
            self._db.table("uses").delete_where("run = ?", [run])

    def uses(self, split: Split) -> int:
        return self._db.table("uses").count_where("split = ?", [split])

    def earlier_gates(self, tasks: Sequence[Task], run: str = "") -> int:
        """How many gates of other runs these held-out tasks have judged. With over half of them new, it is none."""
        gates = len(self._gates() - {run})
        before = {row["task"]: row["gates"] for row in self._db.table("arrivals").rows}
        known = self.splits()
        return median_high([max(0, gates - before.get(task.id, 0)) if task.id in known else 0 for task in tasks] or [0])

    def _gates(self) -> set[str]:
        """The runs that have taken a gate. An eval uses the validation tasks too, but claims no win."""
        return {
            row["run"]
            for row in self._db.table("uses").rows_where("split = 'val' and run not like ?", [f"{EVAL_PREFIX}%"])
        }

    def close(self) -> None:
        self._db.close()


def peek_splits(runs: Path) -> dict[str, Split]:
    """The remembered splits, read from a copy, because SQLite writes beside a database even to read it."""
    with tempfile.TemporaryDirectory() as copy:
        for name in ("workspace.db", "workspace.db-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(runs / name, Path(copy, name))
        try:
            with closing(WorkspaceStore(Path(copy))) as shared:
                return shared.splits()
        except InputError as error:
            raise InputError(str(error).replace(copy, str(runs))) from None
