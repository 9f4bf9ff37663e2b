"""What it costs to write a run down, early and late in a long one, and to read it back. No model or search is run.

python -m benchmarks.store_cost [ROLLOUTS]
"""

import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import cast
from unittest.mock import Mock

from benchmarks.synthetic_text import SyntheticText
from skilltune.execution.journal import Journal
from skilltune.execution.meter import Meter
from skilltune.execution.panel import Assignment, Panel
from skilltune.execution.recorded import RecordedEvaluator
from skilltune.execution.reuse import ReusingEvaluator
from skilltune.execution.step_log import Recording
from skilltune.rollout.rollout import Job
from skilltune.sdk import Sdk
from skilltune.skill import Start
from skilltune.store import Phase, RunStore, create_run
from skilltune.store.run_records import Appraisal
from skilltune.workspace import Budget

ROLLOUTS_A_STEP = 10
REPORTS = 10


def sit(store: RunStore, rollouts: int) -> None:
    """Each step screens a new candidate. Those that the store holds are read back."""
    text = SyntheticText(random.Random(0), "")
    tasks = [text.task(number) for number in range(ROLLOUTS_A_STEP)]
    start = Start(skill_file="synthetic/SKILL.md", source=text.skill(), sdk=Sdk(), max_tokens=2400).candidate
    made = {task.id: text.rollout(Job(start, task), "screen", 0.5) for task in tasks}
    quiet = Mock(advance=lambda: None, rollout_done=lambda expected: None)
    journal = Journal(store, Meter(Budget()), quiet, lambda: rollouts)

    def write(assignments: list[Assignment], phase: Phase) -> None:
        for (candidate, task), _ in assignments:
            journal.note_spending()  # as before a call to the model
            journal.add_rollout(candidate, made[task.id].model_copy(update={"candidate": candidate.id}))

    recording = Recording(journal, on_caught_up=lambda: None)
    panel = cast(Panel, Mock(models=[""], carry_out=write))
    evaluator = RecordedEvaluator(ReusingEvaluator(panel, store, quiet), recording)
    appraisal, between = Appraisal(), rollouts // REPORTS
    cpu, wall = time.process_time(), time.monotonic()
    for done in range(ROLLOUTS_A_STEP, rollouts + 1, ROLLOUTS_A_STEP):
        candidate, is_new = start.model_copy(update={"id": f"{done:012}"}), not recording.is_behind
        evaluator.evaluate([Job(candidate, task) for task in tasks], "screen")
        appraisal.estimates[candidate.id] = 1 / done
        if is_new:
            journal.add_standing(start, (), appraisal)
        if done % between == 0:
            spent = (1000 * (time.process_time() - cpu) / between, 1000 * (time.monotonic() - wall) / between)
            print(f"{done:>8,}  {spent[0]:.2f} ms of CPU and {spent[1]:.2f} ms in all a rollout", flush=True)
            cpu, wall = time.process_time(), time.monotonic()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(create_run(Path(folder), "run")) as run:
        for sitting in ("Writing", "Resuming"):
            print(sitting)
            sit(run, int(sys.argv[1]) if sys.argv[1:] else 50_000)
