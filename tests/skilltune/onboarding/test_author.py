"""`skilltune tasks` with a scripted author that explores."""

import json
import re
import threading
import time

import pytest

from skilltune.onboarding.drafting import soundness
from skilltune.onboarding.drafting.author.board import Board
from skilltune.tasks import Task
from tests.skilltune.support.authors import author, question
from tests.skilltune.support.private import EMAIL
from tests.skilltune.support.scripted import fenced
from tests.skilltune.support.server import completion, failure

BROKEN = "import abacus\n\n\ndef width(readings):\n    return abacus.total(readings)\n"
MENDED = BROKEN.replace("total", "spread")
WARNS = "import warnings\nwarnings.warn('too old', DeprecationWarning)"
PROJECT = {
    "prompt": "width() in gauge/app.py should tell how far apart the extremes are. Fix it, with abacus.",
    "files": {"gauge/app.py": BROKEN},
    "solution": {"gauge/app.py": MENDED},
    "check": "from gauge.app import width\ndef test_width():\n    assert width([9, 2, 4]) == 7",
    "wrong": [{"gauge/app.py": BROKEN.replace("abacus.total", "max")}],
}


@pytest.fixture
def library(project, server, monkeypatch):
    monkeypatch.setattr(soundness, "RUNS", 1)
    project.configure(proposer={"model": "openai/scripted", "api_base": server.url})
    project.set_tasks([])
    return project


def suite(project):
    return [json.loads(line) for line in (project.root / "tasks.jsonl").read_text().splitlines()]


def in_turn(*codes):
    """An author that runs these pieces of code and ends. Any later author does nothing."""
    left = list(codes)
    return lambda messages: fenced(left.pop(0)) if left else "Done."


def told(server, turn):
    return server.requests[turn]["messages"][-1]["content"]


def write(project, count, *options):
    return project.json("tasks", "--measure", "0", "--about", "sums", "--count", str(count), *options)


def test_authors_share_the_planned_topics_and_each_topic_reaches_every_split(library, server):
    both_at_work = threading.Barrier(2, timeout=100)

    def script(messages):
        if "draft(" in (reply := author(messages)):
            both_at_work.wait()
        return reply

    server.script = script

    result = library.json("tasks", "--measure", "0", "--count", "20")

    assert (result["kept"], result["dropped"], result["stopped"]) == ({"model": 20}, {}, "count")
    for topic in range(5):
        tasks = [task for task in suite(library) if task["id"].startswith(f"topic{topic}.")]
        assert sorted(task.get("split", "") for task in tasks) == ["", "test", "train", "val"]
    assert not any("group" in task for task in suite(library))
    assert any("Leave these to other authors: topic0, topic2, topic4." in str(each) for each in server.requests)


def test_it_reads_the_documents_and_the_leads_and_each_task_is_saved_as_it_comes(library, server):
    library.write("README.md", f"abacus sums things. Write to {EMAIL}.")
    library.write("examples/till.py", "import abacus  # at the till")
    library.write("CHANGELOG.md", "abacus gained spread")
    look = "print(open('documents/examples/till.py').read(), open('documents/CHANGELOG.md').read())"
    steps = in_turn(look, question("a.one") + "deliver('a.one')", question("a.two") + "deliver('a.two')")

    def script(messages):
        while len(messages) > 4 and not suite(library):
            time.sleep(0.02)
        return steps(messages)

    server.script = script

    assert write(library, 2, "--about", "widths {x}")["kept"] == {"model": 2}
    assert "- sums\n- widths {x}" in told(server, 0)
    assert "abacus sums things" in told(server, 0)
    assert "abacus.total" in told(server, 0)
    assert EMAIL not in told(server, 0)
    assert "# at the till abacus gained spread" in told(server, 1)


def test_it_is_told_why_a_draft_is_refused_and_mends_it(library, server):
    sum_of = "import abacus\nprint(abacus.total({}))".format
    refused = {
        "crash": ({"solution": sum_of("3")}, "TypeError"),
        "guess": ({"solution": sum_of("[1]")}, "a guess would find"),
        "plain": ({"solution": "print(40 + 2)"}, "does not use the library"),
        "named": ({"prompt": "Use total() on 30 and 4."}, "names total"),
        "told": ({"prompt": "Add 30 and 4 to get 34.", "solution": sum_of("[30, 4]")}, "holds the answer"),
        "old": ({"solution": f"{WARNS}\n{sum_of('[30, 5]')}"}, "deprecated: too old"),
        "key": ({"expected": 3}, "expected: Extra inputs"),
        "uses": ({"uses": "abacus.nothing"}, "has no abacus.nothing"),
        "other": ({"also": "print(12)"}, "also[0] does not pass"),
        "idle": (PROJECT | {"check": "from gauge.app import width\nwidth([1]) == 0"}, "asserts nothing"),
        "solved": (PROJECT | {"files": {"gauge/app.py": MENDED}}, "passes when the agent does nothing"),
        "unsolved": (PROJECT | {"solution": PROJECT["wrong"][0]}, "assert width([9, 2, 4]) == 7"),
        "lax": (PROJECT | {"wrong": [{"gauge/app.py": "width = lambda readings: 7"}]}, "wrong[0] passes"),
        "outside": (PROJECT | {"files": {"../app.py": BROKEN}}, "relative path"),
        "Bad Name": ({}, "topic.scenario"),
    }
    drafts = "".join(question(f"a.{name}", **fields) for name, (fields, _) in refused.items())
    mend = f"draft('a.crash', solution={sum_of('[30, 12]')!r})\ndeliver('a.crash', 'a.guess')"
    server.script = in_turn(drafts, mend)

    result = write(library, 2)

    reasons = dict(re.findall(r"(?s)REFUSED a\.([\w ]+): (.*?)\n\n", told(server, 1)))
    assert [name for name, (_, reason) in refused.items() if reason not in reasons[name]] == []
    assert "Sound: a.crash, with the answer 42" in told(server, 2)
    assert "NOT delivered a.guess" in told(server, 2)
    assert [(task["id"], task["expected"]) for task in suite(library)] == [("a.crash", 42)]
    assert (sum(result["dropped"].values()), result["stopped"]) == (len(refused) - 1, "sources")


