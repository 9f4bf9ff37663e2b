"""`tasks --transcripts`. The samples are the real programs' own records of a scripted model, less their prompts."""

import json
import shutil
from pathlib import Path

import pytest

from skilltune.onboarding.drafting import soundness
from skilltune.onboarding.transcripts.lessons import lessons_from
from skilltune.onboarding.transcripts.reading import Step, read_steps
from skilltune.onboarding.transcripts.struggles import StruggleFinder
from skilltune.sdk import read_sdk
from tests.skilltune.support.authors import author
from tests.skilltune.support.private import EMAIL, TOKEN
from tests.skilltune.support.project import SDK

SAMPLES = Path(__file__).with_name("transcripts")
LEDGER = '''"""Accounts."""


class Ledger:
    """Keeps a balance for each owner."""

    def __init__(self):
        self._balances = {}

    def open_all(self, owners):
        """Opens an account for each owner."""
        self._balances.update(dict.fromkeys(owners, 0))

    def pay(self, owner, amount):
        """Adds to a balance, and gives the new one."""
        if owner not in self._balances:
            raise LookupError(f"there is no account for {owner}")
        self._balances[owner] += amount
        return self._balances[owner]
'''
WRONG_NAME = "The agent got `AttributeError: 'Ledger' object has no attribute 'open_many'`."
LOOKED_UP = "The agent looked up `abacus.Ledger.open_all` with help() or the like."
LESSONS = [
    "`Ledger.pay(str, int, note=str)` raised `TypeError: Ledger.pay() got an unexpected keyword argument 'note'`. "
    "It failed so 2 times. It then wrote `Ledger.pay(str, int)`, and came to a run with no error.",
    f"{WRONG_NAME} It then wrote `Ledger.open_all(list[str])`, and came to a run with no error.",
    "`Ledger.pay(str, int)` raised `LookupError: there is no account for ...`.",
    LOOKED_UP,
    "The agent read the source of `abacus/ledger.py`. "
    "It then wrote `Ledger()`, `Ledger.open_all(list[str])`, `Ledger.pay(str, int, ...=str)`.",
]
IN_THE_LIBRARY = '  File "app.py", line 2, in <module>\n  File "/x/abacus/ledger.py", line 17, in pay\n    raise it\n'


@pytest.fixture
def library(project, monkeypatch):
    monkeypatch.setattr(soundness, "RUNS", 1)
    project.write("src/abacus/ledger.py", LEDGER)
    exporting = SDK.replace('__all__ = ["total"', 'from abacus.ledger import Ledger\n\n__all__ = ["Ledger", "total"')
    project.write("src/abacus/__init__.py", exporting)
    project.set_tasks([])
    return project


@pytest.fixture
def lessons(library):
    finder = StruggleFinder(read_sdk(library.root, ["src/abacus"]))
    return lambda steps: [lesson.text for lesson in lessons_from([list(finder.struggles_in(steps))])]


def run(code, output=""):
    return Step("python app.py", (f"import abacus\n{code}",), output=output)


@pytest.mark.parametrize("name", ["claude", "codex", "codex_script"])
def test_each_programs_transcript_gives_the_same_lessons(lessons, name):
    assert lessons(read_steps(SAMPLES / f"{name}.jsonl")) == LESSONS


def test_what_codex_prints_as_json_gives_the_struggles_but_for_the_files_that_it_omits(lessons):
    assert {WRONG_NAME, LOOKED_UP} <= set(lessons(read_steps(SAMPLES / "codex_exec.jsonl")))


def test_records_that_are_cut_short_or_odd_are_passed_over(lessons, tmp_path):
    calls = [{"type": "tool_use", "id": n, "input": given} for n, given in enumerate([None, [1], {"command": "a '"}])]
    odd = [[], {"message": "x"}, {"payload": 3}, {"message": {"content": [None, {"type": "tool_result"}, *calls]}}]
    text = "\r\n".join([*map(json.dumps, odd), *(SAMPLES / "claude.jsonl").read_text().splitlines(), '{"type": "as'])
    (tmp_path / "open.jsonl").write_bytes(b"\xff\n" + text.encode())
    assert lessons(read_steps(tmp_path / "open.jsonl")) == LESSONS


@pytest.mark.parametrize(
    "private", [EMAIL, TOKEN, "Quist", "'balance'", "48210", "/home/quist/pay.csv", "王小明", "10.2.3.4", "`Quist`"]
)
def test_no_value_of_the_users_reaches_a_lesson(lessons, private):
    code = f"abacus.Ledger().pay({private!r}, quist_salary=48210)"
    [lesson] = lessons([run(code, f"{IN_THE_LIBRARY}payroll.QuistError: no account for {private}")])
    assert lesson == "`Ledger.pay(str, ...=int)` raised `Exception: no account for ...`."


