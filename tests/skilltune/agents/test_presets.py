"""The real programs, in the real sandbox, against a scripted model. `scripts/install-agents` fetches them."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from benchmarks.every_agent import BUILT_IN, SHELL_TOOLS, failures_under
from skilltune.agents.program.presets import PRESETS
from skilltune.errors import SkilltuneError
from skilltune.sandbox import choose_sandbox
from tests.skilltune.support.project import SKILL
from tests.skilltune.support.server import failure
from tests.skilltune.support.shapes import SHAPES
from tests.skilltune.support.tool_calls import calling

pytestmark = pytest.mark.real_agent

AGENTS = Path(os.environ.get("SKILLTUNE_AGENTS") or Path(__file__).parents[3] / ".venv" / "agents")
TASK = {
    "id": "t",
    "prompt": "Add up [1, 2] without @task.",
    "expected": 3,
    "uses": "abacus.total",
    "check": "assert open('answer.json')",
}


def install(project, preset, monkeypatch):
    folder = AGENTS / ("mini/bin" if preset == "mini-swe-agent" else "node_modules/.bin")
    if not (folder / PRESETS[preset].program).exists():
        pytest.skip(f"{preset} is not in {AGENTS}; run scripts/install-agents")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    if preset == "opencode":  # Codex comes with the ripgrep that it needs
        project.configure(sandbox={"programs": {"rg": str(next(AGENTS.glob("node_modules/@openai/*/vendor/*/*/rg")))}})


def require(backend):
    try:
        choose_sandbox(backend)
    except SkilltuneError as error:
        pytest.skip(str(error))


@pytest.fixture
def evaluate(project, monkeypatch):
    def evaluate(preset, backend="auto", **keys):
        install(project, preset, monkeypatch)
        require(backend)
        project.write("skills/abacus/SKILL.md.j2", SKILL.replace("A library", "Call total. It is in a library"))
        name = PRESETS[preset].instructions_file
        project.set_tasks([TASK | {"files": {name: "Mind the gap."} if name else {}}])
        project.configure(agent={"preset": preset, "max_turns": None, **keys}, sandbox={"backend": backend})
        [rollout] = project.rollouts(project.json("eval")["run"])
        return rollout

    return evaluate


def follower(server):
    """Loads the skill as its program offers to, and calls the function that the skill names."""

    def script(messages):
        tools = [tool["function"]["name"] for tool in server.requests[-1]["tools"]]
        step = sum(message["role"] == "tool" for message in messages)

        def run(command):
            if "exec" in tools:
                code = f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"
                return calling("exec", id_=f"call_{step}", content=code)
            name = next(name for name in SHELL_TOOLS.values() if name in tools)
            return calling(name, id_=f"call_{step}", **{"cmd" if name == "exec_command" else "command": command})

        for name, key in (("Skill", "skill"), ("skill", "name"), ("activate_skill", "name")):
            if step == 0 and name in tools:
                return calling(name, id_="call_0", **{key: "abacus"})
        if step == 0:
            return run("cat .agents/skills/abacus/SKILL.md")
        if not (named := re.search(r"Call (\w+)\. It is in", str(messages))):
            return failure(401, "the skill did not reach the model")
        if step == 1:
            return run(f"python - > answer.json <<'E'\nimport abacus\nprint(abacus.{named[1]}([1, 2]))\nE")
        return run("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT") if tools == ["bash"] else "Done."

    return script


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
@pytest.mark.parametrize(
    ("preset", "model"),
    [
        ("claude-code", "openai/scripted"),
        ("codex", "openai/scripted"),
        ("codex", "hosted_vllm/gpt-6.2-sol"),  # by this name, Codex has the model call its tools from JavaScript
        ("gemini-cli", "openai/scripted"),
        ("mini-swe-agent", "openai/scripted"),
        ("opencode", "openai/scripted"),
    ],
)
def test_the_skill_reaches_the_model_and_the_task_is_scored(evaluate, server, preset, model, backend):
    if (preset, backend) == ("opencode", "landlock"):
        pytest.skip("it is refused there")
    server.script = follower(server)
    rollout = evaluate(preset, backend, model=model)
    assert (rollout["status"], rollout["loaded"], rollout["prompt_tokens"]) == ("passed", True, 300), rollout["problem"]
    assert json.loads(rollout["code"]) == ["import abacus\nprint(abacus.total([1, 2]))"]
    assert "abacus" in str(server.requests[0]["messages"])
    assert TASK["prompt"] in str(server.requests[0]["messages"])
    assert "Call total" not in str(server.requests[0])
    assert ("Mind the gap." in str(server.requests[0])) == bool(PRESETS[preset].instructions_file)
    assert not [tool for tool in server.requests[0]["tools"] if "web" in tool["function"]["name"].lower()]


def test_gemini_cli_is_not_shown_our_files_yet_can_read_what_it_keeps_among_them(evaluate, server):
    own = calling("read_file", id_="call_0", file_path=".skilltune/stdin")
    server.script = lambda messages: "3" if messages[-1]["role"] == "tool" else own
    evaluate("gemini-cli")
    first, second = (request["messages"] for request in server.requests)
    assert [name in str(first) for name in ("GEMINI.md", "sitecustomize", "geminiignore")] == [True, False, False]
    assert TASK["prompt"] in str(second[-1])


@pytest.mark.parametrize("preset", PRESETS)
def test_a_program_stops_at_max_turns(evaluate, server, preset):
    server.script = follower(server)
    assert evaluate(preset, max_turns=1)["problem"].startswith("TurnLimit")


@pytest.mark.parametrize(
    ("preset", "command"),
    [
        ("claude-code", None),
        ("codex", "codex --disable omit_skill_descriptions"),
        ("gemini-cli", None),
        ("opencode", None),
    ],
)
def test_a_skill_that_is_offered_and_passed_over_is_not_loaded(evaluate, server, preset, command):
    server.script = lambda messages: "3"
    rollout = evaluate(preset, command=command)
    assert (rollout["loaded"], rollout["problem"]) == (False, "did not use abacus.total")
    assert "Does sums." in str(server.requests[0]["messages"])


@pytest.mark.parametrize(
    ("sandbox", "cure"),
    [({"backend": "landlock"}, 'sandbox.backend = "bubblewrap"'), ({"programs": None}, 'add rg = "rg"')],
)
def test_opencode_is_not_started_where_it_would_fail(project, monkeypatch, server, sandbox, cure):
    if "programs" in sandbox and shutil.which("rg", path="/usr/local/bin:/usr/bin:/bin"):
        pytest.skip("the system has ripgrep")
    install(project, "opencode", monkeypatch)
    require(sandbox.get("backend", "auto"))
    project.configure(agent={"preset": "opencode"}, sandbox=sandbox)
    assert (cure in project.cli("eval").stderr, server.requests) == (True, [])


@pytest.mark.parametrize("agent", [BUILT_IN, *SHELL_TOOLS])
def test_every_shape_of_draft_passes_by_its_solution_and_fails_without(project, monkeypatch, agent):
    if agent != BUILT_IN:
        install(project, agent, monkeypatch)
    idle = {"id": "idle", "prompt": "Append to `rows`.", "solution": "rows.count(7)"}
    project.set_tasks([*SHAPES, SHAPES[3] | idle])
    assert failures_under(project.root, agent) == (7, {"idle": "the check raised AssertionError"})
