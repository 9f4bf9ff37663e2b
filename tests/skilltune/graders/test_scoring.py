"""Code, run in the real sandbox, and the score that it deserves."""

import pytest

from skilltune.rollout import Job
from skilltune.store import Rollout
from skilltune.tasks import Task
from tests.skilltune.support.rollouts import runner_of

SAVE = "open('log', 'w').write('done')"
TRIED = "import abacus\ntry:\n    abacus.total(None)\nexcept TypeError:\n    print('bad')"


@pytest.fixture
def attempt(environment):
    def attempt(*turns, **fields):
        job = Job(environment.start.candidate, Task(**{"id": "t", "prompt": "Do it."} | fields))
        recorded = Rollout(task="t", candidate="c", phase="eval", status="failed", score=0, code=turns)
        return runner_of(environment).replay(job, recorded)

    return attempt


def test_what_a_program_printed_counts_as_printed(attempt):
    for expected, *turns in [
        ("42", "print(42)"),
        ("42", "print('Total:', 42)"),
        ("19.90", "import decimal\nprint(decimal.Decimal('19.90'))"),
        ("10.0.0.1", "import ipaddress\nsubmit(ipaddress.ip_address('10.0.0.1'))"),
        ("2024-01-02 03:04:00", "import datetime\nprint(datetime.datetime(2024, 1, 2, 3, 4))"),
        ("a b", "print('working')\nprint('a', 'b')"),
        ("a\nb", "for letter in 'ab':\n    print(letter)"),
        ("  a", "print('a'.rjust(3))"),
        (7, "print('Result:\\n7')"),
        (7, "print(7)\nprint('')"),
        (7, "[print(n) for n in [7]]"),
        (7, "import sys\nprint('working')\nsys.stdout.write('7')"),
        (7, "import sys\nsys.stdout.buffer.write(b'7')"),
        (7, "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(7)"),
        (7, "import os\nos.system('echo 7')"),
        (7, "import sys\ndef main(): print(7); return 0\nsys.exit(main())"),
        (7, "import warnings\nwarnings.warn('old')\nexec('print(7)')"),
        ("1,2", "import csv, sys\ncsv.writer(sys.stdout).writerow([1, 2])"),
        ("a,b\n1,2", "import csv, sys\ncsv.writer(sys.stdout).writerows(['ab', [1, 2]])"),
        ({"a": [1]}, "import json, sys\nprint('Found:')\njson.dump({'a': [1]}, sys.stdout, indent=2)"),
        (7, f"print(7)\n{SAVE}"),
        (7, "print(7)\n[8].pop()"),
        (7, "print(7)", SAVE),
        (7, "print(7)", "[8].pop()"),
        (7, "print(dir())", "[7].pop()"),
        (7, "print('Total:')\n[7].pop()"),
        (7, "print([1] * 7)\nlen([1] * 7)"),
        (7, "print(6)\n1 / 0", "print(7)"),
    ]:
        assert attempt(*turns, expected=expected).problem == "", turns


def test_what_only_looks_like_the_answer_fails(attempt):
    for expected, problem, *turns in [
        (4, "wrong answer: 7", f"print(7)\n{SAVE}"),
        (4, "wrong answer: 7", "print(7)", SAVE),
        (8, "wrong answer: 7", "print(7)\n[8].pop()"),
        (7, "wrong answer: 8", "print(7)\nprint(8)"),
        (7, "wrong answer: 8", "print(7)", "print(8)"),
        (7, "wrong answer: 8", "print(7)", "4 + 4"),
        (7, "wrong answer: 8", "print(7)\nsubmit(8)"),
        (7, 'wrong answer: "8"', "import sys\nprint(7)\nsys.stdout.write('8')"),
        (7, 'wrong answer: "-7"', "print('-', end='')\nprint(7)"),
        (7, "no answer", "import sys\nprint(7, file=sys.stderr)"),
        ("a\nb", 'wrong answer: "a\\r\\nb"', "print('a\\r\\nb')"),
        ("7", "wrong answer: 7", "submit(7)"),
        (1, "wrong answer: true", "print(True)"),
        (7, "OSError: full", "print(7)\nraise OSError('full')"),
        (7, "SystemExit: full", "print(7)\nexit('full')"),
        (7, "OSError: full", "print(7)", "raise OSError('full')"),
        (7, "no answer", "print(7)\n1 / 0", "mended = True"),
    ]:
        rollout = attempt(*turns, expected=expected)
        assert (rollout.score, rollout.problem) == (0, problem), turns


def test_a_call_that_only_raised_is_no_use_unless_the_solutions_does_too(attempt):
    task = {"expected": "bad", "uses": "abacus.total"}
    for solution in (None, "import abacus\nabacus.total([])\nprint('bad')"):
        assert attempt(TRIED, solution=solution, **task).problem == "did not use abacus.total: each call of it raised"
    assert attempt(TRIED, solution=TRIED, **task).score == 1
    assert attempt(TRIED, "_ = abacus.total([])", **task).score == 1
    assert "forbids" in attempt(TRIED, expected="bad", forbid="abacus.total").problem


def test_a_built_in_name_is_the_agents_only_where_the_task_asks_for_it(attempt):
    rounding, check = "def round(x): return 5", "assert round(0.4) == 5"
    assert attempt(rounding, check=check).score == 0
    assert attempt(rounding, check=check, solution=rounding).score == 1
    assert attempt(rounding, check=check, prompt="Write round(x), which gives 5.").score == 1
    assert attempt("id = 7", check="assert id == 7", solution="id = 7").score == 1
    adding = "sum = 1 + 8\nsubmit(sum)"
    assert attempt(adding, check="assert answer == sum([1, 8])", solution=adding).score == 1
