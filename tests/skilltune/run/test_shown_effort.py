"""What a person sees of effort: a saving, a refused one, `try --no-skill`, `doctor`, and new scripts."""

import html
import re
from contextlib import closing
from itertools import combinations

import pytest

import skilltune
from benchmarks import browser
from skilltune.store import RunStore
from skilltune.verdict.statistics import confirmable_saving
from tests.skilltune.review.report.test_browser import CONTRASTS, TOO_WIDE, UNFOLD
from tests.skilltune.support.project import SKILL, copycat, make_tasks
from tests.skilltune.support.server import completion, failure

SKILL_FILE = "skills/abacus/SKILL.md.j2"
GOOD = SKILL + "\nUse total to add. Use spread for a range.\n"
KNOWS = [{"content": GOOD}]


def learner(messages):
    """Always passes, but first reads the help and makes a wrong call, unless the skill names the function."""
    if len(messages) < 2:
        return "ready"
    told = copycat(messages)
    if "compute" in told and len(messages) == 2:
        told = told.replace("print(", "help(abacus)\nprint(")
    elif "compute" in told:
        told = copycat(KNOWS + messages[1:])
    return reply(told.replace("print(", "submit("))


def reply(text):
    """Without the server's fixed usage, so that the tokens are counted from the text."""
    return 200, completion(text, usage=False)


@pytest.fixture
def project(project, server):
    server.script = learner
    project.configure(agent={"max_turns": 3, "price": {"prompt": 3, "reply": 15}})
    return project


def flat(text):
    return " ".join(text.split())


def pull_request(project):
    return project.cli("report", "--out", "-").stdout


def test_a_saving_is_stated_with_its_size_wherever_the_run_is_read(project, tmp_path):
    project.write(SKILL_FILE, GOOD)
    summary = project.cli("try").stdout
    result = project.json("status")
    effort = result["test"]["effort"]
    tokens, dollars = (
        round(100 * (1 - effort[name]["after"] / effort[name]["before"])) for name in ("tokens", "dollars")
    )
    headline = (
        "Confirmed a saving on the suite's 2 templates: "
        f"50% fewer turns, {tokens}% fewer tokens and {dollars}% fewer dollars on 4 sealed tasks. "
        f"The score stayed at 100.0%, and a loss of up to {-100 * result['test']['low']:.1f} points is not ruled out."
    )
    evidence = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]
    readme, message = (tmp_path / "pack/README.md").read_text(), project.git("log", "-1", result["branch"])
    page = (project.root / project.json("report")["path"]).read_text()

    for text in (summary, message, pull_request(project), html.unescape(page), readme.replace("\\", "")):
        assert headline in flat(text)
        assert f"{effort['tokens']['before']:,.0f}" in text
        assert "Against no skill, a task takes 50% fewer turns" in flat(text)
    assert re.search(r"against start +-50% \(-50% to -50%\)", summary)
    assert "turns from 2.0 to 1.0 (-50%, 95% interval -50% to -50%)" in flat(message)
    assert "(p = 0.016 for less effort)" in readme
    assert (evidence["claim"], evidence["test"]["effort"]["turns"]["after"]) == ("effort", 1)
    assert (page.count(">Cheaper<"), ">No skill</text>" in page) == (6, True)
    stored = skilltune.Workspace(project.root).result()
    assert (stored.claim, stored.test.effort["turns"].before) == ("effort", 2)
    assert stored.test.effort_against_no_skill["tokens"].after == effort["tokens"]["after"]


def test_a_search_shows_what_each_edit_and_each_candidate_saves(project):
    project.configure(budget={"proposals": 2})
    summary, status = project.cli("run").stdout, project.json("status")
    page = (project.root / project.json("report")["path"]).read_text()
    effects = [f"{-edit['saving']['mean']:+.0%}" for edit in status["edits"]]
    assert (len(effects), status["training"]["saving"] > 0.1) == (2, True)
    message = project.git("log", f"main..{status['branch']}")
    for text in (
        summary,
        project.cli("diff").stdout,
        message,
        pull_request(project),
        page.replace("\N{MINUS SIGN}", "-"),
    ):
        assert all(effect in text for effect in effects)
    assert re.search(r'class="chart train" role="img" aria-label="Result: .*? Start: .*? with 100% of the effort', page)


