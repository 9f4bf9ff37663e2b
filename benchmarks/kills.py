"""Stops scripted runs with real signals at seeded points, resumes them, and compares each with a run left alone.

python -m benchmarks.kills [RUNS_OF_EACH_KIND]
"""

import hashlib
import os
import random
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from tests.skilltune.run.test_cut import SECTIONS
from tests.skilltune.run.test_resume import CONCURRENCY, SKILL_FILE, script
from tests.skilltune.run.test_signatures import stubborn
from tests.skilltune.support.project import Project
from tests.skilltune.support.sittings import Sittings, Stop

KINDS = ("skill", "cut", "signatures")
STOPS_A_RUN = 12  # about
SIGNALS = [signal.SIGKILL] * 5 + [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def unsteady(messages: list[dict[str, str]]) -> str:
    """Fails one time in ten whatever the skill says, and always on the same conversations."""
    slips = len(messages) > 1 and hashlib.sha256(repr(messages).encode()).digest()[0] < 26
    return "```python\nprint(0)\n```" if slips else str(script(messages))


def prepare(kind: str, folder: Path) -> Any:
    project = Project(folder, "http://127.0.0.1:9/v1")
    project.configure(agent={"concurrency": CONCURRENCY}, budget={"proposals": 5})
    if kind == "skill":
        project.configure(proposer={"use": ["examples", "reflect", "trim"], "model": "openai/scripted"})
    elif kind == "cut":
        project.write(SKILL_FILE, "# abacus\n\nUse total.\n\n" + "\n\n".join(SECTIONS[:5]))
        project.configure(skill={"max_tokens": 330}, sdk={"tune": []})
    else:
        project.configure(sdk={"tune": ["docstrings", "signatures"], "tests": "tests"}, proposer={"use": ["errors"]})
    return Sittings(project.commit(), stubborn if kind == "signatures" else unsteady)


def stop_until_it_finishes(sittings: Any, events: int, rng: random.Random) -> list[signal.Signals]:
    """Half of the signals come a moment after their event, to land inside SQLite, Optuna, git or a sandbox."""
    sent: list[signal.Signals] = []
    while True:
        delay = rng.choice([0, rng.uniform(0, 0.1)])
        stop = Stop("", rng.randint(1, 2 * events // STOPS_A_RUN), rng.choice(SIGNALS), delay)
        sitting = sittings.sit("run", *(["--resume"] if sent else []), stop=stop)
        if sitting.exit_code == 0:
            return sent
        if sitting.exit_code != -stop.by and not sitting.stderr.endswith("error: interrupted\n"):
            sys.exit(f"{stop} after {sittings.events[-3:]}: exit {sitting.exit_code}\n{sitting.stderr}")
        sent.append(stop.by)


def main(runs: int) -> None:
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    print("kind        outcome  SIGKILL  others  calls  again  proposals again  differs in")
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            alone = prepare(kind, Path(folder, "alone").resolve())
            expected = alone.achieved(alone.finish("run"))
            for number in range(runs):
                sittings = prepare(kind, Path(folder, str(number)).resolve())
                sent = Counter(stop_until_it_finishes(sittings, len(alone.events), random.Random(f"{kind} {number}")))
                result = sittings.finish("run", "--resume")
                differs = [part for part, found in sittings.achieved(result).items() if found != expected[part]]
                again = {event: sittings.count(event) - alone.count(event) for event in ("call", "proposal")}
                if sittings.count("call") > result["rollouts"] or again["call"] > CONCURRENCY * sent.total():
                    differs.append("what was paid")
                print(
                    f"{kind:<11} {result['outcome']:<8} {sent[signal.SIGKILL]:>7} "
                    f"{sent.total() - sent[signal.SIGKILL]:>7} {alone.count('call'):>6} {again['call']:>6} "
                    f"{again['proposal']:>16}  {', '.join(differs) or 'nothing'}",
                    flush=True,
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4)
