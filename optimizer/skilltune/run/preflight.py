"""The first stage of a run: the checks that must pass before anything is spent on rollouts."""

from contextlib import suppress

from skilltune.errors import BudgetSpentError
from skilltune.run.state import RunPlan


def preflight(plan: RunPlan) -> None:
    """A resumed run checks again, since the machine may have changed, but only what it still has to use."""
    context, found = plan.context, plan.checkpoint
    if plan.predecessor:
        return  # it was checked a moment ago
    challenger = found.best if plan.inputs.command == "try" else context.start.candidate if found.is_chosen else None
    if not plan.resumed:
        context.check_everything(challenger, begins="explore" if plan.inputs.explore else "run")
    elif not (found.is_chosen and (found.test or plan.inputs.explore)):
        # Asking the model comes last. A run that cannot pay for that can still be ended.
        with plan.resumed.counting(), suppress(BudgetSpentError):
            context.check_everything(challenger)
