import subprocess
import sys

import pytest

from skilltune.sdk import read_sdk
from skilltune.sdk import transforms as t

CORE = '''\
from typing import List, overload


class Table:
    def __init__(self, name="t"):
        self.name, self.log = name, []

    def insert(self, row: dict, count: int = 1):
        """Insert.

        Args:
            row: The row.
            count: How often.
        """
        return [row] * count

    def drop(self, column: str) -> None:
        self.log.append(column)


class View(Table):
    def insert(self, row: dict, count: int = 1):
        return "view", count


class AsyncTable:
    async def insert(self, row: dict, count: int = 1):
        return count


def pick(columns: List[str], sep):
    return sep.join(columns)


def hidden(sep="-"):
    """Hide.

    Args:
        sep: The mark.
    """
    return 1


@overload
def get(raw: int) -> int: ...
@overload
def get(raw: str) -> str: ...
def get(raw): return raw
def glue(sep="-"): return sep
def register(cls): return cls
@register
class Series:
    def head(self, n=1):
        """Filled in by the decorator."""
'''
FILES = {
    "__init__.py": "from .core import AsyncTable, Table, View, pick\n\n"
    '__all__ = ["AsyncTable", "Table", "View", "pick"]\n',
    "core.py": CORE,
    "core.pyi": "def pick(columns: list[str], sep): ...\ndef hidden(sep='-'): ...\ndef glue(sep='-'): ...\n",
    "extra.py": "from pkg import Table\n\n\ndef late():\n    return Table\n",
}
INSERT, PICK = "pkg.Table.insert", "pkg.pick"
LIMIT = t.AliasKeyword(symbol=INSERT, parameter="count", name="limit")
COLS = t.AliasKeyword(symbol=PICK, parameter="columns", name="cols")
MANY = t.AcceptOneOrMany(symbol=PICK, parameter="columns", takes="many")
SEP = t.GiveDefault(symbol=PICK, parameter="sep", value="'-'")
OLD = "import pkg\nassert pkg.Table().insert(1, count=2) == [1, 1] and pkg.pick(['ab'], sep='') == 'ab'\n"


@pytest.fixture(params=["\n"])
def sdk(tmp_path, request):
    (tmp_path / "pkg").mkdir()
    for name, text in FILES.items():
        (tmp_path / "pkg" / name).write_bytes(text.replace("\n", request.param).encode())
    return read_sdk(tmp_path, ["pkg"])


def run(sdk, folder, code):
    for file, data in sdk.sources.items():
        (folder / file).write_bytes(data)
    return subprocess.run([sys.executable, "-SB", "-c", code], cwd=folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("changes", "new"),
    [
        ([t.AliasName(symbol=INSERT, name="add")], "pkg.View().add(1) == ('view', 1) and pkg.AsyncTable.add"),
        ([t.Rename(symbol=PICK, name="choose")], "pkg.choose.__name__ == 'choose' and 'choose' in pkg.__all__"),
        (
            [t.Rename(symbol="pkg.Table", name="Sheet"), LIMIT],
            "pkg.Sheet().insert(1, limit=0) == [] and pkg.AsyncSheet",
        ),
        ([LIMIT], "pkg.View().insert(1, limit=3) == ('view', 3)"),
        ([t.RenameKeyword(symbol="pkg.Table", parameter="name", name="title")], "pkg.View(title='a').name == 'a'"),
        ([t.AliasKeyword(symbol="pkg.Table", parameter="name", name="title")], "pkg.View(title=None).name is None"),
        ([t.Export(symbol="pkg.core.hidden", module="pkg")], "pkg.hidden() == 1"),
        ([COLS, MANY, SEP], "pkg.pick(cols='ab') == 'ab' and pkg.pick(cols=['a', 'b']) == 'a-b'"),
        (
            [t.AcceptOneOrMany(symbol="pkg.Table.drop", parameter="column", takes="one")],
            "not (x := pkg.Table()).drop(['a', 'b']) and x.log == ['a', 'b']",
        ),
        (
            [t.Annotate(symbol=PICK, parameter="sep", annotation="str | None")],
            "pkg.pick.__annotations__['sep'] == 'str | None'",
        ),
        (
            [t.PointTo(symbol=INSERT, guess="pkg.Table.add"), t.PointTo(symbol=PICK, guess="pkg.choose")],
            "not hasattr(pkg.Table(), 'other')",
        ),
    ],
)
def test_both_spellings_work(sdk, tmp_path, changes, new):
    after = sdk
    for change in changes:
        after = t.apply_api_change(after, change)
    probes = "".join(t.smoke_script(after, change) for change in changes)
    respelled = "".join(t.rewrite_calls(OLD, sdk, change) or "" for change in changes)
    assert run(after, tmp_path, f"{OLD}assert {new}\n{probes}{respelled}") == ""
    assert t.breaking_changes(sdk, after) == []
    assert run(sdk, tmp_path, probes)


