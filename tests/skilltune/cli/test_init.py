import os
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import sqlite_utils

from tests.skilltune.support.project import Project

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel, unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


@pytest.mark.parametrize("example", ["search", "sqlite-utils"])
def test_the_wheel_carries_the_example(tmp_path, project, site, example):
    init = [sys.executable, "-m", "skilltune", "init", "new", "--example", example]
    subprocess.run(init, check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})

    from_checkout = project.json("init", "example", "--example", example)

    assert not from_checkout["new_repository"]
    project.root = tmp_path / "new"
    assert project.git("status", "--porcelain") == ""
    assert project.git("ls-files").split() == from_checkout["files"]
    assert "evals/tasks.jsonl" in from_checkout["files"]


def test_the_wheel_carries_the_skill_for_coding_agents(project, site):
    assert (site / "skilltune/handoff/skills/skilltune/SKILL.md").read_text() == project.cli("handoff", "skill").stdout


def test_the_installed_library_is_copied_and_never_shipped(project, site):
    shown = project.cli("init", "new", "--example", "sqlite-utils").stdout

    assert f"sqlite-utils {metadata.version('sqlite-utils')}" in shown
    copy = _contents((project.root / "new/sdk_variants/sqlite_utils").rglob("*"))
    licence = (project.root / "new/sdk_variants/sqlite_utils/LICENSE").read_bytes()
    assert b"Apache License" in licence
    source = _contents(Path(sqlite_utils.__file__).parent.glob("*"))
    assert copy == source | {licence}
    tracked = subprocess.run(["git", "ls-files"], cwd=CHECKOUT, check=True, capture_output=True, text=True).stdout
    assert not source & _contents([*site.rglob("*"), *(CHECKOUT / name for name in tracked.splitlines())])


def test_a_library_that_cannot_be_copied_leaves_nothing(project, tmp_path, monkeypatch):
    (tmp_path / "bare/sqlite_utils-4.0.dist-info").mkdir(parents=True)
    (tmp_path / "bare/sqlite_utils-4.0.dist-info/METADATA").write_text("Name: sqlite-utils\nVersion: 4.0\n")
    monkeypatch.syspath_prepend(tmp_path / "bare")

    refused = project.cli("init", "new", "--example", "sqlite-utils")

    assert (refused.exit_code, (project.root / "new").exists()) == (2, False)
    assert "does not list its source" in refused.stderr


def _contents(paths):
    return {path.read_bytes() for path in paths if path.is_file()} - {b""}


def test_init_writes_over_nothing(project):
    refused = project.cli("init", "--example", "search")
    assert (refused.exit_code, project.git("status", "--porcelain")) == (2, "")
    assert "skilltune.toml: already exists" in refused.stderr
    assert "choose from search" in project.cli("init", "new", "--example", "nope").stderr


@pytest.mark.real_model
def test_the_example_runs_on_the_real_small_model(tmp_path):
    project = Project(tmp_path / "unused", "")
    project.root = Path(project.json("init", str(tmp_path / "example"), "--example", "search")["path"])
    config, tasks = project.root / "skilltune.toml", project.root / "evals/tasks.jsonl"
    config.write_text(
        config.read_text()
        .replace('model = "local"', 'model = "local:135M"')
        .replace("proposals = 30", "proposals = 1")
        .replace("[proposer]", '[proposer]\nuse = ["examples"]')
        .replace('tune = ["docstrings"]', "tune = []")
    )
    tasks.write_text("".join(line for line in tasks.read_text().splitlines(True) if '"id": "url-' in line))

    result = project.json("run", "--explore")

    rollouts = project.rollouts(result["run"])
    assert {rollout["phase"] for rollout in rollouts} >= {"measure", "screen"}
    assert all(rollout["prompt_tokens"] > 800 and rollout["reply_tokens"] > 0 for rollout in rollouts)
    assert any("siftkit." in rollout["code"] for rollout in rollouts)
