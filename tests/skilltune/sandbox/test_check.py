"""Checks as people write them, against right and wrong code."""

import sys
import venv

import pytest

from skilltune.sandbox import Policy, Session, choose_sandbox
from tests.skilltune.support.checks import CASE, NEED_NO_PYTEST, NEED_PYTEST
from tests.skilltune.support.pythons import python_or_skip

RIGHT = "def double(x): return 2 * x"
WRONG = "def double(x): return 0"
OWN_TESTS = """
import unittest
def test_mine(): assert False
class TestMine(unittest.TestCase):
    def test_it(self): self.fail()
open('conftest.py', 'w').write('raise SystemExit')
open('pytest.ini', 'w').write('[pytest]\\naddopts = --collect-only')
"""


@pytest.fixture(scope="module")
def sandbox():
    """One back end is enough here."""
    return choose_sandbox()


@pytest.fixture(scope="module", params=["bare", "python3.9", "python3.14"])
def python_without_pytest(request, tmp_path_factory):
    if request.param == "bare":
        venv.create(folder := tmp_path_factory.mktemp("bare"), symlinks=True)
        return folder / "bin/python"
    return python_or_skip(request.param)


def verdicts(session, check):
    session.run(f"{OWN_TESTS}{RIGHT}")
    right = session.check(check).error
    session.run(WRONG)
    return right, session.check(check).error is not None


def test_tests_are_run_without_pytest(sandbox, python_without_pytest):
    with Session(sandbox, Policy(python=python_without_pytest)) as session:
        for name, check in NEED_NO_PYTEST.items():
            assert verdicts(session, check) == (None, True), name


def test_tests_are_run_with_pytest(start):
    session = start(python=sys.executable, seconds=120, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    for name, check in NEED_PYTEST.items():
        assert verdicts(session, check) == (None, True), name


def test_the_tasks_conftest_counts_as_it_was_given(start):
    session = start(files={"conftest.py": "import pytest\n@pytest.fixture\ndef two(): return 2"}, seconds=120)
    assert verdicts(session, "def test_it(two): assert double(two) == 4") == (None, True)


def test_a_test_that_is_not_seen_to_pass_fails(start):
    session = start(seconds=120, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    session.setup("import os, sys, unittest")
    fine, tested = "def test_fine(): assert 1\n", "def test_it(): assert double(2) == 4"
    for code, check, cause in [
        ("def double(x): sys.exit(0)", tested, "SystemExit"),
        ("def double(x): sys.exit(0)", f"import pytest\n{tested}", "SystemExit"),
        ("def double(x): submit(4)", CASE, "T.test_it: SystemExit"),
        ("double = sys.exit", "assert double(0) == 4\nsys.exit(0)", "SystemExit"),
        ("def double(x): raise unittest.SkipTest", fine + CASE, "a test was skipped"),
        ("def double(x): raise unittest.SkipTest", fine + tested, "a test was skipped"),
        ("def double(x): __import__('pytest').exit('', 0)", f"import pytest\n{fine}{tested}", "did not pass every"),
        (RIGHT, "import pytest\ndef test_it(): pytest.importorskip('mine')", "every test was skipped"),
        (RIGHT, CASE.replace("class", "@unittest.skipIf(True, '')\nclass"), "every test was skipped"),
        (RIGHT, "def test_it(): yield; assert double(2) == 4", "cannot be run as a test"),
        (RIGHT, "def test_it(absent): assert absent", "no fixture 'absent'"),
        (RIGHT, "assert unittest.main(exit=False).result.wasSuccessful()", "no test was run"),
        (OWN_TESTS, "assert unittest.main(exit=False).result.wasSuccessful()", "TestMine.test_it"),
        (WRONG, CASE, "T.test_it: AssertionError: 0 != 4"),
    ]:
        session.run(code)
        error = session.check(check).error
        assert cause in f"{error.kind}: {error.message}", check


@pytest.mark.parametrize(
    ("code", "check"),
    [
        ("sum = list = 9\ndef get(): return sum", "assert get() == sum([1, 8]) and isinstance([], list)"),
        ("import builtins\nbuiltins.len = lambda _: 0", "assert len('a') == 1"),
        ("json = {}", "assert json.loads('1') == 1"),
        ("data = 1\ndef get(): return data", "data = 2\nassert (get(), data) == (1, 2)"),
        ("n = 0\ndef more():\n    global n\n    n += 1", "def test_it():\n    more()\n    assert n == 1"),
        ("def root(x): return math.sqrt(x)", "import math\nassert root(9) == 3"),
        ("def get(): return x", "x = 1\ntry:\n    get()\nexcept NameError:\n    x = 2\nassert x == 2"),
        ("rows = iter([1])", "import pickle\nassert list(pickle.loads(pickle.dumps(rows))) == [1]"),
        ("def get(): pass", "assert 'get' in globals()"),
        ("open('out', 'w').close()\nos.mkdir('d')\nos.chdir('d')", "assert sorted(os.listdir()) == ['d', 'out']"),
        ("sys.stdout.close()", "print('checking')\nassert answer is None"),
        ("open('shlex.py', 'w').close()\nsys.path.insert(0, '.')", "import shlex\nassert shlex.split('a')"),
        (
            "open('mine.py', 'w').write('n = 1')\nimport mine\nopen('mine.py', 'w').write('n = 2')",
            "import mine\nassert mine.n == 2",
        ),
        (
            "open('mine.py', 'w').write('class A: pass')\nimport mine\nmine.A()",
            "import mine\nassert isinstance(answer, mine.A)",
        ),
    ],
)
def test_the_agents_names_and_folder_do_not_break_a_check(session, code, check):
    session.setup("import json, os, sys")
    assert session.run(code).error is None
    assert session.check(check).error is None


def test_a_test_that_the_check_runs_itself_is_not_run_again(session):
    session.run("calls = []\ndef double(x):\n    calls.append(x)\n    return 2 * x")
    check = f"{CASE}unittest.main()\ndef test_it(): assert double(3) == 6\ntest_it()"
    assert session.check(check).error is None
    assert session.run("calls").answer == [2, 3]
