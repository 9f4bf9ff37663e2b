"""The tests share one cluster, and each adds the workers that it needs and lacks."""

import json
import os
import signal
import socket
import sys
import threading

import pytest

from skilltune.cluster import build, worker
from skilltune.cluster import worker_pool as workers
from tests.skilltune.cluster.conftest import eventually, give_only_the_host_beads
from tests.skilltune.support.project import copycat, make_tasks


def staff(cluster, *names):
    """A worker whose name says so finds no bubblewrap, and falls back on Landlock."""
    for name in set(cluster.workers()) - set(names):
        cluster.kill(name)
    for name in set(names) - set(cluster.workers()):
        cluster.add_worker(name, **({"PATH": os.path.dirname(sys.executable)} if name == "landlock" else {}))  # noqa: PTH120
    eventually(lambda: set(cluster.workers()) == set(names))


@pytest.fixture
def clustered(project, cluster):
    project.set_tasks(make_tasks(train=1, val=0, test=0))
    project.configure(cluster={"scheduler": cluster.address})
    return project


def says(code):
    return lambda messages: f"```python\n{code}\n```"


def test_a_cluster_without_workers_is_named(clustered, cluster, monkeypatch):
    staff(cluster)
    monkeypatch.setattr(workers, "FIRST_WORKER_SECONDS", 0.2)
    result = clustered.cli("eval")
    assert (result.exit_code, "no workers; start one with `dask worker tcp://" in result.stderr) == (1, True)


