from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from skilltune.tasks import Task, assign_splits, tasks_needed_for


def tasks(count, **fields):
    return [Task(id=f"t{n}", prompt="p", expected=n, **fields) for n in range(count)]


def splits(suite, remembered=None):
    return {task.id: task.split for task in assign_splits(suite, remembered or {})}


def test_counts_are_exact_whatever_the_order():
    assert Counter(splits(tasks(100)).values()) == {"train": 40, "val": 30, "test": 30}
    assert splits(tasks(100)) == splits(tasks(100)[::-1])


def test_added_tasks_move_no_remembered_one():
    before = splits(tasks(20))
    after = splits(tasks(50), before)
    assert before.items() <= after.items()
    assert Counter(after.values()) == {"train": 20, "val": 15, "test": 15}


def test_a_given_split_beats_a_remembered_one():
    assert splits(tasks(1, split="test"), {"t0": "train"}) == {"t0": "test"}


def test_a_group_that_joins_a_training_task_is_for_training():
    assert set(splits(tasks(2, group="g"), {"t0": "test", "t1": "train"}).values()) == {"train"}


@given(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=30))
def test_groups_stay_whole(groups):
    suite = [Task(id=str(n), prompt="p", expected=n, group=group) for n, group in enumerate(groups)]
    assert len({(task.group, task.split) for task in assign_splits(suite, {})}) == len(set(groups))


def test_the_number_of_tasks_needed_is_the_smallest_that_does():
    needed = tasks_needed_for(5)
    assert [Counter(splits(tasks(count)).values())["val"] for count in (needed - 1, needed)] == [4, 5]
