"""Adds to the description the words of the requests on which the agent chose wrongly. It needs no model."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import regex

from skilltune.proposers.base import Brief, Case, ConfiguredProposer, ProposerSetup
from skilltune.skill import Edit
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.description import description_change
from skilltune.tasks import Task
from skilltune.words import STOP_WORDS, is_alphabetic, is_unspaced, pieces_of, stretches, words_of
from skilltune.workspace import Config

USE_FOR = "Use it for requests that mention"
ONLY_FOR = "Use it only for requests that mention"
NOT_FOR = "Do not use it for requests that mention"

MOST_WORDS = 6  # that one edit adds
WORDS_TO_A_REQUEST = 2
FEWEST_TASKS = 2  # a word of one task alone is that task's data
LONGEST_UNSPACED = 8  # characters of a word in a script without spaces


class DescriptionProposer(ConfiguredProposer):
    """Adds a sentence to the description, on which requests the skill is for or not for."""

    name = "description"
    prior_success_rate = 0.6

    def __init__(self, training: Sequence[Task]) -> None:
        # A reference for the judge is prose on the task's topic, and no single word of it gives anything away.
        answers = _words(json.dumps([task.answers for task in training if not task.is_in_words], ensure_ascii=False))
        self._on_topic = [task for task in training if not task.is_off_topic]
        on = _tasks_with(self._on_topic)
        off = _tasks_with(task for task in training if task.is_off_topic)
        # How many tasks of its own side have each word that the other side lacks.
        self._for = {word: n for word, n in on.items() if n >= FEWEST_TASKS and word not in off and word not in answers}
        self._against = {word: n for word, n in off.items() if word not in on and word not in answers}
        self._prompts = [task.prompt for task in training]

    @classmethod
    def missing_setting(cls, config: Config) -> str | None:
        return None if config.triggering else "there must be a [triggering] section"

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.training) if setup.config.scope.description else None

    def propose(self, brief: Brief) -> Edit | None:
        current = read_frontmatter(brief.candidate.skill).description or ""
        for opening, chosen, cases in self._options(brief, _words(current)):
            words = list(dict.fromkeys(_whole(word, self._prompts) for word in chosen))
            tasks = tuple(case.task.id for case in cases)
            wrong = "was not loaded" if opening == USE_FOR else "was loaded off topic"
            text = _extended(current, opening, words)
            edit = Edit(
                changes=(description_change(brief.candidate.source, text),),
                proposer=self.name,
                reason=f"Say in the description: {opening} {_listed(words)} "
                f"(the skill {wrong} in {len(tasks)} training task{'s' * (len(tasks) > 1)})",
                failures=tasks,
                concerns=tasks,
            )
            if words and text != current and edit.id not in brief.tried:
                return edit
        return None

    def _options(self, brief: Brief, said: set[str]) -> Iterator[tuple[str, list[str], list[Case]]]:
        """Sentences to add: first for the mistakes of all groups together, since one description serves them all."""
        unsaid = {word: n for word, n in self._for.items() if word not in said}
        against = {word: n for word, n in self._against.items() if word not in said}
        for failures in ((*brief.failures, *brief.other_failures), brief.failures):
            if any(map(_is_missed, brief.failures)):
                missed = list(filter(_is_missed, failures))
                yield USE_FOR, _covering((case.task for case in missed), unsaid), missed
            if any(map(_is_falsely_loaded, brief.failures)):
                false = list(filter(_is_falsely_loaded, failures))
                yield ONLY_FOR, _covering(self._on_topic, self._for), false
                yield NOT_FOR, _covering((case.task for case in false), against), false


def _is_missed(case: Case) -> bool:
    return case.rollout.loaded is False and not case.task.is_off_topic


def _is_falsely_loaded(case: Case) -> bool:
    return bool(case.rollout.loaded) and case.task.is_off_topic


def _covering(tasks: Iterable[Task], known: dict[str, int]) -> list[str]:
    """A few of the known words, so that as many prompts as possible have some. The commonest win a tie."""
    prompts = [_words(task.prompt) & known.keys() for task in tasks]
    chosen: list[str] = []
    while len(chosen) < MOST_WORDS:
        worth: Counter[str] = Counter()
        for words in prompts:
            if (lacking := WORDS_TO_A_REQUEST - len(words.intersection(chosen))) > 0:
                worth.update(dict.fromkeys(words.difference(chosen), lacking**2))
        if not worth:
            break
        chosen.append(min(worth, key=lambda word: (-worth[word], -known[word], -len(word), word)))
    return chosen


def _whole(word: str, prompts: Sequence[str]) -> str:
    """The whole word: two characters of an unspaced script grow by those beside them in every prompt."""
    having = [prompt for prompt in prompts if word in prompt] if is_unspaced(word) else []
    if len(having) < FEWEST_TASKS:
        return word
    pieces = next((pieces_of(stretch) for stretch in stretches(having[0]) if word in stretch), [])
    spans = ("".join(pieces[start:][:length]) for start in range(len(pieces)) for length in range(LONGEST_UNSPACED + 1))
    return max((s for s in spans if word in s and all(s in prompt for prompt in having)), key=len, default=word)


def _extended(description: str, opening: str, words: list[str]) -> str:
    """The description with the words added. A sentence from an earlier edit grows, and is not said twice."""
    same = NOT_FOR if opening == NOT_FOR else f"{USE_FOR}|{ONLY_FOR}"
    if earlier := regex.search(rf"({same}) ((?:\w+, )*\w+(?: or \w+)?)\.", description):
        known = regex.split(", | or ", earlier[2])
        sentence = f"{ONLY_FOR if earlier[1] == ONLY_FOR else opening} {_listed(list(dict.fromkeys(known + words)))}."
        return description.replace(earlier[0], sentence)
    return f"{description}{'.' * description[-1:].isalnum()} {opening} {_listed(words)}."


def _listed(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _tasks_with(tasks: Iterable[Task]) -> Counter[str]:
    return Counter(word for task in tasks for word in _words(task.prompt))


def _words(text: str) -> set[str]:
    """The telling words, without those that have a digit or an apostrophe beside them, which are mostly data."""
    found = (word for stretch in stretches(text.lower().replace("'", "_")) for word in words_of(stretch))
    long = {word for word in found if is_alphabetic(word) and len(word) >= (2 if is_unspaced(word) else 3)}
    return long.difference(STOP_WORDS)