def test_a_worker_killed_in_the_midst_of_a_run_changes_nothing(project, server, cluster):
    staff(cluster, "first", "second")
    project.set_tasks(make_tasks(train=2, val=3, test=1))
    project.configure(agent={"max_turns": 2, "concurrency": 4}, budget={"proposals": 2})
    kill_at, lock = [], threading.Lock()
    # Bubblewrap shows a worker's copy at the original path.
    data = str(project.write("data", "0")) if cluster.sandbox.name == "bubblewrap" else None
    project.configure(sandbox={"read": data})
    kept = f"open({data!r}).read()" if data else "0"

    def in_two_turns(messages):
        if len(messages) < 3:
            return f"```python\nkept = {kept}\nopen('file', 'w').close()\n```"
        with lock:
            # This rollout's session is open, and with four at once, so are others.
            if kill_at and len(server.requests) >= kill_at[0]:
                kill_at.clear()
                cluster.kill(max(("first", "second"), key=lambda name: len(cluster.left_on(name))))
        return copycat(messages).replace("import abacus", "import abacus; kept; open('file')")

    def outcome():
        result = project.json("run")
        keys = ("task", "candidate", "phase", "status", "score", "transcript")
        rollouts = sorted([row[key] for key in keys] for row in project.rollouts(result["run"]))
        return result["test"] | {"reuse": None}, result["rollouts"], len(result["commits"]), rollouts

    server.script = in_two_turns
    local, calls = outcome(), len(server.requests)
    project.configure(cluster={"scheduler": cluster.address})
    kill_at.append(calls + calls // 3)
    assert outcome() == local
    assert local[0]["after"] > local[0]["before"]
    assert len(server.requests) == 2 * calls
    (survivor,) = cluster.workers()
    eventually(lambda: not cluster.left_on(survivor))


def test_a_late_worker_takes_over_and_each_gets_the_files_once_and_no_answers(clustered, server, cluster, monkeypatch):
    (early,) = list(cluster.workers())[:1] or ["early"]
    staff(cluster, early)
    clustered.write("data/numbers", "data " * 9)
    clustered.write("skills/abacus/references/note.md", "note " * 9)
    tasks = [
        {"id": n, "prompt": f"Count to {n}.", "expected": "ANSWER", "files": {"own": "task " * 9}} for n in range(3)
    ]
    clustered.write("data/tasks.jsonl", "\n".join(map(json.dumps, tasks)))
    clustered.configure(
        evals={"tasks": "data/tasks.jsonl"},
        agent={"concurrency": 1},
        sandbox={"read": "data"},
        **{"sandbox.variables.DATA": {"path": "data"}},
    )
    sent, call = {}, worker.Worker.call

    def noting(self, *arguments):
        sent[self.address] = sent.get(self.address, "") + repr(arguments)
        return call(self, *arguments)

    def reading(messages):
        if len(server.requests) == 2:
            cluster.kill(early)
            cluster.add_worker("landlock", PATH=os.path.dirname(sys.executable))  # noqa: PTH120
        return says(
            "import os, abacus\n"
            "assert os.listdir(os.environ['DATA']) == ['numbers']\n"
            "files = [os.environ['DATA'] + '/numbers', 'references/note.md', 'own']\n"
            "assert [open(file).read(4) for file in files] == ['data', 'note', 'task']\n"
            "print('answer'.upper())"
        )(messages)

    monkeypatch.setattr(worker.Worker, "call", noting)
    server.script = reading
    result = clustered.cli("eval", "--fail-under", "1")
    assert result.exit_code == 0, result.output
    assert "Lost the worker" in result.stderr
    counts = [
        [text.count(part) for part in ("data " * 9, "note " * 9, "task " * 9, "Adds up", "ANSWER")]
        for text in sent.values()
    ]
    assert counts == [[1, 1, 1, 1, 0]] * 2


@pytest.mark.parametrize("how", ["at once", "late"])
def test_a_worker_that_lacks_a_dependency_is_named_and_scores_nothing(clustered, server, cluster, monkeypatch, how):
    staff(cluster, "landlock")
    monkeypatch.setattr(workers, "NEXT_WORKER_SECONDS", 0)
    give_only_the_host_beads(clustered)
    clustered.write("src/abacus/__init__.py", "import beads" if how == "at once" else "def total(): import beads")
    server.script = says("import abacus; abacus.total()")
    result = clustered.cli("eval")
    assert result.exit_code == 1
    assert f"no usable worker ({cluster.workers()['landlock']}: importing" in result.stderr
    assert "No module named 'beads'" in result.stderr.splitlines()[-1]


def test_a_module_that_the_agent_made_up_and_a_crash_of_its_own_score_zero(clustered, server, cluster):
    staff(cluster, "landlock")
    server.script = lambda m: says("import sdk" if "Add" in m[1]["content"] else "import os; os.kill(os.getpid(), 9)")(
        m
    )
    problems = [(result["score"], result["problem"][:5]) for result in clustered.json("eval")["results"]]
    assert problems == [(0, "Modul"), (0, "Crash")]


def test_a_worker_that_cannot_do_the_work_is_named_before_any_call(clustered, server, cluster, monkeypatch):
    staff(cluster, "landlock")

    def refusal():
        result = clustered.cli("eval")
        assert (result.exit_code, server.requests) == (1, [])
        assert cluster.workers()["landlock"] in result.stderr.splitlines()[-1]
        return result.stderr

    with monkeypatch.context() as patch:
        patch.setattr(build, "describe", lambda: "skilltune 0.0")
        assert "and this is skilltune 0.0" in refusal()
    clustered.configure(sandbox={"read": "tests"})
    assert "cannot show a copy of tests at that path" in refusal()
    clustered.configure(sandbox={"read": None, "backend": "bubblewrap"})
    if "no working sandbox" not in clustered.cli("eval").stderr.splitlines()[0]:  # the host has it
        assert "no working sandbox (bwrap is not installed)" in refusal()


def test_an_interruption_leaves_nothing_on_the_workers(clustered, server, cluster):
    staff(cluster, "landlock")

    def interrupting(messages):
        if len(messages) > 2:
            assert len(cluster.left_on("landlock")) > 1
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return "```python\npass\n```"

    clustered.configure(agent={"max_turns": 2, "concurrency": 1})
    server.script = interrupting
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "_exit", sys.exit)
        assert "interrupted" in clustered.cli("eval").stderr
    eventually(lambda: not cluster.left_on("landlock"))


def test_a_scheduler_that_is_not_there_is_named(project, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.configure(cluster={"scheduler": "tcp://{}:{}".format(*unused.getsockname())})
        result = project.cli("eval")
    assert (result.exit_code, "cannot reach the Dask scheduler at tcp://127.0.0.1:" in result.stderr) == (1, True)


def test_settings_that_cannot_work_are_refused(project, server, monkeypatch):
    def refusal(**sections):
        project.configure(**sections)
        result = project.cli("eval")
        assert result.exit_code == 2
        return result.stderr

    address = server.url.split("/")[2]
    assert "should be an address" in refusal(cluster={"scheduler": "scheduler"})
    assert "cannot be used with [cluster]" in refusal(
        cluster={"scheduler": address}, sandbox={"programs": {"sh": "sh"}}
    )
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "its extra `cluster`" in refusal(sandbox=None)
