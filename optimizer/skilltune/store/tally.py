"""What each of several models did in a run."""

from collections.abc import Sequence
from statistics import fmean

from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.store import RolloutRow


class Tally(Frozen):
    start: float | None  # its score when the search measured the start, on the training tasks that every model finished
    rollouts: int
    faults: int
    usage: Usage  # of those rollouts


def tally_models(models: Sequence[str], rows: Sequence[RolloutRow]) -> dict[str, Tally]:
    measured = [row for row in rows if row.phase == "measure"]
    scores = {
        (r.task, r.model): r.score for r in measured if r.candidate == measured[0].candidate and r.score is not None
    }
    tasks = {task for task, _ in scores if all((task, model) in scores for model in models)}

    def tally(model: str) -> Tally:
        own = [row for row in rows if row.model == model and row.phase != "replay"]
        usages = (Usage(prompt_tokens=r.prompt_tokens, reply_tokens=r.reply_tokens, dollars=r.dollars) for r in own)
        return Tally(
            start=fmean(scores[task, model] for task in tasks) if tasks else None,
            rollouts=len(own),
            faults=sum(row.status == "fault" for row in own),
            usage=sum(usages, Usage()),
        )

    return {model: tally(model) for model in models}
