"""What callers of sqlite-utils rely on. Written for skilltune's example; these are not the library's own tests."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database, suggest_column_types
from sqlite_utils.db import NotFoundError, Table, View

BOLT = {"id": 1, "name": "bolt", "size": 8}
NUT = {"id": 2, "name": "nut", "size": 5}
PIN = {"id": 3, "name": "pin", "size": 2}


@pytest.fixture
def db() -> Iterator[Database]:
    with closing(Database(memory=True)) as database:
        yield database


@pytest.fixture
def parts(db: Database) -> Table:
    return db.table("parts").insert_all([BOLT, NUT], pk="id")


def test_a_write_reaches_the_file(tmp_path: Path) -> None:
    path = tmp_path / "parts.db"
    with closing(Database(path)) as db, closing(sqlite3.connect(path)) as reader:
        db.table("parts").insert(BOLT)
        assert reader.execute("select * from parts").fetchall() == [(1, "bolt", 8)]
        assert Database(reader).table_names() == ["parts"]


def test_a_database_needs_a_place() -> None:
    with pytest.raises(ValueError, match="memory"):
        Database()


def test_tables_and_views_are_found_by_name(db: Database, parts: Table) -> None:
    db.create_view("big", "select name from parts where size > 6")
    assert (db.table_names(), db.view_names()) == (["parts"], ["big"])
    assert [table.name for table in db.tables] == ["parts"]
    assert (type(db["parts"]), type(db["big"])) == (Table, View)
    assert list(db["big"].rows) == [{"name": "bolt"}]
    assert not db["absent"].exists()


def test_a_table_describes_itself(parts: Table) -> None:
    assert parts.columns_dict == {"id": int, "name": str, "size": int}
    assert [column.name for column in parts.columns] == ["id", "name", "size"]
    assert (parts.pks, parts.count) == (["id"], 2)


def test_insert_chains_and_refuses_a_taken_key(parts: Table) -> None:
    assert parts.insert(PIN).last_pk == 3
    with pytest.raises(sqlite3.IntegrityError):
        parts.insert(PIN)
    assert parts.insert(PIN | {"size": 0}, ignore=True).get(3) == PIN
    assert parts.insert(PIN | {"size": 0}, replace=True).get(3)["size"] == 0


def test_new_columns_are_added_only_on_request(parts: Table) -> None:
    with pytest.raises(sqlite3.OperationalError):
        parts.insert(PIN | {"metal": "tin"})
    assert parts.insert(PIN | {"metal": "tin"}, alter=True).get(1) == BOLT | {"metal": None}


def test_insert_all_takes_a_generator(parts: Table) -> None:
    assert parts.insert_all({"id": key} for key in range(10, 260)).count == 252


def test_get_takes_a_key_or_a_compound_one(db: Database, parts: Table) -> None:
    assert parts.get(2) == NUT
    assert db.table("pairs").insert(BOLT, pk=("id", "name")).get((1, "bolt")) == BOLT
    with pytest.raises(NotFoundError):
        parts.get(9)


def test_rows_are_filtered_ordered_and_limited(parts: Table) -> None:
    assert next(parts.rows) == BOLT
    assert list(parts.rows_where("size < ?", [6])) == list(parts.rows_where("name = :n", {"n": "nut"})) == [NUT]
    assert list(parts.rows_where(order_by="size", select="name", limit=1, offset=1)) == [{"name": "bolt"}]
    assert list(parts.pks_and_rows_where("size > 6")) == [(1, BOLT)]
    assert parts.count_where("size > ?", [6]) == 1


def test_update_and_upsert_keep_the_other_columns(parts: Table) -> None:
    parts.update(1, {"size": 9}).upsert({"id": 2, "size": 6}, pk="id").upsert_all([PIN], pk="id")
    assert list(parts.rows) == [BOLT | {"size": 9}, NUT | {"size": 6}, PIN]
    with pytest.raises(NotFoundError):
        parts.update(9, {"size": 1})


def test_rows_and_tables_are_deleted(db: Database, parts: Table) -> None:
    assert list(parts.insert(PIN).delete(1).delete_where("size < ?", [3]).rows) == [NUT]
    parts.drop()
    assert db.table_names() == []


def test_columns_are_added_renamed_and_dropped(parts: Table) -> None:
    parts.add_column("weight", float).transform(rename={"name": "label"}, drop={"size"})
    assert parts.columns_dict == {"id": int, "label": str, "weight": float}
    assert parts.get(1) == {"id": 1, "label": "bolt", "weight": None}


def test_tables_are_created_indexed_and_renamed(db: Database) -> None:
    bins = db.create_table("bins", {"id": int, "place": str}, pk="id").create_index(["place"], unique=True)
    assert [(index.columns, index.unique) for index in bins.indexes] == [(["place"], 1)]
    db.rename_table("bins", "boxes")
    assert db.table_names() == ["boxes"]


def test_query_gives_dicts_and_execute_a_cursor(db: Database, parts: Table) -> None:
    assert next(db.query("select name from parts where id = :id", {"id": 2})) == {"name": "nut"}
    assert db.execute("select name from parts where id = ?", [2]).fetchall() == [("nut",)]


def test_a_failed_transaction_leaves_nothing(db: Database, parts: Table) -> None:
    with pytest.raises(sqlite3.IntegrityError), db.atomic():
        parts.insert(PIN).insert(PIN)
    assert parts.count == 2


def test_lookup_adds_a_value_once(db: Database) -> None:
    assert [db.table("metals").lookup({"name": name}) for name in ("tin", "zinc", "tin")] == [1, 2, 1]


def test_full_text_search(parts: Table) -> None:
    assert [row["id"] for row in parts.enable_fts(["name"]).search("nut")] == [2]


def test_column_types_are_suggested() -> None:
    assert suggest_column_types([{"size": 1}, {"size": 1.5}]) == {"size": float}
