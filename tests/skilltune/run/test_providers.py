"""What a provider's ways do to a whole run."""

import itertools
import json
from pathlib import Path

import pytest

from skilltune.run.suite import Suite
from skilltune.workspace import Workspace
from tests.skilltune.support.project import SKILL, copycat
from tests.skilltune.support.provider_replies import SPENT, chat_ending, openai_error

LOCAL = {"model": "local", "api_base": None}


@pytest.mark.parametrize(
    ("sections", "has_own_agent", "repeats_itself"),
    [
        ({"agent": LOCAL}, False, True),
        ({"agent": LOCAL | {"temperature": 0.5}}, False, False),
        ({"agent": {"temperature": 0}}, False, False),
        ({"agent": LOCAL | {"command": "my-agent {prompt}"}}, False, False),
        ({"agent": LOCAL}, True, False),
        ({"agent": LOCAL, "judge": {"model": "openai/judge"}}, False, False),
        ({"agent": LOCAL, "sandbox": {"model": {"model": "openai/inner"}}}, False, False),
    ],
)
def test_the_gate_has_one_round_only_if_temperature_0_is_certain(project, sections, has_own_agent, repeats_itself):
    project.configure(**sections)
    assert Suite(Workspace(project.root), has_own_agent=has_own_agent).gate_round == (0 if repeats_itself else 12)


def test_right_code_in_a_refused_reply_wins_nothing(project, server):
    def refusing_the_edit(messages):
        reply = copycat(messages)
        return chat_ending("content_filter", reply) if "Use total" in messages[0]["content"] else reply

    server.script = refusing_the_edit
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total to add up. Use spread for extremes.\n")
    tried = project.cli("try")
    assert "6 of its own faults counted as zero" in " ".join(tried.stdout.split())
    assert not project.git("branch", "--list", "skilltune/*")


def test_a_run_that_spends_its_credit_stops_and_can_be_resumed(project, server):
    calls, (_, spent) = itertools.count(), SPENT["gemini, credit"]
    server.script = lambda messages: spent if next(calls) >= 12 else copycat(messages)
    stopped = project.cli("run")
    assert (stopped.exit_code, "credit or quota is spent" in stopped.stderr) == (1, True)
    assert "Waiting" not in stopped.stderr
    server.script = copycat
    assert project.json("run", "--resume")["test"]["after"] == 1


def test_a_refused_temperature_is_neither_relied_on_nor_published(project, server, tmp_path_factory):
    refusal = openai_error(400, "Unsupported value: 'temperature' does not support 0.0 with this model.")
    server.script = lambda messages: refusal if "temperature" in server.requests[-1] else copycat(messages)
    project.configure(agent={"temperature": 0})
    run = project.json("run")
    assert run["gate"]["rounds"] > 1
    pack = tmp_path_factory.mktemp("packs") / "abacus"
    assert project.cli("publish", "--out", str(pack)).exit_code == 0
    agent = json.loads(next(pack.rglob("evidence.json")).read_text())["agent"]
    assert (agent["temperature"], [sent["temperature"] for sent in agent["sent"]]) == (None, [None])
    assert run["sent"] == project.json("eval")["sent"] == agent["sent"]
    page = Path(project.json("report", run["run"])["path"]).read_text()
    for text in (page, project.cli("report", run["run"], "--out", "-").stdout, (pack / "README.md").read_text()):
        assert "chat completions API, direct; effort unset, reply limit 8,192, temperature unset" in text
