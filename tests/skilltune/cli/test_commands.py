import json
import re
import subprocess
import sys

import pytest

from tests.skilltune.support.project import SKILL, make_tasks, toml
from tests.skilltune.support.server import failure


def test_help_imports_nothing_heavy():
    code = "import sys, skilltune.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in loaded
    assert not {"litellm", "optuna", "numpy", "pydantic", "rich", "git"} & set(loaded)


def test_eval_scores_the_working_tree_a_ref_and_no_skill(project):
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total.\n")
    scored = project.json("eval")
    assert (scored["score"], len(scored["results"]), scored["missing_names"]) == (0.5, 18, {"abacus.compute": 9})
    assert {"id": "total-1", "score": 1, "status": "passed"}.items() <= scored["results"][0].items()
    assert len(project.rollouts(scored["run"])) == 18
    assert project.json("eval", "--split", "test", "--ref", "HEAD")["score"] == 0
    assert "Score 0.0% on 4 tasks" in project.cli("eval", "--split", "test", "--no-skill").stdout


def test_a_skill_can_be_tuned_without_an_sdk(project, server):
    server.script = lambda messages: "```python\nprint(9)\n```"
    project.write("SKILL.md", "Think.\n")
    project.configure(skill={"path": "."}, sdk=None)
    project.set_tasks([task | {"solution": None} for task in make_tasks()])
    assert project.json("run")["outcome"] == "unchanged"


def test_doctor_checks_and_estimates(project):
    project.configure(budget={"proposals": None, "rollouts": 100, "tokens": 2000})
    result = project.cli("doctor", "--json")
    diagnosis = json.loads(result.stdout)
    assert "All 18 solutions pass" in result.stderr
    assert (diagnosis["tasks"], diagnosis["short_of"]) == ({"train": 8, "val": 6, "test": 4}, ["tokens"])
    project.configure(budget={"tokens": None})
    assert "Expect up to 100 rollouts" in project.cli("doctor").stdout


def one_line_error(project, *arguments, code=2):
    result = project.cli(*arguments)
    assert (result.exit_code, result.stdout) == (code, "")
    assert result.stderr.count("error: ") == 1
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("sections", "key", "cause"),
    [
        ({"agent": {"modle": "x"}}, "modle", "unknown key 'agent.modle'; did you mean 'model'?"),
        ({"agent": {"max_turns": 0}}, "max_turns", "agent.max_turns: should be greater than 0, not 0"),
        ({"agent": {"model": "gpt/x/y", "api_base": None}}, "model", "unknown model 'gpt/x/y'"),
        ({"agent": {"api_base": "localhost:80"}}, "api_base", "http://"),
        ({"budget": {"rollouts": True}}, "rollouts", "should be a number"),
        ({"budget": {"rollouts": 30}}, "rollouts", "needs at least 38"),
        ({"budget": {"dollars": 5}}, "dollars", "no price for openai/scripted"),
        ({"skill": {"path": "nowhere"}}, "path", "skill.path: no such folder: nowhere"),
        ({"skill": {"path": ".."}}, "path", "outside the workspace"),
        ({"sdk": {"path": "src"}}, "path", "is no import package"),
        ({"sdk": {"tune": ["names"]}}, "tune", "should be 'docstrings'"),
        ({"evals": {"tasks": None}}, "[evals]", "'evals.tasks' is missing"),
        ({"proposer": {"use": ["trim", "exampels"]}}, "use", "not 'exampels'; did you mean 'examples'?"),
        ({"proposer": {"use": "description"}}, "[proposer]", "there must be a [triggering] section"),
        ({"proposer": {"use": ["reflect"]}}, "[proposer]", "'model' must be set"),
        ({"proposer": {"use": None, "command": "./none"}}, "command", "no such program"),
        ({"sandbox": {"python": "nowhere/python"}}, "python", "no such program"),
        ({"sandbox": {"env": ["NOT_SET_ANYWHERE"]}}, "env", "is not set"),
    ],
)
def test_bad_config_names_its_line(project, sections, key, cause):
    project.configure(**sections)
    line, message = re.fullmatch(r"error: skilltune\.toml:(\d+): (.*)", one_line_error(project, "run")).groups()
    assert cause in message
    assert toml(project.sections).split("\n")[int(line) - 1].startswith(key)


@pytest.mark.parametrize(
    ("path", "text", "error"),
    [
        ("skilltune.toml", "[skill]\npath = oops\n", "skilltune.toml:2: not valid TOML"),
        ("tasks.jsonl", "\n{", "tasks.jsonl:2: not valid JSON"),
        ("src/abacus/__init__.py", "import absent", "importing abacus raises ModuleNotFoundError"),
        ("src/abacus/__init__.py", "total = spread = len", "tasks.jsonl:1: task 'total-1': its solution does not pass"),
    ],
)
def test_bad_files_are_named_before_anything_is_spent(project, server, path, text, error):
    project.write(path, text)
    assert error in one_line_error(project, "run")
    assert server.requests == []


@pytest.mark.parametrize(
    ("key", "agent", "told"),
    [
        (None, {}, ["not set: OPENAI_API_KEY", '"handoff"']),
        (None, {"preset": "codex", "command": "sh"}, ["not set: OPENAI_API_KEY", '"handoff"', "remove agent.preset"]),
        ("a-wrong-key", {}, []),
    ],
)
def test_the_advice_on_a_key_suits_the_agent_and_the_environment(project, server, monkeypatch, key, agent, told):
    monkeypatch.setenv("OPENAI_API_KEY", key) if key else monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    project.configure(agent=agent)
    server.script = lambda messages: failure(401)
    error = one_line_error(project, "run", code=1)
    assert "key is missing or wrong" in error
    assert [
        words for words in ("not set: OPENAI_API_KEY", '"handoff"', "remove agent.preset") if words in error
    ] == told


def test_other_failures_are_one_line_too(project, server):
    assert "no runs yet" in one_line_error(project, "diff")
    project.git("branch", "skilltune")
    assert "rename it" in one_line_error(project, "run")
    (project.root / "skilltune.toml").unlink()
    assert "no skilltune.toml" in json.loads(project.cli("eval", "--json").stdout)["error"]


def test_a_linked_skill_is_scored_but_not_tuned(project):
    skill = project.root / "skills/abacus/SKILL.md.j2"
    skill.rename(project.root / "skills/shared.md")
    skill.symlink_to("../shared.md")
    assert project.json("eval", "--split", "test")["skill_tokens"] > 50
    assert "symbolic link" in one_line_error(project, "run")


def test_part_of_a_larger_package_is_refused(project):
    project.write("src/__init__.py", "")
    assert "part of a larger package" in one_line_error(project, "run")


@pytest.mark.parametrize("ref", [(), ("--ref", "HEAD")])
def test_the_agent_cannot_read_a_suite_kept_inside_the_sdk(project, server, ref):
    project.git("mv", "tasks.jsonl", "src/abacus/tasks.jsonl")
    project.configure(evals={"tasks": "src/abacus/tasks.jsonl"}, sandbox={"read": ["."]})
    project.commit()
    places = ["abacus.__path__[0]", repr(f"{project.root}/src/abacus")]
    for place in places:
        server.script = lambda _, place=place: f"```python\nimport abacus\nopen({place} + '/tasks.jsonl').read()\n```"
        problems = [result["problem"] for result in project.json("eval", "--split", "test", *ref)["results"]]
        assert all(problem.startswith(("FileNotFound", "Permission", 'wrong answer: ""')) for problem in problems)
