"""The edits that survived screening, and the best set of them that fits under the cap."""

import itertools
from collections.abc import Iterator

from skilltune.search.credit import Beliefs
from skilltune.skill import Candidate, Edit, Start, UnusableEditError

# What a token must earn to stay: 100 tokens, half a point. It keeps edits that do nothing out of the skill.
RENT_PER_TOKEN = 0.00005

# A cut is expected to cost a little more than it saves, until rollouts show otherwise.
_CUT_SCEPTICISM = 1.3

KNOBS = "knobs"  # the proposer of the edits that TPE's settings make

EditSet = frozenset[str]


def prior_effect(added_tokens: int) -> float:
    return _CUT_SCEPTICISM * RENT_PER_TOKEN * min(added_tokens, 0)


class Pool:
    def __init__(self, start: Start, floor: Candidate) -> None:
        """`floor` holds the edits that every candidate needs in order to fit."""
        self.edits: dict[str, Edit] = {}
        self._start = start
        self._floor = floor
        self.added_tokens: dict[str, int] = {}
        self._fits: dict[tuple[EditSet, tuple[str, ...]], bool] = {}

    def add(self, edit: Edit, added_tokens: int) -> None:
        self.edits[edit.id] = edit
        self.added_tokens[edit.id] = added_tokens

    def build(self, chosen: EditSet, *extra: Edit, capped: bool = True) -> Candidate:
        """Edits apply in the order in which they were made, so one may build on another."""
        edits = [edit for edit in self.edits.values() if edit.id in chosen]
        return self._start.build([*self._floor.edits, *edits, *extra], capped=capped)

    def can_build(self, chosen: EditSet, *extra: Edit) -> bool:
        key = (chosen, tuple(edit.id for edit in extra))
        if key not in self._fits:
            try:
                self.build(chosen, *extra)
                self._fits[key] = True
            except UnusableEditError:
                self._fits[key] = False
        return self._fits[key]

    def best(self, beliefs: Beliefs, *, beside: Edit | None = None) -> EditSet | None:
        """Hill-climbs by adding or removing one edit or two. None if no set leaves room for `beside`."""
        extra = [beside] if beside else []

        def worth(chosen: EditSet) -> float:
            rent = RENT_PER_TOKEN * sum(self.added_tokens[edit] for edit in chosen)
            return beliefs.value(sorted(chosen)) - rent

        smallest = [frozenset[str](), *(frozenset([edit]) for edit in self.edits)]
        current = next((chosen for chosen in smallest if self.can_build(chosen, *extra)), None)
        while current is not None:
            bar = worth(current) + 1e-9
            better = sorted(((worth(option), option) for option in self._neighbours(current)), key=lambda o: -o[0])
            step = next((option for value, option in better if value > bar and self.can_build(option, *extra)), None)
            if step is None:
                break
            current = step
        return current

    def _neighbours(self, current: EditSet) -> Iterator[EditSet]:
        """Pairs are for swapping one edit for another, and for a cut that makes room for an addition."""
        room = self._start.max_tokens - self._floor.tokens
        for flips in itertools.chain(*(itertools.combinations(self.edits, count) for count in (1, 2))):
            option = current ^ set(flips)
            knobs = [self.edits[edit].changes[0].kind for edit in option if self.edits[edit].proposer == KNOBS]
            has_one_setting_a_knob = len(set(knobs)) == len(knobs)
            if has_one_setting_a_knob and sum(self.added_tokens[edit] for edit in option) <= room:
                yield option
