import sqlite3
from contextlib import closing

import pytest

from skilltune.errors import InputError
from skilltune.store import Ledger, create_run, open_run


def test_runs_begun_in_one_second_get_their_own_folders(tmp_path):
    stores = [create_run(tmp_path, kind) for kind in ("run", "run", "eval")]
    assert len({store.id for store in stores}) == 3
    assert open_run(tmp_path, None).id == stores[1].id
    assert open_run(tmp_path, f"skilltune/{stores[0].id}").id == stores[0].id
    with pytest.raises(InputError, match="no run 'nope'"):
        open_run(tmp_path, "nope")


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    store = create_run(tmp_path, "run")
    store.close()
    with closing(sqlite3.connect(store.folder / "run.db")) as db:
        db.execute("pragma user_version = 2")
    with pytest.raises(InputError, match="newer skilltune"):
        open_run(tmp_path, None)
    (store.folder / "run.db").write_text("not a database, but long enough to be read as one" * 9)
    with pytest.raises(InputError, match="cannot be opened"):
        open_run(tmp_path, None)


def test_the_ledger_counts_each_run_once(tmp_path):
    for run in ("a", "a", "b"):
        with closing(Ledger(tmp_path)) as ledger:
            ledger.record_use(run, "val")
    assert (Ledger(tmp_path).uses("val"), Ledger(tmp_path).uses("test")) == (2, 0)
