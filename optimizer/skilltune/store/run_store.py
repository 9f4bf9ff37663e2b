"""One run's folder and database."""

import itertools
import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from skilltune.errors import InputError
from skilltune.models import Usage
from skilltune.store.database import explaining, make_runs_folder, open_database, transaction
from skilltune.store.liveness import holding, is_held
from skilltune.store.records import Quality, Rollout, RolloutRow

Record = TypeVar("Record", bound=BaseModel)

_SCHEMA = """
create table if not exists rollouts (
    id integer primary key, task text, candidate text, model text, phase text, status text, score real, problem text,
    answer text, code text, transcript text, trace text, prompt_tokens integer, reply_tokens integer,
    dollars real, seconds real, ran_first_try integer, errors text, missing_names text, loaded integer,
    replayable integer, judgement text
);
create table if not exists records (kind text, key text, json text, primary key (kind, key));
"""
_JSON_COLUMNS = ("answer", "code", "transcript", "trace", "errors", "missing_names", "judgement")
_JUDGES = "coalesce(json_extract(judgement, '$.usage.{}'), 0)"
_WORKED_OUT = {
    "judge_tokens": f"{_JUDGES.format('prompt_tokens')} + {_JUDGES.format('reply_tokens')}",
    "judge_dollars": _JUDGES.format("dollars"),
}
_PARTS: dict[str, type[BaseModel]] = {"usage": Usage, "quality": Quality}
EVAL_PREFIX = "eval-"
_RUNNING_LOCK = "running.lock"

CHECKING_LOCK = "checking.lock"  # in runs/, for the time before a run has a folder


class RunStore:
    def __init__(self, folder: Path, *, running: bool = False) -> None:
        self.id = folder.name
        self.folder = folder
        self.is_eval = self.id.startswith(EVAL_PREFIX)
        self._path = folder / "run.db"
        with ExitStack() as opened:
            if running and not opened.enter_context(holding(folder / _RUNNING_LOCK)):
                raise InputError(f"the run {self.id} is still going, in another process")
            self._db = opened.enter_context(closing(open_database(self._path, _SCHEMA)))
            self._open = opened.pop_all()
        self._lock = threading.RLock()

    def is_running(self) -> bool:
        return is_held(self.folder / _RUNNING_LOCK)

    def hold_still(self) -> None:
        """From now on, reads see the database as it is at the first of them."""
        self._db.conn.execute("begin")

    @contextmanager
    def together(self) -> Iterator[None]:
        """A reader sees all of these writes or none."""
        with self._lock, transaction(self._db, self._path):
            yield

    def add_rollout(self, rollout: Rollout) -> None:
        row = rollout.model_dump()
        row |= row.pop("usage") | row.pop("quality")
        row |= {column: json.dumps(row[column]) for column in _JSON_COLUMNS}
        with self.together():
            self._db.execute(f"insert into rollouts ({', '.join(row)}) values (:{', :'.join(row)})", row)

    def rollout(self, number: int) -> Rollout:
        rows = self._query("select * from rollouts where id = ?", min(number, 2**63 - 1))
        if not rows:
            raise InputError(f"{self.id} has no rollout {number}")
        row = rows[0] | {column: json.loads(rows[0][column]) for column in _JSON_COLUMNS}
        parts = {name: {key: row.pop(key) for key in part.model_fields if key in row} for name, part in _PARTS.items()}
        del row["id"]
        return Rollout.model_validate(row | parts)

    def rollout_rows(self, after: int = 0) -> list[RolloutRow]:
        columns = ", ".join(f"{_WORKED_OUT.get(name, name)} as {name}" for name in RolloutRow._fields[1:])
        rows = self._query(f"select id as number, {columns} from rollouts where id > ? order by id", after)
        for row in rows:
            row["loaded"] = None if row["loaded"] is None else bool(row["loaded"])
        return [RolloutRow(**row | {key: json.loads(row[key]) for key in ("errors", "missing_names")}) for row in rows]

    def put(self, kind: str, key: str, record: BaseModel) -> None:
        """A record that is put again keeps its place in the order."""
        with self.together():
            self._db.execute(
                "insert into records values (?, ?, ?) on conflict (kind, key) do update set json = excluded.json",
                [kind, key, record.model_dump_json()],
            )

    def get(self, kind: str, model: type[Record]) -> list[Record]:
        """In the order in which they were put."""
        return self._parse(kind, model, self._query("select json from records where kind = ? order by rowid", kind))

    def find(self, kind: str, key: str, model: type[Record]) -> Record | None:
        rows = self._query("select json from records where kind = ? and key = ?", kind, key)
        return next(iter(self._parse(kind, model, rows)), None)

    def count(self, kind: str) -> int:
        return int(self._query("select count(*) as count from records where kind = ?", kind)[0]["count"])

    def forget(self, kind: str, key: str | None = None) -> None:
        """Every record of the kind, unless one is named."""
        with self.together():
            self._db.execute("delete from records where kind = ? and key = coalesce(?, key)", [kind, key])

    def latest(self, kind: str, model: type[Record]) -> Record | None:
        return next(reversed(self.get(kind, model)), None)

    def close(self) -> None:
        with self._lock:
            self._open.close()

    def _query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        with self._lock, explaining(self._path, "read"):
            cursor = self._db.conn.execute(sql, parameters)
            return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

    def _parse(self, kind: str, model: type[Record], rows: list[dict[str, Any]]) -> list[Record]:
        try:
            return [model.model_validate_json(row["json"]) for row in rows]
        except ValidationError:
            raise InputError(f"its {kind} record cannot be read", file=self._path) from None


def create_run(runs: Path, kind: Literal["run", "eval"]) -> RunStore:
    make_runs_folder(runs)
    stem = f"{EVAL_PREFIX if kind == 'eval' else ''}{datetime.now():%Y%m%d-%H%M%S}"
    for repeat in itertools.count(1):
        folder = runs / (stem if repeat == 1 else f"{stem}-{repeat}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return RunStore(folder, running=True)


def run_names(runs: Path) -> list[str]:
    """Oldest first, without the evals."""
    return sorted(db.parent.name for db in runs.glob("*/run.db") if not db.parent.name.startswith(EVAL_PREFIX))


def open_run(runs: Path, name: str | None) -> RunStore:
    """The latest run unless one is named. Its branch's name will do."""
    if name and (runs / Path(name).name / "run.db").is_file():
        return RunStore(runs / Path(name).name)
    names = run_names(runs)
    if not names:
        raise InputError("this workspace has no runs yet; `skilltune run` starts one")
    if name:
        raise InputError(f"there is no run {name!r}; the latest are {', '.join(names[-3:])}")
    return RunStore(runs / names[-1])
