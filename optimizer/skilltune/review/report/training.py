"""The search's own estimates, which are all of training tasks."""

from typing import Literal, NamedTuple

from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import Standing

Role = Literal["Start", "Cut start", "Result", "Best so far", "Unconfirmed best"]


class Estimated(NamedTuple):
    candidate: str
    edits: int
    tokens: int
    estimate: float
    role: Role | None


class Training(NamedTuple):
    tasks: int
    course: list[Standing]  # the best at each step, by what was known then
    candidates: list[Estimated]  # by all that was known at the end; the first by its own rollouts
    first: Estimated
    best: Estimated


def read_training(record: RunRecord) -> Training | None:
    """None where no search was made, or it has yet to measure its start."""
    course = [standing for standing in record.standings if standing.estimate is not None]
    if not course:
        return None
    first, best, estimates = course[0].candidate, course[-1].candidate, record.appraisal.estimates
    roles: dict[str, Role] = {best: "Result" if best == record.after.id else "Unconfirmed best"}
    if record.state != "finished":
        roles[best] = "Best so far"
    roles[first] = "Start" if first == record.before.id else "Cut start"
    known = {standing.candidate: standing.estimate for standing in course} | estimates
    # Later estimates put part of a very large gain down to easy tasks, and so lift the start above what it scored.
    known[first] = course[0].estimate
    candidates = {
        name: Estimated(name, len(candidate.edits), candidate.tokens, estimate, roles.get(name))
        for name, candidate in record.candidates.items()
        if (estimate := known.get(name)) is not None
    }
    tasks = sum(task.split == "train" for task in record.inputs.tasks)
    return Training(tasks, course, list(candidates.values()), candidates[first], candidates[best])
