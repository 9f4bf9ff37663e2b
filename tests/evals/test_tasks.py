import json
import re
from collections import Counter

import pytest

from evals.build import TASKS_FILE

TASKS = [json.loads(line) for line in TASKS_FILE.read_text().splitlines()]
KINDS = ("severity", "fix", "url", "release", "count", "fixes", "weakness")


@pytest.fixture(autouse=True)
def example_index(monkeypatch):
    monkeypatch.setenv("SIFTKIT_INDEX", ":example:")


def of_kind(kind):
    return [task for task in TASKS if task["id"].startswith(f"{kind}-")]


def solves(program, task):
    printed = []
    exec(program, {"print": printed.append})
    (answer,) = printed
    return (sorted(answer) if task.get("match") == "unordered" else answer) == task["expected"]


def test_every_solution_gives_the_expected_answer():
    assert [task["id"] for task in TASKS if not solves(task["solution"], task)] == []


@pytest.mark.parametrize("kind", ["severity", "fix", "url"])
def test_taking_the_top_hit_of_any_source_is_often_wrong(kind):
    right = [solves(task["solution"].replace(', source="vendor"', ""), task) for task in of_kind(kind)]
    assert right.count(False) >= len(right) / 3


@pytest.mark.parametrize("kind", KINDS)
def test_splits_have_fixed_sizes(kind):
    assert Counter(task["split"] for task in of_kind(kind)) == {"train": 14, "val": 4, "test": 6}


@pytest.mark.parametrize("kind", KINDS)
def test_no_constant_guess_scores_well(kind):
    tasks = of_kind(kind)
    assert all(task["expected"] for task in tasks)
    assert max(Counter(str(task["expected"]) for task in tasks).values()) <= len(tasks) / 4
    for split in ("train", "val", "test"):
        answers = Counter(str(task["expected"]) for task in tasks if task["split"] == split)
        assert max(answers.values()) <= answers.total() / 3


def test_no_two_tasks_ask_the_same_thing():
    for key in ("id", "prompt", "solution"):
        assert len({task[key] for task in TASKS}) == len(TASKS)


def test_no_cve_is_in_two_tasks():
    cves = [cve for task in TASKS for cve in set(re.findall(r"CVE-\d+-\d+", json.dumps(task)))]
    assert len(cves) == len(set(cves)) > 0


def test_prompts_name_no_sdk_function():
    names = re.compile(r"siftkit|retrieve|fanout|filter|dedupe|parse_fields", re.IGNORECASE)
    assert [task["id"] for task in TASKS if names.search(task["prompt"])] == []
