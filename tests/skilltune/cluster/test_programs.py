"""Agent programs on workers that share neither a disk nor a network with us. Each has one thread."""

import json
import os
import re
import socket
import socketserver
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from benchmarks.streaming_provider import Answer, StreamingProvider
from skilltune.agents.program.presets import PRESETS
from skilltune.cluster import worker, worker_pool
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.execution.rollout_pool import MOST_LOSSES
from skilltune.gateway import SessionMeter
from skilltune.sandbox import Limits
from skilltune.workspace import Workspace
from tests.skilltune.agents.test_presets import TASK, follower, install
from tests.skilltune.agents.test_program import SHELL_AGENT
from tests.skilltune.cluster.conftest import Cluster, eventually, give_only_the_host_beads
from tests.skilltune.cluster.namespaces import Namespaces
from tests.skilltune.support.project import SKILL, make_tasks
from tests.skilltune.support.server import failure
from tests.skilltune.support.tool_calls import calling

TOKENS_OF_A_CALL = 110


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    with ExitStack() as running:
        cluster = Cluster(tmp_path_factory.getbasetemp(), running, Namespaces(running))
        cluster.programs = Path(running.enter_context(tempfile.TemporaryDirectory()))  # on the workers' PATH alone
        yield cluster


def add(cluster, name, **environment):
    cluster.add_worker(name, 1, **{"PATH": f"{cluster.programs}{os.pathsep}{os.environ['PATH']}", **environment})


def staff(cluster, *names, **environment):
    for name in set(cluster.workers()) - set(names):
        cluster.kill(name)
    for name in set(names) - set(cluster.workers()):
        add(cluster, name, **environment)
    eventually(lambda: set(cluster.workers()) == set(names))


@pytest.fixture
def project(project, server, cluster):
    project.write("agent.py", SHELL_AGENT)
    project.set_tasks(make_tasks(train=1, val=0, test=0)[:1])
    project.configure(agent={"command": "python agent.py", "max_turns": None}, cluster={"scheduler": cluster.address})
    server.script = in_three_calls
    return project


def step_of(messages):
    return sum(message["role"] == "tool" for message in messages)


def in_three_calls(messages):
    """Reads the skill, and then adds up, which is right for half of the tasks."""
    values = re.search(r"\[.*\]", messages[0]["content"])[0]
    commands = ["cat .agents/skills/*/SKILL.md", f"python -c 'import abacus; print(abacus.total({values}))'"]
    step = step_of(messages)
    return calling("shell", id_=f"call_{step}", command=commands[step]) if step < 2 else messages[-1]["content"]


def evaluate(project):
    """The tokens that were paid for, and the rollouts."""
    result = project.json("eval")
    keys = ("task", "status", "score", "loaded", "code", "transcript", "prompt_tokens")
    rollouts = sorted([row[key] for key in keys] for row in project.rollouts(result["run"]))
    return result["usage"]["prompt_tokens"] + result["usage"]["reply_tokens"], rollouts


def test_a_worker_killed_and_a_worker_cut_off_change_no_result_and_their_calls_count_once(project, server, cluster):
    with cluster.impatient():
        staff(cluster, "killed", "cut")
    project.set_tasks(make_tasks(train=2, val=0, test=0))
    on_cluster = project.sections.pop("cluster")
    project.configure(agent={"concurrency": 3})
    tokens, local = evaluate(project)
    assert (tokens, [row[2] for row in local]) == (12 * TOKENS_OF_A_CALL, [0, 0, 1, 1])

    def disaster():
        cluster.kill("killed")
        cluster.network.unplug("cut")
        add(cluster, "spare")

    both_under_way, doomed, seen_again = threading.Barrier(2, disaster, timeout=90), [], set()

    def script(messages):
        if step_of(messages) == 1 and len(doomed) < 2:
            doomed.append(messages[0]["content"])
            both_under_way.wait()
        elif len(seen_again) < 2 and messages[0]["content"] in doomed:
            seen_again.add(messages[0]["content"])
            if len(seen_again) == 2:
                assert len(cluster.left_on("cut")) > 1
                cluster.network.plug_in("cut")
                eventually(lambda: not cluster.left_on("cut"))
        return in_three_calls(messages)

    server.requests.clear()
    server.script = script
    project.configure(cluster=on_cluster)
    assert evaluate(project) == ((12 + 2 + 2) * TOKENS_OF_A_CALL, local)
    assert (len(server.requests), len(seen_again)) == (12 + 2 + 2, 2)
    eventually(lambda: not cluster.left_on("spare"))


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_call_that_outlasts_its_worker_is_counted_and_is_not_tried_again(
    project, server, cluster, monkeypatch, is_answered
):
    staff(cluster, "spare", "idle")
    given_up, close = threading.Event(), SessionMeter.close
    monkeypatch.setattr(SessionMeter, "close", lambda self: (close(self), given_up.set()))

    def script(messages):
        if len(server.requests) == 1:
            cluster.kill(max(("spare", "idle"), key=lambda name: len(cluster.left_on(name))))
            assert given_up.wait(90)
            if not is_answered:
                return failure(429, "slow down")
        return in_three_calls(messages)

    server.script = script
    tokens, [rollout] = evaluate(project)
    assert (tokens, len(server.requests), rollout[1]) == ((3 + is_answered) * TOKENS_OF_A_CALL, 4, "passed")


