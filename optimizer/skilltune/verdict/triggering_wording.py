"""Triggering in words that commits, the terminal, reports and packs share."""

from skilltune.store import Comparison, Triggering
from skilltune.store.triggering import Mean


def triggering_table(*versions: Triggering) -> list[tuple[str, ...]]:
    """The table of triggering. Each row is a label, and a cell for each version."""
    has_requests = any(version.requests for version in versions)
    means = {
        "Loaded when it should be": [version.load_rate for version in versions],
        "Loaded off topic": [version.false_load_rate for version in versions],
        "Score on attempted tasks": [version.score for version in versions if has_requests],
        "Score when loaded": [version.score_when_loaded for version in versions],
        "Score when not loaded": [version.score_when_not_loaded for version in versions],
    }
    rows = [(label, *map(_share, each)) for label, each in means.items() if any(mean.rollouts for mean in each)]
    if any(version.score.rollouts for version in versions):
        rows.append(("Not loaded, and failed", *(str(version.failed_not_loaded) for version in versions)))
        rows.append(("Loaded, and failed", *(str(version.failed_loaded) for version in versions)))
    return rows


def describe_requests(triggering: Triggering | None) -> str:
    """The words that follow a count of tasks, where some are requests."""
    return f" ({triggering.requests} scored on loading alone)" if triggering and triggering.requests else ""


def describe_triggering(comparison: Comparison | None) -> list[str]:
    if not (comparison and (change := comparison.triggering)):
        return []
    rows = triggering_table(change.before, change.after)
    return [*(f"{label}: {before}, then {after}." for label, before, after in rows), *describe_masking(comparison)[:1]]


def describe_masking(comparison: Comparison | None) -> list[str]:
    """Says so where requests raise the score by themselves, or outweigh a loss on the attempted tasks."""
    if not (comparison and (change := comparison.triggering) and change.after.requests):
        return []
    gain, attempted = round(comparison.after - comparison.before, 9), _rise(change.before.score, change.after.score)
    if gain > 0 and attempted <= 0:
        loads_more = _rise(change.before.load_rate, change.after.load_rate) > 0
        source = "in loading the skill" if loads_more else "on off-topic requests"
        return [f"All of the gain is {source}.", *describe_attempted(comparison)]
    return ["Requests hide a loss.", *describe_attempted(comparison)] if attempted < 0 <= gain else []


def describe_attempted(comparison: Comparison | None) -> list[str]:
    """The score without the requests, where those are a part of it."""
    change = comparison.triggering if comparison else None
    if not (change and change.after.requests and change.before.score.rollouts and change.after.score.rollouts):
        return []
    return [
        f"On the attempted tasks, the score went from {change.before.score.mean:.1%} to {change.after.score.mean:.1%}."
    ]


def _rise(before: Mean, after: Mean) -> float:
    return round((after.mean or 0) - (before.mean or 0), 9)


def _share(mean: Mean) -> str:
    return "no rollouts" if mean.mean is None else f"{mean.mean:.1%} of {mean.rollouts}"
