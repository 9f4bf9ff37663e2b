from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.errors import InputError
from skilltune.tasks import Task, assign_splits


def tasks(count, **fields):
    return [Task(id=f"t{n}", prompt="p", expected=n, **fields) for n in range(count)]


def splits(suite, remembered=None):
    return {task.id: task.split for task in assign_splits(suite, remembered or {})}


def asking(*prompts, **fields):
    return [Task(id=f"q{n}", prompt=prompt, expected=25, **fields) for n, prompt in enumerate(prompts)]


def test_the_shares_hold_in_a_large_suite_whatever_the_order():
    counts = Counter(splits(tasks(3000)).values())
    assert counts == pytest.approx({"train": 1200, "val": 900, "test": 900}, rel=0.06)
    assert splits(tasks(100)) == splits(tasks(100)[::-1])


def test_every_release_deals_the_same_ids_alike():
    assert " ".join(splits(tasks(8)).values()) == "val val val train val test train train"


@given(st.sets(st.integers(0, 59)))
def test_a_clone_that_remembers_nothing_agrees_whatever_was_added(present):
    suite = tasks(60)
    assert splits([suite[n] for n in present]).items() <= splits(suite).items()


def test_what_a_workspace_remembers_stays():
    remembered = {f"t{n}": "val" for n in range(20)}
    assert splits(tasks(50), remembered) == splits(tasks(50)) | remembered


def test_a_given_split_beats_a_remembered_one():
    assert splits(tasks(1, split="test"), {"t0": "train"}) == {"t0": "test"}


def test_a_group_that_joins_a_training_task_is_for_training():
    assert set(splits(tasks(2, group="g"), {"t0": "test", "t1": "train"}).values()) == {"train"}


@given(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=30))
def test_groups_stay_whole(groups):
    suite = [Task(id=str(n), prompt="p", expected=n, group=group) for n, group in enumerate(groups)]
    assert len({(task.group, task.split) for task in assign_splits(suite, {})}) == len(set(groups))


@pytest.mark.parametrize(
    "copies",
    [
        (
            "What is the page size?",
            "what is the PAGE size",
            " What  is the page-size ?!",
            "What is the\npagesize\u2026",
        ),
        ("\u9875\u9762\u5927\u5c0f\u662f\u591a\u5c11\uff1f", "\u9875\u9762 \u5927\u5c0f\uff0c\u662f\u591a\u5c11"),
        ("Caf\u00e9 `size`", "cafe\u0301 size"),
    ],
)
def test_prompts_that_differ_in_case_spacing_or_punctuation_are_one_task(copies):
    dealt = assign_splits(asking(*copies), {})
    assert len({task.unit for task in dealt}) == 1
    assert {task.split for task in dealt} == set(splits(asking(copies[0])).values())


@pytest.mark.parametrize(
    "prompts", [("Round 2.5", "Round 25"), ("Add 1, 23", "Add 12, 3"), ("a + b", "a = b"), ("Is -5 in?", "Is 5 in?")]
)
def test_other_numbers_and_operators_make_other_tasks(prompts):
    assert [task.group for task in assign_splits(asking(*prompts), {})] == [None, None]


def test_another_check_makes_another_task():
    suite = [Task(id=sign, prompt=f"Return a{sign}b", check=f"assert f(6, 3) == 6 {sign} 3") for sign in "*/"]
    assert [task.group for task in assign_splits(suite, {})] == [None, None]


def test_copies_join_the_groups_that_they_are_in():
    groups = zip(asking("One?", "Two?", "one", "Three?"), "abbc", strict=True)
    suite = [task.model_copy(update={"group": group}) for task, group in groups]
    assert [task.group for task in assign_splits(suite, {})] == ["a", "a", "a", "c"]


def test_a_copy_of_a_training_task_cannot_be_held_out():
    first, second = asking("What size?", "what size")
    assert set(splits([first, second], {"q0": "test", "q1": "train"}).values()) == {"train"}
    with pytest.raises(InputError, match="'q1' is in 'val' and 'q0' in 'train'"):
        splits([first.model_copy(update={"split": "train"}), second.model_copy(update={"split": "val"})])
