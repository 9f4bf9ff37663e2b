"""Small agent programs in the real sandbox."""

import json
import re
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from skilltune.agents.program.installation import find_program
from skilltune.agents.program.presets import PRESETS
from skilltune.errors import InfrastructureError, SkilltuneError, StoppedError, UnusableEditError
from skilltune.run.context import RunContext
from skilltune.run.suite import Suite
from skilltune.sandbox import choose_sandbox
from skilltune.search.replay import can_replay
from skilltune.skill import AddBlock, Edit
from skilltune.tasks import Task
from skilltune.workspace import Budget, Workspace
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.rollouts import rollout_of
from tests.skilltune.support.server import failure
from tests.skilltune.support.tool_calls import calling

SHELL_AGENT = (Path(__file__).parents[1] / "support" / "shell_agent.py").read_text()
READ = "cat .agents/skills/abacus/SKILL.md"


@pytest.fixture
def with_program(project):
    """With a program that is a shell, and so does as each task's prompt says, unless another is named."""
    project.write("agent.py", SHELL_AGENT)
    with ExitStack() as stack:

        def with_program(sandbox=(), **keys):
            project.configure(agent={"command": "sh", "max_turns": None, **keys}, sandbox=dict(sandbox))
            workspace = Workspace(project.root)
            context = stack.enter_context(RunContext(workspace, Suite(workspace), Mock(), budget=Budget()))

            def attempt(prompt, **task):
                task = Task(id="t", prompt=prompt, **(task or {"expected": 3}))
                return rollout_of(context.runner, task)

            attempt.context = context
            return attempt

        yield with_program


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_what_a_program_finds_and_what_is_seen_of_its_python(project, with_program, backend, monkeypatch):
    try:
        choose_sandbox(backend)
    except SkilltuneError as error:
        pytest.skip(str(error))
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    project.write("skills/abacus/references/more.md", "More.")
    project.write("skills/abacus/scripts/go", "#!/bin/sh\necho gone").chmod(0o755)
    project.write("others/decoy/SKILL.md", "---\ndescription: Decoy.\n'name': decoy\n---\n")
    project.configure(triggering={"skills": "others"})
    attempt = with_program({"backend": backend})
    found = "ls -A ~; env | grep -c the-real-key; .claude/skills/abacus/scripts/go; grep -rh ^name: .agents .claude"
    found += "; grep -rh More .agents; grep -o Decoy. .claude/skills/decoy/SKILL.md; cat given made"
    task = {"files": {"given": "Given."}, "setup": "open('made', 'w').write('Made.')"}
    rollout = attempt(f"echo $({found})", expected="0 gone name: abacus name: abacus More. Decoy. Given.Made.", **task)
    assert (rollout.status, rollout.loaded) == ("passed", None), rollout.problem
    ways = "python -c 'import abacus; abacus.add()'\necho 'print(2)' > a.py; python a.py\npython - <<E\nprint(3)\nE"
    rollout = attempt(ways)
    assert (rollout.score, rollout.code) == (1, ("import abacus; abacus.add()", "print(2)", "print(3)"))
    assert (rollout.quality.errors, rollout.quality.missing_names) == ({"AttributeError": 1}, ("abacus.add",))


def test_answers_and_checks(project, with_program, server):
    project.configure(judge={"model": "openai/judge", "api_base": server.url})
    server.script = lambda messages: json.dumps({"verdicts": [{"reason": "It does.", "met": True}]})
    project.write("src/abacus/more.py", "import abacus\ndef twice(values):\n    return 2 * abacus.total(values)\n")
    attempt = with_program()
    rules = {"expected": 6, "uses": "abacus.total", "forbid": "abacus.total"}
    for script, task, problem in [
        ("echo 3 > answer.json; echo 4", {}, ""),
        ("echo 4; echo 3; echo; echo 5 >&2", {}, ""),
        ("echo 3.10", {"expected": "3.10"}, ""),
        ("echo '[1]' | tee left", {"check": "assert answer == [1] and open('left').read() == '[1]\\n'"}, ""),
        ("echo One; echo two; exit", {"rubric": "Counts.", "check": "assert answer == 'One\\ntwo'"}, ""),
        ("echo 3.10", {"expected": {"$any": ["3.10", "3.11"]}}, ""),
        ("echo '[1,'; echo '2]'", {"expected": [1, 2]}, ""),
        ("echo 3; echo broken >&2; exit 1", {}, "Exit: status 1: broken"),
        (
            "python -c 'import abacus; abacus.total(None)'; echo 3",
            {"expected": 3, "uses": "abacus.total"},
            "did not use abacus.total:",
        ),
        ("echo saved | tee left; exit 1", {"check": "assert open('left').read()"}, ""),
        ("true", {}, "no answer"),
        ("echo three > answer.json", {}, "BadAnswer: answer.json is not JSON: Expecting value"),
        ("echo broken >&2; exit 4", {}, "Exit: status 4: broken"),
        ("echo 6", rules, "did not use abacus.total"),
        ("python -c 'from abacus.more import twice; print(twice([3]))'", rules, ""),
        ("echo 'import abacus; print(abacus.total([6]))' > m.py; python -c 'import m'", rules, "used abacus.total,"),
    ]:
        rollout = attempt(script, **task)
        assert (rollout.score, rollout.problem[: len(problem) or None]) == (not problem, problem), script
    with pytest.raises(InfrastructureError, match="not found"):
        attempt("no-such-agent")


