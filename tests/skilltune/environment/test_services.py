import json
import socket
import threading
from contextlib import closing
from pathlib import Path

import pytest

from skilltune.checks.sdk_checks import tests_problem as problem_in_tests
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InfrastructureError, InputError, SkilltuneError
from skilltune.sandbox import choose_sandbox
from skilltune.workspace import Workspace

SERVE = f"python -S {Path(__file__).parents[1] / 'support/store_server.py'}"
CLIENT = """
import json, os, socket

def call(method, path="", address=None):
    host, port = (address or os.environ["SKILLTUNE_SERVICE"]).split(":")
    with socket.create_connection((host, int(port)), 9) as server:
        server.sendall(f"{method} /{path} HTTP/1.0\\r\\n\\r\\n".encode())
        return json.loads(server.makefile().read().rpartition("\\n")[2])
"""


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def backend(request):
    try:
        return choose_sandbox(request.param).name
    except SkilltuneError as error:
        pytest.skip(str(error))


@pytest.fixture
def serve(project):
    """Gives the project a stand-in and a client of it. Its address is ours on the host too, and nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())

        def serve(backend="auto", **keys):
            project.write("src/abacus/client.py", CLIENT)
            service = {"command": SERVE, "address": address, **keys}
            project.configure(sandbox={"backend": backend}, **{"sandbox.service": service})
            return address

        yield serve


def stage_of(project):
    return closing(CandidateEnvironment(Workspace(project.root)))


def test_eight_rollouts_at_once_each_have_an_empty_store(project, server, serve, backend):
    address, all_have_written = serve(backend), threading.Barrier(8, timeout=60)

    def agent(messages):
        if len(messages) < 2:
            return "ready"
        name = messages[1]["content"]
        if len(messages) == 2:
            return f"```python\nfrom abacus.client import call\nfirst = call('GET'); call('POST', {name!r})\n```"
        all_have_written.wait()
        return f"```python\nsubmit([first, call('GET', address={address!r})])\n```"

    server.script = agent
    project.configure(agent={"max_turns": 2})
    tasks = [{"id": f"t{n}", "prompt": f"item{n}", "expected": [[], [f"item{n}"]]} for n in range(7)]
    check = "from abacus.client import call\nassert call('GET') == ['item7']"
    project.set_tasks([*tasks, {"id": "t7", "prompt": "item7", "check": check}])
    assert [result["status"] for result in project.json("eval")["results"]] == ["passed"] * 8


def test_a_session_reaches_its_own_instance_only_and_that_has_no_keys(project, serve, backend, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sesame")
    monkeypatch.setenv("LICENCE", "granted")
    serve(backend, env="LICENCE")
    with (project.root / "skilltune.toml").open("a") as config:
        config.write('variables = { ABACUS_URL = "http://there" }\n')
    with stage_of(project) as environment:
        start = environment.start.candidate
        with environment.session(start) as mine, environment.session(start) as theirs:
            seen = mine.run("from abacus.client import *\n[call('GET', 'environment'), dict(os.environ)]")
            servers, codes = seen.answer
            by_real_port = f"from abacus.client import *\ncall('GET', address='127.0.0.1:{servers['PORT']}')"
            assert mine.run(by_real_port).answer == []
            assert theirs.run(by_real_port).error.kind == "ConnectionRefusedError"
    assert "sesame" not in json.dumps(seen.answer)
    assert (servers["LICENCE"], servers["PWD"]) == ("granted", str(project.root))
    assert (codes.get("LICENCE"), codes["ABACUS_URL"]) == (None, "http://there")


def test_the_sdks_tests_get_an_instance(project, serve):
    serve()
    project.configure(sdk={"tests": "tests"})
    project.write(
        "tests/test_abacus.py", "from abacus.client import *\ndef test_it(): assert call('POST', 'a') == ['a']"
    )
    with stage_of(project) as environment:
        assert problem_in_tests(environment, environment.start.candidate) is None


def test_a_stand_in_that_cannot_start_is_bad_input_before_any_call_of_the_model(project, server, serve):
    serve(command="echo no licence; exit 1")
    calls = []
    server.script = calls.append
    line = (project.root / "skilltune.toml").read_text().split("\n").index("[sandbox.service]") + 2
    result = project.cli("eval")
    assert (result.exit_code, calls) == (2, [])
    assert f"skilltune.toml:{line}: sandbox.service.command: the service exited with status 1" in result.stderr
    assert result.stderr.endswith("no licence\n")


def test_a_stand_in_that_fails_later_is_a_fault_and_no_score(project, server, serve):
    serve(command=f"test -e broken || {SERVE}")

    def agent(messages):
        project.write("broken", "") if len(messages) > 1 else None
        return "```python\nsubmit(1)\n```"

    server.script = agent
    project.configure(agent={"concurrency": 1})
    project.set_tasks([{"id": name, "prompt": name, "expected": 1} for name in ("before", "after")])
    results = {result["id"]: (result["status"], result["score"]) for result in project.json("eval")["results"]}
    assert sorted(results.values()) == [("fault", None), ("passed", 1)]


def test_a_stand_in_that_dies_in_use_is_a_fault(project, serve):
    serve()
    crash = "from abacus.client import call\ntry: call('GET', 'crash')\nexcept Exception: __import__('time').sleep(0.3)"
    with (
        stage_of(project) as environment,
        pytest.raises(InfrastructureError, match="status 7 while it was in use"),
        environment.session(environment.start.candidate) as session,
    ):
        session.run(crash)


def test_connect_reaches_a_running_server_and_says_when_there_is_none(project):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        project.configure(sandbox={"connect": f"127.0.0.1:{port}"})
        result = project.cli("eval")
        assert result.exit_code == 2
        assert f"sandbox.connect: nothing listens at 127.0.0.1:{port}; start the server first" in result.stderr
        listener.listen()
        with stage_of(project) as environment, environment.session(environment.start.candidate) as session:
            assert not session.run(f"import socket; socket.create_connection(('localhost', {port}))").error


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"sandbox": {"connect": ["db.example:5432"]}}, "is not a loopback address"),
        ({"sandbox": {"connect": ["0.0.0.0:80"]}}, "is not a loopback address"),
        ({"sandbox": {"connect": ["http://localhost:80"]}}, "should be a host and a port"),
        ({"sandbox": {"connect": ["localhost:70000"]}}, "should be a host and a port"),
        ({"sandbox": {"connect": "localhost:8000"}, "sandbox.service": {"command": "x"}}, "the service's address"),
        ({"sandbox.service": {"address": "localhost:1"}}, "'sandbox.service.command' is missing"),
    ],
)
def test_bad_settings_name_their_line(project, sections, cause):
    project.configure(**sections)
    with pytest.raises(InputError, match=rf"skilltune.toml:\d+: .*{cause}"):
        Workspace(project.root)
