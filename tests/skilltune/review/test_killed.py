"""`apply` and `publish`, killed as each file is about to take its place."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from itertools import count

import pytest

from skilltune.workspace import replace_files
from tests.skilltune.support.project import SDK, SKILL

KILL_AT_A_MOVE = """
import itertools, os, sys
moves = itertools.count()
def watch(event, arguments):
    if event == "os.rename" and os.path.exists(arguments[0]) and next(moves) == {move}:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""


def was_killed(code, move, folder):
    command = [sys.executable, "-B", "-c", KILL_AT_A_MOVE.format(move=move) + code]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.returncode in (0, -signal.SIGKILL), ended.stderr
    return bool(ended.returncode)


def command(*arguments):
    return f"from skilltune.cli import main; main({list(arguments)!r})"


def contents(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


@pytest.fixture
def tried(project, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", os.environ["TMPDIR"])
    project.write("skills/abacus/references/old.md", "Old.\n")
    project.commit()
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total. Use spread.\n")
    project.write("src/abacus/__init__.py", SDK.replace("Adds up.", "Sums."))
    shutil.rmtree(project.root / "skills/abacus/references")
    project.json("try")
    return project


def test_a_second_apply_finishes_the_job(tried):
    folders = (tried.root / "skills", tried.root / "src")
    wanted = contents(*folders)
    for move in count():
        tried.git("checkout", ".")
        before = contents(*folders)
        if not was_killed(command("apply"), move, tried.root):
            break
        assert all(now in (before[path], wanted.get(path)) for path, now in contents(*folders).items())
        assert "??" not in tried.git("status", "--porcelain")
        tried.json("apply")
        assert contents(*folders) == wanted
        assert list(tried.root.rglob(".skilltune-*")) == []
    assert move == 3


def test_a_second_publish_finishes_the_job(tried, tmp_path):
    pack = tmp_path / "pack"
    assert was_killed(command("publish", "--out", str(pack)), 2, tried.root)
    partly = contents(pack)
    assert tried.json("publish", "--out", str(pack))["new_tag"]
    assert partly != {}
    assert partly.items() < contents(pack).items()
    assert list(tmp_path.rglob(".skilltune-*")) == []


def test_on_a_disk_of_its_own_git_sees_no_drafts_and_the_next_change_clears_them(project):
    folder = project.root / "src"
    code = (
        "from pathlib import Path; from skilltune.workspace import writing, replace_files\n"
        "writing._can_move = lambda source, target: target.is_relative_to(source) and source.name == 'src'\n"
        "replace_files(Path.cwd(), {'abacus/__init__.py': b''})"
    )
    assert was_killed(code, 0, folder)
    assert (len(list(folder.glob(".skilltune-*"))), project.git("status", "--porcelain")) == (1, "")
    replace_files(folder, {})
    assert [path.name for path in folder.iterdir()] == ["abacus"]
