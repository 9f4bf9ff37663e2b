"""Places a chart's marks, in percent of its box, so that it fits any width while its text keeps its size."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilltune.review.report.effort import EffortPoint
from skilltune.review.report.training import CandidateEstimate, TrainingEstimates
from skilltune.store import Effect

MOST_TICKS = 5


class Axis(NamedTuple):
    """The range of a chart's axis, which converts values to positions."""

    low: float
    high: float
    step: float

    @property
    def ticks(self) -> list[float]:
        steps = round((self.high - self.low) / self.step)
        return [round(self.low + n * self.step, 9) + 0.0 for n in range(steps + 1)]

    def across(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)


class ProgressChart(NamedTuple):
    """The chart of the best training estimate against rollouts."""

    x: Axis
    y: Axis
    path: str  # of a line in steps


class ScatterChart(NamedTuple):
    """The chart of each candidate's estimate against its tokens."""

    x: Axis
    y: Axis
    others: list[CandidateEstimate]


class Mark(NamedTuple):
    """A point's place in a chart."""

    point: EffortPoint
    x: float
    y: float
    label_below: int  # by this many pixels


class EffortChart(NamedTuple):
    """The chart of score against effort."""

    x: Axis
    y: Axis
    marks: list[Mark]  # the named ones first


def axis(values: Iterable[float], *, least_span: float) -> Axis:
    """An axis that covers the values, from one round number to another."""
    known = list(values)
    low = min(known)
    high = max(*known, low + least_span)
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    for step in (power * factor for factor in (1, 2, 5, 10, 20)):
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        if last - first <= MOST_TICKS:
            break
    return Axis(first * step, last * step, step)


def progress(training: TrainingEstimates) -> ProgressChart:
    x, y = axis([0, training.best_so_far[-1].rollouts], least_span=MOST_TICKS), _scores(training)
    places = [(x.across(best.rollouts), y.down(best.estimate or 0)) for best in training.best_so_far]
    steps = "".join(f"H{across}V{down}" for (across, down), _ in itertools.groupby(places))
    return ProgressChart(x, y, f"M{places[0][0]} {places[0][1]}{steps}")


def scatter(training: TrainingEstimates, cap: int) -> ScatterChart:
    tokens = [candidate.tokens for candidate in training.candidates]
    # A cap that is far away would squeeze every candidate into one corner.
    x = axis([*tokens, *([cap] if cap <= 2 * max(tokens) else [])], least_span=50)
    y = _scores(training)
    # Marks that would cover each other are drawn once.
    others = {
        (round(x.across(other.tokens)), round(y.down(other.estimate))): other
        for other in training.candidates
        if not other.role
    }
    return ScatterChart(x, y, list(others.values()))


def score_against_effort(points: Sequence[EffortPoint]) -> EffortChart:
    efforts = [point.effort for point in points]
    # A very wide interval would squeeze the points together, so it may run off the edge.
    ends = [min(point.interval[1], 2 * max(efforts)) for point in points if point.interval]
    x, y = axis([0, *efforts, *ends], least_span=1), axis([0, *(point.score for point in points)], least_span=1)
    marks: list[Mark] = []
    for point in (point for point in points if point.name):
        across, down = x.across(point.effort), y.down(point.score)
        # Where every version passes, they all lie on one line, and their labels must take turns.
        taken = {mark.label_below for mark in marks if abs(mark.x - across) < 30 and abs(mark.y - down) < 15}
        free = (below for below in ((-11, -25, -39) if down > 75 else (-11, 21, 35)) if below not in taken)
        marks.append(Mark(point, across, down, next(free)))
    others = {(round(x.across(p.effort)), round(y.down(p.score))): p for p in points if not p.name}
    return EffortChart(x, y, [*marks, *(Mark(point, *place, 0) for place, point in others.items())])


def effects(estimates: Iterable[Effect]) -> Axis:
    """An axis for edits' effects, wide enough for zero and for two deviations on either side of each."""
    ends = [0, *(effect.mean + side * effect.deviation for effect in estimates for side in (-2, 2))]
    low, high = min(ends), max(*ends, 0.01)
    return Axis(low, high, high - low)


def _scores(training: TrainingEstimates) -> Axis:
    """The axis of scores, which both charts share. An objective with weights can fall below zero."""
    estimates = [*(c.estimate for c in training.candidates), *(s.estimate or 0 for s in training.best_so_far)]
    return axis([0, 1, *estimates], least_span=1)
