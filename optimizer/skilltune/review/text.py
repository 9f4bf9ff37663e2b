"""Small pieces of wording that every view shares."""

from skilltune.models import Usage


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def price(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    return "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def spend(usage: Usage, seconds: float) -> str:
    return f"{usage.tokens:,} tokens, {price(usage.dollars)}, {duration(seconds)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
