import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.skilltune.support.project import Project

CHECKOUT = Path(__file__).parents[3]


def test_the_wheel_carries_the_example(tmp_path, project):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    init = [sys.executable, "-m", "skilltune", "init", "new", "--example", "search"]
    subprocess.run(init, check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    from_checkout = project.json("init", "example", "--example", "search")

    assert not from_checkout["new_repository"]
    project.root = tmp_path / "new"
    assert project.git("status", "--porcelain") == ""
    assert project.git("ls-files").split() == from_checkout["files"]
    assert "evals/tasks.jsonl" in from_checkout["files"]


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
