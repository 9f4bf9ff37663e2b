"""Rollouts an hour of the example on the local model, one at a time and eight: `python -m benchmarks.local_model`.

The agent, the sandbox and the grading are the real ones. The model is loaded, and has read the skill, before the clock
starts. Rollouts take a minute or two for each line printed.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.execution.meter import Meter
from skilltune.models import open_model
from skilltune.rollout import Job, RolloutRunner
from skilltune.run.suite import Suite
from skilltune.workspace import Budget, open_workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[16, 8], help="for each number of turns")
    parser.add_argument("--turns", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--concurrency", type=int, nargs="+", default=[8, 1])
    options = parser.parse_args()
    workspace = open_workspace(Path(__file__).parents[1])
    warm_up, *tasks = random.Random(0).sample(Suite(workspace).split("train"), max(options.tasks) + 1)
    with (
        closing(CandidateEnvironment(workspace)) as environment,
        closing(open_model(next(iter(workspace.config.agent.models.values())), workspace.root)) as model,
    ):
        skill = environment.start.candidate
        config, (name, *_) = workspace.config, workspace.config.agent.models

        def runner(turns: int) -> RolloutRunner:
            agent = config.agent.model_copy(update={"max_turns": turns})
            workspace.config = config.model_copy(update={"agent": agent})
            return RolloutRunner(environment, lambda *_: Meter(Budget()).watch(model))

        runner(1).roll_out(Job(skill, warm_up), name, "eval")
        print(f"a skill of {skill.tokens} tokens")
        for turns, count in zip(options.turns, options.tasks, strict=True):
            for concurrency in options.concurrency:
                attempt = partial(runner(turns).roll_out, model=name, phase="eval")
                began, cpu_before = time.monotonic(), time.process_time()
                with ThreadPoolExecutor(concurrency) as pool:
                    rollouts = list(pool.map(attempt, [Job(skill, task) for task in tasks[:count]]))
                print(
                    f"up to {turns} turns, {concurrency} at once: "
                    f"{count * 3600 / (time.monotonic() - began):.0f} rollouts an hour, "
                    f"{(time.process_time() - cpu_before) / count:.2f} s of CPU each; "
                    f"{sum(rollout.usage.reply_tokens for rollout in rollouts)} tokens written, "
                    f"{sum(rollout.score == 1 for rollout in rollouts)} of {count} passed",
                    flush=True,
                )


if __name__ == "__main__":
    main()
