"""Compares an old text with a new one sentence by sentence, to tell what was kept, reworded, added or lost."""

from collections.abc import Sequence
from functools import lru_cache

from skilltune.skill.document import split_blocks, split_items, split_sentences
from skilltune.skill.warning import is_warning
from skilltune.words import words

REWORDED = 0.5  # of a sentence's words, by their length, that a new one must have to stand for it
SHORTENED = 0.8  # of a text's words: a rewrite with fewer removes some of it, whichever sentences it keeps


def has(whole: str, part: str) -> bool:
    """Whether the whole has the part word for word, however it is wrapped."""
    return " ".join(part.split()) in " ".join(whole.split())


def lost(sentences: Sequence[str], text: str, rewordings: str) -> list[str]:
    """Those that are neither in the text nor among the rewordings. A warning must be there word for word."""
    missing = (sentence for sentence in sentences if not has(text, sentence))
    return [sentence for sentence in missing if is_warning(sentence) or not is_reworded(sentence, rewordings)]


def warnings_problem(warnings: Sequence[str], text: str) -> str | None:
    """Names the warnings that the text lacks, if any."""
    gone = [repr(" ".join(warning.split())) for warning in warnings if not has(text, warning)]
    return f"it removes or rewords a warning, and those stay word for word: {', '.join(gone)}" if gone else None


def corrects(old: str, new: str, gone: Sequence[str]) -> bool:
    """Whether one sentence was replaced. That is no loss: a wrong summary must not stay beside the right one."""
    return len(gone) == 1 and len(" ".join(new.split())) >= len(" ".join(old.split()))


def added(text: str, old: str) -> str:
    """The sentences that the old text lacks. Only these can stand for one that is gone."""
    return "\n\n".join(sentence for sentence in split_sentences(text) if not has(old, sentence))


def is_reworded(sentence: str, text: str) -> bool:
    """Whether a sentence of the text says much the same. Long words count for more than "the" and "of"."""
    wanted = _stems(sentence)
    shared = max(
        (sum(map(wanted.__getitem__, wanted.keys() & _stems(new))) for new in split_sentences(text)), default=0
    )
    return shared >= REWORDED * sum(wanted.values())


@lru_cache(maxsize=4096)
def _stems(sentence: str) -> dict[str, int]:
    """The length of each word, by a stem that "add", "adds" and "takes", "taken" have in common."""
    return {word.removesuffix("s")[:4]: len(word) for word in words(sentence)}


def is_shorter(text: str, sentences: Sequence[str]) -> bool:
    return len(words(text)) < SHORTENED * len(words(" ".join(sentences)))


def added_parts(new: str, old: str) -> str:
    """The blocks, list items and table rows of `new` that say something which `old` does not."""
    parts = []
    for block in split_blocks(new):
        head, items = split_items(block.text)
        if fresh := [item for item in items if not all(has(old, sentence) for sentence in split_sentences(item))]:
            parts.append((head + "".join(fresh)).rstrip())
    return "\n\n".join(parts)
