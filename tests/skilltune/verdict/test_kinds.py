from collections import Counter
from pathlib import Path

import pytest

from skilltune.sdk import Sdk
from skilltune.tasks import Task, assign_splits, load_tasks
from skilltune.verdict.kinds import find_kinds

UNLIKE = [
    "Why does my upload stall once the token has expired?",
    "Write a retry loop around the client, with jitter.",
    "Give the names of all buckets that nobody owns.",
    "I need last week's invoices as one PDF.",
    "How many regions are there?",
    "Turn this callback into a coroutine, keeping its errors.",
    "Which setting makes logging quieter?",
    "Copy every file over a gigabyte to cold storage.",
]


def kinds_of(prompts, name=lambda number: f"t{number}"):
    tasks = [Task(id=name(n), prompt=prompt, expected=n) for n, prompt in enumerate(prompts)]
    return find_kinds(assign_splits(tasks, {}), Sdk())


def tickets(verb, count=8):
    return [f"{verb} the ticket {n} of Acme for ann{n}@corp.example." for n in range(count)]


def test_the_bundled_example_is_seven_kinds_in_a_few_templates():
    kinds = find_kinds(list(load_tasks(Path(__file__).parents[3] / "evals/tasks.jsonl").values()), Sdk())
    names = ["severity", "fix", "url", "release", "count", "fixes", "weakness"]
    assert (Counter(kinds.of.values()), kinds.templates) == (dict.fromkeys(names, 24), 24)


@pytest.mark.parametrize(
    "name", [lambda n: f"t{n}", str, lambda n: f"{n * 7919:x}z", lambda n: f"{('val', 'test')[n % 2]}-{n}"]
)
def test_where_ids_name_no_kinds_the_prompts_do(name):
    kinds = kinds_of(tickets("Delete") + tickets("Search"), name)
    assert list(kinds.of.values()) == ["delete"] * 8 + ["search"] * 8


def test_a_name_holds_no_markup_and_nothing_private():
    assert set(kinds_of(tickets("Find"), lambda n: f"<b>*a*</b> #{n}" if n < 4 else f"@x_{n}").of.values()) == {
        "b-a-b",
        "x",
    }
    hidden = [f'Bill Globex at "Elm Street", globex.example, case {n}.' for n in range(8)]
    assert set(kinds_of(hidden + tickets("Find")).of.values()) == {"bill case", "find ticket"}


@pytest.mark.parametrize(
    ("prompts", "templates"),
    [
        (tickets("Find"), 1),
        (
            [
                f"Count the {what} in the table of {what} that were added today."
                for what in ("cats", "red cars", "keys")
            ],
            1,
        ),
        ([f"\u8ba2\u5355{n}\u7684\u91d1\u989d\u662f\u591a\u5c11" for n in range(6)], 1),
        ([f"请查询{city}今天下午的天气和气温是多少" for city in ("乌鲁木齐", "呼和浩特", "哈尔滨")], 1),
        (UNLIKE, None),
        (
            [
                f"{prompt} Use the library, write one short program, and answer with the value alone, as JSON."
                for prompt in UNLIKE
            ],
            None,
        ),
    ],
)
def test_templates_are_counted_only_where_they_are_few(prompts, templates):
    assert kinds_of(prompts).templates == templates
