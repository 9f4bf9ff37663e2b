"""The edits that survived screening, and the best set of them that fits under the cap."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from skilltune.errors import UnusableEditError
from skilltune.search.effect_model import Beliefs
from skilltune.search.goal import Goal
from skilltune.search.posterior import Vector
from skilltune.search.settings import SearchSettings
from skilltune.skill import Candidate, Edit, Start

LAYOUT_PROPOSER = "knobs"  # the proposer that results name for an edit which changes the layout

_BUILDS_KEPT = 16

EditSet = frozenset[str]
Rows = NDArray[np.intp]


class Survivors:
    """Holds the edits that a set may have, builds any set of them, and finds the best that fits under the cap.

    Every set is built on top of the trimmed start's own edits, which it needs in order to fit.
    """

    def __init__(self, start: Start, trimmed_start: Candidate, settings: SearchSettings) -> None:
        self._settings = settings
        self.edits: dict[str, Edit] = {}
        self._start = start
        self._trimmed_start = trimmed_start
        self.added_tokens: dict[str, int] = {}
        # Edits that move the start's text and are not shown to help. A set has them only if it would not fit without.
        self.for_room: set[str] = set()
        self._tokens: dict[tuple[EditSet, tuple[str, ...]], int | None] = {}
        self._best: tuple[Beliefs, EditSet | None] | None = None
        self._built = lru_cache(_BUILDS_KEPT)(self._build)

    def add(self, edit: Edit, added_tokens: int, *, for_room: bool = False) -> None:
        self.edits[edit.id] = edit
        self.added_tokens[edit.id] = added_tokens
        (self.for_room.add if for_room else self.for_room.discard)(edit.id)
        self._best = None

    def discard(self, edit: str) -> None:
        if self.edits.pop(edit, None):
            self.for_room.discard(edit)
            self._tokens = {key: tokens for key, tokens in self._tokens.items() if edit not in key[0]}
            self._best = None

    def build(self, chosen: EditSet, *extra: Edit, capped: bool = True) -> Candidate:
        """The set as a candidate. Raises `UnusableEditError` if its edits clash, or if it is `capped` and too long."""
        candidate = self._build(chosen, *extra) if extra else self._built(chosen)
        return self._start.within_cap(candidate) if capped else candidate

    def _build(self, chosen: EditSet, *extra: Edit) -> Candidate:
        """Edits apply in the order in which they were made, so one may build on another."""
        edits = [edit for edit in self.edits.values() if edit.id in chosen]
        return self._start.build([*self._trimmed_start.edits, *edits, *extra], capped=False)

    def can_build(self, chosen: EditSet, *extra: Edit) -> bool:
        tokens = self._tokens_of(chosen, *extra)
        return tokens is not None and tokens <= self._start.max_tokens

    def _tokens_of(self, chosen: EditSet, *extra: Edit) -> int | None:
        """The tokens of the set's skill, or None if its edits clash."""
        key = (chosen, tuple(edit.id for edit in extra))
        if key not in self._tokens:
            try:
                self._tokens[key] = self.build(chosen, *extra, capped=False).tokens
            except UnusableEditError:
                self._tokens[key] = None
        return self._tokens[key]

    def best(self, beliefs: Beliefs) -> EditSet | None:
        """The best set that fits, found by hill climbing: each step adds or removes one edit or two."""
        if not self._best or self._best[0] is not beliefs:
            self._best = beliefs, self._choose(beliefs, 0)
        return self._best[1]

    def best_beside(self, edit: Edit, added_tokens: int, beliefs: Beliefs) -> EditSet | None:
        """The best set that leaves room for the edit, if any does."""
        return self._choose(beliefs, added_tokens, edit)

    def goal(self, beliefs: Beliefs, chosen: EditSet) -> Goal:
        """The prices for keeping that set's score."""
        if not beliefs.savings:
            return Goal(self._settings.token_price)
        return Goal.keeping(beliefs.value(chosen if beliefs.can_gain else ()), self._settings)

    def worth(self, chosen: EditSet, beliefs: Beliefs, goal: Goal) -> float:
        """The set's score, with what it saves and less what its tokens cost."""
        score, saving = beliefs.value(chosen), self._saving(chosen, beliefs)
        tokens = sum(self.added_tokens[edit] for edit in chosen - self.for_room)
        return score + float(goal.bonus(np.array(score), saving)) - goal.token_price * tokens

    def beside_a_rewrite(self, chosen: EditSet) -> EditSet:
        """Those of the edits that a rewrite of the whole skill does not replace."""
        return frozenset(edit for edit in chosen if not self.edits[edit].touches_skill)

    def with_moves(self, chosen: EditSet, beliefs: Beliefs, free: float) -> EditSet:
        """The set with as many moves of text as it takes to leave that many tokens free, if any will do it."""
        fitted = self._fitted(chosen, self._moves(beliefs), self._start.max_tokens - free)
        return chosen if fitted is None else fitted

    def with_room(self, chosen: EditSet, beliefs: Beliefs) -> EditSet:
        """The set with room for another edit: with moves of text, and if need be without its weakest edits."""
        wanted = self._settings.room_to_propose * self._start.max_tokens
        chosen = self.with_moves(chosen, beliefs, wanted)
        if self._trimmed_start.tokens + 2 * wanted > self._start.max_tokens:
            return chosen
        goal = self.goal(beliefs, chosen)._replace(token_price=0)
        while self.build(chosen).tokens + wanted > self._start.max_tokens:
            small = (name for name, edit in self.edits.items() if name in chosen and not edit.is_rewrite)
            fewer = [chosen - {edit} for edit in small if self.added_tokens[edit] > 0]
            ranked = sorted(fewer, key=lambda option: -round(self.worth(option, beliefs, goal), 12))
            if (option := next(filter(self.can_build, ranked), None)) is None:
                break
            chosen = option
        return chosen

    def _choose(self, beliefs: Beliefs, taken: int, *extra: Edit) -> EditSet | None:
        """Score comes first: it finds the set that scores most, and then the one that keeps that with least effort."""
        rewrites = [frozenset([name]) for name, edit in self.edits.items() if edit.is_rewrite]

        def best_by(goal: Goal) -> EditSet | None:
            # A rewrite replaces many edits at once, which no small step leads to.
            tops = (self._climb(beliefs, goal, origin, taken, *extra) for origin in (frozenset[str](), *rewrites))
            found = [top for top in tops if top is not None]
            return max(found, key=lambda top: round(self.worth(top, beliefs, goal), 12), default=None)

        for_score = best_by(Goal(self._settings.token_price))
        if not beliefs.savings or for_score is None:
            return for_score
        leaner = best_by(goal := self.goal(beliefs, for_score)) or frozenset()
        # Even a doubtful gain in score is given up only for a saving on the start, and never for costing effort.
        saves = self._saving(leaner, beliefs).min() > 0
        return leaner if beliefs.value(leaner) >= (goal.least_score if saves else goal.score) else for_score

    def _saving(self, edits: Iterable[str], beliefs: Beliefs) -> Vector:
        """An edit that is there for room is charged in `_moves`, and one that was judged by replays saves nothing."""
        charge, counted = (
            np.array([self._settings.least_saving, 0, 0]),
            (beliefs.savings.keys() & edits) - self.for_room,
        )
        return sum((beliefs.savings[edit] - charge for edit in sorted(counted)), np.zeros(3))

    def _climb(self, beliefs: Beliefs, goal: Goal, origin: EditSet, taken: int, *extra: Edit) -> EditSet | None:
        """Building a set is dear, so it first goes by sums of tokens, and builds from the last step that held."""
        room, moves = self._start.max_tokens - self._trimmed_start.tokens - taken, self._moves(beliefs)

        def fitted(chosen: EditSet) -> EditSet | None:
            return self._fitted(chosen, moves, self._start.max_tokens, *extra)

        def first_to_fit(options: Iterable[EditSet]) -> EditSet | None:
            return next((option for option in options if fitted(option) is not None), None)

        path = [origin]
        while (step := next(self._better(path[-1], beliefs, goal, room, moves), None)) is not None:
            path.append(step)
        alone = (frozenset([edit]) for edit in self.edits if edit not in self.for_room)
        if (current := first_to_fit([*reversed(path), *alone])) is None:
            return None
        while (step := first_to_fit(self._better(current, beliefs, goal, room, moves))) is not None:
            current = step
        return fitted(current)

    def _moves(self, beliefs: Beliefs) -> dict[str, float]:
        """What each edit that makes room costs in score, the cheapest for its tokens first.

        The start's text is taken to be worth its tokens, and any gain that moving it seems to bring to be chance.
        """
        without = beliefs.value(())
        costs = {
            edit: max(without - beliefs.value([edit]), -self._settings.token_price * self.added_tokens[edit])
            for edit in self.edits
            if edit in self.for_room and self.added_tokens[edit] < 0
        }
        return dict(sorted(costs.items(), key=lambda move: round(move[1] / -self.added_tokens[move[0]], 12)))

    def _fitted(self, chosen: EditSet, moves: Iterable[str], most: float, *extra: Edit) -> EditSet | None:
        """The set with the first of `moves` that bring it within `most` tokens, and none that it can do without."""

        def fits(option: EditSet) -> bool:
            tokens = self._tokens_of(option, *extra)
            return tokens is not None and tokens <= most

        if self._tokens_of(chosen, *extra) is None:
            return None
        made = []
        for move in moves:
            if fits(chosen):
                break
            more = chosen | {move}
            if move not in chosen and self._has_no_rivals(more) and self._tokens_of(more, *extra) is not None:
                chosen = more
                made.append(move)
        if not fits(chosen):
            return None
        for move in reversed(made[:-1]):
            chosen = chosen - {move} if fits(chosen - {move}) else chosen
        return chosen

    def _has_no_rivals(self, chosen: EditSet) -> bool:
        """Whether it has each setting of the layout once at most, and no edit that a later rewrite replaces."""
        edits = [edit for edit in self.edits.values() if edit.id in chosen]
        settings = [edit.changes[0].kind for edit in edits if edit.proposer == LAYOUT_PROPOSER]
        last_rewrite = max((place for place, edit in enumerate(edits) if edit.is_rewrite), default=0)
        return len(set(settings)) == len(settings) and not any(edit.touches_skill for edit in edits[:last_rewrite])

    def _better(
        self, current: EditSet, beliefs: Beliefs, goal: Goal, room: int, moves: dict[str, float]
    ) -> Iterator[EditSet]:
        """The better sets that differ in one edit, the best first, and then those that differ in two.

        A pair may swap two edits, or make room for another. A set that takes more than `room` is charged for the
        moves that it needs.
        """
        names = [edit for edit in self.edits if edit not in self.for_room]
        # The last row flips nothing, so that a single flip is a pair too.
        signs = np.array([*(-1 if name in current else 1 for name in names), 0])
        nothing = np.zeros_like(beliefs.levels)
        effects = signs[:, None] * np.array([*(beliefs.effects.get(name, nothing) for name in names), nothing])
        sizes = signs * np.array([*(self.added_tokens[name] for name in names), 0])
        offsets = signs * np.array([*(beliefs.offsets.get(name, 0) for name in names), 0])
        savings = signs[:, None] * np.array([*(self._saving([name], beliefs) for name in names), np.zeros(3)])
        bonuses = offsets - goal.token_price * sizes
        flipped = beliefs.levels - effects[signs < 0].sum(0) + effects
        room += sizes[signs < 0].sum()
        freed = np.cumsum([0, *(-self.added_tokens[move] for move in moves)])
        costs = np.append(np.cumsum([0, *moves.values()]), 0)

        def cost_of_room(added: Rows) -> Vector:
            return np.asarray(costs[np.searchsorted(freed, added - room)])

        def with_effort(probits: Vector, offset: Vector, saving: Vector) -> Vector:
            scores = beliefs.score(probits).mean(1)
            whole = scores + offset - offsets[signs < 0].sum(), saving - savings[signs < 0].sum(0)
            return np.asarray(scores + goal.bonus(*whole))

        uncharged = with_effort(flipped, offsets, savings) + bonuses
        singly = uncharged - cost_of_room(sizes)

        def options(first: Rows, second: Rows, worth: Vector) -> Iterator[EditSet]:
            # Rounded, so that a tie goes to the older edits on every machine.
            better = np.flatnonzero(worth > singly[-1] + 1e-9)
            for pair in better[np.argsort(-worth[better].round(12), kind="stable")]:
                option = current ^ {names[row] for row in (first[pair], second[pair]) if signs[row]}
                if self._has_no_rivals(option):
                    yield option

        fitting = np.flatnonzero(sizes <= room + freed[-1])
        yield from options(fitting, np.full_like(fitting, -1), singly[fitting])
        first, second = np.triu_indices(len(names), 1)
        is_tempting = uncharged > uncharged[-1]
        is_swap = signs[first] != signs[second]
        can_fit = sizes[first] + sizes[second] <= room + freed[-1]
        worth_trying = (is_swap | is_tempting[first] | is_tempting[second]) & can_fit
        first, second = first[worth_trying], second[worth_trying]
        scores = with_effort(
            flipped[first] + effects[second], offsets[first] + offsets[second], savings[first] + savings[second]
        ) - cost_of_room(sizes[first] + sizes[second])
        yield from options(first, second, scores + bonuses[first] + bonuses[second])
