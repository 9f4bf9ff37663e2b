"""`tasks --measure`, with a source of known drafts and a scripted agent."""

import json
import random
import re

import pytest

from skilltune.onboarding.drafting import commands
from skilltune.onboarding.drafting.audit import audit
from skilltune.onboarding.drafting.drafts import TaskDraft
from skilltune.onboarding.drafting.soundness import naming_the_library, run_flaw
from skilltune.store import Rollout
from skilltune.tasks import Task, load_tasks
from tests.skilltune.support.project import SDK, SKILL, make_tasks
from tests.skilltune.support.scripted import ScriptedModel, fenced
from tests.skilltune.support.server import failure

OWN = '{"id":  "mine", "prompt": "wrong: add up [1, 8].", "expected": 9, "solution": "print(abs(-9))"}\n'


def task(name, number, **fields):
    """Its prompt begins with what the scripted agent will do."""
    values = [100, number]
    usual = {"prompt": f"{name}: add up {values}.", "solution": f"import abacus\nprint(abacus.total({values}))"}
    return Task(id=f"{name}-{number}", expected=sum(values), **usual | fields)


def agent(messages):
    if len(messages) == 1:
        verdict = "missing_input" if "vague:" in messages[0]["content"] else "fair"
        return json.dumps({"reason": "It never says which.", "verdict": verdict})
    name, values = re.match(r"(\w+): add up (\[.*\])", messages[1]["content"]).groups()
    if name == "reads" and len(messages) == 2:
        return fenced("import abacus\nhelp(abacus)")
    work = {"wrong": "0", "vague": "0", "otherwise": f"sum({values})"}.get(name, f"abacus.total({values})")
    return fenced(f"import abacus\nsubmit({work})")


@pytest.fixture
def offer(project, server, monkeypatch):
    """Makes these drafts all that the library has."""
    project.write("tasks.jsonl", OWN)
    project.configure(agent={"max_turns": 3})
    server.script = agent

    def offer(*tasks):
        def fill(suite, context, size):
            suite.fill(context.environment, (TaskDraft("test", each) for each in tasks), size)

        monkeypatch.setattr(commands, "_fill_from_library", fill)

    return offer


def suite_of(project):
    return {each.id: each for each in load_tasks(project.root / "tasks.jsonl").values()}


def test_the_broken_go_the_easy_give_way_and_the_score_is_of_the_whole_sample(project, server, offer):
    unfair = task("otherwise", 6, uses="abacus.total")
    offer(task("easy", 2), task("wrong", 3), task("easy", 4), task("reads", 5), unfair, task("vague", 7))
    project.configure(proposer={"model": "openai/scripted", "api_base": server.url})

    result = project.json("tasks", "--count", "4")

    measured = result["measured"]
    assert (result["kept"], result["dropped"]) == ({"test": 3}, {"unfair_grader": 1, "missing_input": 1, "too_easy": 1})
    assert (measured["rollouts"], measured["headroom"], result["stopped"]) == (9, "score", "count")
    assert (measured["no_skill"]["tasks"], measured["no_skill"]["score"]) == (4, 0.75)  # the kept would score 2 of 3
    assert measured["no_skill"]["effort"]["turns"] == 1.25
    assert {name for name, kept in suite_of(project).items() if kept.selected} == {"wrong-3", "reads-5"}
    assert (project.root / "tasks.jsonl").read_text().startswith(OWN)
    attempts = [request["messages"] for request in server.requests if len(request["messages"]) > 1]
    assert all(
        "arithmetic" not in first["content"] and "Use abacus" in asked["content"] for first, asked, *_ in attempts
    )
    assert project.json("tasks", "--no-model")["kept"] == {}


def test_no_headroom_is_said_plainly_and_a_small_suite_keeps_its_easy_tasks(project, offer):
    offer(task("easy", 2), task("easy", 3))
    result = project.cli("tasks", "--measure", "2")
    assert "There is no headroom: this agent needs no skill" in result.stdout
    assert [(kept.id, kept.selected) for kept in suite_of(project).values()][1:] == [
        ("easy-2", False),
        ("easy-3", False),
    ]