def test_each_refusal_of_a_saving_has_its_own_words(project):
    project.write(SKILL_FILE, GOOD)
    run = project.json("try")
    test, effort = run["test"], run["test"]["effort"]
    level, rose = ({"before": 100, "after": after, "low": low, "high": 50} for after, low in ((97, -9), (130, 10)))
    worn = {"earlier_gates": 9, "p_value": 1, "needed": 0, "saving_p_value": 0.02, "saving_needed": 0.001}
    for changed, words in [
        ({"after": 0.9}, "but the score went from 100.0% to 90.0%. A saving counts only if the score holds."),
        ({"after": 0.75, "low": -0.9, "high": 0.4}, "cannot tell that fall from bad luck: -25.0 points (95% interval"),
        ({"no_skill": test["no_skill"] | {"with_skill": 0.75}}, "The agent may do better without this skill."),
        ({"no_skill": test["no_skill"] | {"with_skill": 0, "high": -0.3}}, "The agent does better without this skill."),
        ({"effort": effort | {"size": level}}, "the sealed test does not bear out a saving of 10%"),
        ({"effort": effort | {"tokens": rose}}, "That is no saving, since tokens rose beyond chance."),
        ({"no_skill": test["no_skill"] | {"effort": effort | {"size": rose}}}, "does as well without this skill"),
        ({"dropped": 3}, "3 pairs of rollouts were lost to faults, which is too many"),
        ({"reuse": worn}, "needs p ≤ 0.001 on both together, and this run has p = 0.02"),
    ]:
        with closing(RunStore(project.root / "runs" / run["run"])) as store:
            refused = run | {"test": test | changed, "outcome": "unconfirmed", "claim": None, "branch": None}
            store.result.put(type(store.result.get())(**refused))
        said = project.cli("status").stdout
        assert "No confirmed win. " in said
        assert words in said
        assert words in pull_request(project)


def test_a_win_by_score_says_that_its_effort_rose(project, server):
    server.script = lambda messages: (
        learner(messages) if "Use total" in messages[0]["content"] else reply("```python\nsubmit(-1)\n```")
    )
    project.write(SKILL_FILE, GOOD + "\nTake your time over it, and think of every case.\n" * 9)
    said = project.cli("try").stdout
    assert "2 templates: the score went from 0.0% to 100.0%" in said
    assert re.search(r"A task took as many turns, \d+% more tokens", said)


def test_a_good_skill_is_published_on_its_evidence_against_no_skill(project, server, tmp_path):
    project.write(SKILL_FILE, GOOD)
    project.configure(budget={"rollouts": 20})  # a pair on each held-out task, and no third rollout
    before = project.git("status", "--porcelain"), project.git("branch")
    result = project.json("try", "--no-skill")

    assert (result["outcome"], result["claim"], result["baseline"]) == ("win", "effort", "no skill")
    assert (result["branch"], result["edits"], result["rollouts"]) == (None, [], 20)
    assert (project.git("status", "--porcelain"), project.git("branch")) == before
    for command in (["status"], ["diff"], ["apply"], ["report", "--out", "-"], ["run", "--resume"]):
        assert "Confirmed a saving against no skill" in project.cli(*command).stdout, command
    assert "Nothing to apply" in project.cli("apply").stdout
    assert "skilltune publish" in project.cli("status").stdout
    assert "Start" not in (project.root / project.json("report")["path"]).read_text()

    published = project.json("publish", "--out", str(tmp_path / "pack"))
    assert (published["evidence"]["confirmed"], published["evidence"]["baseline"]) == (True, "no skill")
    assert project.git("show", f"{published['tag']}:{SKILL_FILE}").endswith(GOOD)
    readme = (tmp_path / "pack/README.md").read_text()
    assert ("| tasks | no skill | with this skill |" in readme, "before tuning" in readme) == (True, False)
    with_it, without = (project.json(*each.split()[1:]) for each in published["evidence"]["command"].split(" && "))
    assert (with_it["effort"]["turns"], without["effort"]["turns"]) == (1, 2)


def test_a_skill_that_does_nothing_is_not_published_against_no_skill(project, tmp_path):
    said = project.cli("try", "--no-skill").stdout
    assert "No confirmed win against no skill. The skill did not pass the gate" in said
    assert ("try --no-skill" in said, project.json("status")["outcome"]) == (False, "unconfirmed")
    assert project.cli("publish", "--out", str(tmp_path / "pack")).exit_code == 2


def test_a_gate_against_no_skill_resumes_with_the_skill_that_it_began_with(project, server):
    project.write(SKILL_FILE, GOOD)
    server.script = lambda messages: failure(401) if len(server.requests) > 6 else learner(messages)
    assert project.cli("try", "--no-skill").exit_code != 0
    assert "against no skill. The run ended before the gate" in project.cli("status").stdout
    assert "run --resume" in (project.root / project.json("report")["path"]).read_text()
    server.script = learner
    project.write(SKILL_FILE, SKILL)
    result = project.json("run", "--resume")
    assert (result["outcome"], result["test"]["baseline"]) == ("win", "no skill")


def test_no_skill_refuses_what_would_make_its_gate_meaningless(project):
    for option in (["--against", "HEAD"], ["-m", "Why"]):
        assert "is for edits" in project.cli("try", "--no-skill", *option).stderr
    sealed = next(task for task in make_tasks() if task["split"] == "test")
    project.write("skills/abacus/references/more.md", sealed["solution"])
    assert f"quotes or answers the held-out task {sealed['id']!r}" in project.cli("try", "--no-skill").stderr
    project.configure(skill={"max_tokens": 50})
    assert "over the cap" in project.cli("try", "--no-skill").stderr
    assert not list((project.root / "runs").glob("*/run.db"))


