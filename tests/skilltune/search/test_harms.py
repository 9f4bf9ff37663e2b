import pytest

from benchmarks.simulated import Landscape, World
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.run import problem_of
from benchmarks.simulated.world import kind_of
from skilltune.search import search
from skilltune.skill import AddBlock, Edit
from skilltune.store.records import DECLINED_BY

PASSED_AT_FIRST = "send mail"
CURES = {"A": {"parse dates"}, "B": {"merge tables", "upload files", "count words"}, "C": {"draw charts"}}


class Scripted(World):
    """One kind passes under the start. Each edit cures others for certain, and `culprit` breaks that one."""

    culprit = None

    def true_score(self, candidate, task):
        edits = {edit.reason for edit in candidate.edits}
        if kind_of(task) == PASSED_AT_FIRST:
            return self.culprit not in edits
        return any(kind_of(task) in CURES[name] for name in edits)

    def propose(self, brief):
        tried = {verdict.edit.reason for verdict in brief.earlier if verdict.edit}
        for name in (name for name in CURES if name not in tried and kind_of(brief.failures[0].task) in CURES[name]):
            return Edit(changes=(AddBlock(text=f"Advice {name}."),), proposer=self.name, reason=name)
        return None


class Filtered(Scripted):
    """A filter refuses every attempt that would fail on the kind that passed, and every one on `always_refused`."""

    always_refused = None

    def evaluate(self, jobs, phase):
        def is_refused(kind, rollout):
            return kind == self.always_refused or (kind == PASSED_AT_FIRST and not rollout.score)

        refusal = {"status": "fault", "score": None, "problem": f"{DECLINED_BY}a filter"}
        return [
            rollout.model_copy(update=refusal) if is_refused(kind_of(job.task), rollout) else rollout
            for job, rollout in zip(jobs, super().evaluate(jobs, phase), strict=True)
        ]


@pytest.mark.parametrize(("culprit", "always_refused"), [("A", None), ("B", None), (None, PASSED_AT_FIRST)])
def test_refusals_count_against_the_edit_that_causes_them_and_no_other(culprit, always_refused):
    world = Filtered(Landscape(), 0)
    world.culprit, world.always_refused = culprit, always_refused
    found = search(problem_of(world), world.proposers, SimulatedExecutor(world))
    assert {edit.reason for edit in found.best.edits} == CURES.keys() - {culprit}


@pytest.mark.parametrize("culprit", [None, "A", "B"])
@pytest.mark.parametrize("is_noisy", [False, True])
def test_an_edit_that_breaks_a_kind_is_left_out_whatever_it_gains_elsewhere(culprit, is_noisy):
    world = Scripted(Landscape(), 0)
    world.culprit = culprit
    found = search(problem_of(world)._replace(is_noisy=is_noisy), world.proposers, SimulatedExecutor(world))
    assert {edit.reason for edit in found.best.edits} == CURES.keys() - {culprit}
