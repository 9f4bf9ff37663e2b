"""Score against effort: where the start, the result, no skill and the search's candidates lie."""

from typing import NamedTuple

from skilltune.review.report.training import TrainingEstimates
from skilltune.store import Comparison


class EffortPoint(NamedTuple):
    """One version's score, and its effort as a share of the baseline's."""

    name: str  # empty for a candidate that plays no part in the verdict
    kind: str  # its class in the page's style
    effort: float
    score: float
    interval: tuple[float, float] | None = None  # of the effort


def held_out_points(comparison: Comparison, versions: tuple[str, str]) -> list[EffortPoint]:
    """The two sides of a comparison, and no skill. Requests have no effort, so the scores leave them out too."""
    if not comparison.effort:
        return []
    size, loading, bare = comparison.effort.size, comparison.triggering, comparison.no_skill
    scores = (loading.before.score.mean, loading.after.score.mean) if loading else (comparison.before, comparison.after)
    before, after = (name.capitalize() for name in versions)
    interval = (1 + size.low / size.before, 1 + size.high / size.before)
    points = [
        EffortPoint(after, "best", size.after / size.before, scores[1] or 0, interval),
        EffortPoint(before, "first", 1, scores[0] or 0),
    ]
    if bare and bare.effort and comparison.baseline == "start":
        points.append(EffortPoint("No skill", "bare", bare.effort.size.before / size.before, bare.score))
    return points


def training_points(training: TrainingEstimates | None) -> list[EffortPoint]:
    """The search's candidates. There are none where effort was no goal."""
    if not training or not (first := training.first.effort):
        return []
    kinds = {training.best.candidate: "best", training.first.candidate: "first"}
    points = [
        EffortPoint(each.role or "", kinds.get(each.candidate, "other"), each.effort / first, each.estimate)
        for each in training.candidates
        if each.effort
    ]
    return sorted(points, key=lambda point: point.kind != "best")
