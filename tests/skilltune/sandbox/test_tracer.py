import sys

import pytest

from tests.skilltune.support.pythons import python_or_skip

CORE = """
import asyncio, dataclasses, functools
from concurrent.futures import ThreadPoolExecutor

def logged(function):
    def wrapper(*args):
        return function(*args)
    return wrapper

def find(*_): pass
def search(): find()
def search_all():
    with ThreadPoolExecutor() as pool:
        pool.submit(find)
@logged
def first(): pass
@logged
def second(): pass
@functools.cache
def cached(): pass
async def fetch(): pass
async def fetch_all(): await asyncio.gather(fetch())
def rows(): yield 1
def all_rows(): return rows()
def fails():
    try: raise KeyError
    finally: find()
def recovers():
    try: raise KeyError
    except KeyError: pass
def no_rows(): raise KeyError; yield
async def fails_later(): await asyncio.sleep(0.001); raise KeyError
async def stream(): yield None
def calls(function): function()

class Base:
    def count(self): pass
class View(Base): pass
@dataclasses.dataclass
class Table(Base):
    def insert(self): pass
    @classmethod
    def open(cls): return cls()
    @property
    def size(self): return 0

find()
"""
NAMES = ["find", "search", "first", "second", "cached", "fetch", "rows", "absent"]
NAMES += ["fails", "recovers", "no_rows", "fails_later", "stream", "calls"]
NAMES += ["Table", "Table.insert", "Table.open", "Table.size", "Table.count"]


@pytest.fixture
def session(start, write, tmp_path):
    write("kit/core.py", CORE)
    write("kit/__init__.py", "from kit.core import *")
    return start(import_paths=[tmp_path], watch=[*(f"kit.{name}" for name in NAMES), "absent.f", "math.sqrt"])


@pytest.mark.parametrize(
    ("code", "direct", "indirect"),
    [
        ("from kit.core import find as f; f(); kit.first(); kit.cached()", "find first cached", ""),
        ("kit.search(); kit.find", "search", "find"),
        ("kit.search_all(); await kit.fetch_all(); list(kit.all_rows())", "", "find fetch rows"),
        ("kit.ThreadPoolExecutor().submit(kit.find).result(); kit.asyncio.run(kit.fetch())", "find fetch", ""),
        ("t = kit.Table.open(); t.insert(); t.size; kit.View().count()", "Table.open Table.insert Table.size", "Table"),
        ("kit.Table().count(); submit(kit.rows())", "Table Table.count rows", ""),
    ],
)
def test_calls_are_seen_and_attributed(session, code, direct, indirect):
    result = session.run(f"import kit; {code}")
    assert result.error is None
    assert result.called_directly == {f"kit.{name}" for name in direct.split()}
    assert result.called - result.called_directly == {f"kit.{name}" for name in indirect.split()}


@pytest.mark.parametrize("python", [sys.executable, "python3.9", "python3.14"])
def test_a_call_that_only_raised_has_not_returned(start, write, tmp_path, python):
    python = python_or_skip(python)
    write("kit.py", CORE)
    session = start(python=python, import_paths=[tmp_path], watch=[*(f"kit.{name}" for name in NAMES), "math.sqrt"])
    session.setup("import kit, math")
    for code in ("kit.fails()", "list(kit.no_rows())", "await kit.fails_later()", "math.sqrt(-1)", "kit.first(1)"):
        result = session.run(code)
    assert result.returned == {"kit.find"}
    assert result.called_directly == {"kit.fails", "kit.no_rows", "kit.fails_later", "math.sqrt", "kit.first"}
    session.run("kit.recovers(); next(kit.rows()); await kit.fetch(); await kit.stream().__anext__(); math.sqrt(1)")
    result = session.run("kit.first(); kit.calls(lambda: submit(1))")
    returned = {f"kit.{name}" for name in ("find", "recovers", "rows", "fetch", "stream", "first", "calls")}
    assert result.returned == returned | {"math.sqrt"}


def test_only_runs_count_and_they_add_up(session):
    session.setup("import kit; pool = kit.ThreadPoolExecutor(1); pool.submit(kit.second).result()")
    assert session.run("pool.submit(kit.first).result()").called == {"kit.first"}
    session.check("kit.find(); pool.submit(kit.find).result()")
    assert session.run("import math; math.sqrt(4)").called_directly == {"kit.first", "math.sqrt"}


def test_nothing_is_traced_when_nothing_is_watched(start):
    assert start().run("import sys; sys.gettrace(), sys.getprofile()").answer == [None, None]
