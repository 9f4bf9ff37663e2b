import json
import venv
from pathlib import Path

import pytest

from skilltune.errors import InputError
from skilltune.tasks import Task, load_tasks
from tests.skilltune.support.checks import CASE, NEED_NO_PYTEST, NEED_PYTEST, TEST
from tests.skilltune.support.pythons import python_or_skip
from tests.skilltune.support.scripted import fenced

NEWER = 'def first[T](items: list[T]) -> T:\n    return items[0]\nd = {"a": 3}\n'
HELPER = "def compare(x):\n    assert x == 4"


@pytest.fixture
def load(tmp_path):
    def load(*tasks, python=None):
        rows = (json.dumps({"id": n, "prompt": f"Do {n}."} | task) for n, task in enumerate(tasks))
        (tmp_path / "tasks.jsonl").write_text("\n".join(rows))
        return load_tasks(tmp_path / "tasks.jsonl", python=python)

    return load


@pytest.mark.parametrize(
    "task",
    [
        *({"check": check} for check in (*NEED_NO_PYTEST.values(), *NEED_PYTEST.values())),
        {"check": "compare(answer)", "setup": HELPER},
        {"check": "from helpers import compare as c\nc(answer)", "files": {"helpers.py": HELPER}},
        {"check": "import unittest\nunittest.main('cases')", "files": {"cases.py": CASE}},
        {"check": "import numpy\nnumpy.testing.assert_allclose(answer, 1)"},
        {"check": "import jsonschema\njsonschema.validate(answer, {})"},
        {"check": "import subprocess\nsubprocess.run(['./mine'], check=True)"},
        {"check": "try:\n    double(None)\n    assert False\nexcept TypeError:\n    pass"},
        {"check": "try:\n    assert answer\nexcept Exception:\n    exit(1)"},
        {"check": "answer.skip(1)\nanswer.quit()\nassert answer.done"},
        {"check": "assert await fetch() == '\\d'"},
    ],
)
def test_a_check_that_can_fail_is_loaded(load, task):
    assert len(load(task)) == 1


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("double(2) == 4", "its line 1 compares and asserts nothing"),
        (f"{TEST}    double(3) == 6", "its line 3 compares and asserts nothing"),
        ("def check(candidate):\n    assert candidate(2) == 4", "`check` is never run"),
        (CASE.replace("(unittest.TestCase)", ""), "`T` is never run"),
        (CASE.replace("test_it", "it_doubles"), "asserts nothing"),
        ("print(double(2) == 4)", "asserts nothing"),
        ("# to do", "asserts nothing"),
        ("assert True", "asserts nothing"),
        ("assert answer == 4 or 'four'", "asserts nothing"),
        ("assert (double(2) == 4, 'wrong')", "asserts nothing"),
        ("def test_it():\n    return double(2) == 4", "asserts nothing"),
        ("import sys, unittest\nunittest.main()\nsys.exit(0)", "asserts nothing"),
        ("import pytest\npytest.main(['test_mine.py'])", "asserts nothing"),
        ("try:\n    assert double(2) == 4\nexcept AssertionError:\n    print('wrong')", "asserts nothing"),
        (f"import pytest\n@pytest.mark.skip\n{TEST}", "asserts nothing"),
        (f"import pytest\npytestmark = pytest.mark.skip('later')\n{TEST}", "asserts nothing"),
        (CASE.replace("        self", "        self.skipTest('later')\n        self"), "asserts nothing"),
        (f"import pytest\n@pytest.mark.skipif(True, reason='later')\n{TEST}", "asserts nothing"),
        ("exit()\nassert double(2) == 4", "asserts nothing"),
        (TEST + TEST, "`test_it` is defined twice"),
        ("async def main():\n    assert double(2) == 4\nmain()", "put `await` before the call"),
        ("if False:\n    assert double(2) == 4", "asserts nothing"),
        ("from cases import T", "asserts nothing"),
        ("return 1", "not valid Python: 'return' outside function on its line 1"),
    ],
)
def test_a_check_that_cannot_fail_is_refused_but_a_stored_one_opens(load, check, cause):
    with pytest.raises(InputError, match=r"tasks\.jsonl:2: check: ") as caught:
        load({"expected": 1}, {"check": check, "files": {"cases.py": CASE}})
    assert cause in str(caught.value)
    assert Task(id="stored", prompt="Do it.", check=check).check == check


def test_a_check_that_needs_pytest_is_refused_where_the_sandbox_lacks_it(load, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare/bin/python"
    assert load(*({"check": check} for check in NEED_NO_PYTEST.values()), python=python)
    for name in ("parameters", "a fixture", "a fixture of pytest's", "a hook"):
        with pytest.raises(
            InputError, match=r"the sandbox's Python lacks; run `.*bare/bin/python -m pip install pytest`"
        ):
            load({"check": NEED_PYTEST[name]}, python=python)


def test_eval_refuses_before_it_calls_the_model(project, server):
    project.set_tasks([{"id": "t", "prompt": "Do it.", "check": "answer == 3"}])
    result = project.cli("eval")
    assert (result.exit_code, server.requests) == (2, [])


def test_the_sandboxs_python_decides_what_is_valid(project, server, load):
    python = python_or_skip("python3.14")
    task = {"setup": NEWER, "solution": 'print(f"{d["a"]}")', "check": 'def test_it(): assert answer == f"{d["a"]}"'}
    project.configure(sandbox={"python": python})
    project.set_tasks([{"id": "t", "prompt": "Say it."} | task])
    server.script = lambda _: fenced(task["solution"])
    assert project.json("eval")["score"] == 1
    assert project.json("tasks", "--check")["problems"] == []
    with pytest.raises(InputError, match=r":1: setup: not valid Python: .* line 4, in the sandbox's Python 3\.14"):
        load(task | {"setup": f"{NEWER}x = ("}, python=Path(python))
    with pytest.raises(InputError, match="asserts nothing"):
        load(task | {"check": NEWER}, python=Path(python))
