"""The sealed gain of tuning the skill only, the SDK only, and both, on the sqlite-utils example with its real model.

    python -m benchmarks.what_to_tune FOLDER [ARM...]

Each arm gets a workspace of its own in FOLDER, with the same start, tasks, budget and seed. One that has finished is
read, not run again.
"""

import json
import subprocess
import sys
from pathlib import Path

ARMS = {
    "both": {},
    "sdk": {"[skill]\n": "[skill]\ntune = false\n"},
    "skill": {'tune = ["docstrings", "signatures"]': "tune = []"},
}


def _skilltune(*arguments: str, folder: Path) -> str:
    command = [sys.executable, "-m", "skilltune", *arguments, "--json"]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def _run(arm: str, folder: Path) -> str:
    workspace = folder / arm
    if workspace.exists():
        return _skilltune("diff", folder=workspace)
    _skilltune("init", arm, "--example", "sqlite-utils", folder=folder)
    config = (workspace / "skilltune.toml").read_text()
    for old, new in ARMS[arm].items():
        assert old in config, f"the example's config no longer has {old!r}"
        config = config.replace(old, new)
    (workspace / "skilltune.toml").write_text(config)
    return _skilltune("run", folder=workspace)


def main(folder: Path, arms: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print("| tuned | outcome | validation | sealed | rollouts | minutes |\n" + "| --- " * 6 + "|")
    for arm in arms:
        run = json.loads(_run(arm, folder))
        gate, test = run["gate"], run["test"]
        validation = f"{gate['before']:.1%} to {gate['after']:.1%}, p = {gate['p_value']:.2g}" if gate else "not run"
        sealed = "not run"
        if test:
            gain, low, high = (100 * value for value in (test["after"] - test["before"], test["low"], test["high"]))
            sealed = f"{test['before']:.1%} to {test['after']:.1%}: {gain:+.1f} ({low:+.1f} to {high:+.1f})"
        print(f"| {arm} | {run['outcome']} | {validation} | {sealed} | {run['rollouts']} | {run['seconds'] / 60:.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(ARMS))
