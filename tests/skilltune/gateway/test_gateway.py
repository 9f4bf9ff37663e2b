"""Real sandboxes calling a scripted model through the real gateway."""

import json
import socket
import threading
from contextlib import ExitStack, closing

import openai
import pytest

from skilltune.checks.task_checks import task_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InfrastructureError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.gateway.chat_completions import paths
from skilltune.gateway.server import CALLS_AT_ONCE, serving
from skilltune.gateway.session_meter import Quota, RefusedCallError, SessionMeter
from skilltune.models import NO_HINTS, ContextOverflowError, Message, Reply, Usage
from skilltune.rollout import Job
from skilltune.sandbox import choose_sandbox, is_listening
from skilltune.tasks import Task
from skilltune.workspace import Budget, Workspace
from tests.skilltune.support.rollouts import graders_of, run_jobs, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

CLIENT = """
import json, os, socket

def ask(text):
    host, port = os.environ["OPENAI_BASE_URL"].split("/")[2].split(":")
    body = json.dumps({"model": "any", "messages": [{"role": "user", "content": text}]})
    with socket.create_connection((host, int(port))) as gateway:
        head = f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}\\r\\nContent-Length: {len(body)}"
        gateway.sendall(f"POST /v1/chat/completions HTTP/1.0\\r\\n{head}\\r\\n\\r\\n{body}".encode())
        reply = json.loads(gateway.makefile().read().rpartition("\\n")[2])
    return reply["error"]["code"] if "error" in reply else reply["choices"][0]["message"]["content"]
"""
ASKS = "from abacus.client import ask\n"
SWALLOWS = f"{ASKS}try:\n    ask('Well?')\nexcept BaseException:\n    pass\nsubmit('wrong')"
TASK = Task(id="t", prompt="Ask.", expected="yes")
HELLO = [{"role": "user", "content": "Hello"}]


class Calling:
    """A model whose reply is a function of the last message."""

    def __init__(self, function):
        self._function = function

    def complete(self, messages, hints=NO_HINTS):
        return Reply(text=self._function(messages[-1].content), usage=Usage(prompt_tokens=6, reply_tokens=1))


@pytest.fixture
def staged(project):
    with ExitStack() as stack:

        def staged(model, sandbox=None, budget=None, **keys):
            project.write("src/abacus/client.py", CLIENT)
            section = {"sandbox.model": {"model": "openai/inner", **keys}}
            project.configure(sandbox=sandbox or {}, budget=budget or {}, **section)
            environment = stack.enter_context(closing(CandidateEnvironment(Workspace(project.root))))
            environment.inner = model
            return environment

        yield staged


def runner(environment, code):
    return runner_of(environment, ScriptedModel(fenced(code)), inner=environment.inner)


def roll_out(environment, code):
    return run_jobs(runner(environment, code), [Job(environment.start.candidate, TASK)])[0]


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_calls_at_once_are_answered_and_charged_to_the_rollout(staged, backend, monkeypatch):
    try:
        choose_sandbox(backend)
    except SkilltuneError as error:
        pytest.skip(str(error))
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    together = threading.Barrier(CALLS_AT_ONCE, timeout=60)
    environment = staged(
        Calling(lambda text: (together.wait(), text * 2)[1]), {"backend": backend, "env": "OPENAI_API_KEY"}
    )
    code = "import os, concurrent.futures as f\nsubmit([*f.ThreadPoolExecutor(24).map(ask, 'abc' * 8), {**os.environ}])"
    rollout = roll_out(environment, ASKS + code)
    assert rollout.answer[:-1] == ["aa", "bb", "cc"] * 8
    assert "the-real-key" not in str(rollout.answer)
    assert rollout.usage.tokens == 110 + 24 * 7


def test_a_fault_that_the_code_would_swallow_is_never_scored(staged):
    environment = staged(ScriptedModel(InfrastructureError("the provider is down")))
    rollout = roll_out(environment, SWALLOWS)
    assert (rollout.status, rollout.score, rollout.problem) == ("fault", None, "the provider is down")
    environment.inner = ScriptedModel(BudgetSpentError("tokens"))
    with pytest.raises(BudgetSpentError):
        roll_out(environment, SWALLOWS)


def test_a_call_that_the_code_gave_up_on_can_still_be_a_fault(staged):
    called, over = threading.Event(), threading.Event()

    def stall(_):
        called.set()
        over.wait(60)
        raise InfrastructureError("timed out")

    environment = staged(Calling(stall))

    def abandon():
        with environment.session(
            environment.start.candidate, session_meter=environment.gateway.new_meter(environment.inner)
        ) as session:
            session.run(f"{ASKS}import threading; threading.Thread(target=ask, args='?').start()")
            assert called.wait(60)
            threading.Timer(0.2, over.set).start()

    with pytest.raises(InfrastructureError, match="timed out"):
        abandon()