def test_the_sdk_and_the_program_each_reach_their_own_model(project, with_program, server):
    project.configure(**{"sandbox.model": {"model": "openai/inner", "api_base": server.url}})
    ask = "python -c 'import sys, urllib.request as u; u.urlopen(u.Request(sys.argv[1], sys.argv[3].encode(), {}))'"
    ask = ask.replace("{}", '{"X-Api-Key": sys.argv[2]}')
    body = shlex.quote(json.dumps({"messages": [{"role": "user", "content": "Hello"}]}))
    ways = (
        "$OPENAI_BASE_URL/chat/completions $OPENAI_API_KEY",
        "$SKILLTUNE_GATEWAY/v1/messages $SKILLTUNE_GATEWAY_KEY",
    )
    rollout = with_program()("\n".join(f"{ask} {way} {body}" for way in ways))
    assert ([request["model"] for request in server.requests], rollout.usage.tokens) == (["inner", "scripted"], 220)
    assert (rollout.effort.turns, rollout.effort.tokens) == (1, 220)


def test_no_edit_teaches_how_to_answer_and_none_is_screened_by_replay(with_program):
    attempt = with_program()
    edit = Edit(changes=(AddBlock(text="Write answer.json."),), proposer="reflect", reason="Say where")
    with pytest.raises(UnusableEditError, match=r"answer\.json"):
        attempt.context.checker.vet(attempt.context.start.build([edit]), edit)
    unseen, candidate = edit.model_copy(update={"changes": ()}), attempt.context.start.candidate
    state = Mock(**{"history.latest.return_value": {0: ((), attempt("python -c 'print(3)'"))}})
    assert not can_replay(state, candidate, candidate, unseen)


def test_a_hang_is_killed_with_its_children(with_program):
    rollout = with_program(seconds=0.5)("setsid sleep 86398 & sleep 86398")
    assert (rollout.status, rollout.score) == ("timeout", 0)
    assert not [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "86398"]]


def test_a_program_ends_with_the_command(with_program, server):
    attempt = with_program(command="python agent.py", seconds=86400)
    server.script = lambda messages: (
        attempt.context.meter.stop("interrupted"),
        calling("shell", command="sleep 86397"),
    )[1]
    with pytest.raises(StoppedError):
        attempt("Add.")


def test_limits_of_the_model_are_scored_and_its_faults_are_not(with_program, server):
    attempt = with_program(command="python agent.py", max_turns=2)
    server.script = lambda messages: calling("shell", command="true")
    rollout = attempt("Add.")
    assert rollout.problem == "TurnLimit: it wanted more than 2 calls to the model"
    assert (rollout.usage.tokens, rollout.loaded, rollout.code) == (220, False, ())
    server.script = lambda messages: failure(400, "This model's maximum context length is 9 tokens")
    assert attempt("Add.").status == "overflow"
    server.script = lambda messages: failure(500)
    with pytest.raises(SkilltuneError, match="status 500"):
        attempt("Add.")


def reads_the_skill(messages):
    prompt, *outputs = (message["content"] for message in messages if message["role"] != "assistant")
    if not (values := re.search(r"\[.*\]", prompt)) or outputs[1:]:
        return "".join(outputs[-1:]) or "ready"
    kind = "total" if prompt.startswith("Add") else "spread"
    code = f"import abacus\nprint(abacus.{kind if f'{kind}([' in str(outputs) else 'compute'}({values[0]}))"
    return calling("shell", command=f"python -c {shlex.quote(code)}" if outputs else READ)


def test_the_commands_work_with_a_program(project, server):
    server.script = reads_the_skill
    project.write("agent.py", SHELL_AGENT)
    project.set_tasks([task for task in make_tasks(train=4, val=5, test=1) if task["id"].startswith("total")])
    project.configure(agent={"command": "python agent.py", "max_turns": None}, budget={"proposals": 1})
    result = project.json("run")
    assert (result["test"]["before"], result["test"]["after"]) == (0, 1)
    shown = project.cli("show", "r1").stdout
    assert READ in shown
    assert "has no attribute 'compute'" in shown
    project.cli("publish", "--out", "../pack")
    assert "| agent | a custom program |" in (project.root.parent / "pack/README.md").read_text()
    project.cli("apply")
    assert project.json("ask", "Add up [20, 22].")["answer"] == 42


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_the_tasks_session_is_the_built_in_agents(with_program, backend):
    try:
        choose_sandbox(backend)
    except SkilltuneError as error:
        pytest.skip(str(error))
    attempt = with_program({"backend": backend})
    script = """
    python -m task_session -c 'rows.append(4); print(rows); len(rows)' > seen
    python -m task_session -c 'rows.nothing' >> seen || echo failed >> seen
    echo 'import abacus, os; os.fork() and submit((abacus.total(rows), 0))' > last.py; python -m task_session last.py
    echo Done.; exit
    """
    seen = "[3, 4]\n2\n", "AttributeError", "\nfailed\n"
    check = f"assert answer == (7, 0) and rows == [3, 4] and all(text in open('seen').read() for text in {seen!r})"
    rollout = attempt(script, setup="rows = [3]", check=check, uses="abacus.total")
    assert (rollout.status, len(rollout.code), rollout.quality.errors) == ("passed", 3, {"AttributeError": 1})

    direct = "python -m task_session -c 'import abacus; submit(abacus.total([3]))'"
    assert "forbids" in attempt(direct, expected=3, forbid="abacus.total").problem
    assert attempt(f"{direct}; echo 5 > answer.json", expected=5).status == "passed"


