"""What differs between two versions of an SDK, and how that is shown."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from rich.console import Console

from skilltune.frozen import Frozen
from skilltune.printable import printable

# What breaks a user's code comes first.
DifferenceKind = Literal["fails", "output", "removed", "signature", "deprecated", "extended", "added"]

_HEADINGS: dict[DifferenceKind, str] = {
    "fails": "Old examples that now fail",
    "output": "Old examples that give other output",
    "removed": "Removed",
    "signature": "Called differently",
    "deprecated": "Deprecated",
    "extended": "With new parameters",
    "added": "Added",
}
_MOST_NAMED = 3
_MOST_LINES = 25  # under one heading


class Finding(NamedTuple):
    """A change as it was seen in one place."""

    kind: DifferenceKind
    place: str  # a symbol, or the file and line of an example
    detail: str = ""
    symbols: tuple[str, ...] = ()  # today's, that a task could be about
    code: str = ""  # the old example's statement


class Difference(Frozen):
    """One change, with all the places where it shows."""

    kind: DifferenceKind
    places: tuple[str, ...]
    detail: str
    code: str  # of the first place

    @property
    def summary(self) -> str:
        more = f" and {len(self.places) - _MOST_NAMED} more" if len(self.places) > _MOST_NAMED else ""
        return f"{', '.join(self.places[:_MOST_NAMED])}{more}: {self.detail}".removesuffix(": ")

    @property
    def lead(self) -> str:
        """The change in words for an author of tasks."""
        return f"{_HEADINGS[self.kind]}: {self.summary}" + (f"\nThe old code: {self.code}" if self.code else "")


class ReleaseChanges(Frozen):
    """What `tasks --since` found."""

    ref: str
    differences: tuple[Difference, ...]
    examples: int  # the old ones that were run
    old_code_ran: bool  # if not, they were compared with the output that the old documents show
    seconds: float


def merged(findings: Iterable[Finding]) -> tuple[Difference, ...]:
    """The findings in order of weight. Those that say the same, as a base class's change does of its heirs, are one."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: get_args(DifferenceKind).index(finding.kind)):
        alike.setdefault((finding.kind, finding.detail or finding.place), []).append(finding)
    return tuple(
        Difference(
            kind=same[0].kind, places=tuple({f.place: None for f in same}), detail=same[0].detail, code=same[0].code
        )
        for same in alike.values()
    )


def show_changes(console: Console, changes: ReleaseChanges) -> None:
    for kind, heading in _HEADINGS.items():
        if lines := [difference.summary for difference in changes.differences if difference.kind == kind]:
            console.print(f"{heading} ({len(lines)})", style="bold")
            for line in lines[:_MOST_LINES]:
                console.print(printable(f"  {line}"))
            if len(lines) > _MOST_LINES:
                console.print(f"  and {len(lines) - _MOST_LINES} more, which --json lists")
    found = f"Differences since {changes.ref}: {len(changes.differences)}"
    console.print(printable(f"{found}, from the API and {changes.examples} old examples, in {changes.seconds:.0f} s."))
    if not changes.old_code_ran:
        console.print("The old code does not import here, so examples were compared with the output that they show.")
    console.print()
