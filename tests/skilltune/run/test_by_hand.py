"""`try`, and `eval` as a check."""

import json

import pytest

from tests.skilltune.support.project import SDK, SKILL, copycat, make_tasks
from tests.skilltune.support.server import failure

SKILL_FILE = "skills/abacus/SKILL.md.j2"
SDK_FILE = "src/abacus/__init__.py"
GOOD = SKILL + "\nUse total to add. Use spread for a range.\n"


def commit(project):
    project.git("add", "-A")
    project.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "More")


def test_any_change_to_the_sdk_or_the_skills_folder_is_gated_and_committed(project, server):
    project.write("skills/abacus/references/old.md", "Old.\n")
    commit(project)
    server.script = lambda m: f"```python\nimport abacus\nprint(abacus.solve({m[-1]['content']!r}))\n```"
    project.write(SDK_FILE, SDK + "\n\nfrom abacus.more import solve\n")
    project.write(
        "src/abacus/more.py",
        "def solve(text):\n    a, b = eval(text[text.index('['):-1])\n    return a + b if 'Add' in text else b - a\n",
    )
    project.write("skills/abacus/scripts/go.sh", "#!/bin/sh\n").chmod(0o755)
    (project.root / "skills/abacus/references/old.md").unlink()
    before = project.git("status", "--porcelain")

    result = project.json("try", "-m", "Add solve")

    assert (result["outcome"], result["rollouts"], result["uses"]) == ("win", 24, {"val": 1, "test": 1})
    assert (result["test"]["before"], result["test"]["after"]) == (0, 1)
    assert [(edit["proposer"], edit["reason"]) for edit in result["edits"]] == [("hand", "Add solve")]
    assert project.git("status", "--porcelain") == before
    assert project.git("log", "--format=%s", f"main..{result['branch']}") == "Tune the skill\nTune the SDK\n"
    project.git("add", "-A")
    assert project.git("diff", "--cached", result["branch"]) == ""
    project.git("reset", "--hard", "-q")
    project.json("apply")
    project.git("add", "-A")
    assert project.git("diff", "--cached", result["branch"]) == ""


def test_a_committed_edit_that_does_nothing_is_unconfirmed_and_spares_the_sealed_tasks(project):
    project.write(SKILL_FILE, SKILL + "\nBe careful.\n")
    commit(project)
    result = project.json("try", "--against", "HEAD~")
    assert (result["outcome"], result["branch"], result["test"], result["rollouts"]) == ("unconfirmed", None, None, 12)


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        (SKILL_FILE, SKILL, "the same as at HEAD"),
        (SKILL_FILE, SKILL + "word " * 2000, "over the cap"),
        (SKILL_FILE, SKILL + "\nCall `abacus.gone(values)`.\n", "fails lint"),
        (SKILL_FILE, SKILL + f"\n```python\n{make_tasks()[4]['solution']}\n```\n", "held-out task 'total-5'"),
        (SKILL_FILE, SKILL + "\nAdd up [6, 23]. -> 29\n", "held-out task 'total-6'"),
        ("src/abacus/answers.json", json.dumps(make_tasks()), "held-out task"),
        (SDK_FILE, SDK.replace("sum(values)", "0"), "the SDK's tests fail"),
        (SDK_FILE, SDK + "1 / 0\n", "with the edits, importing abacus raises"),
    ],
)
def test_an_edit_that_does_not_deserve_the_gate_costs_nothing(project, server, file, text, cause):
    project.configure(sdk={"tests": "tests"})
    project.write(file, text)
    refused = project.cli("try")
    assert (refused.exit_code, server.requests) == (2, [])
    assert cause in refused.stderr


def test_files_that_git_ignores_are_on_both_sides(project):
    project.write(".gitignore", "built.py\n")
    project.write("src/abacus/built.py", "")
    project.write(SDK_FILE, SDK + "from abacus import built\n")
    commit(project)
    project.write(SKILL_FILE, GOOD)
    project.json("try")
    assert [file["path"] for file in project.json("diff")["files"]] == [SKILL_FILE]


