"""Pastes in the solutions of training tasks, in a random order, until no more fit. It spends no rollout."""

from benchmarks.opponents.contest import Contest
from skilltune.proposers.base import Brief, Case
from skilltune.proposers.examples import ExamplesProposer
from skilltune.skill import Candidate
from skilltune.store import Rollout


def pasted_examples(contest: Contest) -> Candidate:
    skill, examples = contest.start.candidate, ExamplesProposer(contest.start)
    for task in contest.rng.sample(contest.training, len(contest.training)):
        unsolved = Case(
            task=task, rollout=Rollout(task=task.id, candidate=skill.id, phase="measure", status="failed", score=0)
        )
        if edit := examples.propose(Brief(candidate=skill, failures=(unsolved,), successes=(), untried=(), earlier=())):
            skill = contest.build([*skill.edits, edit]) or skill
    return skill
