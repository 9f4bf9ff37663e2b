import json
import re

import pytest

from tests.skilltune.support.scripted import fenced
from tests.skilltune.support.server import completion

PROSE = "The spread is the highest value minus the lowest, so it says how far apart the two extremes lie."
DECLINED = completion("")
DECLINED["choices"][0]["finish_reason"] = "content_filter"
RUBRIC = ["Mentions highest", "Mentions lowest"]


def case_in(messages):
    return json.loads(messages[1]["content"]) if messages[0]["content"].startswith("You grade") else None


def script(agent):
    """The judge finds a criterion met if its last word is in the answer, or is not where it says "Avoids"."""

    def reply(messages):
        if len(messages) < 2:
            return "ready"
        if not (case := case_in(messages)):
            return agent(messages)
        met = [(each.split()[-1] in case["answer"]) != each.startswith("Avoids") for each in case["criteria"]]
        return json.dumps({"verdicts": [{"reason": f"Found: {each} \x1b[31m", "met": each} for each in met]})

    return reply


@pytest.fixture
def project(project, server):
    project.configure(judge={"model": "openai/judge", "api_base": server.url}, agent={"max_turns": 3})
    project.set_tasks([{"id": "why", "prompt": "What is a spread?", "rubric": RUBRIC, "split": "train"}])
    server.script = script(lambda messages: PROSE)
    return project


def judged(server):
    return [request["messages"] for request in server.requests if case_in(request["messages"])]


def test_an_evals_json_is_judged_blind_on_prose_and_the_judge_is_not_charged_to_the_agent(project, server):
    evals = [
        {"id": 1, "prompt": "What is a spread?", "expectations": [*RUBRIC, "Mentions median"]},
        {"id": 2, "prompt": "Read it.", "expectations": ["Gives 255"], "files": ["evals/files/a.bin"]},
        {"id": 3, "prompt": "Use it.", "expectations": RUBRIC, "uses": "abacus.spread"},
    ]
    project.write("skills/abacus/evals/evals.json", json.dumps({"skill_name": "abacus", "evals": evals}))
    project.write("skills/abacus/evals/files/a.bin", "").write_bytes(b"\xff")
    project.configure(evals={"tasks": "skills/abacus/evals/evals.json"})
    code = fenced("import os\nprint(open('a.bin', 'rb').read()[0], os.path.exists('evals'))")
    server.script = script(lambda said: "Done." if said[3:] else code if "Read" in said[1]["content"] else PROSE)
    found = project.json("eval")
    assert [(each["score"], each["status"]) for each in found["results"]] == [
        (2 / 3, "partial"),
        (1, "passed"),
        (0, "failed"),
    ]
    assert sorted(case_in(messages)["answer"] for messages in judged(server)) == ["Done.\n\n255 False", PROSE]
    assert not any(word in json.dumps(judged(server)) for word in ("abacus", "import os"))
    assert "Mentions" not in json.dumps([each for each in server.requests if each["model"] != "judge"])
    rows = {row["task"]: row for row in project.rollouts(found["run"])}
    assert ([rows[task]["prompt_tokens"] for task in "123"], found["usage"]["prompt_tokens"]) == ([100, 200, 100], 600)
    shown = project.cli("show", f"r{rows['1']['id']}", found["run"]).stdout
    assert "Judge (110 tokens)" in shown
    assert "NOT MET  Mentions median\n           Found: False \\x1b[31m" in shown


def test_an_agent_with_tools_is_judged_on_its_prose_too(project, server):
    project.configure(agent={"tools": "abacus.spread"})
    assert project.json("eval")["score"] == 1
    assert len(server.requests) == 2


@pytest.mark.parametrize("reply", ["Looks right.", (200, DECLINED)])
def test_a_judge_without_a_verdict_is_a_fault(project, server, reply):
    project.set_tasks(
        [{"id": "a", "prompt": "Why?", "rubric": RUBRIC}, {"id": "b", "prompt": "How?", "rubric": RUBRIC}]
    )
    usual = server.script
    server.script = lambda said: reply if (case_in(said) or {}).get("request") == "Why?" else usual(said)
    found = project.json("eval")
    assert (found["score"], found["results"][0]["status"], found["results"][0]["score"]) == (1, "fault", None)


