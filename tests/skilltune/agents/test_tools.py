import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.agents.tools.answers import find_answer
from skilltune.agents.tools.calls import find_calls
from skilltune.agents.tools.tool import Tool, tools_problem
from skilltune.sdk import read_sdk
from skilltune.tasks import Task
from tests.skilltune.support.project import SDK
from tests.skilltune.support.rollouts import rollout_of, runner_of
from tests.skilltune.support.scripted import ScriptedModel

MORE = '''
import dataclasses, logging
from typing import Literal, Optional

__all__ += ["search", "Page"]

@dataclasses.dataclass
class Page:
    found: list

async def search(query: str, /, page: int = 1, *, sites: Optional[list[str]] = None, order: Literal["new"] = "new"):
    """Finds pages."""
    logging.getLogger("abacus.trace").info("page %s", page)
    return Page([query, page, sites])
'''


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    root = tmp_path_factory.mktemp("sdk")
    (root / "abacus.py").write_text(SDK + MORE)
    return read_sdk(root, ["abacus.py"])


@pytest.fixture
def project(project):
    project.write("src/abacus/__init__.py", SDK + MORE)
    project.configure(sandbox={"output_chars": 200})
    return project


def called(name, **arguments):
    return f"<tool_call>{json.dumps([{'name': name, 'arguments': arguments}])}</tool_call>"


def roll_out(environment, *replies, max_turns=3, **fields):
    model = ScriptedModel(*replies)
    runner = runner_of(environment, model, tools=["abacus.total", "abacus.search"], max_turns=max_turns)
    task = Task(**{"id": "t", "prompt": "Add up [1, 2].", "expected": 3, "uses": "abacus.total"} | fields)
    return rollout_of(runner, task), model


TOTAL = called("total", values=[1, 2])


@pytest.mark.parametrize(
    "reply",
    [
        called("search", query="x"),
        'I will look.\n<tool_call>\n{"name": "abacus.search", "arguments": {"query": "x"}}\n</tool_call>',
        '<tool_call>[{"name": "search", "arguments": {"query": "x"',
        "<tool_call>[{'name': 'Search', 'parameters': {'query': 'x',}},]</tool_call>",
        '```json\n[{"name": "search", "arguments": {"query": "x"}}]\n```',
        '{"tool_calls": [{"type": "function", "function": {"name": "search", "arguments": "{\\"query\\": \\"x\\"}"}}]}',
        '<tool_call>{"name": "search", "query": "x"}</tool_call>',
        '<tool_call>{"name": "search", "arguments": "x"}</tool_call>',
        '[search(query="x")]',
        'Here:\n```python\nprint(abacus.search("x"))\n```',
        called("search", query="x") * 2,
        called("search", query="x")[:-13] + ', {"function": {"name": "fix", "description": "", "parameters": {"type',
    ],
)
def test_a_call_is_read_in_any_common_form(sdk, reply):
    assert [call[:2] for call in find_calls(reply, [Tool("abacus.search", sdk)])] == [("search", {"query": "x"})]


@pytest.mark.parametrize(
    "reply", ["<tool_call>[]</tool_call>", '[{"name": "Ada"}]', '{"answer": {"name": "search"}}', "search(open('f'))"]
)
def test_what_is_no_call_is_not_taken_for_one(sdk, reply):
    assert find_calls(reply, [Tool("abacus.search", sdk)]) == []


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"answer": "a b"}', "a b"),
        ('Found it.\n```json\n{"answer": [{"cve": "A"}], "why": "[1]"}\n```', [{"cve": "A"}]),
        ("{'answer': ['a', 'b'", ["a", "b"]),
        ('{"answer": 8.4.0}', "8.4.0"),
        ('{"answer": false}', False),
        ('{"answer": []}', []),
        ("<answer>CVE-1-2</answer>", "CVE-1-2"),
        ("I read two pages.\n**Final answer:** [1, 2]", [1, 2]),
        ("```\n{'a': (1, 2)}\n```", {"a": [1, 2]}),
        ("**high**.", "high"),
        ("42.", 42),
        ("The answer is high.", "high"),
        ('{"answer": "The answer is 8.4.0."}', "8.4.0"),
        ("007", "007"),
    ],
)
def test_an_answer_is_read_in_any_common_form(reply, value):
    assert find_answer(reply).value == value


