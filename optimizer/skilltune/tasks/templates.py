"""Tells when the prompts of a suite are copies of one another, or a few templates with other literals."""

import json
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

import regex

from skilltune.tasks.task import Task
from skilltune.words import folded, is_unspaced, words

MOST_TEMPLATES = 100
LONGEST_SLOT = 3  # words

_MARK = "0"  # no word of a masked prompt has a digit
_LITERAL = regex.compile(
    r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|`[^`\n]*`|“[^”\n]*”|「[^」\n]*」|\[[^][]*\]|\{[^{}]*\}"""
    r"|[A-Za-z0-9]+(?:[._/:@-]+[A-Za-z0-9]+)+|[A-Za-z]*\d[A-Za-z\d]*"
)
# A sign, and what stands between two digits, are part of what is asked: -5 is not 5, and 1.5 is not 15.
_IN_A_NUMBER = regex.compile(r"(?<=\d)[\s\p{P}]+(?=\d)|(?<!\w)-(?=\d)")


def exact_question_of(task: Task) -> tuple[object, ...]:
    """The same for two tasks that an agent cannot tell apart, whatever their answers: prompt, setup and files."""
    return unicodedata.normalize("NFC", task.prompt).strip(), (task.setup or "").strip(), *sorted(task.files.items())


def question_of(task: Task) -> tuple[object, ...]:
    """The same for two tasks that differ only in their prompts' case, spacing or punctuation."""
    _, *inputs = exact_question_of(task)
    pieces = (regex.sub(r"[\s\p{P}\p{Cf}`]+", "", piece) for piece in _IN_A_NUMBER.split(folded(task.prompt)))
    answer = folded(json.dumps([task.expected, (task.check or "").split()], sort_keys=True, ensure_ascii=False))
    return " ".join(pieces), answer, task.should_trigger, *inputs


def masked(prompt: str) -> list[str]:
    """A prompt's words, with one mark for each run of numbers, names of files, quoted text and other literals."""
    return [word for word, _ in groupby(words(_LITERAL.sub(f" {_MARK} ", prompt)))]


def count_templates(tasks: Sequence[Task]) -> int | None:
    """How many templates the prompts follow. None unless they are few: at most one for every two tasks."""
    most = min(MOST_TEMPLATES, len(tasks) // 2)
    templates: list[tuple[str, ...]] = []
    for prompt in dict.fromkeys(tuple(masked(task.prompt)) for task in tasks):
        if not any(_fits(template, prompt) for template in templates):
            templates.append(prompt)
            if len(templates) > most:
                return None
    return len(templates) or None


def _fits(template: Sequence[str], prompt: Sequence[str]) -> bool:
    """Whether two prompts are of one template: they differ only in a few short places, which any words may fill."""
    ones, others = set(template), set(prompt)
    if 2 * len(ones & others) < len(ones | others):
        return False
    blocks = SequenceMatcher(None, template, prompt).get_opcodes()
    slots = (slot for how, a, b, c, d in blocks if how != "equal" for slot in (template[a:b], prompt[c:d]))
    # Without spaces, each character begins a word of ours, and a real word has two or so.
    return all(sum(0.4 if is_unspaced(word) else 1 for word in slot) <= LONGEST_SLOT for slot in slots)
