"""Writes a made-up run through the real store, to test what reads runs. No model is run."""

import itertools
import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from benchmarks.synthetic_text import SyntheticText
from skilltune.models import Usage
from skilltune.rollout import Job
from skilltune.sdk import Sdk
from skilltune.skill import Candidate, Edit, Start
from skilltune.store import Effect, Phase, Rollout, RunStore, create_run
from skilltune.store.run_records import (
    BestSoFar,
    FinalCandidate,
    KeptEdit,
    ProposalOutcome,
    ProposalResult,
    RunInputs,
    RunResult,
    SearchEstimates,
    SkillTokens,
    StoredCandidate,
    changed_files,
)
from skilltune.tasks import Split
from skilltune.verdict.comparison import compare
from skilltune.verdict.pairs import Kinds, Matchup
from skilltune.workspace import Config


@dataclass(frozen=True)
class Night:
    """The size of a made-up run."""

    tasks: int = 1200  # half for training, and a quarter for each held-out split
    proposals: int = 1500
    rollouts: int = 20_000
    kept: int = 12
    taint: str = ""  # added to every text that a user or a model would have written


def write_run(runs: Path, night: Night) -> str:
    """A confirmed win. Gives the run's name."""
    with closing(create_run(runs, "run")) as store, store.together():
        _Writer(store, night).write()
        return store.id


class _Writer:
    def __init__(self, store: RunStore, night: Night) -> None:
        self._store, self._night, self._rng = store, night, random.Random(0)
        self._text = SyntheticText(self._rng, night.taint)
        self._tasks = [self._text.task(number) for number in range(night.tasks)]
        self._start = Start(skill_file="synthetic/SKILL.md", source=self._text.skill(), sdk=Sdk(), max_tokens=2400)
        self._config = Config.model_validate(
            {
                "skill": {"path": f"synthetic{night.taint}", "max_tokens": self._start.max_tokens},
                "evals": {"tasks": "tasks.jsonl"},
                "agent": {"model": f"synthetic/no-model{night.taint}"},
                "budget": {"rollouts": night.rollouts, "hours": 12, "dollars": 500},
            }
        )
        self._effects: dict[str, Effect] = {}
        self._added_tokens: dict[str, int] = {}
        self._estimates: dict[str, float] = {}
        self._rollouts, self._usage, self._steps = 0, Usage(), itertools.count()

    def write(self) -> None:
        store, start = self._store, self._start.candidate
        inputs = RunInputs(
            command="run",
            began=datetime.now().astimezone(),
            version=version("skilltune"),
            config=self._config,
            models=tuple(self._config.agent.models),
            tasks=tuple(self._tasks),
            seed=0,
            explore=False,
            head=None,
            base="0" * 40,
        )
        store.inputs.put(inputs)
        store.start.put(self._start.as_stored())
        best = self._search()
        phases: dict[Split, Phase] = {"val": "gate", "test": "test"}
        matchup = Matchup(self, start, best, Kinds({}), self._config.objective, self._rng)
        gate, test = (
            compare(matchup, matchup.play(tasks, phase))
            for split, phase in phases.items()
            if (tasks := [task for task in self._tasks if task.split == split])
        )
        for file in changed_files(start, best, self._start.original):
            store.changed_files.put(file, file.path)
        result = RunResult(
            run=store.id,
            outcome="win",
            branch=f"skilltune/{store.id}",
            unconfirmed_branch=None,
            commits=(),
            stopped="rollouts",
            rollouts=self._rollouts,
            proposals=self._night.proposals,
            seconds=1.5 * self._rollouts,
            usage=self._usage,
            skill_tokens=SkillTokens(before=start.tokens, after=best.tokens, cap=self._start.max_tokens),
            edits=self._kept(best),
            cut=None,
            gate=gate,
            test=test,
            uses={"val": 3, "test": 1},
        )
        store.final_candidate.put(FinalCandidate(candidate=best.id, commit="0" * 40))
        store.result.put(result)

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        return [recorded for _, recorded in jobs]

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """Every made-up edit will do."""

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        rollouts = [self._text.rollout(job, phase, self._estimates[job.candidate.id]) for job in jobs]
        for rollout in rollouts:
            self._store.add_rollout(rollout)
            self._rollouts += 1
            self._usage += rollout.usage
        return rollouts

    def _search(self) -> Candidate:
        night, rng = self._night, self._rng
        training = [task for task in self._tasks if task.split == "train"]
        best = self._remember(self._start.candidate, 0.25)
        self.evaluate([Job(best, task) for task in training], "measure")
        self._note_standing(best)
        winners = set(rng.sample(range(night.proposals), night.kept))
        screened = [trial for trial in range(night.proposals) if trial in winners or trial % 5]
        each = (night.rollouts - 2 * night.tasks + len(training) // 2) // len(screened)
        outcome: ProposalOutcome
        for trial in range(night.proposals):
            edit, base = self._text.edit(best, trial, training), tuple(edit.id for edit in best.edits)
            outcome, detail = "rejected", self._text.refusal()
            if trial in screened:
                gain = rng.uniform(0.5, 1.5) * 0.5 / night.kept if trial in winners else rng.gauss(-0.03, 0.02)
                candidate = self._start.build([*best.edits, edit], capped=False)
                self._remember(candidate, self._estimates[best.id] + gain)
                self._store.edits.put(edit, edit.id)
                self._effects[edit.id] = Effect(mean=gain, deviation=rng.uniform(0.01, 0.025))
                self._added_tokens[edit.id] = candidate.tokens - best.tokens
                ran = self.evaluate([Job(candidate, task) for task in rng.choices(training, k=each)], "screen")
                outcome = "survived" if trial in winners or gain > 0 else "pruned"
                detail = f"scored {sum(rollout.score or 0 for rollout in ran):.3g} of {each}"
                best = candidate if trial in winners else best
            verdict = ProposalResult(
                trial=trial, proposer=edit.proposer, edit=edit, base=base, outcome=outcome, detail=detail
            )
            self._store.proposals.put(verdict, str(trial))
            self._note_standing(best)
        left = night.rollouts - self._rollouts - 2 * (night.tasks - len(training))
        self.evaluate([Job(best, task) for task in rng.choices(training, k=left)], "combine")
        appraisal = SearchEstimates(effects=self._effects, added_tokens=self._added_tokens, estimates=self._estimates)
        self._store.estimates.put(appraisal)
        self._note_standing(best)
        return best

    def _remember(self, candidate: Candidate, estimate: float) -> Candidate:
        self._estimates[candidate.id] = estimate
        edits = tuple(edit.id for edit in candidate.edits)
        stored = StoredCandidate(id=candidate.id, edits=edits, tokens=candidate.tokens, skill=candidate.skill)
        self._store.candidates.put(stored, candidate.id)
        return candidate

    def _note_standing(self, best: Candidate) -> None:
        estimate = self._estimates[best.id] + self._rng.gauss(0, 0.003 if best.edits else 0)
        standing = BestSoFar(
            rollouts=self._rollouts, estimate=estimate, candidate=best.id, tokens=best.tokens, edits=self._kept(best)
        )
        self._store.best_so_far.put(standing, str(next(self._steps)))

    def _kept(self, best: Candidate) -> tuple[KeptEdit, ...]:
        tokens, effects = self._added_tokens, self._effects
        return tuple(
            KeptEdit(id=e.id, proposer=e.proposer, reason=e.reason, tokens=tokens[e.id], effect=effects[e.id])
            for e in best.edits
        )
