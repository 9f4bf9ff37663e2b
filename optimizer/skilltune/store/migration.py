"""Fills in what the rule for a win reads, for a result that was stored without it."""

from collections.abc import Iterator

from skilltune.store.estimates import Comparison, Loss, ScoreShift
from skilltune.store.run_records import RunResult
from skilltune.workspace import Objective


def with_losses(result: RunResult, objective: Objective) -> RunResult:
    """The result with the losses that its own figures show, since its tasks cannot be run again."""
    stored = {"gate": result.gate, "test": result.test}
    return result.model_copy(
        update={
            name: old.model_copy(update={"weighted": not objective.is_default, "losses": tuple(_losses(old))})
            for name, old in stored.items()
            if old and "losses" not in old.model_fields_set
        }
    )


def with_claim(result: RunResult) -> RunResult:
    """A win that names no claim is by score, unless the score stayed level and the user's weights decided."""
    gate, test = result.gate, result.test
    if result.outcome != "win" or result.claim:
        return result
    is_saving = gate and test and gate.weighted and min(gate.change, test.change) <= 0
    return result.model_copy(update={"claim": "effort" if is_saving else "score"})


def _losses(comparison: Comparison) -> Iterator[Loss]:
    if comparison.high < 0:
        yield _loss(comparison)
    yield from (_loss(own, model) for model, own in comparison.models.items() if own.high < 0)
    if (change := comparison.triggering) and change.after.requests:
        before, after = change.before.score.mean or 0, change.after.score.mean or 0
        if round(after - before, 9) < 0:
            tasks = comparison.tasks - change.after.requests
            yield Loss(tasks=tasks, before=before, after=after, on="attempted tasks")


def _loss(moved: ScoreShift, model: str | None = None) -> Loss:
    return Loss(tasks=moved.tasks, before=moved.before, after=moved.after, on="all tasks", model=model)
