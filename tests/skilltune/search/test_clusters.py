import json
import tracemalloc
from pathlib import Path

import numpy as np

from skilltune.sdk import Sdk, read_sdk
from skilltune.search.effect_model import EffectModel
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task

EVALS = Path(__file__).parents[3] / "evals"


def kinds_by_group(suite):
    tasks = [Task(**fields) for fields in map(json.loads, suite.read_text().splitlines()) if fields["split"] == "train"]
    clusters = TaskClusters(tasks, {}, read_sdk(EVALS, []))
    kinds = [task.id.partition("-")[0] for task in tasks]
    return [{k for k, of in zip(kinds, clusters.group_of, strict=True) if of == g} for g in range(clusters.groups)]


def test_a_literal_that_is_not_from_the_prompt_tells_kinds_apart():
    assert [len(kinds) for kinds in kinds_by_group(EVALS / "tasks.jsonl")] == [1] * 7


def test_tasks_are_not_alike_for_naming_the_same_table():
    assert max(map(len, kinds_by_group(EVALS / "sqlite_example/tasks.jsonl"))) <= 2


def test_tasks_in_a_script_without_spaces_are_grouped_by_their_words():
    kinds = ["请把{}这张发票的金额加起来", "查一下{}明天会不会下雨"]
    tasks = [Task(id=kind + name, prompt=kind.format(name), expected=1) for kind in kinds for name in "甲乙丙丁戊己"]
    groups = TaskClusters(tasks, {}, Sdk()).group_of
    assert len({*groups[:6]}) == len({*groups[6:]}) == 1 < len({*groups})


def test_a_large_suite_is_grouped_and_modelled_in_little_memory():
    kinds = ["sum the invoice", "rename a column", "plot some points"]
    tasks = [Task(id=str(n), prompt=f"{kinds[n % 3]} {n}", expected=1) for n in range(6000)]
    tracemalloc.start()
    try:
        clusters = TaskClusters(tasks, {}, Sdk())
        model = EffectModel(clusters)
        model.add("edit", aimed_at=0)
        model.observe(0, ["edit"], 1)
        model.draw(np.random.default_rng(0))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(tasks) ** 2  # not even a byte for each pair
    assert len({(n % 3, g) for n, g in enumerate(clusters.group_of)}) == 3
    assert clusters.groups == 3
