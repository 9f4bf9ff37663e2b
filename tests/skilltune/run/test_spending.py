"""What `doctor` says that a budget buys, against what a run then does with it, on a provider that caches."""

import re

import pytest

from tests.skilltune.support.caching import CachingProvider
from tests.skilltune.support.project import SKILL, copycat

PADDING = "Sums are exact, and lists may be of any length. " * 120


@pytest.fixture
def paid(project, server):
    """With no skill the agent is far dearer: it takes three turns, and its code prints a lot."""

    def agent(messages):
        is_lost = len(messages) > 1 and "abacus" not in messages[0]["content"]
        if is_lost and len(messages) < 6:
            return f"```python\nprint('{len(messages)} ' * 9000); 1 / 0\n```"
        return copycat(messages).replace("print(", "submit(")

    CachingProvider(server, agent)
    project.write("skills/abacus/SKILL.md.j2", f"{SKILL}\n{PADDING}\n")
    project.configure(agent={"model": "openai/gpt-5.6", "max_turns": 3, "max_reply_tokens": 100}, sdk={"tune": []})
    return project


def test_doctor_shows_the_cache_and_what_each_stage_costs(paid):
    found = paid.json("doctor")
    plan, stages = found["plan"], found["plan"]["stages"]
    assert 0.9 < found["cache_hit_rate"] < 1
    assert {name: stage["rollouts"] for name, stage in stages.items()} == {
        "measuring": 8,
        "search": 28,
        "gate": 5 * 12,
        "sealed test": 12,
    }
    assert stages["gate"]["dollars"] == pytest.approx(60 * found["rollout"]["dollars"])
    assert stages["sealed test"]["dollars"] > 3 * 12 * found["rollout"]["dollars"]
    assert (plan["proposals"], plan["ended_by"], list(plan["advice"])) == (4, "proposals", ["dollars"])
    assert plan["advice"]["dollars"] > found["estimate"]["dollars"]


def test_doctor_expects_no_more_than_the_budget_allows_though_the_proposer_would_take_more(paid, server):
    paid.configure(proposer={"use": ["reflect"], "model": "openai/gpt-5.6", "api_base": server.url})
    paid.configure(budget={"dollars": 2.5})
    found = paid.json("doctor")
    assert (found["short_of"], found["plan"]["proposals"]) == ([], 0)
    assert found["estimate"]["dollars"] == pytest.approx(2.5)
    assert "Expect roughly" in paid.cli("doctor").stdout  # a cheaper proposer would leave room for more rollouts


def test_the_dollars_that_doctor_advises_pay_for_the_whole_run(paid):
    paid.configure(budget={"dollars": 0.05})
    said = paid.cli("doctor").stdout
    assert "Raise budget.dollars" in said
    dollars = float(re.search(r"(?m)^  dollars = (.+)", said)[1])
    paid.configure(budget={"dollars": dollars})
    result = paid.json("run")
    assert (result["outcome"], result["stopped"] == "dollars") == ("win", False)
    assert result["usage"]["dollars"] <= dollars
    assert paid.cli("report", "--out", "report.html").exit_code == 0


def test_a_run_that_could_not_pay_for_the_side_with_no_skill_stops_before_it_searches(paid):
    paid.configure(budget={"dollars": 0.9})  # enough if no skill cost what the start does
    refused = paid.cli("run")
    (store,) = (paid.root / "runs").glob("*/run.db")
    assert "0.9 is too little" in refused.stderr
    assert {rollout["phase"] for rollout in paid.rollouts(store.parent.name)} == {"eval", "measure"}
