"""One run's folder and database."""

import itertools
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from skilltune.errors import InputError
from skilltune.liveness import holding, is_held
from skilltune.models import Usage
from skilltune.skill import Edit, StartFiles
from skilltune.store.database import explaining, make_runs_folder, open_database, transaction
from skilltune.store.digests import SkillDigests
from skilltune.store.estimates import Cut
from skilltune.store.eval_records import Evaluation
from skilltune.store.migration import with_claim, with_losses
from skilltune.store.records import HELD_OUT_PHASES, Effort, Quality, Rollout, RolloutRow, SentToModel
from skilltune.store.resume_records import (
    Branch,
    Checkpoint,
    DocstringReads,
    FaultsToRetry,
    LoggedStep,
    Spending,
    Successor,
)
from skilltune.store.run_records import (
    BestSoFar,
    ChangedFile,
    FinalCandidate,
    Heartbeat,
    ProposalResult,
    RunInputs,
    RunResult,
    SearchEstimates,
    StoredCandidate,
)

Record = TypeVar("Record", bound=BaseModel)

FORMAT_VERSION = 2  # 1 has no effort
_SCHEMA = """
create table if not exists rollouts (
    id integer primary key, task text, candidate text, model text, phase text, status text, score real, problem text,
    answer text, code text, transcript text, trace text, prompt_tokens integer, reply_tokens integer,
    dollars real, seconds real, ran_first_try integer, errors text, missing_names text, loaded integer,
    replayable integer, judgement text, effort text
);
create table if not exists records (kind text, key text, json text, primary key (kind, key));
"""
_JSON_COLUMNS = ("answer", "code", "transcript", "trace", "errors", "missing_names", "judgement", "effort")
_JUDGES = "coalesce(json_extract(judgement, '$.usage.{}'), 0)"
_WORKED_OUT = {
    "judge_tokens": f"{_JUDGES.format('prompt_tokens')} + {_JUDGES.format('reply_tokens')}",
    "judge_dollars": _JUDGES.format("dollars"),
}
_PARTS: dict[str, type[BaseModel]] = {"usage": Usage, "quality": Quality}
EVAL_PREFIX = "eval-"
_RUNNING_LOCK = "running.lock"


class Table(Generic[Record]):
    """A run's records of one kind, by key. A table that holds a single record needs no key."""

    def __init__(self, store: "RunStore", kind: str, model: type[Record]) -> None:
        self.kind = kind
        self._store = store
        self._model = model

    def put(self, record: Record, key: str = "") -> None:
        """Stores the record. One that is put again keeps its place in the order."""
        self._store.write(
            "insert into records values (?, ?, ?) on conflict (kind, key) do update set json = excluded.json",
            [self.kind, key, record.model_dump_json()],
        )

    def get(self, key: str = "") -> Record | None:
        return next(iter(self._read("select json from records where kind = ? and key = ?", key)), None)

    def all(self) -> list[Record]:
        """Every record, in the order in which they were put."""
        return self._read("select json from records where kind = ? order by rowid")

    def count(self) -> int:
        return int(self._store.query("select count(*) as count from records where kind = ?", self.kind)[0]["count"])

    def delete(self, key: str | None = None) -> None:
        """Removes every record, unless one is named."""
        self._store.write("delete from records where kind = ? and key = coalesce(?, key)", [self.kind, key])

    def _read(self, sql: str, *parameters: str) -> list[Record]:
        rows = self._store.query(sql, self.kind, *parameters)
        try:
            return [self._model.model_validate_json(row["json"]) for row in rows]
        except ValidationError:
            raise InputError(f"its {self.kind} record cannot be read", file=self._store.path) from None


