"""Turns, tokens and dollars in words and in a table, which commits, the terminal, reports and packs share."""

from collections.abc import Sequence

from skilltune.store import Effect, Effort, EffortChange, NoSkill, Shift

HOW_COUNTED = "Each token is counted once, the skill's included."


def shifts_of(effort: EffortChange) -> dict[str, Shift]:
    """The measures that say something. Dollars do not if a price is unknown, or the model is free."""
    priced = {"dollars": effort.dollars} if effort.dollars and effort.dollars.before else {}
    return {"turns": effort.turns, "tokens": effort.tokens, **priced}


def amount(measure: str, value: float) -> str:
    if measure == "dollars":  # a task often costs less than a cent
        return f"${value:,.2f}" if value >= 1 else f"${value:.4f}"
    return f"{value:,.1f}" if measure == "turns" else f"{value:,.0f}"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def describe_effort(effort: Effort) -> str:
    price = [amount("dollars", effort.dollars)] if effort.dollars else []
    return joined([f"{amount('turns', effort.turns)} turns", f"{amount('tokens', effort.tokens)} tokens", *price])


def describe_saving(effort: EffortChange) -> str:
    """Such as "50% fewer turns and 8% more tokens"."""

    def change(measure: str, shift: Shift) -> str:
        percent = round(100 * shift.saving)
        return f"{abs(percent)}% {'fewer' if percent > 0 else 'more'} {measure}" if percent else f"as many {measure}"

    return joined([change(*each) for each in shifts_of(effort).items()])


def describe_effort_shift(effort: EffortChange) -> str:
    """Every measure before and after, with its interval."""
    return joined(
        [
            f"{measure} from {amount(measure, shift.before)} to {amount(measure, shift.after)} "
            f"({_percent(-shift.saving)}, 95% interval {_interval(shift)})"
            for measure, shift in shifts_of(effort).items()
        ]
    )


def describe_unearned(effort: EffortChange) -> list[str]:
    if not (count := effort.unearned):
        return []
    return [f"No saving is counted for {count} attempt{'s' * (count > 1)} that took less but failed or scored lower."]


def describe_edits_saving(saving: Effect) -> str:
    """An edit's estimated effect on effort, with its standard deviation."""
    return f"{_percent(-saving.mean)} ± {100 * saving.deviation:.0f}"


def effort_table(effort: EffortChange, versions: tuple[str, str], no_skill: NoSkill | None = None) -> list[list[str]]:
    """A heading, what a task took with each version, and each change with its 95% interval."""
    own, (before, after) = shifts_of(effort), versions
    bare = shifts_of(no_skill.effort) if no_skill and no_skill.effort and before != "no skill" else {}

    def amounts(name: str, shifts: dict[str, Shift], side: str) -> list[str]:
        return [name, *(amount(each, getattr(shifts[each], side)) if each in shifts else "" for each in own)]

    def changes(name: str, shifts: dict[str, Shift]) -> list[str]:
        cells = {each: f"{_percent(-shift.saving)} ({_interval(shift)})" for each, shift in shifts.items()}
        return [f"against {name}", *(cells.get(each, "") for each in own)]

    return [
        ["a task", *own],
        *([amounts("no skill", bare, "before")] if bare else []),
        amounts(before, own, "before"),
        amounts(after, own, "after"),
        changes(before, own),
        *([changes("no skill", bare)] if bare else []),
    ]


def _interval(shift: Shift) -> str:
    if not shift.before:
        return "unknown"
    return f"{_percent(shift.low / shift.before)} to {_percent(shift.high / shift.before)}"


def _percent(share: float) -> str:
    percent = round(100 * share)
    return f"{percent:+,}%" if percent else "0%"
