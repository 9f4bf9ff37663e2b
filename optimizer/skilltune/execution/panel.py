"""Has each of the agent's models do every job, and gives one result a job."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple, Self

from skilltune.execution.evaluator import SandboxEvaluator
from skilltune.execution.meter import BudgetSpentError
from skilltune.execution.queue import Queue
from skilltune.rollout.mean import mean_of, parts_of
from skilltune.rollout.rollout import Job
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout


class Assignment(NamedTuple):
    """What one rollout is asked to do."""

    job: Job
    model: str


class Panel:
    def __init__(self, evaluators: Mapping[str, SandboxEvaluator]) -> None:
        """By the name of the model."""
        self.models = tuple(evaluators)
        self._evaluators = evaluators
        self._first = evaluators[self.models[0]]

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._first.vet(candidate, edit)

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        by_model = self.carry_out([Assignment(job, model) for job in jobs for model in self.models], phase)
        return [mean_of(parts) for parts in zip(*by_model, strict=True)]

    def carry_out(self, assignments: Sequence[Assignment], phase: Phase) -> list[list[Rollout]]:
        """Gives the rollouts of each model."""
        with self.queues() as queues:
            return queues.add(assignments, phase)()

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        if len(self.models) == 1:
            return self._first.replay(jobs)
        by_model = [self._replay(model, [(job, parts_of(old)[model]) for job, old in jobs]) for model in self.models]
        return [mean_of(parts) for parts in zip(*by_model, strict=True)]

    def queues(self) -> "Queues":
        """For a caller that adds more before it waits for the first."""
        return Queues(self._evaluators)

    def proposal_queue(self) -> Queue:
        return self._first.queue()

    def _replay(self, model: str, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """What the search leaves out for a lone model stands as it was here, since the others may still move."""
        places = [place for place, (_, old) in enumerate(jobs) if old.code and old.status != "overflow"]
        replayed = dict(zip(places, self._evaluators[model].replay([jobs[place] for place in places]), strict=True))
        rollouts = []
        for place, (job, old) in enumerate(jobs):
            new = replayed.get(place)
            # An agent that recovered from an error would have gone on differently without it.
            recovered = bool(old.quality.errors) and len(old.code) > 1
            if not new or (recovered and new.score is not None and new.score < (old.score or 0)):
                new = old.model_copy(update={"candidate": job.candidate.id, "phase": "replay"})
            rollouts.append(new)
        return rollouts


class Queues:
    """One a model, so that rollouts that wait for one provider hold up none of another's."""

    def __init__(self, evaluators: Mapping[str, SandboxEvaluator]) -> None:
        self._evaluators = evaluators
        self._open = ExitStack()
        self._queues = {model: self._open.enter_context(each.queue()) for model, each in evaluators.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        self._open.__exit__(kind, error, None)

    def add(self, assignments: Sequence[Assignment], phase: Phase) -> Callable[[], list[list[Rollout]]]:
        """Returns the call that waits for each model's rollouts."""
        waits = [
            self._queues[model].add(evaluator.work([job for job, its in assignments if its == model], phase))
            for model, evaluator in self._evaluators.items()
        ]

        def wait() -> list[list[Rollout]]:
            # When one model meets the end of the budget, the others finish what has been paid for.
            for each in waits:
                with suppress(BudgetSpentError):
                    each()
            return [each() for each in waits]

        return wait
