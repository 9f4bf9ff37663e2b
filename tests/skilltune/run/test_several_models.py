"""Whole commands with a list of models, each at a server of its own."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from skilltune.search import DEFAULT_SEARCH
from tests.skilltune.review.report.runs import words_of
from tests.skilltune.support.forked_cli import ForkedCli, Stop
from tests.skilltune.support.project import SKILL, Project, copycat, make_tasks
from tests.skilltune.support.server import Server, completion

COPIES, KNOWS = "openai/copies", "openai/knows"
SHELL_AGENT = (Path(__file__).parents[1] / "support" / "shell_agent.py").read_text()


def knows_spread(messages):
    """Needs no skill for that half of the tasks, and is put off it by one that speaks of the other half."""
    if len(messages) > 1 and "Use total" not in messages[0]["content"]:
        return copycat([{"content": "Use spread"}, messages[1]])
    return "ready"


@pytest.fixture
def other(project):
    with closing(Server()) as server:
        server.script = knows_spread
        own = {"model": KNOWS, "api_base": server.url, "price": {"prompt": 1000, "reply": 0}}
        project.configure(agent={"model": [COPIES, own]})
        yield server


def words(text):
    return [line.split() for line in text.splitlines()]


def test_eval_gives_a_table_of_versions_against_models_and_names_a_hidden_loss(project, server, other):
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total. Use spread.\n")
    shown = project.cli("eval", "--split", "test", "--against", "main")
    assert shown.exit_code == 3
    assert "fell beyond chance with one of the models: from 50.0% to 0.0% on 4 tasks" in shown.stdout
    rows = [row[:5] for row in words(shown.stdout)]
    assert rows[-6:-2] == [
        ["model", "main", "working", "tree", "better"],
        [COPIES, "0.0%", "100.0%", "4", "0"],
        [KNOWS, "50.0%", "0.0%", "0", "2"],
        ["mean", "25.0%", "50.0%", "2", "0"],
    ]
    assert f"The mean hides a loss on {KNOWS}: 50.0% to 0.0%" in shown.stdout
    assert [{request["model"] for request in each.requests} for each in (server, other)] == [{"copies"}, {"knows"}]
    assert len(server.requests) == len(other.requests) > 8


def test_a_fault_on_one_model_drops_the_task_for_all(project, other):
    declined = completion("")
    declined["choices"][0]["finish_reason"] = "content_filter"
    other.script = lambda messages: (200, declined) if "[8, 30]" in messages[1]["content"] else knows_spread(messages)
    scored = project.json("eval", "--split", "test", "--no-skill")
    assert [(result["score"], result["status"]) for result in scored["results"]] == [
        (0, "failed"),
        (0, "failed"),
        (None, "fault"),
        (0.5, "partial"),
    ]
    assert (scored["version"], scored["score"]) == ("working tree, no skill", pytest.approx(1 / 6))
    assert {model: own["score"] for model, own in scored["models"].items()} == {COPIES: 0, KNOWS: pytest.approx(1 / 3)}
    assert scored["models"][COPIES]["results"][2]["status"] == "failed"
    assert scored["models"][KNOWS]["usage"]["dollars"] == pytest.approx(0.3)


def test_an_agent_program_is_run_with_each_model(project, server, other):
    project.write("agent.py", SHELL_AGENT)
    project.configure(agent={"command": "python agent.py"})
    project.set_tasks([{"id": "t", "prompt": "Say three.", "expected": 3}])
    server.script, other.script = lambda messages: "3", lambda messages: "4"
    scored = project.json("eval")
    assert {model: own["score"] for model, own in scored["models"].items()} == {COPIES: 1, KNOWS: 0}
    assert scored["models"][KNOWS]["usage"]["dollars"] == pytest.approx(0.1)
    assert [[request["model"] for request in each.requests] for each in (server, other)] == [["copies"], ["knows"]]


def test_a_win_on_the_mean_shows_each_model_and_its_loss_everywhere(project, server, other, tmp_path):
    def knows_one_sealed_task(messages):
        is_known = len(messages) > 1 and "[6, 24]" in messages[1]["content"]
        return "```python\nprint(18)\n```" if is_known and ".spread([" not in messages[0]["content"] else "ready"

    other.script = knows_one_sealed_task
    project.set_tasks(make_tasks(train=2, val=3, test=1))
    project.configure(sdk={"tune": []}, budget={"rollouts": 80})
    result = project.json("run")
    rows = project.rollouts(result["run"])
    assert result["rollouts"] == len(rows) == len(server.requests) + len(other.requests) - 2 <= 80
    assert (result["gate"]["tasks"], result["gate"]["p_value"]) == (6, 1 / 64)
    test = result["test"]
    assert (test["before"], test["after"]) == (0.25, 0.5)
    assert {m: (own["before"], own["after"]) for m, own in test["models"].items()} == {COPIES: (0, 1), KNOWS: (0.5, 0)}
    assert result["models"][KNOWS]["rollouts"] == len(rows) / 2

    verdict = "That is the mean of 2 models, and it hides a loss on 1 of them."
    summary = project.cli("status").stdout
    assert verdict in summary
    for text in (summary, project.git("log", "-1", "--format=%B", result["branch"])):
        assert f"The mean hides a loss on {KNOWS}: 50.0% to 0.0%" in " ".join(text.split())
    assert words(project.cli("show", "spread-6").stdout).count([KNOWS, "66.7%", "3", "rollouts"]) == 1
    for name in ("page.html", "body.md"):
        project.json("report", "--out", str(tmp_path / name))
    page, body = (tmp_path / "page.html").read_text(), (tmp_path / "body.md").read_text()
    assert f"{KNOWS} The mean hides this loss, which may be chance. 50.0% → 0.0%" in words_of(page, "models")
    assert f"Sealed {KNOWS} · 2 tasks 0 better 1 worse" in words_of(page, "tasks")
    assert f"| `{KNOWS}` | 50.0% | 0.0% |" in body
    evidence = project.json("publish", "--out", str(tmp_path / "pack"))["evidence"]
    assert evidence["test"]["models"][KNOWS]["difference"]["score"] == -0.5
    readme = (tmp_path / "pack/README.md").read_text()
    assert readme.count("**a loss**") == 1
    for text in (page, body, readme, json.dumps(evidence)):
        assert "it hides a loss on 1 of them" in text
        assert other.url not in text


def test_the_budget_and_the_estimate_count_every_model(project, other):
    project.set_tasks(make_tasks(train=1, val=3, test=1))
    project.configure(budget={"rollouts": 51})
    assert "needs at least 52 with 2 models" in project.cli("run").stderr
    project.configure(budget={"rollouts": None, "dollars": 100})
    assert f"no price for {COPIES}" in project.cli("doctor").stderr
    project.configure(agent={"price": {"prompt": 3000, "reply": 0}})
    estimate = project.json("doctor")["estimate"]
    assert estimate["rollouts"] == 2 * (2 + 4 * DEFAULT_SEARCH.rollouts_per_proposal + 18 + 4 * 12)  # five rounds
    assert estimate["dollars"] == pytest.approx(estimate["rollouts"] * (0.3 + 0.1) / 2)


def test_a_resumed_run_pays_only_for_what_was_in_flight_and_names_a_changed_list(tmp_path):
    project = Project(tmp_path.resolve() / "project", "http://127.0.0.1:9/v1")
    project.set_tasks(make_tasks(train=1, val=3, test=1))
    project.configure(agent={"model": [COPIES, KNOWS], "concurrency": 1})
    forked = ForkedCli(project.commit(), copycat)
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total. Use spread.\n")
    forked.run("try", stop=Stop("after put pulse", 10))
    for models, named in (
        ([COPIES], f'agent.model: was ["{COPIES}", "{KNOWS}"] when'),
        ([COPIES, {"model": KNOWS, "temperature": 1}], f"agent.model.{KNOWS}.temperature: was not set when"),
    ):
        project.configure(agent={"model": models})
        refused = forked.run("run", "--resume")
        assert (refused.exit_code, named in refused.stderr) == (2, True), refused.stderr
    project.configure(agent={"model": [COPIES, {"model": KNOWS, "api_base": "http://127.0.0.1:9/v2"}]})
    result = forked.json("run", "--resume")
    assert (result["outcome"], len(project.rollouts(result["run"]))) == ("win", 36)
    assert 36 < forked.count("call") <= result["rollouts"] <= 36 + 2
    # Two models that always agree are no more evidence than one.
    assert result["gate"]["p_value"] == result["gate"]["models"][COPIES]["p_value"] == 1 / 64
    assert result["test"]["low"] == result["test"]["models"][COPIES]["low"]
