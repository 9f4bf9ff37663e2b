"""Whole runs against a provider that misbehaves, or a budget that is tight."""

import base64
import re
import subprocess
import sys

import pytest

from skilltune.models import retrying as patience
from tests.skilltune.support.project import copycat, make_tasks
from tests.skilltune.support.server import completion, failure

KEY, OTHER_KEY, PASSWORD, IN_QUERY = (
    "canary-0f-the-provider",
    "canary-0f-the-command",
    "canary/pa55",
    "canary-in-a-query",
)


def test_no_key_is_kept_or_shown_and_no_score_feels_an_outage(project, server, monkeypatch, skipped_time):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ACME_TOKEN", OTHER_KEY)
    monkeypatch.setattr(patience, "LONGEST_OUTAGE", 7200)
    address = server.url.replace("//", "//me:canary%2Fpa55@") + f"?key={IN_QUERY}"
    edit = "import os\nopen('skills/abacus/SKILL.md.j2', 'a').write('\\nUse total. Use spread.\\n')\n"
    project.write("propose.py", edit + "print('Signed in with', os.environ['ACME_TOKEN'])")
    project.configure(
        agent={"api_base": address},
        proposer={"use": ["command"], "command": f"{sys.executable} propose.py"},
        sdk={"tune": []},
        budget={"proposals": 1},
    )
    tasks = {task["id"]: task["prompt"] for task in make_tasks()}
    # Once only: the clock can leap the hour while a second refusal is on its way, and that would ask for another hour.
    refusals = iter([True])

    def script(messages):
        quoted = f"{KEY} {PASSWORD} {server.requests[-1]['authorization']} {server.requests[-1]['path']}"
        if messages[-1]["content"] == tasks["total-1"]:
            return failure(500, f"{address} {quoted}")
        if messages[-1]["content"] == tasks["total-5"] and next(refusals, False):
            return failure(503, quoted, Retry_After="3600")
        return f"{quoted}\n{copycat(messages)}"

    server.script = script
    ran = project.cli("run")
    (run,) = (folder.name for folder in (project.root / "runs").glob("*/") if (folder / "run.db").exists())
    rollouts = project.rollouts(run)

    token = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    assert (server.requests[0]["authorization"], server.requests[0]["path"]) == (
        f"Basic {token}",
        f"/v1/chat/completions?key={IN_QUERY}",
    )
    assert "Waiting 60 min" in ran.stderr
    assert {rollout["task"] for rollout in rollouts if rollout["status"] == "fault"} == {"total-1"}
    assert sorted(r["score"] for r in rollouts if r["phase"] == "gate") == [0] * 12 + [1] * 12  # two rounds
    assert "Signed in with (hidden)" in project.git("log", f"skilltune/{run}")

    fault = next(rollout["id"] for rollout in rollouts if rollout["status"] == "fault")
    monkeypatch.delenv("OPENAI_API_KEY")  # so that nothing is hidden only as it is shown
    shown = [project.cli(*command).output for command in (["show", f"r{fault}"], ["status", "--json"], ["report"])]
    assert "status 500 ([hidden] [hidden]" in shown[0]
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=project.root)
    files = [file.read_bytes() for file in (project.root / "runs").rglob("*") if file.is_file()]
    for kept in [objects, *files, "".join([ran.output, *shown]).encode()]:
        assert not re.search(f"canary|{token}".encode(), kept)


@pytest.mark.parametrize(("limit", "allowed"), [("tokens", 500), ("dollars", 0.001), ("hours", 0.0001)])
def test_too_small_a_budget_is_refused_before_any_call(project, server, limit, allowed):
    project.configure(budget={limit: allowed}, agent={"model": "openai/gpt-4o-mini"})
    project.set_tasks(make_tasks(1, 0, 0))
    refused = project.cli("run", "--explore")
    assert (refused.exit_code, server.requests) == (2, [])
    assert re.search(
        rf"skilltune.toml:\d+: budget.{limit}: {allowed} is too little; .* at least [\d.,]+ ", refused.stderr
    )


def test_an_unpriced_model_is_refused_before_any_call(project, server):
    project.configure(budget={"dollars": 5})
    project.set_tasks(make_tasks(1, 0, 0))
    refused = project.cli("run", "--explore")
    assert (refused.exit_code, server.requests, "add price = " in refused.stderr) == (2, [], True)


@pytest.mark.parametrize("max_turns", [1, 40])
def test_a_proposer_whose_replies_are_all_cut_short_is_not_paid_for_again(project, server, max_turns):
    proposer = {"use": ["reflect"], "model": "openai/p", "api_base": server.url, "max_reply_tokens": 50}
    project.configure(proposer=proposer | {"max_turns": max_turns}, budget={"proposals": 20})
    cut = completion("The failures have in common that")
    cut["choices"][0]["finish_reason"] = "length"
    server.script = lambda messages: (200, cut) if len(messages[-1]["content"]) > 60 else copycat(messages)
    ran = project.cli("run")
    assert ran.exit_code == 0
    assert "Warning: proposer.max_reply_tokens = 50" in ran.stderr
    assert "cut short; raise proposer.max_reply_tokens" in " ".join(ran.stderr.split())
    assert sum(request["model"] == "p" for request in server.requests) == 1 + 3  # with the check that it answers
