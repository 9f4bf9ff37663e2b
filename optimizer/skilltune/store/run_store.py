"""One run's folder and database."""

import itertools
import json
import threading
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from skilltune.errors import InputError
from skilltune.store.database import make_runs_folder, open_database
from skilltune.store.records import Rollout

Record = TypeVar("Record", bound=BaseModel)

_SCHEMA = """
create table rollouts (
    id integer primary key, task text, candidate text, phase text, status text, score real, problem text,
    answer text, code text, transcript text, prompt_tokens integer, reply_tokens integer, dollars real,
    seconds real, ran_first_try integer, errors text, missing_names text
);
create table records (kind text, key text, json text, primary key (kind, key));
"""
_JSON_COLUMNS = ("answer", "code", "transcript", "errors", "missing_names")
_EVAL_PREFIX = "eval-"


class RunStore:
    def __init__(self, folder: Path) -> None:
        self.id = folder.name
        self.folder = folder
        self._db = open_database(folder / "run.db", _SCHEMA)
        self._lock = threading.Lock()

    def add_rollout(self, rollout: Rollout) -> None:
        row = rollout.model_dump()
        row |= row.pop("usage") | row.pop("quality")
        self._insert("rollouts", row | {column: json.dumps(row[column]) for column in _JSON_COLUMNS})

    def put(self, kind: str, key: str, record: BaseModel) -> None:
        self._insert("records", {"kind": kind, "key": key, "json": record.model_dump_json()})

    def get(self, kind: str, model: type[Record]) -> list[Record]:
        """In the order in which they were put."""
        with self._lock:
            rows = list(self._db.table("records").rows_where("kind = ?", [kind], order_by="rowid"))
        return [model.model_validate_json(row["json"]) for row in rows]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _insert(self, table: str, row: dict[str, Any]) -> None:
        with self._lock, self._db.atomic():
            self._db.table(table).insert(row, replace=True)


def create_run(runs: Path, kind: Literal["run", "eval"]) -> RunStore:
    make_runs_folder(runs)
    stem = f"{_EVAL_PREFIX if kind == 'eval' else ''}{datetime.now():%Y%m%d-%H%M%S}"
    for repeat in itertools.count(1):
        folder = runs / (stem if repeat == 1 else f"{stem}-{repeat}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return RunStore(folder)


def open_run(runs: Path, name: str | None) -> RunStore:
    """The latest run unless one is named. Its branch's name will do."""
    names = sorted(db.parent.name for db in runs.glob("*/run.db") if not db.parent.name.startswith(_EVAL_PREFIX))
    if not names:
        raise InputError("this workspace has no runs yet; `skilltune run` starts one")
    wanted = Path(name).name if name else names[-1]
    if wanted not in names:
        raise InputError(f"there is no run {name!r}; the latest are {', '.join(names[-3:])}")
    return RunStore(runs / wanted)