@pytest.mark.parametrize(
    ("skill", "options", "complaint"),
    [
        (SKILL, ["--split", "val"], "worse than HEAD, beyond chance: -100.0 points"),
        (SKILL + "\nUse total.\n", ["--split", "test"], "more than 10 points below HEAD: -50.0 points"),
        (SKILL + "\nUse total.\n", ["--split", "test", "--max-drop", "0.5"], None),
        (SKILL + "\nUse total.\n", ["--split", "test", "--max-drop", "1", "--fail-under", "0.51"], "is under 51.0%"),
        (GOOD + "\nHarmless.\n", ["--split", "test", "--fail-under", "1"], None),
    ],
)
def test_eval_fails_on_a_loss_and_still_prints_its_result(project, skill, options, complaint):
    project.write(SKILL_FILE, GOOD)
    commit(project)
    project.write(SKILL_FILE, skill)
    ended = project.cli("eval", "--against", "HEAD", *options, "--json")
    result = json.loads(ended.stdout)
    assert ended.exit_code == (3 if complaint else 0)
    assert [complaint in sentence for sentence in result["failed_checks"]] == ([True] if complaint else [])
    comparison = result["against"]["comparison"]
    assert (comparison["before"], comparison["after"]) == (1, result["score"])
    assert result["against"]["broken"] == [task["id"] for task in result["results"] if not task["score"]]


def test_eval_compares_two_refs_and_runs_the_same_version_only_once(project, server):
    project.write(SKILL_FILE, GOOD)
    commit(project)
    assert "so it was not run" in project.cli("eval", "--split", "test", "--against", "HEAD").stdout
    assert len(server.requests) == 4
    project.write(SKILL_FILE, "{% broken")
    shown = project.cli("eval", "--split", "test", "--ref", "HEAD", "--against", "HEAD~").stdout
    assert "0.0% to 100.0% (4 better, 0 worse)" in shown


@pytest.mark.parametrize(
    "options",
    [["--fail-under", "80"], ["--fail-under", "nan"], ["--against", ""], ["--against", "x"], ["--max-drop", "0"]],
)
def test_a_check_that_could_not_work_is_bad_input(project, server, options):
    assert (project.cli("eval", *options).exit_code, server.requests) == (2, [])


def test_a_tried_edit_is_published_and_the_packs_command_measures_it_again(project, tmp_path):
    project.write(SKILL_FILE, GOOD)
    project.json("try")
    project.git("checkout", "--", ".")
    evidence = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]
    again = project.json(*evidence["command"].split()[1:])["against"]["comparison"]
    assert (again["before"], again["after"], again["low"]) == pytest.approx(
        (0, 1, evidence["test"]["difference"]["low"]), abs=1e-5
    )


def test_a_check_does_not_pass_because_of_faults(project, server):
    project.write(SKILL_FILE, GOOD)
    server.script = lambda messages: failure(500) if "[8, 29]" in messages[-1]["content"] else copycat(messages)
    ended = project.cli("eval", "--split", "test", "--fail-under", "0.99")
    assert (ended.exit_code, "the check is undecided" in ended.stderr) == (1, True)
    assert project.json("eval", "--split", "test", "--fail-under", "0.75")["score"] == 1


def test_a_changed_script_stays_executable_everywhere(project, server):
    script = project.write("skills/abacus/scripts/run", "true\n")
    script.chmod(0o755)
    commit(project)
    project.write("skills/abacus/scripts/run", "true \n")
    project.write("skills/abacus/scripts/new", "true\n").chmod(0o755)
    server.script = lambda messages: "```python\nimport os\nos.access('scripts/run', os.X_OK)\n```"
    result = project.json("try")
    assert {rollout["answer"] for rollout in project.rollouts(result["run"])} == {"true"}
    assert project.git("ls-tree", "-r", result["unconfirmed_branch"], "skills/abacus/scripts").count("100755") == 2
    (script.parent / "new").unlink()
    project.json("apply")
    for folder in (script.parent, project.root / "runs" / result["run"] / "skill/scripts"):
        assert [bool(file.stat().st_mode & 0o100) for file in folder.iterdir()] == [True, True]
