"""What `doctor` prints of money: a rollout's cost, the cache, what the budget buys, and what to set."""

from rich.console import Console

from skilltune.review.text import counted, duration, facts, grid, price
from skilltune.store.eval_records import CostEstimate, Diagnosis

FEW_PROPOSALS = 5
LOW_HIT_RATE = 0.25


def show_costs(console: Console, diagnosis: Diagnosis) -> None:
    one, plan = diagnosis.rollout, diagnosis.plan
    dollars = f"${one.dollars:.2g}" if one.dollars and one.dollars < 1 else price(one.dollars)
    rows = [
        ("a rollout", f"{one.tokens:,} billed tokens, {dollars}"),
        ("the cache", _describe_cache(diagnosis.cache_hit_rate)),
    ]
    console.print(f"\nCost, from {counted(diagnosis.sampled, 'rollout')} with the skill", style="bold")
    console.print(facts(rows))
    if diagnosis.short_of:
        return
    names = {"proposer": "proposer, a guess", "search": f"search, about {counted(plan.proposals, 'proposal')}"}
    stages = [(names.get(name, name), *_cells(cost)) for name, cost in plan.stages.items()]
    console.print("\nWhat the budget buys", style="bold")
    console.print(grid([("", "rollouts", "tokens", "dollars"), *stages]))


def show_advice(console: Console, diagnosis: Diagnosis) -> None:
    plan, estimate = diagnosis.plan, diagnosis.estimate
    if diagnosis.short_of:
        limits = " and ".join(f"budget.{limit}" for limit in diagnosis.short_of)
        console.print(f"\nRaise {limits}: it would run out before the search began.", style="bold yellow")
    elif plan.ended_by in plan.too_low and plan.proposals < FEW_PROPOSALS:
        warning = f"Raise budget.{plan.ended_by}: it pays for confirming an edit, but hardly for finding one."
        console.print(f"\n{warning}", style="bold yellow")
    else:
        console.print("\nReady for `skilltune run`.", style="bold green")
    if not diagnosis.short_of:
        # Under any other limit the search goes further if it proves cheaper than these few rollouts and the guess.
        is_bounded = plan.ended_by in (None, "rollouts", "proposals")
        console.print(
            f"Expect {'up to' if is_bounded else 'roughly'} {counted(estimate.rollouts, 'rollout')}: "
            f"about {duration(estimate.hours * 3600)}, {estimate.tokens:,} tokens, {price(estimate.dollars)}."
        )
        if plan.ended_by:
            kept = "" if is_bounded else ", less a reserve for confirming its result. The run may spend it all"
            console.print(f"The search ends at budget.{plan.ended_by}{kept}.")
    if plan.advice:
        purpose = "For a full search" if plan.too_low else "To cap what this run can cost"
        console.print(f"{purpose}, set in [budget]:")
        for limit, amount in plan.advice.items():
            console.print(f"  {limit} = {amount:.10g}")


def _describe_cache(hit_rate: float | None) -> str:
    if hit_rate is None:
        return ""
    hint = "; providers cache no prompt under 1,024 to 4,096 tokens, and some report no hits"
    return f"served {hit_rate:.0%} of the prompts' tokens after the first task{hint if hit_rate < LOW_HIT_RATE else ''}"


def _cells(cost: CostEstimate) -> tuple[str, ...]:
    return f"{cost.rollouts:,}" if cost.rollouts else "-", f"{cost.tokens:,}", price(cost.dollars)