@pytest.mark.parametrize(
    ("asides", "difficulty", "headroom"), [(0, "struggled", "effort"), (150, "easy", "smaller_skill")]
)
def test_a_skill_that_costs_more_than_it_could_save_has_no_headroom(project, offer, asides, difficulty, headroom):
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nBeads slide on rods in a frame." * asides)
    offer(task("reads", 2))
    measured = project.json("tasks", "--measure", "1")["measured"]
    assert ([tried["difficulty"] for tried in measured["tasks"]], measured["headroom"]) == ([difficulty], headroom)
    project.write("tasks.jsonl", OWN)
    shown = " ".join(project.cli("tasks", "--measure", "1").stdout.split())
    assert (f"a skill of {measured['skill_tokens']:,} tokens cannot pay for itself" in shown) == bool(asides)


def test_the_advice_fits_what_was_done(project, offer):
    project.write("tasks.jsonl", "")
    assert "`skilltune tasks` drafts some" in " ".join(project.cli("doctor").stderr.split())
    project.write("other.yaml", "- {vars: {prompt: Say hello}, assert: [{type: contains, value: hello}]}")
    shown = " ".join(project.cli("tasks", "--from", "other.yaml").stdout.split())
    assert ("1 imported" in shown, "nothing more" in shown) == (True, False)
    assert "`skilltune tasks --count 1 --measure 10`" in shown
    assert shown.endswith("`skilltune tasks --model NAME`.")


def test_the_gates_power_is_given_with_the_rounds_that_it_rests_on(project, offer):
    project.set_tasks(make_tasks(3, 7, 2))
    said = []
    for rollouts in (2000, 90):
        project.configure(agent={"temperature": 1}, budget={"rollouts": rollouts, "proposals": 60})
        said.append(" ".join(project.cli("tasks", "--count", "1").stdout.split()))
    many, once = re.search(r"gain of (\d+) points .* \d+ rounds .* one round it needs (\d+)", said[0]).groups()
    assert int(many) < int(once)
    assert f"gain of {once} points four times in five, in the one round" in said[1]


def test_tasks_that_were_there_are_audited_and_never_changed(project, offer):
    project.write("tasks.jsonl", own := OWN.replace("abs(-9)", "sum([4, 5])"))
    [tried] = project.json("tasks", "--count", "1", "--measure", "5")["measured"]["tasks"]
    assert (tried["cause"], tried["scores"], tried["dropped"]) == ("missing_input", [0, 0], False)
    assert (project.root / "tasks.jsonl").read_text() == own


def test_an_edit_of_the_file_meanwhile_is_not_lost(project, server, offer):
    def editing(messages):
        file = project.root / "tasks.jsonl"
        file.write_text(file.read_text().replace('"mine"', '"renamed"'))
        return agent(messages)

    server.script = editing
    offer(task("otherwise", 6, uses="abacus.total"))
    [tried] = project.json("tasks", "--measure", "1")["measured"]["tasks"]
    assert (tried["cause"], tried["dropped"], [*suite_of(project)]) == (
        "unfair_grader",
        False,
        ["renamed", tried["id"]],
    )


def test_nothing_is_spent_unasked_without_a_model_nor_past_the_budget(project, server, offer):
    offer(*(task("wrong", number) for number in range(2, 6)))
    assert (project.json("tasks", "--count", "2")["measured"], server.requests) == (None, [])
    project.configure(budget={"rollouts": 2}, agent={"max_turns": 1})
    measured = project.json("tasks", "--measure", "3")["measured"]
    assert (measured["stopped"], len(measured["tasks"]), len(server.requests)) == ("rollouts", 2, 2)
    assert len(suite_of(project)) == 5


@pytest.mark.parametrize(("options", "status"), [((), 0), (("--measure", "1"), 1)])
def test_an_agent_that_cannot_be_run_loses_no_draft(project, server, offer, options, status):
    project.configure(proposer={"model": "openai/scripted", "api_base": server.url})
    server.script = lambda messages: failure(401, "no such key")
    offer(task("easy", 2))
    result = project.cli("tasks", *options)
    assert (bool(result.exit_code), "could not be tried" in result.stderr) == (bool(status), True)
    assert len(suite_of(project)) == 2


