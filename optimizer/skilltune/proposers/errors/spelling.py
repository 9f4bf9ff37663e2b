"""Which of the right names or values a wrong one resembles."""

import difflib
import re
from collections.abc import Iterable

SAME_WORD = 0.8  # by difflib's ratio
SHORTEST_STEM = 3


def closest(wrong: str, options: Iterable[str], least: float = 0) -> str | None:
    best = max(sorted(options), key=lambda option: _ratio(wrong, option), default=None)
    return best if best is not None and _ratio(wrong, best) >= least else None


def closest_variant(wrong: str, names: Iterable[str]) -> str | None:
    """A name with the same words, or with more or fewer.

    Shared letters are not enough: `enable_fts` has most of those of `disable_fts`, and `insert` of `upsert`.
    """
    return closest(wrong, (name for name in names if _is_variant(_words(wrong), _words(name))))


def _is_variant(first: list[str], second: list[str]) -> bool:
    return _share_a_stem("".join(first), "".join(second)) or any(
        some and all(any(_is_same_word(word, other) for other in others) for word in some)
        for some, others in ((first, second), (second, first))
    )


def _is_same_word(first: str, second: str) -> bool:
    return _share_a_stem(first, second) or (first[0] == second[0] and _ratio(first, second) >= SAME_WORD)


def _share_a_stem(first: str, second: str) -> bool:
    stem, word = sorted((first, second), key=len)
    return len(stem) >= SHORTEST_STEM and word.startswith(stem)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.split(r"_|(?<=[a-z])(?=[A-Z])", name) if word]


def _ratio(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first.casefold(), second.casefold()).ratio()