@pytest.mark.parametrize(
    "error",
    [
        "AttributeError: 'Patient' object has no attribute 'quist_debt'",
        "AttributeError: 'dict' object has no attribute 'quist_debt'",
        "TypeError: bill() got an unexpected keyword argument 'quist_debt'",
        "ImportError: cannot import name 'quist_debt' from 'payroll'",
    ],
)
def test_a_name_that_was_not_tried_on_the_library_is_the_users_own(lessons, error):
    [lesson] = lessons([run("abacus.Ledger().pay('a', quist_debt=1)", f"{IN_THE_LIBRARY}{error}")])
    assert "quist" not in lesson


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (f'{IN_THE_LIBRARY}  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode\nValueError', "pay` raised"),
        ("E   TypeError: Ledger.__init__() got an unexpected keyword argument 'owners'", "argument 'owners'"),
        (
            "E   ImportError: cannot import name 'Book' from 'abacus' (/home/q/abacus.py)",
            "name 'Book' from 'abacus' ...`",
        ),
        ("E   AttributeError: module 'abacus' has no attribute 'mean'", "has no attribute 'mean'"),
        ("E   TypeError: total() takes 1 positional argument but 2 were given", "`total(int, int)` raised"),
        ("v/abacus/ledger.py:17: in pay\n    raise it\nE   LookupError: no account", "`abacus.Ledger.pay` raised"),
        (
            IN_THE_LIBRARY.replace("/x/abacus/", "C:\\x\\abacus\\") + "LookupError",
            "`abacus.Ledger.pay` raised `LookupError`",
        ),
    ],
)
def test_an_error_is_traced_to_the_library(lessons, output, said):
    [lesson] = lessons([run("abacus.total(1, 2)", output)])
    assert said in lesson


@pytest.mark.parametrize(
    "steps",
    [
        [run("abacus.total([1])", '  File "app.py", line 2, in <module>\nKeyError: 3')],
        [run("abacus.total([1])", "E   AttributeError: 'Invoice' object has no attribute 'tax'")],
        [run("abacus.Ledger().pay('a', 1)", f'{IN_THE_LIBRARY}  File "app.py", line 9, in fee\nKeyError: 3')],
        [run("abacus.Ledger()", f'  File "app.py", line 9, in fee\nKeyError: 3\n\n{IN_THE_LIBRARY}KeyError: 3')],
        [run("help(print)")],
        [Step("cat myabacus/ledger.py abacus/notes.py")],
        [Step("python app.py", output="E   AttributeError: 'Ledger' object has no attribute 'x'")],
        [Step("cat src/abacus/ledger.py"), Step(written=("src/abacus/ledger.py",))],
    ],
)
def test_what_is_no_users_struggle_with_the_library_gives_no_lesson(lessons, steps):
    assert lessons(steps) == []


def test_the_author_is_given_the_lessons_and_nothing_else_of_the_transcripts(library, server):
    library.configure(proposer={"model": "openai/scripted", "api_base": server.url})
    server.script = author
    assert library.json("tasks", "--transcripts", str(SAMPLES), "--count", "4", "--measure", "0")["kept"] == {
        "transcript": 4
    }
    sent = json.dumps(server.requests)
    assert "unexpected keyword argument 'note'" in sent
    kept = (library.root / "tasks.lessons.md").read_text()
    assert f"- {LOOKED_UP} Seen in 4 sessions.\n" in kept
    assert not [word for word in ("Quist", "48210", "bonus", "payroll", "people.py") if word in sent + kept]


def test_without_a_model_the_examples_of_those_symbols_are_drafted_and_the_users_lessons_stay(library, server):
    example = ">>> book = Ledger()\n>>> book.open_all(['ann'])\n"
    example += ">>> _ = book.pay('ann', 25)\n>>> book.pay('ann', 17)\n42"
    example = example.replace("\n", "\n        ")
    library.write("src/abacus/ledger.py", LEDGER.replace('new one."""', f'new one.\n\n        {example}\n        """'))
    file = library.write("tasks.lessons.md", f"My own note.\r\n\r\n{LOOKED_UP} It is rare.\r\n")
    command = ("tasks", "--transcripts", str(SAMPLES / "claude.jsonl"))
    assert library.json(*command)["kept"] == {"doctest": 1}
    assert "pay(" in (library.root / "tasks.jsonl").read_text()
    after = file.read_bytes().decode()
    assert after.startswith(f"My own note.\r\n\r\n{LOOKED_UP} It is rare.\r\n\r\n- {LESSONS[0]}\r\n")
    assert after.count(LOOKED_UP) == 1
    assert (library.json(*command)["kept"], file.read_bytes().decode(), server.requests) == ({}, after, [])


def test_a_path_with_no_transcript_is_refused_before_anything_is_written(library, tmp_path):
    shutil.copy(library.write("logs/app.jsonl", '{"level": "info"}\n'), tmp_path / "app.log")
    for path in ("logs", str(tmp_path / "app.log")):
        result = library.cli("tasks", "--transcripts", str(SAMPLES), "--transcripts", path)
        assert result.exit_code == 2
        assert "there is no transcript" in " ".join(result.stderr.split())
    assert not (library.root / "tasks.lessons.md").exists()
