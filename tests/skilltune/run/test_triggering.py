import json
from collections import Counter

import pytest

from skilltune.agents.other_skills import other_skills
from skilltune.errors import InputError
from skilltune.run.suite import Suite
from skilltune.store import Rollout
from skilltune.store.run_records import RunResult
from skilltune.tasks import Task
from skilltune.verdict.comparison import compare
from skilltune.verdict.headline import describe_verdict, is_plain_win
from skilltune.verdict.pairs import Kinds, Matchup, PairedRollouts
from skilltune.verdict.triggering_wording import describe_masking
from skilltune.workspace import Objective, Workspace
from tests.skilltune.review.report.runs import words_of
from tests.skilltune.support.choosing import SKILL_FILE, described, is_a_choice, word_matcher
from tests.skilltune.support.forked_cli import ForkedCli, Stop
from tests.skilltune.support.project import make_tasks

REQUESTS = [
    {"query": "Add salt to the soup.", "should_trigger": False},
    {"query": "Add 2 to 2.", "should_trigger": True},
]


def test_eval_tells_not_loaded_from_loaded_and_failed(project, server):
    server.script = word_matcher
    project.write(SKILL_FILE, described("Can add."))
    project.write("skills/abacus/requests.json", json.dumps(REQUESTS))
    tasks = make_tasks(2, 0, 0)
    project.set_tasks([tasks[0], tasks[1] | {"expected": 0}, tasks[2]])
    project.configure(triggering={"requests": "skills/abacus/requests.json", "off_topic": 2})

    scored = project.json("eval")

    assert [(r["status"], r["loaded"]) for r in scored["results"][:3]] == [
        ("passed", True),
        ("failed", True),
        ("failed", False),
    ]
    assert scored["score"] == 4 / 7
    assert scored["triggering"] == {
        "requests": 4,
        "load_rate": {"mean": 3 / 4, "rollouts": 4},
        "false_load_rate": {"mean": 1 / 3, "rollouts": 3},
        "score": {"mean": 1 / 3, "rollouts": 3},
        "score_when_loaded": {"mean": 1 / 2, "rollouts": 2},
        "score_when_not_loaded": {"mean": 0, "rollouts": 1},
        "failed_not_loaded": 1,
        "failed_loaded": 1,
    }
    choices = [request["messages"] for request in server.requests if is_a_choice(request["messages"])]
    attempts = [request["messages"] for request in server.requests if not is_a_choice(request["messages"])]
    assert (len(choices), len(attempts)) == (7, 3)
    assert "Use total" not in str(choices)
    assert {m[1]["content"][:3]: "Use total" in m[0]["content"] for m in attempts} == {"Add": True, "How": False}
    assert "files that this skill names" not in str(attempts)  # the requests do not travel with the skill
    missed = project.json("show", "spread-1", scored["run"])["latest"]
    assert [message["role"] for message in missed["transcript"]][:5] == [
        "system",
        "user",
        "assistant",
        "system",
        "assistant",
    ]
    assert missed["usage"]["prompt_tokens"] == 200
    assert "failed (not loaded)" in project.cli("show", "spread-1", scored["run"]).stdout


