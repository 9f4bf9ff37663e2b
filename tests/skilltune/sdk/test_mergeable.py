"""What a maintainer asks of a signature change: overrides, attribute hooks, defaults, types and version notes hold."""

import re
import subprocess
import sys

import pytest

from skilltune.sdk import read_sdk
from skilltune.sdk import transforms as t


@pytest.fixture
def change(tmp_path):
    def change(source, *changes):
        (tmp_path / "acme.py").write_text(source)
        sdk = read_sdk(tmp_path, ["acme.py"])
        for each in changes:
            sdk = t.apply_api_change(sdk, each)
        (tmp_path / "acme.py").write_bytes(sdk.sources["acme.py"])
        assert run(tmp_path, "".join(t.smoke_script(sdk, each) for each in changes)) == ""
        return sdk.sources["acme.py"].decode()

    return change


def run(folder, code):
    return subprocess.run([sys.executable, "-SB", "-c", code], cwd=folder, capture_output=True, text=True).stderr


SCHEMA = """\
from abc import ABC, abstractmethod


class Schema(ABC):
    def dump(self, row: dict, *, many: bool = False) -> object:
        return row

    async def fetch(self, key: str) -> str:
        return key

    @classmethod
    def of(cls) -> str:
        return "base"

    @staticmethod
    def version() -> int:
        return 1

    @property
    def size(self) -> int:
        return 1

    @abstractmethod
    def check(self) -> bool: ...

    class Meta:
        pass
"""
HEIR = """
import acme, asyncio, inspect

class Safe(acme.Schema):
    def dump(self, row, *, many=True):
        return {k: v for k, v in row.items() if k != "password"}, many
    async def fetch(self, key):
        return "own"
    of = classmethod(lambda cls: "own")
    version = staticmethod(lambda: 2)
    size = property(lambda self: 2)
    check = lambda self: "own"

safe = Safe()
assert safe.serialize({"password": 1}) == ({}, True)
assert inspect.iscoroutinefunction(safe.get) and asyncio.run(safe.get("k")) == "own"
assert (Safe.make(), Safe.release(), safe.release(), safe.length, safe.verify()) == ("own", 2, 2, 2, "own")
"""


@pytest.mark.parametrize("source", [SCHEMA, re.sub(r": (dict|bool|str)| -> \w+", "", SCHEMA)], ids=["typed", "untyped"])
def test_a_second_name_reaches_an_override_with_its_own_defaults(change, tmp_path, source):
    names = {"dump": "serialize", "fetch": "get", "of": "make", "version": "release", "size": "length"}
    names["check"] = "verify"
    change(source, *(t.AliasName(symbol=f"acme.Schema.{old}", name=new) for old, new in names.items()))
    assert run(tmp_path, HEIR) == ""


@pytest.mark.parametrize(
    "asked",
    [
        t.Rename(symbol="acme.Schema.dump", name="serialize"),
        t.RenameKeyword(symbol="acme.Schema.dump", parameter="many", name="several"),
    ],
)
def test_what_others_override_is_renamed_only_if_it_is_final(change, asked):
    with pytest.raises(t.RefusedChangeError, match=r"only given an alias.*overrides"):
        change(SCHEMA, asked)
    assert asked.name in change(
        "from typing import final\n" + SCHEMA.replace("class Schema", "@final\nclass Schema"), asked
    )


HOOKS = """\
from datetime import date
from typing import cast


class Query:
    def __getattr__(self, field):
        return field

    def one_of(self): return 1


class Field(Query):
    def test(self): return 1


class Base:
    def size(self): return 1


class Proxy(Base):
    def __getattr__(self, name):
        return getattr(self.target, name)


class Kinds(type):
    def __getattr__(cls, name):
        return name


class Kind(metaclass=Kinds):
    def label(self): return 1


class Day:
    def __init__(self):
        self._date = date(2020, 1, 1)

    def __getattr__(self, name):
        if name in ("week", "quarter"):
            return 1
        if not name.startswith("_"):
            value = getattr(self._date, name, None)
            if value is not None:
                return value
        return cast(int, object.__getattribute__(self, name))

    def shift(self): return 1


def now(): return 1


def __getattr__(name):
    if name == "today":
        return 1
    raise AttributeError(name)
"""


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("Query.one_of", "is_in"),
        ("Field.test", "check"),
        ("Base.size", "length"),
        ("Kind.label", "title"),
        ("Day.shift", "week"),
        ("Day.shift", "replace"),
        ("now", "today"),
    ],
)
def test_a_name_that_a_hook_may_serve_is_not_taken(change, symbol, name):
    symbol = f"acme.{symbol}"
    for asked in (
        t.AliasName(symbol=symbol, name=name),
        t.PointTo(symbol=symbol, guess=f"{symbol.rpartition('.')[0]}.{name}"),
    ):
        with pytest.raises(t.RefusedChangeError, match="__getattr__"):
            change(HOOKS, asked)


