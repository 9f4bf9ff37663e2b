import json

import pytest

from skilltune.graders import Grade
from skilltune.onboarding.drafting import soundness, suite_builder
from skilltune.onboarding.drafting.soundness import prompt_flaw
from skilltune.tasks import Task, load_tasks
from tests.skilltune.support.server import completion

SDK = '''"""Sums."""
import os


def total(values, start_at=0):
    """Adds up some numbers.

    >>> total([10, 20, 30])
    60
    >>> total([1, 1])
    3
    >>> total([])
    0
    """
    return sum(values, start_at)


def spread(values):
    """Measure how far apart the extremes are."""
    return max(values) - min(values)


def token(size=4):
    """Make a new token.

    >>> token(8)
    '...'
    """
    return os.urandom(size).hex()


def echo(text):
    """Give the text back.

    >>> echo("hello there")
    'hello there'
    """
    return text
'''
TESTS = """import pytest

from skilltune.tasks import load_tasks
from abacus import spread


@pytest.mark.parametrize(("values", "expected"), [([5, 47], 42)])
def test_spread(values, expected):
    assert expected == spread(values)
"""
OWN = '{"id":  "mine", "prompt": "Add up 1 and 8.", "expected": 9}'


@pytest.fixture
def library(project):
    project.write("src/abacus/__init__.py", SDK)
    project.write("tests/test_abacus.py", TESTS)
    project.write("README.md", "```python\nimport abacus as ab\nprint(ab.total([100, 200], start_at=5))\n```\n")
    project.write("tasks.jsonl", OWN)
    return project


def added(project):
    own, *lines = (project.root / "tasks.jsonl").read_text().splitlines()
    assert own == OWN
    return [json.loads(line) for line in lines]


def test_drafts_join_a_table_that_lacks_their_columns(library):
    library.write("tasks.csv", "ID;Prompt;Expected\r\nmine;Add up 1 and 8.;9")
    library.configure(evals={"tasks": "tasks.csv"})
    assert library.json("tasks", "--count", "2")["suite"]["tasks"] == 2
    mine, drafted = load_tasks(library.root / "tasks.csv").values()
    assert (mine.expected, mine.solution) == (9, None)
    assert drafted.uses == ("abacus.total",)
    assert "total(" in drafted.solution


def test_sound_tasks_are_appended_once_and_the_rest_dropped_by_cause(library):
    result = library.json("tasks")

    assert result["kept"] == {"doctest": 1, "readme": 1, "test": 1}
    assert result["dropped"] == {"disagrees": 1, "trivial": 1, "solution_fails": 1, "given_away": 2}
    assert (result["stopped"], result["suite"]["enough"]) == ("exhausted", False)
    tasks = {task["expected"]: task for task in added(library)}
    assert tasks.keys() == {69, 311, 42}  # the documentation's own answers are 60 and 305
    assert tasks[69]["prompt"] == (
        "Use abacus for this. Add up some numbers. Here values is [13, 23, 33].\nAnswer with a whole number."
    )
    assert (tasks[42]["uses"], tasks[69]["group"]) == (["abacus.spread"], "doc:total")
    assert library.json("tasks")["kept"] == {}
    assert len(added(library)) == 3


def test_an_interruption_keeps_what_was_checked(library, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("skilltune.cli.display.Display.advance", interrupt)
    monkeypatch.setattr("os._exit", lambda code: (_ for _ in ()).throw(SystemExit(code)))
    monkeypatch.setattr(suite_builder, "WORKERS", 1)

    assert library.cli("tasks").exit_code == 1
    assert len(added(library)) == 1


def test_a_model_writes_and_rewords_through_the_same_checks_within_the_budget(library, server):
    def script(messages):
        request = messages[0]["content"]
        if request.startswith("Reword"):
            return "With abacus, what do 13, 23 and 33 come to?"
        name = request.split("\n")[2].partition("(")[0]
        argument = {"abacus.token": "", "abacus.echo": "'abc' * 2"}.get(name, "[7, 90]")
        solution = f"import abacus\nprint({name}({argument}))"
        written = [{"prompt": prompt, "solution": solution} for prompt in (f"Task {len(request)}.", f"Call {name}().")]
        return f"Here you are:\n```json\n{json.dumps(written)}\n```"

    usage = {"usage": {"prompt_tokens": 10_000, "completion_tokens": 10}}
    server.script = lambda messages: (200, completion(script(messages)) | usage)
    one_reply = {"model": "openai/scripted", "api_base": server.url, "max_turns": 1}
    library.configure(proposer=one_reply, budget={"tokens": 69_000})

    result = library.json("tasks", "--reword", "--measure", "0")

    assert (result["stopped"], result["usage"]["prompt_tokens"], len(server.requests)) == ("tokens", 60_000, 6)
    assert result["kept"]["model"] == 2
    prompts = {task["expected"]: task["prompt"] for task in added(library)}
    assert prompts[69] == "With abacus, what do 13, 23 and 33 come to?"
    assert "[5, 47]" in prompts[42]  # that rewording lost its inputs
    assert not any(prompt.startswith("Call") for prompt in prompts.values())


def test_check_lists_every_problem_and_changes_nothing(project):
    project.set_tasks(
        [
            {"id": "good", "prompt": "Add 1 and 8.", "expected": 9, "solution": "print(9)"},
            {"id": "wrong", "prompt": "Add 2 and 8.", "expected": 9, "solution": "print(10)"},
            {"id": "free", "prompt": "Do it.", "check": "assert answer != 1"},
            {"id": "told", "prompt": "Say CVE-2031-1234.", "expected": "CVE-2031-1234"},
        ]
    )
    before = (project.root / "tasks.jsonl").read_bytes()

    result = project.cli("tasks", "--check", "--json")

    problems = [(problem["line"], problem["cause"]) for problem in json.loads(result.stdout)["problems"]]
    assert (result.exit_code, problems) == (3, [(2, "solution_fails"), (3, "passes_empty"), (4, "given_away")])
    assert (project.root / "tasks.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("prompt", "expected", "is_given"),
    [
        ("Sort [1, 2].", [1, 2], True),
        ("Add 12 and 0.", 12, True),
        ("Halve 24, not 112 or 12.5.", 12, False),
        ("1. Halve 4.\n2. Take the result of step 2.", 2, False),
        ("Run abacus.total([4,  5]).", 9, True),
        *(("把杭州的12个仓库列出来", expected, expected in (12, "杭州")) for expected in (12, "杭州", 2, "成都")),
    ],
)
def test_a_prompt_that_holds_the_answer_or_the_code_is_a_flaw(prompt, expected, is_given):
    task = Task(id="t", prompt=prompt, expected=expected, solution="print(abacus.total([4, 5]))", uses="abacus.total")
    assert bool(prompt_flaw(task)) == is_given


def test_a_solution_that_fails_its_third_run_is_unstable(monkeypatch):
    grades = iter([Grade("passed", 1), Grade("passed", 1), Grade("failed")])
    monkeypatch.setattr(soundness, "_graded", lambda *_: next(grades))
    assert soundness.run_flaw(None, Task(id="t", prompt="Add.", expected=9, solution="9")).cause == "unstable"