def test_a_run_tunes_the_description_through_the_gate(project, server, tmp_path):
    server.script = word_matcher
    project.write(SKILL_FILE, described("Does sums."))
    project.set_tasks([task | {"solution": None} for task in make_tasks(2, 3, 1)])
    project.configure(triggering={}, proposer={"use": ["description"]}, budget={"proposals": 1}, sdk={"tune": []})
    project.commit()

    ran = project.cli("run")

    tuned = "Does sums. Use it for requests that mention extremes, add or apart."
    assert (
        "2 templates: the score went from 40.0% to 80.0% on 5 sealed tasks (3 scored on loading alone)." in ran.stdout
    )
    assert "Loaded when it should be 0.0% of 2 100.0% of 2" in " ".join(ran.stdout.split())
    assert "Loaded when it should be: 0.0% of 2, then 100.0% of 2." in project.git("log", "--all")
    assert f"+description: {tuned}" in project.cli("diff").stdout
    project.cli("report", "--out", str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text()
    assert "Not loaded, and failed 2 0 12 0 4" in words_of(page, "triggering")
    assert "Triggering the skill was not loaded 4" in words_of(page, "mistakes")
    assert "| Loaded off topic | 33.3% of 3 | 33.3% of 3 |" in project.cli("report", "--out", "-").stdout
    run = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]["run"]
    assert "3 of the sealed tasks are scored on that alone" in (tmp_path / "pack/README.md").read_text()

    project.configure(triggering=None, proposer={"use": ["trim"]})
    again = project.cli("run", "--from", run, "--explore")
    assert "it changes the description, which this run does not tune" in " ".join(again.stderr.split())
    project.json("apply", run)
    assert (project.root / SKILL_FILE).read_text() == described(tuned)


def test_a_killed_run_goes_on_with_its_description_and_its_choices(project):
    splits = ["train"] * 8 + ["val"] * 6 + ["test"] * 6
    project.set_tasks(
        [{"query": f"Reckon {n}.", "should_trigger": True, "split": split} for n, split in enumerate(splits)]
    )
    project.configure(triggering={}, proposer={"use": ["description"]}, budget={"proposals": 1}, sdk=None)
    project.write(SKILL_FILE, described("Does sums.").replace("{{ api }}", ""))
    forked = ForkedCli(project.commit(), word_matcher)
    assert forked.run("run", stop=Stop("after rollout gate", 3)).exit_code < 0

    result = forked.json("run", "--resume")

    assert result["outcome"] == "win"
    assert [side["load_rate"] for side in result["gate"]["triggering"].values()] == [
        {"mean": 0, "rollouts": 12},
        {"mean": 1, "rollouts": 12},
    ]
    assert "mention reckon." in project.git("show", f"{result['branch']}:{SKILL_FILE}")


def compared(should, before, after):
    """`should` has "t" for a task that passes if the skill is loaded, and "+" or "-" for a request. 1 is a load."""
    keys = {"t": {"expected": 1}, "+": {"should_trigger": True}, "-": {"should_trigger": False}}
    tasks = [Task(id=n, prompt="p", **keys[kind]) for n, kind in enumerate(should)]

    def rollout(task, loaded):
        score = loaded != (task.should_trigger is False)
        return Rollout(task=task.id, candidate="c", phase="gate", status="partial", score=score, loaded=loaded)

    earlier, later = (list(map(rollout, tasks, map("1".__eq__, side))) for side in (before, after))
    return compare(Matchup(None, None, None, Kinds({}), Objective(), None), PairedRollouts(tasks, earlier, later))


@pytest.mark.parametrize(
    ("sides", "said"),
    [
        (
            "t-- 111 000",
            "All of the gain is on off-topic requests. On the attempted tasks, the score went from 100.0% to 0.0%.",
        ),
        (
            "t+ 10 11",
            "All of the gain is in loading the skill. On the attempted tasks, the score went from 100.0% to 100.0%.",
        ),
        ("+- 11 10", "All of the gain is on off-topic requests."),
        ("t- 11 00", "Requests hide a loss. On the attempted tasks, the score went from 100.0% to 0.0%."),
        ("t-- 000 111", ""),
        ("t- 01 10", ""),
    ],
)
def test_a_gain_of_requests_alone_is_called_one(sides, said):
    assert " ".join(describe_masking(compared(*sides.split()))) == said


