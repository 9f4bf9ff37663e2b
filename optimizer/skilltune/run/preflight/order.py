"""Which checks a run makes before it spends anything on rollouts, and in what order."""

from contextlib import suppress

from skilltune.errors import BudgetSpentError
from skilltune.run.context import RunContext
from skilltune.run.preflight import checks
from skilltune.run.preflight.models import check_budget, check_graders, check_model, check_prices
from skilltune.run.state import RunPlan
from skilltune.skill import Candidate
from skilltune.verdict.wording import describe_resuming


def preflight(plan: RunPlan) -> None:
    """The first stage of a run. A resumed run checks again what it has yet to use: the machine may have changed."""
    context, found, inputs = plan.context, plan.checkpoint, plan.inputs
    if plan.predecessor:
        return  # it was checked a moment ago
    chosen = found.best if inputs.command == "try" else context.start.candidate if found.is_chosen else None
    if not plan.resumed:
        check_everything(context, chosen, is_new=True, explore=inputs.explore, no_skill=inputs.no_skill)
    elif not (found.is_chosen and (found.test or inputs.explore)):
        # Asking the model comes last. A run that cannot pay for that can still be ended.
        with plan.resumed.counting(), suppress(BudgetSpentError):
            try:
                check_everything(context, chosen)
            except KeyboardInterrupt:
                context.progress.say(describe_resuming(inputs.how_to_resume(plan.resumed.store.id)))
                raise


def check_everything(
    context: RunContext,
    chosen: Candidate | None = None,
    *,
    is_new: bool = False,
    explore: bool = False,
    no_skill: bool = False,
) -> None:
    """Makes the quick and free checks first. A `chosen` version is checked in the start's place, with no proposers."""
    workspace, progress, runner = context.workspace, context.progress, context.runner
    candidate = chosen or context.start.candidate
    if not chosen:
        runner.agent.require_tunable()
    proposers = [] if chosen else context.proposers(lambda: 0)
    context.require_runnable_tasks()
    checks.check_sandbox(workspace, context.environment, progress, chosen, agent=runner.agent)
    context.join_cluster()
    checks.check_version(context, candidate)
    checks.check_users_checks(context, candidate)
    models = runner.open_models(context.suite.tasks)
    if any(proposer.needs_model for proposer in proposers):
        models["proposer", context.config.proposer.model_settings.model] = context.proposer_model
    checks.check_tasks(context, candidate)
    if is_new and not explore and (note := context.suite.wear_note):
        progress.say(note)
    if context.config.sandbox.model:
        progress.say("A solution is checked only up to its first call to the sandbox's model.")
    check_prices(workspace, models)
    if is_new:  # a resumed run may have too little left for anything but ending
        check_budget(models, context.minimum_budget(chosen, explore=explore, no_skill=no_skill))
    for (section, name), model in models.items():
        check_model(workspace, section, name, model, progress)
    check_graders(context, candidate)
