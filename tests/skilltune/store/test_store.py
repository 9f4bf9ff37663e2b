import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from skilltune.errors import InputError
from skilltune.store import Rollout, WorkspaceStore, create_run, open_run
from skilltune.tasks import Task


def test_runs_begun_in_one_second_get_their_own_folders(tmp_path):
    stores = [create_run(tmp_path, kind) for kind in ("run", "run", "eval")]
    assert len({store.id for store in stores}) == 3
    assert open_run(tmp_path, None).id == stores[1].id
    assert open_run(tmp_path, f"skilltune/{stores[0].id}").id == stores[0].id
    with pytest.raises(InputError, match="no run 'nope'"):
        open_run(tmp_path, "nope")


@pytest.mark.parametrize("loaded", [True, False, None])
def test_a_rollout_keeps_whether_the_skill_was_loaded(tmp_path, loaded):
    with closing(create_run(tmp_path, "run")) as store:
        store.add_rollout(Rollout(task="a", candidate="c", phase="eval", status="failed", score=0, loaded=loaded))
        assert store.rollout(1).loaded is store.rollout_rows()[0].loaded is loaded


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    store = create_run(tmp_path, "run")
    store.close()
    with closing(sqlite3.connect(store.folder / "run.db")) as db:
        db.execute("pragma user_version = 3")
    with pytest.raises(InputError, match="newer skilltune"):
        open_run(tmp_path, None)
    (store.folder / "run.db").write_text("not a database, but long enough to be read as one" * 9)
    with pytest.raises(InputError, match="cannot be opened"):
        open_run(tmp_path, None)


def test_the_ledger_counts_each_run_once(tmp_path):
    for run in ("a", "a", "b"):
        with closing(WorkspaceStore(tmp_path)) as ledger:
            ledger.record_use(run, "val")
    assert (WorkspaceStore(tmp_path).uses("val"), WorkspaceStore(tmp_path).uses("test")) == (2, 0)


def test_runs_that_begin_together_share_a_new_workspace(tmp_path):
    tasks = [Task(id=str(number), prompt="?", expected=1, split="val") for number in range(20)]
    together = threading.Barrier(6)

    def begin(_):
        together.wait()
        with closing(WorkspaceStore(tmp_path)) as ledger, closing(create_run(tmp_path, "run")) as store:
            ledger.remember_splits(tasks)
            ledger.record_use(store.id, "val")

    with ThreadPoolExecutor(together.parties) as pool:
        list(pool.map(begin, range(together.parties)))
    with closing(WorkspaceStore(tmp_path)) as ledger:
        assert (ledger.uses("val"), len(ledger.splits())) == (6, 20)


@pytest.mark.parametrize(
    ("file", "commands"),
    [
        ("*/run.db", ["status", "diff", "show", "report", "apply", "publish --out pack", "run --resume"]),
        ("workspace.db", ["run", "try", "eval", "doctor", "tasks"]),
    ],
)
def test_every_command_names_a_newer_store(project, file, commands):
    runs = project.root / "runs"
    create_run(runs, "run").close()
    WorkspaceStore(runs).close()
    (path,) = runs.glob(file)
    with closing(sqlite3.connect(path)) as db:
        db.execute("pragma user_version = 3")
    for command in commands:
        refused = project.cli(*command.split())
        assert refused.exit_code == 2, command
        assert f"error: {path.relative_to(project.root)}: written by a newer skilltune" in refused.stderr, command
