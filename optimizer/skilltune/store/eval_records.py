"""What `eval`, `doctor` and `ask` find. These are also their JSON."""

from typing import Literal

from pydantic import JsonValue

from skilltune.frozen import Frozen
from skilltune.models import Message, Usage
from skilltune.store.estimates import Comparison
from skilltune.store.records import Effort, SentToModel, Status
from skilltune.store.triggering import Triggering
from skilltune.tasks import Split


class TaskResult(Frozen):
    """How one task went in an eval."""

    id: str
    split: Split | None
    score: float | None
    status: Status
    problem: str
    loaded: bool | None
    effort: Effort | None = None


class ModelScore(Frozen):
    """One model's share of an eval that had several."""

    score: float  # on the tasks where no model met a fault
    results: tuple[TaskResult, ...]
    ran_first_try: float | None
    usage: Usage


class Against(Frozen):
    """How the scored version compares with the one that `--against` names."""

    ref: str
    comparison: Comparison | None  # None where the two versions are the same
    p_worse: float | None
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    stay_broken: tuple[str, ...] = ()  # worse again in every further try


class Evaluation(Frozen):
    """The result of `skilltune eval`."""

    run: str
    version: str  # what was scored, in words
    score: float
    results: tuple[TaskResult, ...]
    models: dict[str, ModelScore]  # empty unless there are several; the two above are then of their mean
    triggering: Triggering | None
    against: Against | None
    failed_checks: tuple[str, ...]
    skill_tokens: int
    ran_first_try: float | None  # of the rollouts that ran code
    errors: dict[str, int]
    missing_names: dict[str, int]
    usage: Usage
    seconds: float
    effort: Effort | None = None  # the mean of the attempted tasks
    handoff_note: str | None = None
    sent: tuple[SentToModel, ...] = ()  # how the agent's hosted models were really called


class CostEstimate(Frozen):
    """What a run, a stage of it or one rollout would cost."""

    rollouts: int
    hours: float
    tokens: int
    dollars: float | None


Stage = Literal["measuring", "proposer", "search", "gate", "sealed test"]


class BudgetPlan(Frozen):
    """What the budget buys, stage by stage."""

    stages: dict[Stage, CostEstimate]
    proposals: int  # that the search's rollouts can screen
    ended_by: str | None  # the limit that ends the search
    too_low: tuple[str, ...]  # the limits that would end it before it had made all of its proposals
    advice: dict[str, float]  # what to set each of those to, and dollars if they have no limit

    @property
    def total(self) -> CostEstimate:
        stages = self.stages.values()
        dollars = [stage.dollars for stage in stages]
        return CostEstimate(
            rollouts=sum(stage.rollouts for stage in stages),
            hours=sum(stage.hours for stage in stages),
            tokens=sum(stage.tokens for stage in stages),
            dollars=None if None in dollars else sum(filter(None, dollars)),
        )


class Sample(Frozen):
    """How a few training tasks went, with the skill or without it."""

    tasks: int
    score: float
    effort: Effort | None
    at_once: bool  # every rollout passed with its first run of code, and wasted nothing


# too easy: all passed at once with the skill. needs no skill: they did without it.
Finding = Literal["needs no skill", "too easy", "room to improve"]


class Diagnosis(Frozen):
    """The result of `skilltune doctor`."""

    sandbox: str
    skill_tokens: int
    tasks: dict[Split, int]
    confirmable_gain: float | None
    confirmable_saving: float | None
    with_skill: Sample
    no_skill: Sample | None  # None if every training task is a request
    finding: Finding | None  # None likewise
    skill_helps: bool  # on those tasks it scored higher than no skill, or as high with less effort
    pointer_note: str | None  # that they had a pointer to the skill, or may need one
    sampled: int
    rollout: CostEstimate  # one, with the skill
    cache_hit_rate: float | None  # of the prompts' tokens after the first task; None with no hosted model
    plan: BudgetPlan
    estimate: CostEstimate  # of the whole run
    short_of: tuple[str, ...]  # the limits that would not pay for measuring, the gate and the test


class Answer(Frozen):
    """The result of `skilltune ask`."""

    answered: bool
    answer: JsonValue
    problem: str  # why there is none, or the error that followed it
    transcript: tuple[Message, ...]
    trace: dict[int, tuple[str, ...]]  # by the place of the reply in the transcript
    usage: Usage
    seconds: float