def test_a_name_that_no_hook_serves_is_free(change, tmp_path):
    aliases = t.AliasName(symbol="acme.Day.shift", name="move"), t.AliasName(symbol="acme.now", name="current")
    change(HOOKS, *aliases, t.PointTo(symbol="acme.Day.shift", guess="acme.Day.add"))
    code = "import acme\nassert (acme.Day().move(), acme.current(), acme.Day().year) == (1, 1, 2020)\nacme.Day().add"
    assert run(tmp_path, code).endswith("use acme.Day.shift()\n")


@pytest.mark.parametrize("name", ["now", "format"])
def test_the_sandbox_refuses_a_name_that_a_base_from_another_library_may_have(change, tmp_path, name):
    (tmp_path / "other.py").write_text(
        "class Plain:\n    def now(self): pass\nclass Open:\n    def __getattr__(self, name): pass\n"
    )
    source = f"import other\nclass Own(other.{'Plain' if name == 'now' else 'Open'}):\n    def show(self): return 1\n"
    with pytest.raises(AssertionError, match=f"may answer to {name}"):
        change(source, t.AliasName(symbol="acme.Own.show", name=name))


TYPED = """\
from typing import overload

LIMIT = [3]


def multiples(base: int, how_many: int) -> list[int]:
    return [base * n for n in range(how_many)]


def head(rows: list[int], count: int = 5) -> list[int]:
    return rows[:count]


def tail(rows: list[int], count: int = LIMIT[0]) -> list[int]:
    return rows[-count:]


async def wait(seconds: float) -> float:
    return seconds


@overload
def same(value: int) -> int: ...
@overload
def same(value: str) -> str: ...
def same(value: "int | str") -> "int | str":
    return value


class Table:
    def find(self, text: str, count: int = 5) -> int:
        return count
"""
KEYWORDS = [
    t.AliasKeyword(symbol=f"acme.{symbol}", parameter=parameter, name=name)
    for symbol, parameter, name in [
        ("multiples", "how_many", "count"),
        ("multiples", "how_many", "n"),
        ("head", "count", "limit"),
        ("tail", "count", "limit"),
        ("wait", "seconds", "delay"),
        ("same", "value", "item"),
        ("Table.find", "count", "limit"),
    ]
]
CALLERS = """\
import acme

class Own(acme.Table):
    def find(self, text: str, count: int = 5) -> int:
        return 0

number: int = acme.same(1) + acme.Table().search("a", 2) + len(acme.multiples(7, how_many=3) + acme.head([], 1))  # new
acme.multiples(7)  # wrong
acme.multiples(7, None)  # wrong
acme.multiples(7, count=None)  # wrong
acme.head([], count=None)  # wrong
acme.head([], limit=None)  # wrong
acme.head([], limit="1")  # wrong
acme.head([], limit=1)  # new
text: str = acme.same(1)  # wrong
acme.Table().find()  # wrong
acme.Table().search()  # wrong
acme.Table().search(1)  # wrong
"""


def test_mypy_refuses_all_the_wrong_calls_that_it_did_and_no_right_one(change, tmp_path):
    def refused():
        command = [sys.executable, "-m", "mypy", "--strict", "--no-site-packages", "use.py"]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        return set(re.findall(r"(?m)^(\w+\.py:\d+): error", said))

    def marked(*words):
        return {f"use.py:{n}" for n, line in enumerate(CALLERS.splitlines(), 1) if line.endswith(words)}

    (tmp_path / "use.py").write_text(CALLERS)
    change(TYPED)
    assert refused() == marked("wrong", "new")
    change(TYPED, *KEYWORDS, t.AliasName(symbol="acme.Table.find", name="search"))
    assert refused() == marked("wrong")


def test_a_second_keyword_works_and_is_refused_beside_the_first(change, tmp_path):
    source = change(TYPED, *KEYWORDS)
    assert source.count("def _keyword_alias") == 1
    code = """import acme, asyncio, inspect
assert acme.multiples(7, count=2) == acme.multiples(7, n=2) == acme.multiples(7, 2) == [0, 7]
assert (acme.same(item=1), acme.Table().find("a", limit=1), acme.tail([1, 2], limit=1)) == (1, 1, [2])
assert inspect.iscoroutinefunction(acme.wait) and asyncio.run(acme.wait(delay=1)) == 1
"""
    assert run(tmp_path, code) == ""
    for call in ("multiples(7)", "multiples(7, 2, n=2)", "tail([], count=1, limit=2)", "head([], 1, limit=2)"):
        assert "TypeError" in run(tmp_path, f"import acme; acme.{call}")


