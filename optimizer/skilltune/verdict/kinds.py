"""Sorts a whole suite into kinds of task, so that a verdict can say where a change helped and where it harmed."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from skilltune.privacy import hide_private
from skilltune.sdk import Sdk
from skilltune.task_clusters import TASKS_PER_GROUP, TaskClusters
from skilltune.tasks import SPLITS, Task
from skilltune.tasks.templates import count_templates, masked
from skilltune.verdict.pairs import Kinds
from skilltune.words import STOP_WORDS, is_alphabetic, words

WORDS_IN_A_NAME = 2
LONGEST_NAME = 40
_PART = regex.compile(r"[\p{L}\p{M}\d]+")
_SPLIT = regex.compile(rf"(?i)(?<!\p{{L}})(?:{'|'.join(SPLITS)})(?!\p{{L}})[-_/. ]?")
_OF_REQUESTS = {True: "requests to load the skill", False: "off-topic requests"}


def find_kinds(tasks: Sequence[Task], sdk: Sdk) -> Kinds:
    """By their ids where those name kinds, as `paging-01` does, and otherwise by their prompts and solutions.

    A name holds only letters, digits, spaces and hyphens, so that it is plain text wherever it is shown.
    """
    attempted = [task for task in tasks if not task.is_request]
    requests = {task.id: _OF_REQUESTS[not task.is_off_topic] for task in tasks if task.is_request}
    if not attempted:
        return Kinds(requests)
    clusters = _by_likeness(attempted, sdk)
    return Kinds((_by_id(attempted) or clusters) | requests, count_templates(attempted), clusters)


def _by_id(tasks: Sequence[Task]) -> dict[str, str] | None:
    """The split in an id such as `val-paging-3` is no part of its kind."""
    stems = {task.id: _SPLIT.sub("", task.id.rstrip("0123456789")).strip("-_/. ") for task in tasks}
    distinct = set(stems.values())
    if not 1 < len(distinct) <= len(tasks) / TASKS_PER_GROUP:
        return None
    names = {stem: "-".join(_PART.findall(hide_private(stem)))[:LONGEST_NAME] or "other" for stem in distinct}
    return {task: names[stem] for task, stem in stems.items()}


def _by_likeness(tasks: Sequence[Task], sdk: Sdk) -> dict[str, str]:
    without_literals = [task.model_copy(update={"prompt": " ".join(masked(task.prompt))}) for task in tasks]
    group_of = TaskClusters(without_literals, {}, sdk).group_of.tolist()
    sizes, counts = Counter(group_of), defaultdict[int, Counter[str]](Counter)
    for task, group in zip(tasks, group_of, strict=True):
        counts[group].update(dict.fromkeys(_plain_words(task.prompt), 1))
    in_all = sum(counts.values(), Counter[str]())
    names: dict[int, str] = {}
    for group, size in sizes.items():
        others = max(1, len(tasks) - size)
        lead = {word: n / size - (in_all[word] - n) / others for word, n in counts[group].items() if n > 1}
        telling = sorted((word for word in lead if lead[word] >= 0.5), key=lambda word: (-lead[word], -len(word)))
        name = " ".join(word for word in lead if word in telling[:WORDS_IN_A_NAME])[:LONGEST_NAME]
        names[group] = name if name and name not in names.values() else f"kind {len(names) + 1}"
    return {task.id: names[group] for task, group in zip(tasks, group_of, strict=True)}


def _plain_words(prompt: str) -> list[str]:
    """A kind's name is published, so it takes no literal, and no capitalized name from within a sentence."""
    proper = set(words(" ".join(regex.findall(r"(?<=[\w,] +)\p{Lu}\w*", prompt))))
    plain = (word for word in masked(prompt) if is_alphabetic(word) and (len(word) > 2 or not word.isascii()))
    return [word for word in plain if word not in proper and word not in STOP_WORDS]
