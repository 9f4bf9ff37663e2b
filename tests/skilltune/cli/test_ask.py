import json
import re
import shutil

from tests.skilltune.gateway.test_gateway import ASKS, CLIENT
from tests.skilltune.support.project import SDK, SKILL, make_tasks
from tests.skilltune.support.scripted import fenced
from tests.skilltune.support.server import failure

TRACED = "import logging\nlogging.getLogger('abacus.trace').info('2 -> 1')\n"


def test_ask_shows_each_turn_and_needs_no_valid_suite(project, server):
    replies = {1: "three\x1b", 2: fenced(f"{TRACED}print('thinking')"), 4: fenced(f"{ASKS}submit(ask('Spell 3'))")}
    server.script = lambda messages: replies[len(messages)]
    project.write("tasks.jsonl", "not JSON")
    project.write("src/abacus/client.py", CLIENT)
    project.configure(agent={"max_turns": 2}, **{"sandbox.model": {"model": "openai/inner", "api_base": server.url}})
    result = project.cli("ask", "What is 1 + 2?")
    assert result.exit_code == 0
    assert "```\n\nTrace, which the agent does not see\n  2 -> 1\n\nSandbox\n  Output:\n  thinking\n" in result.stdout
    assert "\nAnswer\n  three\\x1b\n\n  Spent  2 turns, 330 tokens" in result.stdout
    assert [request["model"] for request in server.requests] == ["scripted", "scripted", "inner"]
    asked = project.json("ask", "What is 1 + 2?")
    assert (asked["answer"], asked["trace"], asked["usage"]["reply_tokens"]) == ("three\x1b", {"2": ["2 -> 1"]}, 30)


def test_siftkit_is_traced_though_the_agents_code_imports_nothing_else(project, server, pytestconfig):
    shutil.copytree(pytestconfig.rootpath / "sdk_variants/siftkit", project.root / "src/siftkit")
    project.write("skills/abacus/SKILL.md.j2", SKILL.replace("{{ api }}", ""))
    project.configure(sdk={"path": "src/siftkit"})
    server.script = lambda messages: fenced("import siftkit\nsubmit(siftkit.filter([{'a': 'low'}], a='Low'))")
    assert project.json("ask", "Which are low?")["trace"] == {"2": ["filter(a='Low'): 1 -> 0"]}


def test_ask_fails_without_an_answer_a_question_a_model_or_a_budget(project, server):
    server.script = lambda messages: fenced("1 / 0")
    result = project.cli("ask", "Why?", "--json")
    assert (result.exit_code, json.loads(result.stdout)["problem"]) == (1, "ZeroDivisionError: division by zero")
    assert project.cli("ask", " ").exit_code == 2
    project.configure(agent={"max_turns": 2}, budget={"tokens": 150})
    assert "the budget of tokens is spent" in project.cli("ask", "Why?").stderr
    project.configure(budget={"tokens": None})
    server.script = lambda messages: failure(401)
    result = project.cli("ask", "Why?")
    assert (result.exit_code, "API key" in result.stderr) == (1, True)


def test_the_config_chooses_the_tool_calling_agent(project, server):
    call = '<tool_call>[{"name": "total", "arguments": {"values": [1, 8]}}]</tool_call>'
    server.script = lambda messages: call if len(messages) == 2 else '{"answer": 9}'
    project.configure(agent={"tools": "abacus.total"})
    refused = project.cli("run")
    assert (refused.exit_code, "agent.tools: a run proposes edits for" in refused.stderr) == (2, True)
    project.set_tasks(make_tasks()[:1])
    project.write("src/abacus/__init__.py", 'def total(values):\n    """Reworded."""\n    return sum(values)\n')
    scored = project.json("eval", "--against", "HEAD")
    assert scored["score"] == 1
    assert {'"description": "Reworded."' in request["messages"][0]["content"] for request in server.requests} == {0, 1}
    assert "<tool_response>\n  9\n" in project.cli("show", "r1").stdout


def test_try_gates_a_docstring_for_the_tool_calling_agent(project, server):
    def caller(messages):
        if len(messages) > 2:
            return messages[-1]["content"].split("\n")[1]
        spreads = "Use it for extremes" in messages[0]["content"]
        call = {"name": "spread" if spreads and "extremes" in messages[1]["content"] else "total"}
        values = json.loads(re.search(r"\[.*\]", messages[1]["content"])[0])
        return json.dumps(call | {"arguments": {"values": values}})

    server.script = lambda messages: caller(messages) if len(messages) > 1 else "ready"
    project.configure(agent={"tools": ["abacus.total", "abacus.spread"]})
    project.set_tasks([task for task in make_tasks(train=1, val=6, test=1) if task["id"].startswith("spread")])
    project.write("src/abacus/__init__.py", SDK.replace("Highest minus lowest", "Use it for extremes"))
    result = project.json("try")
    assert (result["outcome"], result["test"]["before"], result["test"]["after"]) == ("win", 0, 1)
    project.configure(agent={"tools": "abacus.totl"})
    assert "did you mean abacus.total?" in project.cli("ask", "Why?").stderr
