"""Stops scripted runs with real signals at seeded points, resumes them, and compares each with a run left alone.

python -m benchmarks.kills [RUNS_OF_EACH_KIND]
"""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend

from benchmarks.scripted_server import ScriptedServer
from benchmarks.scripted_workspace import FUNCTIONS, SKILL, write_workspace

CONCURRENCY = 2
SIGNALS = [signal.SIGKILL] * 5 + [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

# What each kind of run sets in skilltune.toml.
KINDS: dict[str, dict[str, dict[str, Any]]] = {
    "skill": {"proposer": {"use": ["reflect", "trim"], "max_turns": 1}},
    "cut": {"proposer": {"use": ["examples"]}, "skill": {"max_tokens": 330}, "sdk": {"tune": []}},
    "signatures": {"proposer": {"use": ["errors"]}, "sdk": {"tune": ["docstrings", "signatures"], "tests": "tests"}},
}
LONG_SKILL = SKILL.replace("{{ api }}", "Prefer total.") + "".join(
    f"\n## Aside {number}\n\n{'Beads slide on rods in a frame. ' * 9}\n" for number in range(5)
)


class CountingServer(ScriptedServer):
    """Counts the paid calls. Its agent needs a tip, an example or an alias, and slips one time in ten."""

    def __init__(self) -> None:
        super().__init__(seconds=0)
        self.paid: Counter[str] = Counter()

    def reply(self, model: str, texts: list[str]) -> str:
        if len(texts) == 1:
            return "ready"
        self.paid[model] += 1
        skill, prompt = texts
        if model == "proposer":
            tip = "Prefer spread." if "Prefer total." in skill else "Prefer total."
            return json.dumps({"reason": tip, "edits": [{"action": "add", "target": "B1", "text": tip}]})
        name, guess = ("total", "add(") if FUNCTIONS["total"][0] in prompt else ("spread", "spread(numbers=")
        call = f"{name}(" if f"Prefer {name}." in skill or f"tally.{name}([" in skill else guess
        slip = " + 1" * (random.Random(skill + prompt).random() < 0.1)
        return f"```python\nimport tally\nsubmit(tally.{call}{prompt[prompt.index('[') : -1]}){slip})\n```"

    def handle_error(self, *_: object) -> None:
        """A killed run hangs up in mid-call."""


def prepare(kind: str, folder: Path, server: CountingServer) -> None:
    """Makes a workspace with tasks for two functions, and a folder for its temporary files."""
    root = folder / "workspace"
    config = server.config(CONCURRENCY) | {"skill": {"path": "tally-skill"}, "sdk": {"path": "tally"}}
    for section, keys in (KINDS[kind] | {"agent": {"max_turns": 1}, "budget": {"proposals": 5}}).items():
        config[section] = config.get(section, {}) | keys
    write_workspace(root, {"train": 4, "val": 4, "test": 2}, config)
    tasks = (root / "tasks.jsonl").read_text().splitlines(keepends=True)
    (root / "tasks.jsonl").write_text("".join(task for task in tasks if '"total-' in task or '"spread-' in task))
    (root / "tests").mkdir()
    (root / "tests/test_tally.py").write_text("import tally\n\ndef test_total():\n    assert tally.total([1]) == 1\n")
    if kind == "cut":
        (root / "tally-skill/SKILL.md.j2").write_text(LONG_SKILL)
    (folder / "tmp").mkdir()


def run(
    folder: Path, *options: str, event: int = 0, by: signal.Signals = signal.SIGKILL, delay: float = 0
) -> subprocess.CompletedProcess[str]:
    """Runs `skilltune run` in a prepared folder, to its end unless an event is given."""
    script = Path(__file__).with_name("stoppable.py")
    return subprocess.run(
        [sys.executable, "-P", script, str(event), by.name, str(delay), "run", "--json", *options],
        cwd=folder / "workspace",
        env=os.environ | {"TMPDIR": str(folder / "tmp"), "GIT_CONFIG_GLOBAL": os.devnull},
        capture_output=True,
        text=True,
    )


def stop_until_it_finishes(folder: Path, events: int, rng: random.Random) -> list[signal.Signals]:
    """Stops each command within a quarter of a whole run's events, and gives the signals that were sent.

    Half of them come a moment after their event, to land inside a call, SQLite, git or a sandbox.
    """
    sent: list[signal.Signals] = []
    while True:
        event, by = rng.randint(1, events // 4), rng.choice(SIGNALS)
        options = ["--resume"] if sent else []
        ended = run(folder, *options, event=event, by=by, delay=rng.choice([0, rng.uniform(0, 0.1)]))
        if ended.returncode == 0:
            return sent
        if ended.returncode != -by and "error: interrupted\n" not in ended.stderr:
            sys.exit(f"{by.name} at event {event}: exit {ended.returncode}\n{ended.stderr}")
        sent.append(by)


def stored_trials(run_folder: Path) -> list[optuna.trial.FrozenTrial]:
    journal = JournalFileBackend(str(run_folder / "study.log"))
    return optuna.load_study(study_name="skilltune", storage=optuna.storages.JournalStorage(journal)).trials


def achieved(root: Path, temporary: Path, result: dict[str, Any]) -> dict[str, Any]:
    """Gives all that must not depend on how often the run was stopped."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=root, text=True)

    name, varying = result["run"], ("run", "commits", "rollouts", "seconds", "usage")
    folder = root / "runs" / name
    with closing(sqlite3.connect(folder / "run.db")) as db:
        paid = Counter(db.execute("select phase, candidate, task, score from rollouts where phase != 'replay'"))
    return {
        "result": json.dumps({key: value for key, value in result.items() if key not in varying}).replace(name, "RUN"),
        "commits": sorted(git("log", "--all", "--format=%T %s").replace(name, "RUN").splitlines()),
        "branches": git("branch", "--format=%(refname) %(tree)").replace(name, "RUN"),
        "rollouts": paid,
        "trials": [(trial.number, trial.state, trial.values) for trial in stored_trials(folder)],
        "left behind": [*temporary.iterdir(), *folder.glob("study.log.*"), *folder.glob("start.tar")],
    }


def compare(kind: str, runs: int, top: Path, server: CountingServer) -> None:
    prepare(kind, top / "alone", server)
    alone = run(top / "alone")
    if alone.returncode:
        sys.exit(alone.stderr)
    expected, paid_alone = achieved(top / "alone/workspace", top / "alone/tmp", json.loads(alone.stdout)), +server.paid
    for number in range(runs):
        folder = top / str(number)
        server.paid.clear()
        prepare(kind, folder, server)
        sent = stop_until_it_finishes(folder, alone.stderr.count("event: "), random.Random(f"{kind} {number}"))
        result, again = json.loads(run(folder, "--resume").stdout), server.paid - paid_alone
        found = achieved(folder / "workspace", folder / "tmp", result)
        differs = [part for part in expected if found[part] != expected[part]]
        if server.paid["agent"] > result["rollouts"] or again["agent"] > CONCURRENCY * len(sent):
            differs.append("what was paid")
        kills = sent.count(signal.SIGKILL)
        print(
            f"{kind:<11} {result['outcome']:<8} {kills:>7} {len(sent) - kills:>7} {paid_alone['agent']:>6} "
            f"{again['agent']:>6} {again['proposer']:>16}  {', '.join(differs) or 'nothing'}",
            flush=True,
        )


def main(runs: int) -> None:
    print("kind        outcome  SIGKILL  others  calls  again  proposals again  differs in")
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder, CountingServer() as server:
            compare(kind, runs, Path(folder).resolve(), server)
            server.shutdown()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4)
