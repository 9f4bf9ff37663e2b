"""The search's own estimates, which are all of training tasks."""

from typing import Literal, NamedTuple

from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import BestSoFar

Role = Literal["Start", "Cut start", "Result", "Best so far", "Unconfirmed best"]


class CandidateEstimate(NamedTuple):
    """One candidate's size and estimated training score."""

    candidate: str
    edits: int
    tokens: int
    estimate: float
    role: Role | None
    effort: float | None = None  # as in `SearchEstimates`


class TrainingEstimates(NamedTuple):
    """What the report's charts of the search are drawn from."""

    tasks: int
    best_so_far: list[BestSoFar]  # the best at each step, by what was known then
    candidates: list[CandidateEstimate]  # by all that was known at the end; the first by its own rollouts
    first: CandidateEstimate
    best: CandidateEstimate


def read_training(record: RunRecord) -> TrainingEstimates | None:
    """Reads the search's estimates. None if no search was made, or it has yet to measure its start."""
    best_so_far = [step for step in record.best_so_far if step.estimate is not None]
    if not best_so_far:
        return None
    first, best, estimates = best_so_far[0].candidate, best_so_far[-1].candidate, record.estimates.estimates
    roles: dict[str, Role] = {best: "Result" if best == record.after.id else "Unconfirmed best"}
    if record.state != "finished":
        roles[best] = "Best so far"
    roles[first] = "Start" if first == record.before.id else "Cut start"
    known = {step.candidate: step.estimate for step in best_so_far} | estimates
    # Later estimates put part of a very large gain down to easy tasks, and so lift the start above what it scored.
    known[first] = best_so_far[0].estimate
    efforts = {step.candidate: step.effort for step in best_so_far} | record.estimates.efforts
    candidates = {
        name: CandidateEstimate(
            name, len(candidate.edits), candidate.tokens, estimate, roles.get(name), efforts.get(name)
        )
        for name, candidate in record.candidates.items()
        if (estimate := known.get(name)) is not None
    }
    tasks = sum(task.split == "train" for task in record.inputs.tasks)
    return TrainingEstimates(tasks, best_so_far, list(candidates.values()), candidates[first], candidates[best])
