from contextlib import closing

import pytest

from skilltune.checks.sdk_checks import tests_problem as problem_in_tests
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.workspace import Workspace
from tests.skilltune.support.project import SDK, make_tasks
from tests.skilltune.support.scripted import fenced

TRACING = f"{SDK}\nimport logging\nlog = logging.getLogger('abacus.trace')\n"


@pytest.fixture(autouse=True)
def _tracing(project):
    project.write("src/abacus/__init__.py", TRACING)


def test_each_turn_has_its_own_lines_from_every_thread_and_prints_none(environment):
    with environment.session(environment.start.candidate) as session:
        session.setup("from abacus import log, logging; logging.basicConfig(level=0); log.info('of the setup')")
        first = session.run(
            "import threading\n"
            "log.debug('too fine'); logging.getLogger('other.trace').debug('')\n"
            "thread = threading.Thread(target=log.warning, args=('%d -> %d', 40, 0)); thread.start(); thread.join()\n"
            "log.getChild('deep').info('two\\nlines \\ud800'); log.info('%d', 'no number'); 1 / 0"
        )
        flood = session.run("for n in range(1000): log.info('%d %s', n, 'x' * 1000)")
        assert session.run("pass").trace == ()
    assert first.trace == ("40 -> 0", "two lines ?", "<the message could not be formatted>")
    assert (first.error.kind, first.output) == ("ZeroDivisionError", "DEBUG:other.trace:\n")
    assert [line[:4] for line in flood.trace[49:52]] == ["49 x", "[...", "950 "]
    assert (len(flood.trace), len(flood.trace[0]), flood.trace[50]) == (101, 300, "[... 900 lines left out ...]")


def test_the_sdks_tests_keep_the_logger_for_themselves(project):
    test = "def test(caplog):\n    import abacus\n    abacus.log.warning('seen')\n    assert 'seen' in caplog.text\n"
    project.write("tests/test_abacus.py", f"{test}    assert abacus.log.propagate\n")
    project.configure(sdk={"tests": "tests"})
    with closing(CandidateEnvironment(Workspace(project.root))) as environment:
        assert problem_in_tests(environment, environment.start.candidate) is None


def test_show_has_the_trace_under_its_code_and_the_agent_never_does(project, server):
    code = fenced("import abacus, time\nabacus.log.info('%s\\x1b at %s', 6 * 7, time.time())")
    server.script = lambda messages: "Let me think." if len(messages) == 2 else code
    project.configure(agent={"max_turns": 5})
    project.set_tasks(make_tasks()[:1])
    shown = project.cli("show", "r1", project.json("eval")["run"]).stdout
    # A trace that differs does not hide that the agent is going round in circles.
    assert shown.count("time.time())\n  ```\n\nTrace, which the agent does not see\n  42\\x1b at ") == 2
    assert "42" not in str([request["messages"] for request in server.requests])
