"""The edits of an earlier run, for `run --from`."""

from skilltune.errors import InputError
from skilltune.run.context import RunContext
from skilltune.search import LAYOUT_PROPOSER
from skilltune.skill import (
    Edit,
)
from skilltune.store.run_reader import read_run


def edits_to_recheck(context: RunContext, run: str) -> list[Edit]:
    """Those that it kept. Its cut and its knobs are left out, since a run sets those anew."""
    with read_run(context.workspace.runs, run) as record:
        if record.inputs.command == "try" and not record.inputs.no_skill:
            raise InputError(f"{record.id} holds an edit made by hand; `skilltune apply` it, then `skilltune try`")
        kept = [record.edits[edit.id] for edit in record.result.edits[record.began_over_cap :]]
        trained_on = {task.id for task in record.inputs.tasks if task.split == "train"}
        name = record.id
    if now_held_out := sorted(
        task.id for task in context.suite.tasks if task.id in trained_on and task.split != "train"
    ):
        raise InputError(
            f"{name} was trained on {now_held_out[0]!r}, which is now held out, so the gate could not judge its edits"
        )
    edits = [edit for edit in kept if edit.proposer != LAYOUT_PROPOSER]
    if not edits:
        raise InputError(f"the run {name} kept no edit to check again")
    fresh = [edit for edit in edits if not edit.is_in(context.start.candidate)]
    applied = len(edits) - len(fresh)
    context.progress.say(
        f"Edits from {name} to check again: {len(fresh)}."
        + (f" Already in the start: {applied}; `skilltune eval --against` measures those." if applied else "")
    )
    training = {task.id for task in context.suite.split("train")}
    return [edit.model_copy(update={"sources": tuple(t for t in edit.sources if t in training)}) for edit in fresh]
