import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from evals.real import research
from evals.real.jobs import read_jobs
from evals.real.manuals import Manual, fetch_files, manual_tasks, read_manuals
from evals.real.research import ADVISORY_JOBS, build_research
from skilltune.errors import InputError, SkilltuneError
from skilltune.tasks import match_answer
from tests.evals.real.upstream import upstream, write
from tests.skilltune.support.project import Project
from tests.skilltune.support.scripted import fenced
from tests.skilltune.support.workers import Workers

FILES = {
    "notes/1.1.html": b"<h1>1.1</h1><p>The <b>sprocket</b> no longer\nsqueaks &amp; rattles.</p>",
    "notes/1.1.txt": b"The sprocket no longer squeaks & rattles.",
    "notes/1.2.html": b"<h1>1.2</h1><p>The cog is quiet.</p>",
}
ROW = {"item": "A noisy sprocket.", "is": ["1.1"], "says": "sprocket no longer squeaks & rattles"}


def made_up(**row):
    job = {"ask": "Which release?", "columns": ["the release"], "rows": [ROW | row]}
    return Manual(name="mill", split="test", package="mill-doc=1:1.2", root="usr/share/doc/mill", jobs=[job])


@pytest.fixture
def packages(tmp_path):
    control = b"Package: mill-doc\nVersion: 1:1.2\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    source = write({f"usr/share/doc/mill/{path}": text for path, text in FILES.items()}, tmp_path / "source")
    write({"DEBIAN/control": control}, source)
    subprocess.run(["gzip", source / "usr/share/doc/mill/notes/1.1.txt"], check=True)
    subprocess.run(["dpkg-deb", "--build", source, tmp_path / "mill-doc_1%3a1.2_all.deb"], check=True)
    return tmp_path


def test_two_thirds_of_the_jobs_are_on_manuals_and_no_package_is_in_two_splits():
    manuals = read_manuals()
    assert Counter(manual.split for manual in manuals for _ in manual.jobs) == {"train": 8, "val": 8, "test": 10}
    assert Counter(job.split for job in read_jobs() if job.id in ADVISORY_JOBS) == {"train": 4, "val": 4, "test": 4}
    assert len({manual.package for manual in manuals}) == len(manuals)


@pytest.mark.parametrize(
    ("row", "score"),
    [
        (["1", "1.1", "notes/1.1.html"], 1),
        ([1, "1.1", "documents/mill/notes/1.1.txt"], 1),
        (["1", "1.1", "notes/1.2.html"], 0),
        (["1", "1.2", "notes/1.1.html"], 0),
    ],
)
def test_a_row_must_cite_a_file_that_says_it(row, score):
    (task,) = manual_tasks(made_up(), FILES, "documents/mill")
    assert "1. A noisy sprocket." in task.prompt
    assert match_answer([row], task.expected, task.match) == score


def test_an_answer_that_no_file_bears_out_is_refused():
    with pytest.raises(InputError, match="mill-1"):
        list(manual_tasks(made_up(**{"in": "notes/1.2*"}), FILES, "documents/mill"))


def test_a_package_is_read_without_its_compression_and_a_damaged_one_is_named(packages):
    assert fetch_files(made_up(), packages) == FILES
    (packages / "mill-doc_1%3a1.2_all.deb").write_text("half")
    with pytest.raises(SkilltuneError, match="mill-doc"):
        fetch_files(made_up(), packages)


def test_a_failed_build_leaves_nothing(packages):
    with pytest.raises(InputError, match="table-1"):
        build_research(packages / "out", upstream(), [made_up()], packages, print)
    assert not (packages / "out").exists()


WITH_SIFTKIT = """import siftkit
print(siftkit.render(siftkit.retrieve("sprocket squeaks", index="indexes/mill")))"""
WITHOUT = """import importlib.util, os, pathlib, bs4, pypdfium2
assert not importlib.util.find_spec("siftkit") and not os.path.exists("indexes")
print(*pathlib.Path("documents/mill").rglob("1.1.*"))"""
CALL = {"name": "search", "arguments": {"query": "Why does the sprocket squeak?", "index": "indexes/mill"}}


@pytest.mark.parametrize(
    ("place", "search", "answer"),
    [
        (".", fenced(WITH_SIFTKIT), fenced("submit({rows})")),
        ("plain_python", fenced(WITHOUT), fenced("submit({rows})")),
        ("tool_caller", f"<tool_call>[{json.dumps(CALL)}]</tool_call>", '{{"answer": {rows}}}'),
    ],
    ids=["siftkit", "plain", "tool"],
)
def test_each_agent_finds_and_cites_a_file_through_the_hand_off(packages, monkeypatch, place, search, answer):
    monkeypatch.setattr(research, "ADVISORY_JOBS", ())
    monkeypatch.setenv("SKILLTUNE_CACHE", str(packages / "cache"))
    build_research(packages / "out", upstream(), [made_up()], packages, print)
    project = Project.__new__(Project)
    project.root = packages / "out" / place

    def worker(messages):
        if len(messages) == 2:
            return search
        return answer.format(rows=json.dumps([["1", "1.1", re.search(r"notes/1\.1\.\w+", messages[-1]["content"])[0]]]))

    command = [sys.executable, "-m", "skilltune", "eval", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as process:
        try:
            Workers(project, packages).serve(worker, process)
        finally:
            process.kill()
        assert json.load(process.stdout)["score"] == 1