@pytest.fixture
def alone(cluster):
    """The name of the one worker."""
    staff(cluster, name := next(iter(cluster.workers()), "alone"))
    return name


def test_a_short_cut_loses_nothing(project, server, cluster, alone, monkeypatch):
    ask, cuts = worker.Worker.ask_tunnel, []

    async def cut_at_the_first_reply(self, session, method, *arguments):
        if method == "write" and not cuts:
            cluster.network.unplug(alone)
            cuts.append(threading.Timer(1, cluster.network.plug_in, [alone]))
            cuts[0].start()
        return await ask(self, session, method, *arguments)

    monkeypatch.setattr(worker.Worker, "ask_tunnel", cut_at_the_first_reply)
    tokens, [rollout] = evaluate(project)
    assert (tokens, rollout[1], len(cuts)) == (3 * TOKENS_OF_A_CALL, "passed", 1)


@pytest.mark.parametrize(("losses", "status"), [(MOST_LOSSES - 1, "passed"), (MOST_LOSSES, "fault")])
def test_a_rollout_that_keeps_losing_its_worker_ends_as_a_fault(project, alone, monkeypatch, losses, status):
    call, left = worker.Worker.call, [None] * losses

    def losing(self, method, *arguments, **how):
        if method == "open" and left:
            left.pop()
            self.dismiss()
        return call(self, method, *arguments, **how)

    monkeypatch.setattr(worker.Worker, "call", losing)
    project.cli("eval")
    [run] = project.root.glob("runs/eval-*")
    assert ([row["status"] for row in project.rollouts(run.name)], left) == ([status], [])


LISTENER = """
import json, os, urllib.request as web
def ask(words):
    body = json.dumps({"model": "any", "stream": True, "messages": [{"role": "user", "content": words}]}).encode()
    key = {"X-Api-Key": os.environ["OPENAI_API_KEY"]}
    return web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key))
for line in ask("Begin."):
    if b"opening" in line:
        ask("I hear you.").read()
    if b"ending" in line:
        print(9)
"""


def test_a_reply_reaches_the_program_while_it_is_being_written(project, alone):
    heard = threading.Event()

    def pausing(events):
        yield from events[:2]
        if heard.wait(90):
            yield from events[2:]

    def script(request):
        if request.body["messages"][0]["content"] == "Begin.":
            return Answer(("opening", "ending"), alter=pausing)
        heard.set()
        return Answer(("Good.",))

    with StreamingProvider() as provider:
        provider.script = script
        project.write("agent.py", LISTENER)
        project.configure(agent={"api_base": f"{provider.url}/v1"})
        assert (project.json("eval")["score"], len(provider.requests)) == (1, 2)


def test_no_key_leaves_this_machine_and_the_worker_reaches_only_the_gateway(
    project, server, cluster, alone, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    server.script = lambda messages: "said by the model"
    evaluate(project)
    assert server.requests[0]["authorization"] == "Bearer the-real-key"
    sent = cluster.network.sent()
    assert (b"said by the model" in sent, b"the-real-key" in sent) == (True, False)

    def reaches(path, port):
        with socket.socket() as trial:
            return Path(path).exists(), not trial.connect_ex(("127.0.0.1", port))

    ours = str(project.root / "agent.py"), int(server.url.split(":")[2].split("/")[0])
    assert (reaches(*ours), *cluster.client.run(reaches, *ours).values()) == ((True, True), (False, False))


def test_a_worker_without_the_program_or_with_another_version_is_named_before_any_call(
    project, server, cluster, alone, monkeypatch
):
    def write_program(folder, version):
        folder.mkdir(exist_ok=True)
        asked = f"import sys\nif '--version' in sys.argv: sys.exit(print('Adder {version} (beta)'))"
        (folder / "adder").write_text(f"#!{sys.executable}\n{asked}\n{SHELL_AGENT}")
        (folder / "adder").chmod(0o755)

    def refusal():
        result = project.cli("eval")
        assert (result.exit_code, server.requests) == (1, [])
        return result.stderr.splitlines()[-1].partition(f"no usable worker ({cluster.workers()[alone]}: ")[2]

    write_program(project.root / "bin", "1.2.3")
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)
    project.configure(agent={"command": "adder"})
    assert refusal().startswith("no such program, or it is not executable: adder; install it there")
    write_program(cluster.programs, "1.2.4")
    assert refusal() == "`adder --version` gives version 1.2.4 there, and version 1.2.3 here)"
    write_program(cluster.programs, "1.2.3")
    with monkeypatch.context() as patch:
        needs = (("true", "is content"), ("command -v abacus-beads", "needs beads"))
        patch.setitem(PRESETS, "codex", PRESETS["codex"].model_copy(update={"needs": needs}))
        project.configure(agent={"preset": "codex"})
        assert refusal() == "adder needs beads)"
    project.configure(agent={"preset": None})
    assert project.json("eval")["score"] == 1


