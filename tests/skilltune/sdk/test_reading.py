import pytest

from skilltune.sdk import layout_problem, read_sdk, symbols_used
from tests.skilltune.support.shop import FILES, write_files

TABLE = "shop._store.Table"


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    return read_sdk(write_files(tmp_path_factory.mktemp("sdk"), FILES), ["shop"])


def test_follows_what_is_returned(sdk):
    names = ("shop.connect", "shop.Store.__getitem__", "shop.Store.main", f"{TABLE}.insert")
    assert [sdk.symbols[name].returns for name in names] == ["shop.Store", TABLE, TABLE, TABLE]
    row, *_, upsert, _ = sdk.symbols[f"{TABLE}.insert"].parameters
    assert (row.name, row.required, row.annotation) == ("row", True, "dict[str, object]")
    assert (upsert.kind, upsert.required) == ("keyword-only", False)


def test_an_inherited_method_is_one_symbol_under_all_its_names(sdk):
    assert [name for name, symbol in sdk.symbols.items() if symbol.qualified_name == "_Rows.count"] == [
        f"{TABLE}.count"
    ]
    assert sdk.find("shop._store.View.count").name == f"{TABLE}.count"
    assert sdk.find("shop._store.Store.close").name == "shop.Store.close"
    assert sdk.find("shop._store.View.insert") is None


def test_members_are_known_only_where_the_source_shows_them_all(sdk, tmp_path):
    assert sdk.members[TABLE] == {"count", "insert", "close", "last"}
    assert {"LOW", "HIGH"} <= sdk.members["shop._store"]
    other = read_sdk(
        write_files(tmp_path, {"x.py": "import other\nclass A(other.Base): ...\nclass B(A): ..."}), ["x.py"]
    )
    assert (list(other.symbols), list(other.members)) == (["x.A", "x.B"], ["x"])


def test_traces_which_class_a_method_is_called_on(sdk):
    def used(turns):
        return symbols_used(sdk, *turns)

    assert used(["import shop as s\ndb = s.connect(1)", "db['a'].insert({}).close()"]) == [
        "shop.connect", "shop.Store.__getitem__", f"{TABLE}.insert", f"{TABLE}.close"
    ]  # fmt: skip
    assert used(["from shop import Store\nwith Store() as s: s.log.count()"]) == ["shop.Store", f"{TABLE}.count"]
    assert used(["import os\nos.close(1)\nrows.insert(0, 1)"]) == []


def test_a_file_that_does_not_parse_costs_only_itself(tmp_path):
    files = {"p/__init__.py": "", "p/a.py": "\ndef (", "p/b.py": b"# coding: latin-1\ndef f(cls):\n '\xe9'"}
    sdk = read_sdk(write_files(tmp_path, files), ["p"])
    assert [(s.name, s.signature, s.docstring) for s in sdk.symbols.values()] == [("p.b.f", "(cls)", "é")]
    assert set(sdk.sources) == set(files)
    assert "p/a.py does not parse" in sdk.notes[0]
    assert "p.a" not in sdk.members


def test_a_compiled_module_is_read_from_its_stub(tmp_path):
    stub = "from typing import overload\n@overload\ndef f(a: int) -> int: ...\n@overload\ndef f(a: str) -> str: ..."
    files = {"p/__init__.py": "from p._c import f", "p/_c.pyi": stub, "p/_c.abi3.so": b"\0"}
    symbol = read_sdk(write_files(tmp_path, files), ["p"]).symbols["p.f"]
    assert (symbol.file, symbol.signature) == ("p/_c.pyi", "(a: int) -> int")


def test_packages_that_re_export_each_other(tmp_path):
    files = {
        "a/front/__init__.py": "from back import go\n__all__ = ['go']",
        "a/front/tools.py": "from back.go import *",
        "b/back/__init__.py": "from back.go import go",
        "b/back/go.py": "def go(): ...",
    }
    assert list(read_sdk(write_files(tmp_path, files), ["a/front", "b/back"]).symbols) == ["front.go"]
    assert read_sdk(tmp_path, ["a/front"]).notes == ("front re-exports 1 names of back; add its folder to sdk.path",)


@pytest.mark.parametrize(
    ("packages", "cause"),
    [(["src"], "no import package"), (["src/p/sub"], "larger package"), (["src/p", "old/p"], "both be imported as p")],
)
def test_refuses_what_would_be_imported_by_another_name(tmp_path, packages, cause):
    write_files(tmp_path, dict.fromkeys(["src/p/__init__.py", "src/p/sub/__init__.py", "old/p/__init__.py"], ""))
    assert cause in layout_problem(tmp_path, packages)
