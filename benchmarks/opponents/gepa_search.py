"""gepa's own engine, with our proposers in place of its reflection."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from benchmarks.opponents.contest import Contest
from skilltune.proposers.base import Case
from skilltune.skill import Candidate, Edit
from skilltune.tasks import Task

Texts = dict[str, str]  # by component, the ids of its edits
_NEXT_TO_NOTHING = 2**-20


class Setting(NamedTuple):
    """The options of gepa that the benchmark varies."""

    validation: int  # tasks; it trains on the rest of them too
    minibatch: int
    parents: Literal["pareto", "current_best"]
    components: int  # with more than one, it merges
    takes_ties: bool = False


class _Adapter:
    def __init__(self, contest: Contest) -> None:
        self._contest = contest
        self._edits: dict[str, Edit] = {}

    def candidate(self, texts: Texts) -> Candidate | None:
        chosen = " ".join(texts.values()).split()
        return self._contest.build([edit for edit in self._edits.values() if edit.id in chosen])

    def evaluate(self, batch: list[Task], candidate: Texts, capture_traces: bool = False) -> Any:
        """A merge that cannot be built scores nothing, at no cost."""
        built = self.candidate(candidate)
        cases = self._contest.roll_out(built, batch) if built else []
        # Its merging raises an error over an ancestor that scored exactly nothing.
        scores = [case.rollout.score or _NEXT_TO_NOTHING for case in cases] or [_NEXT_TO_NOTHING] * len(batch)
        return EvaluationBatch(outputs=scores, scores=scores, trajectories=cases)

    def make_reflective_dataset(self, candidate: Texts, eval_batch: Any, components_to_update: list[str]) -> Any:
        return {name: [{"case": case} for case in eval_batch.trajectories] for name in components_to_update}

    def propose_new_texts(
        self,
        candidate: Texts,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Case]]],
        components_to_update: list[str],
    ) -> Texts:
        (name,), parent = components_to_update, self.candidate(candidate)
        child = parent and self._contest.improve(parent, [item["case"] for item in reflective_dataset[name]])
        if not child:
            return {}
        edit = child.edits[-1]
        self._edits[edit.id] = edit
        return {name: f"{candidate[name]} {edit.id}"}


class _Log:
    """gepa logs a proposer's exception and goes on, which would pass for a weak opponent."""

    def log(self, message: str) -> None:
        if message.startswith("Traceback"):
            raise RuntimeError(message)


def gepa_search(contest: Contest, setting: Setting) -> Candidate:
    tasks = [*contest.rng.sample(contest.validation, len(contest.validation)), *contest.training]
    size = min(setting.validation, len(tasks) // 2)
    adapter: Any = _Adapter(contest)

    def cannot_pay_for_another(gepa_state: object) -> bool:
        return contest.rollouts_left < max(2 * setting.minibatch, 5) + size or contest.proposals_left < 1

    result: Any = optimize(
        seed_candidate={f"part {number}": "" for number in range(setting.components)},
        trainset=tasks[size:],
        valset=tasks[:size],
        adapter=adapter,
        candidate_selection_strategy=setting.parents,
        reflection_minibatch_size=setting.minibatch,
        acceptance_criterion="improvement_or_equal" if setting.takes_ties else "strict_improvement",
        use_merge=setting.components > 1,
        stop_callbacks=cannot_pay_for_another,
        logger=_Log(),
        track_best_outputs=False,
        seed=contest.seed,
    )
    return adapter.candidate(result.best_candidate) or contest.start.candidate
