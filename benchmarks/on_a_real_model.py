"""skilltune, gepa and pasted examples on both bundled examples: `python -m benchmarks.on_a_real_model FOLDER`.

Each gets the example's own model, proposers, cap and budget, and its choice is scored on the same sealed tasks. A run
that has finished is kept in FOLDER and not made again.
"""

import argparse
import logging
import math
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import optuna

from benchmarks.against_gepa import GEPAS_BEST
from benchmarks.opponents.contest import Contest
from benchmarks.opponents.gepa_search import gepa_search
from benchmarks.opponents.pasted_examples import pasted_examples
from benchmarks.remembered_replies import RememberingModel
from benchmarks.simulated.table import print_head, print_row
from skilltune.api.calls import LoggedProgress
from skilltune.frozen import Frozen
from skilltune.rollout import Job
from skilltune.run.commands.start import start_run
from skilltune.run.context import Overrides, RunContext
from skilltune.run.suite import Suite
from skilltune.skill import Candidate
from skilltune.store.checking import RunOptions
from skilltune.store.run_reader import read_run
from skilltune.verdict.statistics import difference_interval
from skilltune.workspace import Budget, Workspace, open_workspace

EXAMPLES = ("search", "sqlite-utils")
OPPONENTS: dict[str, Callable[[Contest], Candidate]] = {
    "start": lambda contest: contest.start.candidate,
    "gepa": partial(gepa_search, setting=GEPAS_BEST),
    # These budgets are under half of the simulated one, and validation eats most of them.
    "gepa-8": partial(gepa_search, setting=GEPAS_BEST._replace(validation=8)),
    "pasted": pasted_examples,
}
METHODS = (*OPPONENTS, "skilltune")


class Result(Frozen):
    """How one method's choice did on the sealed tasks, and what it spent."""

    scores: list[float]  # of each sealed task
    tokens: int
    rollouts: int  # with a gate's, and without the sealed test's
    proposals: int
    edits: list[str]


def play(method: str, workspace: Workspace, seed: int, overrides: Overrides) -> Result:
    suite, budget = Suite(workspace), workspace.config.budget
    assert budget.rollouts
    assert budget.proposals
    sealed = suite.split("test")
    ours = start_run(workspace, LoggedProgress(), RunOptions(seed=seed), overrides) if method == "skilltune" else None
    with RunContext(workspace, suite, LoggedProgress(), budget=Budget(), overrides=overrides) as context:
        evaluator = context.executor(context.record("eval"))
        if ours:
            with read_run(workspace.runs, ours.run) as record:
                chosen = context.start.build([record.edits[edit] for edit in record.after.edits] if ours.branch else [])
            rollouts = ours.rollouts - (suite.sealed_rollouts(sealed) if ours.test else 0)
            proposals = ours.proposals
        else:
            allowed, proposers = budget.rollouts - suite.sealed_rollouts(sealed), context.proposers(lambda: math.inf)
            training, validation = suite.split("train"), suite.split("val")
            contest = Contest(
                context.start, training, validation, evaluator, proposers, allowed, budget.proposals, seed
            )
            chosen = OPPONENTS[method](contest)
            rollouts, proposals = allowed - contest.rollouts_left, budget.proposals - contest.proposals_left
        scores = [each.score or 0 for each in evaluator.evaluate([Job(chosen, task) for task in sealed], "eval")]
    reasons = [edit.reason for edit in chosen.edits]
    return Result(scores=scores, tokens=chosen.tokens, rollouts=rollouts, proposals=proposals, edits=reasons)


def result_of(folder: Path, example: str, method: str, seed: int) -> Result:
    file = folder / f"{example}-{method}-{seed}.json"
    if not file.exists():
        logging.getLogger("skilltune").info(file.stem)
        overrides = Overrides(wrap_model=partial(RememberingModel, folder / "replies"))
        with TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "skilltune", "init", scratch, "--example", example]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            file.write_text(play(method, open_workspace(Path(scratch)), seed, overrides).model_dump_json())
    return Result.model_validate_json(file.read_text())


def lead(ours: list[Result], theirs: list[Result]) -> str:
    """The interval is over the tasks, each by its mean over the seeds."""
    first, second = ([fmean(task) for task in zip(*(r.scores for r in own), strict=True)] for own in (ours, theirs))
    low, high = difference_interval([[a - b] for a, b in zip(first, second, strict=True)])
    return f"{100 * (fmean(first) - fmean(second)):+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--examples", nargs="+", choices=EXAMPLES, default=EXAMPLES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("skilltune").setLevel(logging.INFO)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    results: dict[tuple[str, str], list[Result]] = {}
    for seed, example, method in product(options.seeds, options.examples, options.methods):
        results.setdefault((example, method), []).append(result_of(options.folder, example, method, seed))
    print_head(
        "example", "method", "sealed score by seed", "mean", "skilltune's lead", "tokens", "rollouts", "proposals"
    )
    for (example, method), own in results.items():
        scores, ours = [fmean(result.scores) for result in own], results.get((example, "skilltune"), own)
        print_row(
            example,
            method,
            ", ".join(f"{100 * score:.1f}" for score in scores),
            f"{100 * fmean(scores):.1f}",
            "" if ours is own else lead(ours, own),
            *(round(fmean(getattr(result, cost) for result in own)) for cost in ("tokens", "rollouts", "proposals")),
        )


if __name__ == "__main__":
    main()
