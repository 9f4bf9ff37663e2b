"""What `run`, `try`, `eval`, `apply` and `publish` make of results that only look like wins."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.skilltune.support.project import SKILL
from tests.skilltune.support.server import failure

SKILL_FILE = "skills/abacus/SKILL.md.j2"


def arrange(project, server, solves, counts=(1, 6, 4), kinds=("find",), first=0):
    """`solves(version, kind, split, number)` says whether the agent is right; the version is none, old or new."""
    sizes = dict(zip(("train", "val", "test"), counts, strict=True))
    names = [(kind, split, n) for kind in kinds for split in sizes for n in range(first, first + sizes[split])]
    project.set_tasks(
        {"id": f"{split}-{kind}-{n}", "prompt": f"{kind} the ticket {split}.{n}", "expected": "done", "split": split}
        for kind, split, n in names
    )

    def script(messages):
        if not (asked := re.match(r"(\w+) the ticket (\w+)\.(\d+)", messages[-1]["content"])):
            return "ready"
        skill = messages[0]["content"]
        version = "new" if "TIP" in skill else "old" if "# abacus" in skill else "none"
        reply = solves(version, asked[1], asked[2], int(asked[3]))
        return f"```python\nprint({'done' if reply else 'no'!r})\n```" if isinstance(reply, bool) else reply

    server.script = script
    project.write(SKILL_FILE, SKILL + "\nTIP: be brief.\n")


def published(project, tmp_path):
    return project.cli("publish", "--out", str(tmp_path / "pack"))


def test_a_win_names_its_kinds_its_templates_and_the_score_of_no_skill(project, server, tmp_path):
    arrange(project, server, lambda v, kind, *_: v == "new" and kind == "search", (1, 5, 2), ("search", "delete"))
    result = project.json("try")
    assert (result["outcome"], result["test"]["no_skill"]["score"]) == ("win", 0)
    verdict = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]["verdict"]
    assert verdict.startswith("Confirmed a win on the suite's one template: the score went from 0.0% to 50.0%")
    assert "2 got better and 0 worse. Of 2 kinds, 1 (search) got better and none worse." in verdict
    assert "no gain is shown for other kinds" in verdict
    assert "(search)" in project.git("log", "-1", result["branch"])
    readme = (tmp_path / "pack/README.md").read_text()
    assert "With no skill at all the agent scores 0.0% on 4 sealed tasks, against 50.0%" in readme
    assert "| delete | 2 | 0.0% | 0.0% | 0 | 0 |" in readme


def breaks_deleting(version, kind, split, number):
    return version == "new" if kind == "search" else version == "old" and number == 0


@pytest.mark.parametrize(
    ("solves", "kinds", "said"),
    [
        (breaks_deleting, ("search", "delete"), 'fell beyond chance on the kind "delete"'),
        (
            lambda v, _, split, n: v == "none" or (v == "new" and n < 7 - 6 * (split == "test")),
            ("find",),
            "without this",
        ),
    ],
)
def test_what_the_sealed_test_speaks_against_is_no_win_anywhere(project, server, tmp_path, solves, kinds, said):
    arrange(project, server, solves, (1, 8, 2), kinds)
    result = project.json("try")
    assert (result["outcome"], result["branch"], result["gate"]["p_value"] < 0.05) == ("unconfirmed", None, True)
    assert said in project.git("log", "-1", result["unconfirmed_branch"]).replace("\n    ", " ")
    applied = project.json("apply", "--dry-run")
    assert (applied["evidence"], said in applied["verdict"]) == ("contradicted", True)
    refusal = published(project, tmp_path)
    assert (refusal.exit_code, said in refusal.stderr) == (2, True)


def test_worn_tasks_need_more_evidence_until_fresh_ones_come(project, server):
    def solves(version, kind, split, number):
        return version == "new"

    arrange(project, server, solves, (1, 5, 1))
    project.json("eval", "--split", "val")
    assert project.json("try")["outcome"] == "win"
    calls, refusal = len(server.requests), project.cli("try")
    assert (refusal.exit_code, len(server.requests)) == (2, calls)
    assert "have judged 1 gate, and are too few" in refusal.stderr
    arrange(project, server, solves, (1, 6, 3))
    reuse = project.json("try")["test"]["reuse"]
    assert (reuse["earlier_gates"], reuse["p_value"], reuse["needed"]) == (1, 2**-9, 0.5 / 110)
    arrange(project, server, solves, (1, 5, 1), first=20)
    fresh = project.json("try")
    assert (fresh["outcome"], fresh["test"]["reuse"]) == ("win", None)


@pytest.mark.parametrize("reply", [False, ""])
def test_eval_fails_for_a_task_that_stays_broken_unless_that_share_is_allowed(project, server, reply):
    arrange(project, server, lambda version, kind, split, n: reply if (version, n) == ("new", 0) else True, (12, 0, 0))
    check = project.cli("eval", "--against", "HEAD", "--json")
    assert (check.exit_code, json.loads(check.stdout)["against"]["stay_broken"]) == (3, ["train-find-0"])
    assert project.cli("eval", "--against", "HEAD", "--max-drop", "0.1").exit_code == 0


def test_eval_passes_a_task_that_broke_by_luck(project, server):
    slips = iter([False])
    arrange(
        project, server, lambda version, kind, split, n: (version, n) != ("new", 0) or next(slips, True), (12, 0, 0)
    )
    against = project.json("eval", "--against", "HEAD")["against"]
    assert (against["broken"], against["stay_broken"]) == (["train-find-0"], [])


def test_a_cut_that_loses_is_unconfirmed_and_advises_a_higher_cap(project, server):
    arrange(project, server, None, (2, 5, 6))
    filler = "The ledger is kept in the hall, beside the stairs. " * 6
    project.write(SKILL_FILE, "# abacus\n\n" + "".join(f"## Part {n}\n\nRULE{n}X. {filler}\n\n" for n in range(12)))
    project.configure(skill={"max_tokens": 300}, budget={"proposals": 1})
    server.script = lambda m: f"```python\nprint({'done' if m[0]['content'].count('RULE') > 6 else 'no'!r})\n```"
    result = project.json("run")
    assert (result["outcome"], result["branch"], result["test"]["after"]) == ("unconfirmed", None, 0)
    applied = project.json("apply", "--dry-run")
    assert (applied["evidence"], "Raise skill.max_tokens" in applied["verdict"]) == ("contradicted", True)


TOO_LONG = failure(400, "This model's maximum context length is 4096 tokens.")


@pytest.mark.parametrize("command", ["run", "try", "doctor", "eval --against HEAD"])
def test_an_overflow_of_every_rollout_stops_the_command(project, server, command):
    arrange(project, server, lambda *_: TOO_LONG, (2, 5, 1))
    result = project.cli(*command.split())
    assert (result.exit_code, "one cause: the conversation outgrew" in result.stderr) == (1, True)
    if command in ("run", "try"):
        status = project.json("status")
        assert (status["stopped"], status["resumable"], status["uses"]["val"]) == ("error", False, 0)


def test_a_program_that_always_crashes_stops_the_run(project, server):
    project.write("agent.py", "import nobody_has_this\n")
    project.configure(agent={"command": "python agent.py"})
    result = project.cli("run")
    assert (result.exit_code, "nobody_has_this" in result.stderr) == (1, True)


FIRST_FORMAT = {"tasks", "before", "after", "low", "high", "p_value", "better", "worse", "dropped", "rounds", "models"}


def test_a_win_stored_without_the_later_figures_is_judged_by_those_that_it_has(project, server, tmp_path):
    arrange(project, server, lambda version, *_: version == "new")
    run = project.json("try")

    def store(**gate):
        old = {name: {key: run[name][key] for key in FIRST_FORMAT} for name in ("gate", "test")}
        old["gate"] |= gate
        with closing(sqlite3.connect(project.root / "runs" / run["run"] / "run.db")) as db, db:
            db.execute("update records set json = ? where kind = 'result'", [json.dumps(run | old)])

    fell = {key: run["gate"][key] for key in FIRST_FORMAT - {"rounds", "models"}} | {
        "before": 1,
        "after": 0,
        "high": -0.3,
    }
    for gate in ({"before": 0.6, "after": 0.4}, {"dropped": 6}, {"models": {"strong": fell}}):
        store(**gate)
        assert (published(project, tmp_path).exit_code, project.json("status")["outcome"]) == (2, "win")
    store()
    assert published(project, tmp_path).exit_code == 0
    assert "no skill at all was not measured" in (tmp_path / "pack/README.md").read_text()


def test_a_gate_that_an_older_release_judged_is_judged_again_from_its_rollouts(project, server):
    def solves(version, kind, split, number):
        if split == "test":
            return failure(401, "bad key")
        return version == "new"

    arrange(project, server, solves)
    assert project.cli("try").exit_code != 0
    run = project.json("status")
    with closing(sqlite3.connect(project.root / "runs" / run["run"] / "run.db")) as db, db:
        old = json.dumps({key: run["gate"][key] for key in FIRST_FORMAT} | {"p_value": 0.0001})
        without_pairs = "json_set(json_remove(json, '$.gate_pairs', '$.gate_looks'), '$.gate', json(?))"
        db.execute(f"update records set json = {without_pairs} where kind = 'conclusion'", [old])
    arrange(project, server, lambda version, *_: version == "new")
    result = project.json("run", "--resume")
    assert (result["outcome"], result["gate"]["p_value"]) == ("win", 1 / 64)
    assert sum(row["phase"] == "gate" for row in project.rollouts(run["run"])) == 12


def test_an_agent_that_always_passes_wins_by_the_wrong_call_that_it_is_spared(project, server):
    arrange(project, server, None)
    project.configure(agent={"max_turns": 3})

    def script(messages):
        knows = "TIP" in messages[0]["content"] or len(messages) > 2
        return "```python\nsubmit('done')\n```" if knows else "```python\nimport abacus\nabacus.add()\n```"

    server.script = script
    result = project.json("try")
    assert (result["outcome"], result["claim"], result["test"]["after"]) == ("win", "effort", 1)
    assert result["test"]["effort"]["turns"] == {"before": 2, "after": 1, "low": -1, "high": -1}
    assert "TIP" in project.git("show", f"{result['branch']}:{SKILL_FILE}")
    assert project.json("status")["claim"] == "effort"