def test_the_verdict_that_a_pack_repeats_says_what_requests_earned():
    real, off_topic = compared("t-", "00", "10"), compared("t-", "11", "10")

    def verdict(gate, test):
        gate = gate.model_copy(update={"p_value": 0.01})
        result = RunResult.model_construct(outcome="win", stopped="proposals", gate=gate, test=test)
        return is_plain_win(result), describe_verdict(result).partition("0 worse. ")[2]

    attempted = "On the attempted tasks, the score went from 0.0% to 100.0%."
    assert verdict(real, real) == (True, attempted)
    assert verdict(off_topic, real) == (False, f"{attempted} At the gate, all of the gain is on off-topic requests.")
    assert verdict(real, off_topic) == (False, " ".join(describe_masking(off_topic)))


def test_requests_reach_every_split_and_move_no_task(project):
    near_miss = {"id": "soup", "prompt": "Add salt.", "should_trigger": False}
    project.set_tasks([*(task | {"split": None} for task in make_tasks()), near_miss])
    without = Suite(Workspace(project.root))
    project.configure(triggering={"off_topic": 9})
    suite = Suite(Workspace(project.root))
    assert suite.tasks[:18] == without.tasks
    assert Counter(task.split for task in suite.tasks[18:]) == {"train": 4, "val": 3, "test": 3}
    assert sum(map(suite.units, ["train", "val", "test"])) == 19


def test_named_skills_replace_the_decoys_and_ours_is_not_offered_twice(project, start):
    project.write("installed/abacus/SKILL.md", described("An older copy."))
    project.write("installed/maps/SKILL.md", "---\nname: maps\ndescription: Draws maps.\n---\n")
    project.write("tides/SKILL.md", "---\nname: tides\ndescription: Tells tides.\n---\n")
    project.configure(triggering={"skills": ["installed", "tides"]})
    assert list(other_skills(Workspace(project.root), start)) == ["maps", "tides"]


@pytest.mark.parametrize(
    ("sections", "text", "cause"),
    [
        ({"triggering": {"skills": "nowhere"}}, "", "triggering.skills: no such folder"),
        ({"triggering": {"skills": "src"}}, "", "nor a folder in it holds a SKILL.md"),
        ({"triggering": {"skills": "other"}}, "No frontmatter.", "needs the skill's name and description"),
        ({"triggering": {"skills": "other"}}, "---\nname: ../up\ndescription: x\n---\n", "no name for a skill"),
        ({"triggering": {"requests": ""}}, "", "triggering.requests: should be some text"),
        ({"triggering": {"off_topic": 31}}, "", "only 30 are bundled"),
        ({"triggering": {"requests": "other/SKILL.md"}}, '[{"query": "x", "should_trigger": 7}]', "should_trigger"),
        ({"triggering": {"requests": "other/SKILL.md"}}, '{"id": 1, "prompt": "x", "expected": 1}', "needs 'should_"),
        (
            {"triggering": {"requests": "other/SKILL.md"}},
            '{"query": "x", "should_trigger": true, "check": "1"}',
            "no 'check'",
        ),
        (
            {"triggering": {"requests": "other/SKILL.md"}},
            '{"query": "Add up [1, 8].", "should_trigger": false}',
            "total-1",
        ),
    ],
)
def test_bad_input_is_named(project, start, sections, text, cause):
    project.write("other/SKILL.md", text)
    project.configure(**sections)

    def read():
        workspace = Workspace(project.root)
        return Suite(workspace), other_skills(workspace, start)

    with pytest.raises(InputError, match=cause):
        read()


def test_easy_requests_do_not_carry_a_failing_skill_through_a_check(project, server):
    server.script = word_matcher
    project.write(SKILL_FILE, described("Can add."))
    project.set_tasks(make_tasks(1, 0, 0)[:1])
    project.configure(triggering={"off_topic": 4})
    project.commit()
    project.write(SKILL_FILE, described("Does sums."))

    checks = project.cli("eval", "--fail-under", "0.5", "--against", "HEAD", "--max-drop", "0.5", "--json")

    assert checks.exit_code == 3
    assert json.loads(checks.stdout)["failed_checks"] == [
        "The score on attempted tasks, 0.0%, is under 50.0%.",
        "On attempted tasks it is 100.0 points below HEAD.",
    ]