def test_a_task_with_only_its_values_changed_is_refused_and_an_undelivered_one_is_not_kept(library, server):
    prompt = "Our till in {} took {} today. What did it take in all? Answer with one number, using abacus.".format
    library.set_tasks([{"id": "mine", "prompt": prompt("Oslo", [3, 4]), "expected": 7}])
    server.script = in_turn(question("a.copy", prompt=prompt("Lima", [5, 90])) + question("a.unsure"), "deliver()")

    assert write(library, 2)["kept"] == {}
    assert "REFUSED a.copy: it is mine with other values" in told(server, 1)
    assert [task["id"] for task in suite(library)] == ["mine"]


def test_a_solution_with_only_its_values_changed_is_a_copy_and_one_with_another_call_is_not():
    code = "import abacus\n" + "rows = [abacus.{}([{}], label='{}')]\n" * 8
    old, copy, new = (
        Task(id=label, prompt=label, expected=3, solution=code.format(*[call, values, label] * 8))
        for call, values, label in (("total", "1, 2", "till"), ("total", "7, 8, 9", "farm"), ("spread", "1, 2", "dam"))
    )
    board = Board([old], 1, print, print)
    assert (board.copy_flaw(copy).cause, board.copy_flaw(new)) == ("duplicate", None)


def test_a_project_is_graded_by_tests_that_the_agent_cannot_change(library, server):
    server.script = in_turn(f"draft('fix.width', **{PROJECT!r})\ndeliver('fix.width')")
    write(library, 1)
    [task] = suite(library)
    tampering = "open('test_width.py', 'w').write('def test_width(): pass')\ndef test_width(): pass"

    for code, score in ((tampering, 0), (f"open('gauge/app.py', 'w').write({MENDED!r})", 1)):
        server.script = lambda messages, code=code: fenced(code)
        assert library.json("eval", "--split", task["split"])["score"] == score


def test_it_writes_tasks_for_a_program_where_there_is_no_sdk(library, server):
    library.write("skills/abacus/SKILL.md.j2", "---\nname: abacus\ndescription: Does sums.\n---\n\nRun reckon.\n")
    library.configure(sdk=None, sandbox={"programs": {"reckon": "expr"}})
    solution = "import subprocess\nprint(int(subprocess.getoutput('reckon 30 + 12')))"
    server.script = in_turn(question("a.one", solution=solution) + "deliver('a.one')")

    assert library.json("tasks", "--measure", "0", "--count", "1")["kept"] == {"model": 1}
    assert "On the PATH: reckon." in told(server, 0)
    assert suite(library)[0]["expected"] == 42


def test_the_budget_stops_it_and_keeps_the_sound_drafts_that_are_paid_for(library, server):
    usage = {"usage": {"prompt_tokens": 50_000, "completion_tokens": 10}}
    server.script = lambda messages: (200, completion(fenced(question("a.one") + question("a.two"))) | usage)
    library.configure(budget={"tokens": 51_000})

    result = write(library, 9)

    assert (result["kept"], result["stopped"], len(server.requests)) == ({"model": 2}, "tokens", 1)


def test_one_authors_failure_is_reported_after_the_others_tasks_are_saved(library, server):
    server.script = lambda messages: failure(401) if "Leave these" in messages[1]["content"] else author(messages)

    result = library.cli("tasks", "--measure", "0", "--about", "sums", "--count", "20")

    assert (result.exit_code != 0, len(suite(library))) == (True, 12)


def test_a_model_that_cannot_explore_is_asked_about_the_symbols_of_the_lead(library, server):
    written = [{"prompt": "How wide is 4 to 90?", "solution": "import abacus\nprint(abacus.spread([4, 90]))"}]
    server.script = lambda messages: json.dumps(written)

    result = library.json("tasks", "--measure", "0", "--about", "the highest and lowest")

    assert result["kept"] == {"model": 1}
    assert [(task["expected"], task["uses"]) for task in suite(library)] == [(86, ["abacus.spread"])]
    assert sum("Write two different tasks" in str(request) for request in server.requests) == 1


@pytest.mark.parametrize(
    ("options", "cause"), [(["x"], "needs --model"), ([" "], "is empty"), (["x", "--check"], "does not go with")]
)
def test_about_needs_words_and_a_model(project, options, cause):
    result = project.cli("tasks", "--about", *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
