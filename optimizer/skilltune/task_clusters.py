"""Groups tasks by how alike they are. The search aims edits at a group, and a verdict looks for losses in one."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from skilltune.sdk import Sdk, symbols_used
from skilltune.sdk.syntax import parse_leniently
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.words import words

MOST_GROUPS = 12
TASKS_PER_GROUP = 4
# A smaller group cannot both give examples and screen them, so it earns no silhouette.
USEFUL_GROUP = 6
# Clustering compares every pair.
MOST_CLUSTERED = 600

# A failing agent's error says less about the task than its prompt or working code does.
_WEIGHTS = {"prompt": 1.0, "code": 1.5, "error": 0.25}


class TaskClusters:
    """Groups of like tasks. In a large suite a sample is clustered, and each other task joins its closest group."""

    def __init__(self, tasks: Sequence[Task], first_rollouts: Mapping[str, Rollout], sdk: Sdk) -> None:
        self._views = [_views(task, first_rollouts.get(task.id), sdk) for task in tasks]
        shuffled = np.random.default_rng(0).permutation(len(tasks))
        sample, others = np.sort(shuffled[:MOST_CLUSTERED]), shuffled[MOST_CLUSTERED:]
        self._terms = {name: _TfIdf([self._views[task][name] for task in sample]) for name in _WEIGHTS}
        vectors = self._vectors(sample)
        between = np.clip(vectors @ vectors.T, 0, 1)
        labels = _cluster(1 - between)
        self.groups = int(labels.max()) + 1
        means = np.array([vectors[labels == group].mean(0) for group in range(self.groups)])
        centres = _unit_rows(means)
        self.between_groups: NDArray[np.float64] = np.clip(centres @ centres.T, 0, 1)
        np.fill_diagonal(self.between_groups, 1)
        self._closeness = np.zeros((self.groups, len(tasks)))  # of each task to a group's members, on average
        self._closeness[:, sample] = [between[labels == group].mean(0) for group in range(self.groups)]
        for start in range(0, len(others), MOST_CLUSTERED):
            batch = others[start : start + MOST_CLUSTERED]
            self._closeness[:, batch] = means @ self._vectors(batch).T
        self.group_of: NDArray[np.intp] = self._closeness.argmax(0)
        self.group_of[sample] = labels

    @cached_property
    def between_tasks(self) -> NDArray[np.float64]:
        """For a few tasks only, since it has an entry for every pair."""
        vectors = self._vectors(np.arange(len(self._views)))
        return np.asarray(np.clip(vectors @ vectors.T, 0, 1))

    def members(self, group: int) -> list[int]:
        return [int(task) for task in np.flatnonzero(self.group_of == group)]

    def nearest(self, group: int, at_least: int) -> list[int]:
        """The group's tasks, then their closest neighbours until there are enough."""
        members = self.group_of == group
        closeness = np.where(members, 2, self._closeness[group])
        return [int(task) for task in np.argsort(-closeness, kind="stable")[: max(at_least, members.sum())]]

    def across_groups(self, tasks: Sequence[int]) -> list[int]:
        """The same tasks, taken from each group in turn."""
        seen = [0] * self.groups
        turn = {}
        for task in tasks:
            turn[task] = seen[self.group_of[task]]
            seen[self.group_of[task]] += 1
        return sorted(tasks, key=turn.__getitem__)

    def _vectors(self, tasks: NDArray[np.intp]) -> NDArray[np.float64]:
        parts = (
            weight**0.5 * _unit_rows(self._terms[name].vectors([self._views[task][name] for task in tasks]).toarray())
            for name, weight in _WEIGHTS.items()
        )
        return _unit_rows(np.hstack(list(parts)))


def word_overlap(texts: Sequence[str], others: Sequence[str]) -> NDArray[np.float64]:
    """From 0 to 1, with a row for each of `texts`."""
    documents = [_words(text) for text in (*texts, *others)]
    vectors, count = _TfIdf(documents).vectors(documents), len(texts)
    lengths = np.maximum(np.sqrt(vectors.power(2).sum(1)), 1e-12)
    return np.asarray((vectors[:count] @ vectors[count:].T).toarray() / np.outer(lengths[:count], lengths[count:]))


def _views(task: Task, rollout: Rollout | None, sdk: Sdk) -> dict[str, list[str]]:
    tried = "\n".join(rollout.code) if rollout else ""
    working = task.solution or (tried if rollout and rollout.status == "passed" else "")
    # What the code copies from the prompt is the task's data, such as a table's name, and says nothing of its kind.
    data = set(_words(" ".join(_string_literals(working)))) & set(_words(task.prompt))
    code = [word for word in _words(working) if word not in data]
    return {
        "prompt": [*(w for w in _words(task.prompt) if w not in data), f"answer is {type(task.answers[0]).__name__}"],
        "code": [*code, *map(" ".join, pairwise(code)), *symbols_used(sdk, working or tried), *task.uses],
        "error": [*rollout.quality.errors, *rollout.quality.missing_names] if rollout else [],
    }


def _string_literals(code: str) -> list[str]:
    constants = (node.value for node in ast.walk(parse_leniently(code)) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _words(text: str) -> list[str]:
    """Numbers are masked: tasks that differ only in an id or a year are alike."""
    return words(re.sub(r"\d+", "0", text))


class _TfIdf:
    """Weighs a term by how few of the documents have it."""

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        counts = Counter(term for document in documents for term in set(document))
        # A term of one task alone links it to no other.
        terms = sorted(term for term, n in counts.items() if n > 1)
        self._column = {term: index for index, term in enumerate(terms)}
        self._weights = np.array([np.log((1 + len(documents)) / counts[term]) for term in terms])

    def vectors(self, documents: Sequence[Sequence[str]]) -> sparse.csr_array[np.float64]:
        rows = [sorted({self._column[term] for term in document if term in self._column}) for document in documents]
        columns, starts = np.fromiter(chain(*rows), np.intp), np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((self._weights[columns], columns, starts), shape=(len(rows), len(self._column)))


def _unit_rows(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12))


def _cluster(distances: NDArray[np.float64]) -> NDArray[np.intp]:
    """Average linkage, cut at the number of groups with the best silhouette."""
    most = min(MOST_GROUPS, len(distances) // TASKS_PER_GROUP)
    if most < 2:
        return np.zeros(len(distances), dtype=np.intp)
    np.fill_diagonal(distances, 0)
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    cuts = [np.unique(hierarchy.fcluster(tree, n, "maxclust"), return_inverse=True)[1] for n in range(2, most + 1)]
    return max(cuts, key=lambda labels: _silhouette(distances, labels))


def _silhouette(distances: NDArray[np.float64], labels: NDArray[np.intp]) -> float:
    membership = np.eye(labels.max() + 1)[labels]
    sizes = membership.sum(0)
    if len(sizes) == 1:
        return 0.0
    totals = distances @ membership
    inside = (totals * membership).sum(1) / np.maximum(sizes[labels] - 1, 1)
    outside = np.where(membership, np.inf, totals / sizes).min(1)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
    return float(np.where(sizes[labels] >= USEFUL_GROUP, widths, 0).mean())