PIECES = [*"[]{}():,\"'\\\n 1", "<tool_call>", "</tool_call>", '"name"', '"arguments"', '{"answer":', "search", "```"]


@given(st.lists(st.sampled_from([*PIECES, "1e999", "\0", "é", "\\ud800", "b''", "..."]), max_size=16).map("".join))
def test_no_reply_breaks_the_reading(sdk, reply):
    for call in find_calls(reply, [Tool("abacus.search", sdk)]):
        compile(Tool("abacus.total", sdk).code(call.arguments), "", "exec")
    if answer := find_answer(reply):
        json.dumps(answer.value)


def test_the_model_sees_the_tools_and_each_result_and_its_arguments_stay_data(environment):
    text = "');1/0#\"\\\n"
    first = called("search", query=text, page="2", sites="a.org", order=None) + called("total", values=[1], numbers=[1])
    invented = f"{TOTAL}\n<tool_response>9</tool_response>{called('total', values=[9])}"
    rollout, _ = roll_out(
        environment, first, called("search", query="long " * 99) + called("add"), invented, '{"answer": 3}'
    )
    system, _, _, results, _, cut, _, last, _ = (message.content for message in rollout.transcript)
    assert '"description": "Finds pages."' in system
    assert '"sites": {"type": "array", "description": "Optional[list[str]], default None"}' in system
    assert system.endswith(environment.start.candidate.body.strip())
    assert json.loads(results.split("\n")[1]) == {"found": [text, 2, ["a.org"]]}
    assert "TypeError: total() got an unexpected keyword argument 'numbers'" in results
    assert "cut from" in cut
    assert "There is no tool 'add'" in cut
    assert last.startswith("<tool_response>\n3\n</tool_response>\nMake no more calls")
    assert (rollout.status, rollout.trace, rollout.usage.tokens) == ("passed", {2: ("page 2",), 4: ("page 1",)}, 440)


@pytest.mark.parametrize(
    ("replies", "fields", "problem"),
    [
        ([TOTAL, TOTAL, TOTAL], {}, ""),  # the last result stands
        ([TOTAL, "<tool_call>[]</tool_call>", '{"answer": 128.10}'], {"expected": "128.10"}, ""),
        ([called("total", numbers=[1, 2]), "3"], {}, ""),
        ([TOTAL, called("final_answer", text="3")], {}, ""),
        ([TOTAL, "3"], {"check": "assert answer == 3"}, ""),
        (["3"], {}, "did not use abacus.total"),
        ([TOTAL, "4"], {}, 'wrong answer: "4"'),
    ],
)
def test_the_answer_is_scored_as_usual(environment, replies, fields, problem):
    rollout, model = roll_out(environment, *replies, **fields)
    assert (rollout.problem, len(model.conversations)) == (problem, len(replies))


def test_the_model_picks_the_answer_out_of_its_prose_without_paying_for_the_results_again(environment):
    rollout, model = roll_out(environment, TOTAL, "They add up to 3.", '{"answer": 3}')
    assert rollout.status == "passed"
    assert [message.content for message in model.conversations[-1][:-1]] == ["Add up [1, 2].", "They add up to 3."]


def test_a_tool_is_a_function_of_the_sdk(sdk):
    assert "did you mean abacus.search?" in tools_problem(["abacus.serch"], sdk)
    assert "is a class" in tools_problem(["abacus.Page"], sdk)
    assert "two tools" in tools_problem(["abacus.total", "abacus.total"], sdk)