def test_a_program_in_the_workspace_is_sent_with_the_modules_beside_it(project, cluster, alone):
    if cluster.sandbox.name != "bubblewrap":
        pytest.skip("only bubblewrap shows sandbox.read at its own path")
    project.write("own/loop.py", SHELL_AGENT)
    project.write("own/start", "#!/usr/bin/env python\nimport loop").chmod(0o755)
    project.configure(agent={"command": "own/start"}, sandbox={"read": "own"})
    assert project.json("eval")["score"] == 1


def test_a_module_that_the_program_lacks_on_a_worker_is_not_scored(project, server, cluster, alone, monkeypatch):
    monkeypatch.setattr(worker_pool, "NEXT_WORKER_SECONDS", 0)
    give_only_the_host_beads(project)
    project.write("agent.py", f"import beads\n{SHELL_AGENT}")
    result = project.cli("eval")
    assert (result.exit_code, server.requests) == (1, [])
    assert "No module named 'beads'" in result.stderr.splitlines()[-1]


def test_a_refused_key_stops_the_program_on_the_worker(project, server, cluster, alone):
    server.script = lambda messages: failure(401, "no such key")
    result = project.cli("eval")
    assert (result.exit_code != 0, "no such key" in result.stderr, len(server.requests)) == (True, True, 1)
    eventually(lambda: not cluster.left_on(alone))


def test_the_built_in_agents_code_reaches_the_sandboxs_model(project, server, alone):
    project.configure(agent={"command": None}, **{"sandbox.model": {"model": "openai/inner", "api_base": server.url}})
    code = """\
import json, os, urllib.request as web
body = json.dumps({"messages": [{"role": "user", "content": "Guess."}]}).encode()
url, key = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"X-Api-Key": os.environ["OPENAI_API_KEY"]}
submit(int(json.load(web.urlopen(web.Request(url, body, key)))["choices"][0]["message"]["content"]))"""
    server.script = lambda messages: "9" if len(messages) == 1 else f"```python\n{code}\n```"
    tokens, [rollout] = evaluate(project)
    assert (tokens, rollout[1]) == (2 * TOKENS_OF_A_CALL, "passed")


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            self.wfile.write(line)
        self.wfile.write(b"end")


@pytest.fixture
def connected(project, alone):
    """Opens a session on the worker, in which `dial` connects to a server here that echoes each line."""
    with ExitStack() as opened:
        echo = opened.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo))
        threading.Thread(target=echo.serve_forever, args=(0.02,), daemon=True).start()
        opened.callback(echo.shutdown)
        project.configure(sandbox={"connect": "{}:{}".format(*echo.server_address)})
        environment = opened.enter_context(closing(CandidateEnvironment(Workspace(project.root))))
        environment.join_cluster(None, print)
        yield (
            lambda **how: environment.session(environment.start.candidate, on_cluster=True, **how),
            echo.server_address,
        )


def test_bytes_pass_as_they_come_and_each_end_of_a_connection_closes_by_itself(connected):
    open_session, address = connected
    with open_session(limits=Limits(seconds=90)) as session:
        execution = session.run(f"""\
import socket
connections = [socket.create_connection({address}) for _ in range(3)]
for line in (b"short\\n", b"long" * 10**6 + b"\\n"):
    for connection in connections:
        connection.sendall(line)
    assert [connection.makefile("rb").readline() for connection in connections] == [line] * 3
connection.shutdown(socket.SHUT_WR)
submit(connection.makefile().read())""")
    assert (execution.error, execution.answer) == (None, "end")


def test_time_is_up_only_by_the_hosts_clock(connected):
    open_session, _ = connected
    with open_session(limits=Limits(seconds=0.1), clock=lambda: 0) as waiting_for_a_model:
        assert not waiting_for_a_model.run("import time; time.sleep(0.5)").error
    with open_session(limits=Limits(seconds=0.1), clock=time.monotonic) as working:
        assert working.run("import time; time.sleep(600)").error.kind == "Timeout"


def test_a_program_reaches_its_model_from_a_worker_without_bubblewrap(project, cluster):
    staff(cluster, "landlock", PATH=str(Path(sys.executable).parent))
    assert project.json("eval")["score"] == 1


@pytest.mark.real_agent
@pytest.mark.parametrize("preset", ["claude-code", "codex", "gemini-cli"])
def test_a_preset_runs_on_a_worker(project, server, cluster, monkeypatch, preset):
    install(project, preset, monkeypatch)
    staff(cluster, "with presets")
    project.write("skills/abacus/SKILL.md.j2", SKILL.replace("A library", "Call total. It is in a library"))
    project.set_tasks([TASK])
    project.configure(agent={"command": None, "preset": preset, "model": "hosted_vllm/scripted"})
    server.script = follower(server)
    tokens, [(_, status, _, loaded, code, *_)] = evaluate(project)
    assert (tokens, status, loaded) == (3 * TOKENS_OF_A_CALL, "passed", True)
    assert json.loads(code) == ["import abacus\nprint(abacus.total([1, 2]))"]
