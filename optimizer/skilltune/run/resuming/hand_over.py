"""Goes on with a run whose search cannot be followed, in a new run that takes over what it has paid for.

That happens when another release of skilltune began it, whose search took other steps.
"""

from contextlib import suppress

from skilltune.errors import UnusableEditError
from skilltune.run.commands.start import first_checkpoint, new_inputs
from skilltune.run.context import RunContext
from skilltune.run.state import RunPlan
from skilltune.search import DEFAULT_SEARCH, LAYOUT_PROPOSER
from skilltune.skill import Edit
from skilltune.store import RunStore
from skilltune.store.resume_records import Checkpoint
from skilltune.store.run_reader import RunRecord, read_run

_KEPT_INPUTS = ("command", "seed", "explore", "head", "base", "earlier_run", "own")


def plan_successor(context: RunContext, store: RunStore) -> RunPlan:
    """A run that checks the old one's edits again, and reuses its rollouts. The meter holds what the old one spent."""
    with read_run(context.workspace.runs, store.id) as old:
        edits = _promising_edits(old)
        inputs = new_inputs(
            context,
            **{name: getattr(old.inputs, name) for name in _KEPT_INPUTS},
            earlier_edits=edits,
            proposals_before=old.inputs.proposals_before + max(0, len(old.proposals) - len(edits)),
        )
        plan = RunPlan(context, inputs, first_checkpoint(context, inputs.base), predecessor=store)
        budget = plan.search_budget(old.rows)
        with budget.reserving():
            left = budget.remaining()
        can_check_them = left.rollouts >= DEFAULT_SEARCH.rollouts_per_proposal * len(edits)
        if old.best.edits[old.began_over_cap :] and not can_check_them:
            with suppress(UnusableEditError):  # they may not fit a start that now renders differently
                return plan._replace(checkpoint=_with_its_best(context, old, proposals=len(edits), stopped=left.limit))
    return plan


def _promising_edits(old: RunRecord) -> list[Edit]:
    """Its best set, its other survivors, and what it had yet to check. A new search makes its own cut and knobs."""
    best = [old.edits[edit] for edit in old.best.edits[old.began_over_cap :]]
    judged = {result.edit.id: result.outcome for result in old.proposals if result.edit}
    survivors = [old.edits[edit] for edit, outcome in judged.items() if outcome == "survived"]
    waiting = [edit for edit in old.inputs.earlier_edits if edit.id not in judged]
    return list({edit.id: edit for edit in [*best, *survivors, *waiting] if edit.proposer != LAYOUT_PROPOSER}.values())


def _with_its_best(context: RunContext, old: RunRecord, *, proposals: int, stopped: str) -> Checkpoint:
    """With too little budget left to check each edit again, the old search's choice goes to the gate as it is."""
    edits, cut = [old.edits[edit] for edit in old.best.edits], old.result.cut
    return Checkpoint(
        base=old.inputs.base,
        trimmed_start=context.start.build(edits[: old.began_over_cap]),
        best=context.start.build(edits),
        is_chosen=True,
        estimates=old.estimates,
        proposals=proposals,
        stopped=stopped,
        cut=cut,
    )