@pytest.mark.parametrize("sdk", ["\r\n"], indirect=True)
def test_stubs_docstrings_symbols_and_line_ends_follow(sdk, tmp_path):
    mark = t.AliasKeyword(symbol="pkg.core.hidden", parameter="sep", name="mark")
    after = t.apply_api_change(t.apply_api_change(sdk, mark), COLS)
    assert b"mark=..." in after.sources["pkg/core.pyi"]
    assert b"\n" not in after.sources["pkg/core.py"].replace(b"\r\n", b"")
    assert "sep: The mark. Also accepted as `mark`." in after.symbols[mark.symbol].docstring
    assert "required positional argument: 'columns'" in run(after, tmp_path, "import pkg; pkg.pick(sep='')")
    assert "got both" in run(after, tmp_path, "import pkg; pkg.core.hidden(1, mark=3)")
    assert read_sdk(tmp_path, ["pkg"]).symbols[mark.symbol].docstring == after.symbols[mark.symbol].docstring


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (t.AliasKeyword(symbol="pkg.core.Series.head", parameter="n", name="rows"), "no code in its body"),
        (t.GiveDefault(symbol="pkg.core.get", parameter="raw", value="1"), "overloads of get differ"),
        (t.AliasName(symbol=INSERT, name="log"), "already has"),
        (t.AliasName(symbol=INSERT, name="x = 1; y"), "not a public Python name"),
        (t.Export(symbol="pkg.extra.late", module="pkg"), "cycle"),
        (t.GiveDefault(symbol=PICK, parameter="sep", value="print()"), "not a Python literal"),
        (t.Annotate(symbol=PICK, parameter="sep", annotation="print()"), "not a plain type"),
        (t.Annotate(symbol=PICK, parameter="sep", annotation="Nope"), "no type named"),
        (t.AcceptOneOrMany(symbol=INSERT, parameter="count", takes="one"), "has a result"),
    ],
)
def test_unsafe_changes_are_refused(sdk, change, reason):
    with pytest.raises(t.RefusedChangeError, match=reason):
        t.apply_api_change(sdk, change)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("], sep):", "], sep='-'):", SEP),
        ("def pick(", "def choose(", t.Rename(symbol=PICK, name="choose")),
        ("    def drop", "    add = insert\n    def drop", t.AliasName(symbol=INSERT, name="add")),
        (
            "sep):\n    return sep",
            "glue):\n    return glue",
            t.RenameKeyword(symbol=PICK, parameter="sep", name="glue"),
        ),
    ],
)
def test_edits_by_hand_are_recognised(sdk, old, new, change):
    assert t.infer_changes(sdk, {"pkg/core.py": CORE.replace(old, new).replace("Insert.", "Add.").encode()}) == [change]


def test_other_edits_are_refused_and_breaks_are_found(sdk):
    edited = {"pkg/core.py": CORE.replace("str], sep)", "str])").encode()}
    with pytest.raises(t.RefusedChangeError, match=r"core\.py, line \d+.*def pick"):
        t.infer_changes(sdk, edited)
    broken = sdk.model_copy(update={"sources": sdk.sources | edited})
    assert t.breaking_changes(sdk, broken) == ["pkg.core.pick(sep): Parameter was removed"]


def test_only_a_header_marks_a_generated_file():
    assert t.is_generated(b"# -*- coding: utf-8 -*-\n# File generated from our OpenAPI spec\nx = 1\n")
    assert not t.is_generated(b"x = 1\n# Generated by hand\n")