def test_choosing_unlucky_tasks_gives_a_useless_skill_no_win(project, server, offer):
    """Each task is failed at its first try, or never, by a coin. Counting those tries, the skill would fix them all."""
    drafts = [task("easy", n, split="val" if n % 4 else ("train", "test")[n // 4 % 2]) for n in range(2, 20)]
    unlucky = {each.prompt for each in random.Random(1).sample(drafts, 12)}

    def by_luck(messages):
        prompt = messages[1]["content"].partition("\n")[0] if messages[1:] else ""
        if prompt in unlucky:
            unlucky.remove(prompt)
            return fenced("submit(0)")
        return agent(messages) if prompt else "ready"

    server.script = by_luck
    offer(*drafts)
    project.write("tasks.jsonl", "")
    assert project.json("tasks", "--count", "12", "--measure", "18")["measured"]["no_skill"]["score"] == 6 / 18
    assert [kept.selected for kept in suite_of(project).values()] == [True] * 12

    result = project.json("try", "--no-skill")

    assert (result["gate"]["before"], result["gate"]["after"], result["outcome"]) == (1, 1, "unconfirmed")
    held_out = sum(kept.split != "train" for kept in suite_of(project).values())
    assert result["selected_tasks"] == held_out
    shown = " ".join(project.cli("status", result["run"]).stdout.split())
    assert f"kept {held_out} of its held-out tasks because an agent with no skill" in shown


@pytest.mark.parametrize(
    ("prompt", "call", "is_missing"),
    [
        ("Take the first elements of [7, 8, 9].", "take(2)([7, 8, 9])", True),
        ("Take the first two of [7, 8, 9].", "take(2)([7, 8, 9])", False),
        ("Find the book.", "find(title='Red Mars')", True),
        ("Find red mars among 1,500 by cosine.", "find('Red Mars', limit=1500, metric='cos')[3]", False),
    ],
)
def test_a_rule_finds_a_missing_input_where_no_model_gives_an_opinion(environment, prompt, call, is_missing):
    failed = Rollout(task="t", candidate="c", model="m", phase="eval", status="failed", score=0, problem="no answer")
    suspect = Task(id="t", prompt=prompt, expected=5, solution=f"print({call})")
    for model in (None, ScriptedModel("I cannot tell.")):
        assert bool(audit(suspect, [failed], environment.start.sdk, model)) == is_missing


OLD = """
def add(values):
    __import__("warnings").warn("use total", DeprecationWarning, 2)
    return sum(values)

def plus(values):
    ".. deprecated:: 2.0 Use total."
    return sum(values)

def tally(values):
    return add(values)
"""


@pytest.fixture
def with_an_old_call(project):
    project.write("src/abacus/__init__.py", SDK.replace('"spread"', '"spread", "plus"') + OLD)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"expected": 9, "solution": "import abacus\nprint(abacus.add([4, 5]))"}, "deprecated"),
        ({"expected": 9, "solution": "import abacus\nprint(abacus.tally([4, 5]))"}, None),  # the library's own affair
        (
            {
                "check": "import app\nassert app.f([4, 5]) == 9",
                "solution": "open('app.py', 'w').write('import abacus\\ndef f(v): return abacus.add(v)')",
            },
            "deprecated",
        ),
        ({"expected": 9, "solution": "import abacus\nprint(abacus.plus([9]))", "uses": "abacus.plus"}, "deprecated"),
        ({"check": "assert answer == (4, 5)", "solution": "submit((4, 5))"}, "no_plain_answer"),
        ({"check": "assert list(answer) == [4, 5]", "solution": "submit((4, 5))"}, None),
    ],
)
def test_a_draft_needs_nothing_deprecated_and_takes_an_answer_as_json(with_an_old_call, environment, fields, cause):
    flaw = run_flaw(environment, Task(id="t", prompt="Do it.", **fields))
    assert (flaw and flaw.cause) == cause


def test_an_example_whose_prompt_would_lack_an_input_is_kept_whole_and_not_counted_as_dropped(project):
    curried = """
def take(n, seq=None):
    "The first n elements."
    if seq is None:
        rest = __import__("functools").partial(take, n)
        rest.__doc__, rest.__name__, rest.__qualname__, rest.__module__ = take.__doc__, "take", "take", __name__
        return rest
    return seq[:n]
"""
    project.write("src/abacus/__init__.py", curried)
    project.write("tests/test_abacus.py", "from abacus import take\ndef test():\n  assert take(2)([7, 8, 9]) == [7, 8]")
    project.set_tasks([])
    assert project.json("tasks")["dropped"] == {}
    [kept] = suite_of(project).values()
    assert (kept.id.startswith("script-"), "2" in kept.prompt) == (True, True)


def test_a_prompt_that_names_the_library_is_left_alone(environment):
    named = Task(id="t", prompt="用Abacus求和", expected=9)
    assert naming_the_library(named, environment.start.sdk) == named