class RunStore:
    """Everything that one run or eval keeps: its rollouts, its tables of records, and the files beside them."""

    def __init__(self, folder: Path, *, running: bool = False) -> None:
        self.id = folder.name
        self.folder = folder
        self.is_eval = self.id.startswith(EVAL_PREFIX)
        self.path = folder / "run.db"
        self.study_file = folder / "study.log"
        self.skill_folder = folder / "skill"  # the result, as a client would get it
        self.start_archive = folder / "start.tar"  # not a folder, which test runners would collect
        with ExitStack() as opened:
            if running and not opened.enter_context(holding(folder / _RUNNING_LOCK)):
                raise InputError(f"the run {self.id} is still going, in another process")
            self._db = opened.enter_context(closing(open_database(self.path, _SCHEMA, FORMAT_VERSION)))
            self._open = opened.pop_all()
        self._lock = threading.RLock()
        # The kinds are part of the stored format.
        self.inputs = Table(self, "inputs", RunInputs)
        self.start = Table(self, "start", StartFiles)
        self.candidates = Table(self, "candidate", StoredCandidate)
        self.edits = Table(self, "edit", Edit)
        self.proposals = Table(self, "verdict", ProposalResult)
        self.best_so_far = Table(self, "standing", BestSoFar)
        self.estimates = Table(self, "appraisal", SearchEstimates)
        self.heartbeat = Table(self, "pulse", Heartbeat)
        self.cut = Table(self, "cut", Cut)
        self.result = Table(self, "result", RunResult)
        self.eval_result = Table(self, "result", Evaluation)
        self.final_candidate = Table(self, "ending", FinalCandidate)
        self.changed_files = Table(self, "file", ChangedFile)
        self.digests = Table(self, "digests", SkillDigests)
        self.applied_edits = Table(self, "applied", Edit)
        self.checkpoint = Table(self, "conclusion", Checkpoint)
        self.steps = Table(self, "step", LoggedStep)
        self.early_proposals = Table(self, "early", Edit)
        self.spending = Table(self, "spending", Spending)
        self.faults_to_retry = Table(self, "retry", FaultsToRetry)
        self.docstring_reads = Table(self, "seen", DocstringReads)
        self.branches = Table(self, "branch", Branch)
        self.successor = Table(self, "successor", Successor)
        self.sent = Table(self, "sent", SentToModel)

    def is_running(self) -> bool:
        return is_held(self.folder / _RUNNING_LOCK)

    def hold_still(self) -> None:
        """Freezes the view: from now on, reads see the database as it is at the first of them."""
        self._db.conn.execute("begin")

    @contextmanager
    def together(self) -> Iterator[None]:
        """A transaction: a reader sees all of the writes within it or none."""
        with self._lock, transaction(self._db, self.path):
            yield

    def add_rollout(self, rollout: Rollout) -> None:
        row = rollout.model_dump()
        row |= row.pop("usage") | row.pop("quality")
        row |= {column: json.dumps(row[column]) for column in _JSON_COLUMNS}
        with self.together():
            if not self._keeps_effort():  # only now, so that reading an older run leaves it as it was
                self._db.execute("alter table rollouts add column effort text")
                self._db.execute(f"pragma user_version = {FORMAT_VERSION}")
            self.write(f"insert into rollouts ({', '.join(row)}) values (:{', :'.join(row)})", row)
            for form in (SentToModel(model=rollout.model, **dict(sent)) for sent in rollout.sent):
                self.sent.put(form, form.model_dump_json())

    def _keeps_effort(self) -> bool:
        return bool(self.query("pragma user_version")[0]["user_version"] > 1)

    def rollout(self, number: int) -> Rollout:
        rows = self.query("select * from rollouts where id = ?", min(number, 2**63 - 1))
        if not rows:
            raise InputError(f"{self.id} has no rollout {number}")
        row = rows[0] | {column: json.loads(rows[0].get(column) or "null") for column in _JSON_COLUMNS}
        parts = {name: {key: row.pop(key) for key in part.model_fields if key in row} for name, part in _PARTS.items()}
        del row["id"]
        return Rollout.model_validate(row | parts)

    def rollout_rows(self, after: int = 0) -> list[RolloutRow]:
        sources = _WORKED_OUT if self._keeps_effort() else _WORKED_OUT | {"effort": "null"}
        columns = ", ".join(f"{sources.get(name, name)} as {name}" for name in RolloutRow._fields[1:])
        rows = self.query(f"select id as number, {columns} from rollouts where id > ? order by id", after)
        for row in rows:
            row["loaded"] = None if row["loaded"] is None else bool(row["loaded"])
            row["effort"] = (effort := json.loads(row["effort"] or "null")) and Effort(**effort)
        return [RolloutRow(**row | {key: json.loads(row[key]) for key in ("errors", "missing_names")}) for row in rows]

    def read_result(self) -> RunResult | None:
        """The run's result in today's form, whichever release stored it."""
        result, inputs = self.result.get(), self.inputs.get()
        return with_claim(with_losses(result, inputs.config.objective)) if result and inputs else None

    def read_successor(self) -> str | None:
        """The run that took this one over. It is named before it is stored, so a kill may have left it unmade."""
        if not (named := self.successor.get()) or named.run not in run_names(self.folder.parent):
            return None
        with closing(RunStore(self.folder.with_name(named.run))) as successor:
            return named.run if successor.inputs.count() else None

    def copy_training_rollouts(self, other: "RunStore") -> None:
        """Takes over the scored rollouts of another run's search, with the candidates and edits that they name."""
        for row in other.rollout_rows():
            if row.score is not None and row.phase not in ("replay", *HELD_OUT_PHASES):
                self.add_rollout(other.rollout(row.number))
        for candidate in other.candidates.all():
            self.candidates.put(candidate, candidate.id)
        for edit in other.edits.all():
            self.edits.put(edit, edit.id)

    def write(self, sql: str, parameters: Sequence[object] | dict[str, object]) -> None:
        with self.together():
            self._db.execute(sql, parameters)

    def close(self) -> None:
        with self._lock:
            self._open.close()

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        with self._lock, explaining(self.path, "read"):
            cursor = self._db.conn.execute(sql, parameters)
            return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]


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


def run_names(runs: Path, *, with_evals: bool = False) -> list[str]:
    """The names of a workspace's runs, oldest first."""
    names = (db.parent.name for db in runs.glob("*/run.db"))
    return sorted(name for name in names if with_evals or not name.startswith(EVAL_PREFIX))


def open_run(runs: Path, name: str | None) -> RunStore:
    """Opens the latest run unless one is named. Its branch's name will do."""
    if name and (runs / Path(name).name / "run.db").is_file():
        return RunStore(runs / Path(name).name)
    names = run_names(runs)
    if not names:
        raise InputError("this workspace has no runs yet; `skilltune run` starts one")
    if name:
        raise InputError(f"there is no run {name!r}; the latest are {', '.join(names[-3:])}")
    return RunStore(runs / names[-1])
