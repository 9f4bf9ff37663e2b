"""Several models' rollouts of one job, as the one result that the search and the gate go by."""

import zlib
from collections.abc import Sequence
from statistics import fmean

from skilltune.models import Usage
from skilltune.store import Rollout, mean_effort


class MeanRollout(Rollout):
    """Its score, cost and effort are means. The rest, the transcript included, is of the model that did worst."""

    parts: tuple[Rollout, ...]

    @property
    def reads_docstrings(self) -> bool:
        return any(part.reads_docstrings for part in self.parts)


def parts_of(rollout: Rollout) -> dict[str, Rollout]:
    """By model."""
    return {part.model: part for part in (rollout.parts if isinstance(rollout, MeanRollout) else [rollout])}


def mean_of(parts: Sequence[Rollout]) -> Rollout:
    """A fault on any model leaves it without a score: the mean of the rest would favour whichever models were left."""
    if len(parts) == 1:
        return parts[0]
    worst, usage = _worst(parts), sum((part.usage for part in parts), Usage())
    score = None if worst.score is None else fmean(part.score or 0 for part in parts)
    means = {
        "status": "partial" if score and worst.status != "passed" else worst.status,
        "score": score,
        "replayable": all(part.replayable for part in parts),
        "seconds": fmean(part.seconds for part in parts),
        "effort": mean_effort(part.effort for part in parts) if all(part.effort for part in parts) else None,
        "usage": Usage(
            prompt_tokens=round(usage.prompt_tokens / len(parts)),
            reply_tokens=round(usage.reply_tokens / len(parts)),
            dollars=usage.dollars and usage.dollars / len(parts),
        ),
    }
    return MeanRollout(**dict(worst) | means, parts=tuple(parts))


def _worst(parts: Sequence[Rollout]) -> Rollout:
    """Ties are spread over the models, so that proposers see the mistakes of each. Those with code teach more."""

    def rank(part: Rollout) -> tuple[float, bool]:
        return -1 if part.score is None else part.score, not part.code or part.status == "overflow"

    tied = [part for part in parts if rank(part) == min(map(rank, parts))]
    return tied[zlib.crc32(f"{tied[0].task} {tied[0].candidate}".encode(errors="replace")) // 256 % len(tied)]