def test_a_decorator_that_a_proposer_copies_is_read_as_an_alias(change, tmp_path):
    source = change(TYPED, KEYWORDS[0]).replace("def tail", '@_keyword_alias("limit", of="count")\ndef tail')
    assert t.infer_changes(read_sdk(tmp_path, ["acme.py"]), {"acme.py": source.encode()}) == [KEYWORDS[3]]


@pytest.mark.parametrize(
    ("source", "asked", "why"),
    [
        (TYPED, t.RenameKeyword(symbol="acme.multiples", parameter="base", name="step"), "would pass type checks"),
        (
            "import warnings\ndef old(a):\n    warnings.warn('Old', stacklevel=2)\n",
            t.AliasKeyword(symbol="acme.old", parameter="a", name="b"),
            "looks at its caller",
        ),
    ],
)
def test_a_keyword_that_would_cost_a_check_or_a_warning_is_refused(change, source, asked, why):
    with pytest.raises(t.RefusedChangeError, match=why):
        change(source, asked)


@pytest.mark.parametrize(
    "note",
    [
        ".. versionchanged:: 3.0\n        Renamed ``old`` to ``only``.\n\n        Pass ``only``.",
        ".. deprecated:: 3.0 Use ``only``.",
        "!!! version-added\n        The ``only`` parameter.",
        "Changed in version 3.0: ``only`` replaces\n    ``old``, and ``only`` is optional.",
        "History:\n        3.0 added ``only``.",
    ],
)
def test_a_renamed_keyword_leaves_version_notes_alone(change, note):
    docstring = f"Loads.\n\n    {note}\n\n    See ``only``.\n\n    :param only: A.\n    "
    source = f'def load(only=None):\n    """{docstring}"""\n    return 1\n'
    after = change(source, t.RenameKeyword(symbol="acme.load", parameter="only", name="fields"))
    assert f"{note}\n\n    See ``fields``.\n\n    :param fields: A." in after


STORE = """\
class Store:
    def table(self, name: str = "main"): return name
    def rows(self, name: str = "main", by=1): return name
    def count(self, name: str): return name
    def drop_table(self, name: str): return name
    def size(self, name: bytes): return name
    def grow(self, by): return by
"""


@pytest.mark.parametrize(
    ("method", "parameter", "value", "why"),
    [
        ("count", "name", "'users'", "may suit no user"),
        ("grow", "by", "1", "may suit no user"),
        ("drop_table", "name", "'main'", "destroys"),
        ("size", "name", "'main'", "does not fit"),
    ],
)
def test_a_default_must_be_the_sdks_own_and_destroy_nothing(change, method, parameter, value, why):
    with pytest.raises(t.RefusedChangeError, match=why):
        change(STORE, t.GiveDefault(symbol=f"acme.Store.{method}", parameter=parameter, value=value))


def test_a_default_that_the_methods_beside_it_have_is_given(change):
    after = change(STORE, t.GiveDefault(symbol="acme.Store.count", parameter="name", value="'main'"))
    assert 'def count(self, name: str = "main")' in after


@pytest.mark.parametrize(("parameter", "why"), [("return", "may return None"), ("sep", "may have `sep` as ','")])
def test_an_annotation_that_the_source_belies_is_refused(change, parameter, why):
    source = "def find(text, sep=','):\n    if not text:\n        return\n    return text.find(sep)\n"
    with pytest.raises(t.RefusedChangeError, match=why):
        change(source, t.Annotate(symbol="acme.find", parameter=parameter, annotation="int"))


def test_one_long_line_does_not_widen_the_new_code(change):
    source = "".join(f"a{n} = 1\n" for n in range(600)) + f"{'b' * 90} = 1\n" + TYPED
    after = change(source, t.PointTo(symbol="acme.multiples", guess="acme.list_all_of_the_multiples"))
    assert sum(len(line) > 79 for line in after.splitlines()) == 1


def test_an_export_brings_no_optional_package_into_a_plain_import(tmp_path):
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/__init__.py").write_text('"""Acme."""\n')
    (tmp_path / "acme/plugin.py").write_text("import mypy.plugin\n\ndef hook(): return 1\n")
    with pytest.raises(t.RefusedChangeError, match="importing acme would begin to need mypy"):
        t.apply_api_change(read_sdk(tmp_path, ["acme"]), t.Export(symbol="acme.plugin.hook", module="acme"))


def test_a_class_whose_repr_has_its_name_keeps_that_name(change):
    source = "class Base:\n    def __repr__(self): return type(self).__name__\nclass Table(Base): pass\n"
    with pytest.raises(t.RefusedChangeError, match="shows its own name"):
        change(source, t.Rename(symbol="acme.Table", name="Sheet"))