@pytest.mark.parametrize(
    ("task", "sections", "cause"),
    [
        ({}, {"judge": None}, "tasks.jsonl:1: task 'why': it needs a judge; add [judge]"),
        ({"rubric": "Avoids jargon"}, {}, "tasks.jsonl:1: task 'why': the judge passes an empty answer"),
        ({"solution": "print('highest')"}, {}, "its solution does not pass: the judge found 1 of 2 criteria met"),
        ({}, {"budget": {"dollars": 5}, "agent": {"model": "openai/gpt-4o"}}, "no price for openai/judge"),
    ],
)
def test_doctor_refuses_what_cannot_be_judged(project, task, sections, cause):
    project.set_tasks([{"id": "why", "prompt": "What is a spread?", "rubric": RUBRIC, "split": "train"} | task])
    project.configure(**sections)
    result = project.cli("doctor", "--explore")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_doctor_counts_the_judge_in_and_pays_for_its_checks_once(project, server):
    solution = "print('highest')\nprint('lowest')"
    project.set_tasks([{"id": "why", "prompt": "Why?", "rubric": RUBRIC, "solution": solution, "split": "train"}])
    estimate = project.json("doctor", "--explore")["estimate"]
    assert estimate["tokens"] == 220 * estimate["rollouts"]
    project.json("doctor", "--explore")
    assert [case_in(messages)["answer"] for messages in judged(server)] == ["", "highest\nlowest", *[PROSE] * 4]


def test_a_run_wins_on_judged_tasks_and_no_proposer_reads_the_rubric(project, server):
    splits = ["train"] * 4 + ["val"] * 6 + ["test"]
    project.set_tasks({"id": n, "prompt": f"Explain {n}.", "rubric": RUBRIC, "split": s} for n, s in enumerate(splits))
    project.configure(proposer={"use": "reflect", "model": "openai/p", "api_base": server.url}, budget={"proposals": 1})

    def agent(messages):
        if messages[0]["content"].startswith("You improve"):
            return json.dumps({"reason": "Define it", "edits": [{"action": "add", "text": "Define every term."}]})
        return PROSE if "Define every" in messages[0]["content"] else "It is the highest."

    server.script = script(agent)
    result = project.json("run")
    assert (result["outcome"], result["gate"]["before"], result["gate"]["after"]) == ("win", 0.5, 1)
    [brief] = [json.dumps(each) for each in server.requests if each["model"] == "p" and each["messages"][1:]]
    assert "the judge found 1 of 2 criteria met: Found: False" in brief
    assert "Mentions" not in brief
    assert project.cli("report", "--out", "report.html").exit_code == 0
    project.json("publish", "--out", "../pack")
    assert "| judge of answers in words | openai/judge |" in (project.root.parent / "pack/README.md").read_text()
    page = (project.root / "report.html").read_text()
    assert "Mentions lowest" in page
    assert re.search(rf"The judge<.*>{110 * result['rollouts']:,}<", page.replace("\n", "").replace(" <", "<"))


def test_a_check_reads_the_answer_that_the_judge_does(project):
    checks = {"same": f"assert answer == {PROSE!r}", "brief": "assert len(answer.split()) < 5"}
    project.set_tasks({"id": name, "prompt": name, "rubric": RUBRIC, "check": check} for name, check in checks.items())
    assert [each["problem"] for each in project.json("eval")["results"]] == ["", "the check raised AssertionError"]


def test_answers_without_code_are_not_taken_for_code_that_failed(project, server):
    server.script = script(lambda said: "The highest.")
    shown = " ".join(project.cli("eval").stdout.split())
    assert "first try" not in shown
    assert "Cause of them all the judge found 1 of 2" in shown
    assert "Spent 1 turn," in " ".join(project.cli("show", "why").stdout.split())
    project.set_tasks([{"id": "why", "prompt": "Why?", "rubric": RUBRIC}, {"id": 3, "prompt": "3", "expected": 3}])
    server.script = script(lambda said: fenced("submit(3)") if said[1]["content"] == "3" else PROSE)
    assert project.json("eval")["ran_first_try"] == 1