def test_a_look_around_the_folder_and_the_session_shows_nothing_of_the_grading(with_program):
    script = """
    python -m task_session -c 'import os; print(globals(), os.environ)' > seen
    grep -r --exclude=SKILL.md --exclude=all '' . > $TMPDIR/all
    grep -c -e 'abacus[.]total' -e '4821[0]' -e 'prim[e]' $TMPDIR/all > answer.json
    grep -q "'rows': .3." seen || echo '"no session"' > answer.json; exit 0
    """
    fields = {"check": "assert answer != 'prime'", "solution": "submit(48210)", "uses": "abacus.total"}
    assert with_program()(script, setup="rows = [3]", expected=48210, **fields).answer == 0


def test_a_program_chooses_among_the_other_skills_itself(project, server):
    server.script = lambda messages: "Done." if messages[1:] else calling("shell", command=f"{READ}; ls .claude/skills")
    project.write("agent.py", SHELL_AGENT)
    project.set_tasks(make_tasks()[:1])
    project.configure(agent={"command": "python agent.py", "max_turns": None}, triggering={"off_topic": 1})
    rollouts = {rollout["task"]: rollout for rollout in project.rollouts(project.json("eval")["run"])}
    assert (rollouts["off-topic-1"]["loaded"], rollouts["off-topic-1"]["score"], len(server.requests)) == (True, 0, 4)
    assert "pdf-forms" in rollouts["total-1"]["transcript"]


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"agent": {"command": "no-such-agent"}}, "agent.command: no such program"),
        ({"agent": {"command": "python agnet.py"}}, "agent.command: no such file: agnet.py"),
        ({"agent": {"command": "sh 'x"}}, "agent.command: no closing quotation"),
        ({"agent": {"preset": "codex", "command": "./codex"}}, "npm install -g @openai/codex"),
        ({"agent": {"preset": "codex", "model": "local"}}, "codex needs a hosted model"),
        ({"agent": {"preset": "cursor"}}, "agent.preset: should be 'claude-code'"),
        ({"agent": {"command": None, "seconds": 5}}, "'seconds' is for an agent program"),
        ({"agent": {"command": "sh", "tools": "abacus.total"}}, "'tools' is for the built-in agent"),
    ],
)
def test_what_cannot_work_is_refused(project, server, sections, cause):
    project.configure(**sections)
    result = project.cli("eval")
    assert (result.exit_code, cause in result.stderr, server.requests) == (2, True, []), result.stderr


def test_a_programs_installation_is_found(project, monkeypatch):
    root, python = project.root, Path(sys.executable)
    for path, text in {
        "npm/lib/node_modules/@maker/agent/cli.js": "#!/usr/bin/env -S runtime --quiet\n",
        "conda/bin/runtime": "",
        "conda/conda-meta/history": "",
        "mini": f"#!/bin/sh\n'''exec' {json.dumps(str(python))} \"$0\" \"$@\"\n",
    }.items():
        project.write(path, text).chmod(0o755)
    (root / "npm/agent").symlink_to("lib/node_modules/@maker/agent/cli.js")
    monkeypatch.setenv("PATH", f"{root}/npm:{root}/conda/bin")
    program = find_program("agent --go tasks.txt skilltune.toml", None, root, python)
    runtime, script, config = (f"{root}/{path}" for path in ("conda/bin/runtime", "npm/agent", "skilltune.toml"))
    assert program.command == (runtime, "--quiet", script, "--go", "tasks.txt", config)
    assert {root / "npm/lib/node_modules", root / "conda/lib", Path(runtime), Path(config)} < set(program.read)
    program = find_program("./mini", PRESETS["mini-swe-agent"], root, python)
    assert (program.command[:2], Path(sys.prefix) in program.read) == ((str(python), "-E"), True)


def test_a_side_call_is_paid_for_and_is_no_part_of_the_conversation(project, with_program, server):
    aside = "ask([{'role': 'system', 'content': 'Write a title.'}, *messages], tools=[])\n"
    project.write("titles.py", SHELL_AGENT + aside)
    server.script = lambda messages: "Sums" if "title" in str(messages) else "3"
    rollout = with_program(command="python titles.py")("Add.")
    assert (rollout.status, rollout.usage.tokens, rollout.effort.turns) == ("passed", 220, 1)
    assert [message.content for message in rollout.transcript] == ["", "Add.", "3"]
