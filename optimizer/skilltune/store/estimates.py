"""The stored figures that sum up many rollouts: comparisons, effects and cuts."""

from typing import Literal

from skilltune.frozen import Frozen
from skilltune.store.records import Effort
from skilltune.store.triggering import TriggeringChange

ALPHA = 0.05

Claim = Literal["score", "effort"]  # what a win rests on


class Effect(Frozen):
    """What one edit adds to the mean score on the training tasks. It is optimistic for an edit chosen because of it."""

    mean: float
    deviation: float


class ScoreShift(Frozen):
    """How the score changed on some of a comparison's tasks."""

    tasks: int
    before: float
    after: float
    better: int
    worse: int

    @property
    def change(self) -> float:
        return round(self.after - self.before, 9)


class Difference(ScoreShift):
    """The change from one version to another on the same tasks, with its interval and p-value."""

    low: float  # the interval of after - before
    high: float
    p_value: float  # of the objective, which is the score unless weights are declared
    dropped: int  # pairs left out, since the start's side met a fault


class Loss(Frozen):
    """A part of a comparison on which the score fell by more than chance explains."""

    on: Literal["all tasks", "kind", "attempted tasks"]
    kind: str | None = None
    model: str | None = None  # None for the mean of them all
    tasks: int
    before: float
    after: float


class Shift(Frozen):
    """How one measure of effort changed, a task."""

    before: float
    after: float
    low: float  # the interval of after - before
    high: float

    @property
    def saving(self) -> float:
        """The share that was saved: 0.75 for a fall to a quarter, and under zero for a rise."""
        return 1 - self.after / self.before if self.before else 0.0


class EffortChange(Frozen):
    """How effort changed on the attempted tasks. A pair that the challenger failed, or did worse in, saves nothing."""

    turns: Shift
    tokens: Shift
    dollars: Shift | None  # None if a price is unknown
    size: Shift  # of `Effort.size`, by geometric means where the others are plain ones
    tasks: int
    unearned: int = 0  # pairs in which the challenger took less, and was given no credit for it
    p_value: float = 1.0  # of a fall in size
    needed: float = 0.0  # at a gate, the share of the chance of a false win that a saving was given


class NoSkill(Frozen):
    """The sealed tasks attempted with no skill at all, beside the result of the run on the same tasks."""

    tasks: int
    score: float
    with_skill: float
    low: float  # the interval of with_skill - score
    high: float
    faults: int  # rollouts with no skill, which count as zero in `score`
    at_most: float  # the score, had those all passed
    effort: EffortChange | None = None  # `before` is with no skill, and `after` with it


class Pointer(Difference):
    """The sealed tasks with the skill left to be found (`before`), and with a line that points to it (`after`)."""

    file: str  # that the agent program reads before any task, such as AGENTS.md
    line: str
    helps: bool  # beyond chance, in score or in effort
    effort: EffortChange | None
    triggering: TriggeringChange | None


class Reuse(Frozen):
    """The stricter test that a win must pass once its held-out tasks have judged other edits."""

    earlier_gates: int
    p_value: float  # on the validation and sealed tasks together
    needed: float
    saving_p_value: float = 1.0  # the same two for a fall in effort
    saving_needed: float = 0.0


class Comparison(Difference):
    """The result of a gate, a sealed test or `eval --against`. With several models it is of their mean."""

    rounds: int = 1  # of a pair on each task
    needed: float = ALPHA  # at a gate, the share of the chance of a false win that `p_value` was given
    baseline: Literal["start", "no skill"] = "start"  # what `before` is of
    effort: EffortChange | None = None  # None where it was not measured on both sides
    weighted: bool = False  # the user's objective counts tokens or seconds too
    forfeited: int = 0  # pairs in which only the challenger met a fault, which counts as a score of zero
    models: dict[str, Difference] = {}  # noqa: RUF012 (pydantic copies defaults)
    kinds: dict[str, ScoreShift] = {}  # noqa: RUF012
    interval_by_kind: tuple[float, float] | None = None  # as if each kind were one task
    templates: int | None = None  # of the suite, if its prompts are a few of them with other literals
    losses: tuple[Loss, ...] = ()
    triggering: TriggeringChange | None = None  # where the agent chose whether to load the skill
    no_skill: NoSkill | None = None  # of a sealed test
    pointer: Pointer | None = None  # of a sealed test, with a program that reads an instructions file
    reuse: Reuse | None = None  # of a sealed test

    @property
    def hidden_losses(self) -> dict[str, Difference]:
        """The models whose score fell though the mean did not, be it by chance."""
        return {model: own for model, own in self.models.items() if own.change < 0 <= self.change}

    def is_lost_on(self, model: str) -> bool:
        return any(loss.model == model for loss in self.losses)


class SectionWorth(Frozen):
    """What one section of an oversized skill was found to be worth, and whether it was kept."""

    title: str
    tokens: int
    worth: float  # the score on training tasks that is estimated to depend on it
    left_out: int  # of this many rollouts; with none, its worth is only a guess
    kept: bool
    moved_to: str | None  # a file of the skill's folder; None for detail of the API, which the SDK itself keeps


class Cut(Frozen):
    """How a start that was over the cap was made to fit."""

    rollouts: int
    tried: int  # training tasks that were run with the whole skill
    passed: int  # of those; only these can show that a section is needed
    sections: tuple[SectionWorth, ...]


class Pair(Frozen):
    """One model's two scores on one task, in one round."""

    task: str
    unit: str
    kind: str
    cluster: str
    is_request: bool
    model: str
    before: float
    after: float
    gain: float  # by the objective
    is_forfeit: bool = False
    effort_before: Effort | None = None
    effort_after: Effort | None = None

    @property
    def change(self) -> float:
        return self.after - self.before