def test_the_limit_on_seconds_leaves_out_waiting_for_the_model_and_nothing_else(staged):
    time = [0.0]

    def take_an_hour(_):
        time[0] += 3600
        threading.Event().wait(0.15)  # for the session to look at its clock
        return "yes"

    environment, meter = (
        staged(None),
        SessionMeter(Calling(take_an_hour), Quota(9, 999), now=lambda: time.append(0) or time[0]),
    )
    with environment.session(environment.start.candidate, session_meter=meter) as session:
        assert session.run(f"{ASKS}ask('?'), ask('?')").answer == ["yes", "yes"]
        readings = len(time)

        def pass_a_minute():
            while len(time) == readings:
                threading.Event().wait(0.01)
            time[0] += 60

        threading.Thread(target=pass_a_minute).start()
        assert session.run("import time; time.sleep(30)").error.kind == "Timeout"


@pytest.mark.parametrize(
    ("budget", "keys", "served"),
    [
        ({}, {"calls_per_rollout": 2}, 2),
        ({"tokens": 1000}, {"tokens_per_rollout": 400}, 4),
        ({"tokens": 3000}, {}, 3),
        ({"dollars": 0.45}, {}, 5),
    ],
)
def test_a_rollout_that_calls_for_ever_is_cut_off_and_scored(staged, budget, keys, served):
    model = ScriptedModel("more")
    code = f"{ASKS}while (said := ask('?')) == 'more':\n    pass\nsubmit(said)"
    rollout = roll_out(staged(model, budget=budget, **keys), code)
    assert (rollout.score, rollout.answer, len(model.conversations)) == (0, "insufficient_quota", served)


def test_replays_and_checks_call_no_model_and_conclude_nothing_from_its_absence(staged):
    model, code, reported = ScriptedModel("yes"), f"{ASKS}submit(ask('Well?'))", []
    environment = staged(model)
    job, agent = Job(environment.start.candidate, TASK), runner(environment, code)
    [recorded] = run_jobs(agent, [job], reported=reported)
    pool = RolloutPool(agent, Meter(Budget()), lambda _, rollout: reported.append(rollout), 1)
    assert (recorded.score, pool.replay([(job, recorded)])[0].score, reported) == (1, None, [recorded])
    assert task_problem(graders_of(environment), job.candidate, TASK.model_copy(update={"solution": code})) is None
    assert "ZeroDivision" in task_problem(
        graders_of(environment), job.candidate, TASK.model_copy(update={"solution": f"1 / 0\n{code}"})
    )
    assert len(model.conversations) == 1
    with environment.session(job.candidate, policy=environment.tests_policy(job.candidate)) as session:
        assert session.run("import os; [name for name in os.environ if 'OPENAI' in name]").answer == []


@pytest.fixture
def client():
    model = ScriptedModel("Hi")
    meter = SessionMeter(model, Quota(calls=9, tokens=9999))
    with (
        serving(paths(meter), "key") as (host, port),
        closing(meter),
        openai.OpenAI(base_url=f"http://{host}:{port}/v1", api_key="key") as client,
    ):
        yield client, model


def test_the_official_client_is_served(client):
    client, model = client
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": parts}]
    reply = client.chat.completions.create(model="gpt-anything", messages=messages, temperature=1, seed=3)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("Hi", 110)
    assert model.conversations == [
        [Message(role="system", content="Be brief."), Message(role="user", content="One\ntwo")]
    ]
    chunks = client.chat.completions.create(model="", messages=HELLO, stream=True)
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["Hi"]
    model.replies = ['```json\n{"size": 3}\n```']
    wanted = {"type": "json_schema", "json_schema": {"name": "box", "schema": {"required": ["size"]}}}
    reply = client.chat.completions.create(model="", messages=HELLO, response_format=wanted)
    assert json.loads(reply.choices[0].message.content) == {"size": 3}
    assert '["size"]' in model.conversations[-1][0].content


def test_what_the_code_gets_wrong_is_refused_without_a_call(client):
    client, model = client
    for request, cause in [
        ({"messages": []}, "last message"),
        ({"messages": [{"role": "user", "content": " "}]}, "last message"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages.0.content"),
        ({"messages": HELLO, "n": 2}, "n: "),
        ({"messages": HELLO, "tools": [{"type": "function"}]}, "tools"),
        ({"messages": [{"role": "user", "content": "word " * 10_000}]}, "9,999 tokens"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            client.chat.completions.create(model="", **request)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="another").chat.completions.create(model="", messages=HELLO)
    with pytest.raises(openai.NotFoundError):
        client.embeddings.create(model="", input="Hello")
    assert not model.conversations
    model.replies = [ContextOverflowError("too long")]
    with pytest.raises(openai.BadRequestError, check=lambda error: error.code == "context_length_exceeded"):
        client.chat.completions.create(model="", messages=HELLO)


@pytest.mark.parametrize("idle_clients", [0, CALLS_AT_ONCE + 1])
def test_nothing_is_served_after_the_session(idle_clients):
    meter = SessionMeter(ScriptedModel("Hi"), Quota(9, 999))
    with ExitStack() as clients, serving(paths(meter), "key") as endpoint, closing(meter):
        for _ in range(idle_clients):
            clients.enter_context(socket.create_connection(endpoint))
    assert not is_listening(endpoint)
    with pytest.raises(RefusedCallError):
        meter.complete([], NO_HINTS)