def test_a_run_that_cannot_improve_a_good_skill_points_to_the_gate_against_none(project):
    project.write(SKILL_FILE, GOOD)
    assert "skilltune try --no-skill" in project.cli("run").stdout
    assert "skilltune try --no-skill" in (project.root / project.json("report")["path"]).read_text()


@pytest.mark.parametrize(
    ("skill", "knows", "finding", "helps", "words"),
    [
        (SKILL, False, "room to improve", False, "may have something to improve"),
        (GOOD, False, "too easy", True, "`skilltune try --no-skill` can confirm"),
        (SKILL, True, "needs no skill", False, "the library needs no skill"),
    ],
)
def test_doctor_compares_the_skill_with_none(project, server, skill, knows, finding, helps, words):
    project.write(SKILL_FILE, skill)
    if knows:
        server.script = lambda messages: learner(KNOWS + messages[1:])
    found = project.json("doctor")
    assert (found["finding"], found["skill_helps"], found["with_skill"]["tasks"]) == (finding, helps, 5)
    assert (found["no_skill"]["score"], found["no_skill"]["effort"]["turns"]) == (1, 1 if knows else 2)
    (store,) = (project.root / "runs").glob("*/run.db")
    assert len(project.rollouts(store.parent.name)) == 10
    said = project.cli("doctor").stdout
    assert all(part in said for part in (words, "only a hint", f"{found['confirmable_saving']:.0%} or more"))


def test_doctor_counts_on_one_round_where_a_researcher_will_get_all_of_a_small_budget(project, server):
    project.configure(agent={"temperature": 1}, budget={"rollouts": 120})
    assert project.json("doctor")["confirmable_saving"] == confirmable_saving(6, rounds=3)
    project.configure(proposer={"use": "reflect", "model": "openai/p", "api_base": server.url})
    assert project.json("doctor")["confirmable_saving"] == confirmable_saving(6, rounds=1)


def test_eval_states_the_effort_of_each_version(project):
    project.write(SKILL_FILE, GOOD)
    said = project.cli("eval", "--split", "train", "--against", "HEAD").stdout
    assert re.search(r"A task took +1.0 turns, \d+ tokens and \$0.00\d\d", said)
    assert re.search(r"against HEAD +-50% ", said)


def test_a_new_script_stands_out_and_its_name_stays_text(project):
    project.write(SKILL_FILE, GOOD)
    name = "skills/abacus/scripts/<b>@me #1.py"
    project.write(name, "print(1)\n")
    assert f"New script: {name}. Agents will run this code" in flat(project.cli("try").stdout)
    status = project.json("status")
    branch = status["branch"]
    assert status["scripts"] == {name: "new"}
    page = (project.root / project.json("report")["path"]).read_text()
    assert "NEW SCRIPT" in project.cli("diff").stdout
    assert [file["path"] for file in project.json("diff")["files"] if file["is_script"]] == [name]
    assert f"> [!WARNING]\n> **New script:** `{name}`." in pull_request(project)
    assert "New script: skills/abacus/scripts/<b>@ me # 1.py." in flat(project.git("log", "-1", branch))
    assert ('<details class="file script" open>' in page, "<b>@me" in page) == (True, False)
    (project.root / name).unlink()
    assert f"Scripts: {name}." in project.cli("apply").stdout


@pytest.mark.skipif(not browser.find_chromium(), reason=browser.MISSING)
def test_the_page_of_a_saving_fits_any_width_and_can_be_read(project):
    project.write(SKILL_FILE, GOOD)
    project.write("skills/abacus/scripts/go.py", "print(1)\n")
    project.json("try")
    with browser.chromium() as chromium, closing(chromium.new_page(offline=True)) as page:
        page.goto((project.root / project.json("report")["path"]).as_uri())
        page.evaluate(UNFOLD)
        for width, scheme in ((320, "light"), (1280, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(TOO_WIDE) == []
            assert min(page.evaluate(CONTRASTS)["ratios"].values()) >= 4.5
            labels = [label.bounding_box() for label in page.locator("#effort .label").all()]
            apart = [
                abs(a["y"] - b["y"]) >= 12 or a["x"] + a["width"] <= b["x"] or b["x"] + b["width"] <= a["x"]
                for a, b in combinations(labels, 2)
            ]
            assert apart == [True] * 3


def test_a_handed_off_model_is_declared_wherever_the_run_is_read(project, tmp_path):
    # No task is judged, so no worker has to answer.
    project.configure(judge={"model": "handoff"})
    project.write(SKILL_FILE, GOOD)
    texts = [project.cli(*command).stdout for command in (["try"], ["eval", "--split", "train"])]
    evidence = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]
    texts += [
        project.git("log", "-1", project.json("status")["branch"]),
        pull_request(project),
        (project.root / project.json("report")["path"]).read_text(),
        (tmp_path / "pack/README.md").read_text(),
    ]
    assert ["Replies for the judge came through the hand-off" in flat(text) for text in texts] == [True] * 6
    assert evidence["handed_off"] == ["judge"]
