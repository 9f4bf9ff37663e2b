import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from skilltune.checks.leaks import LeakDetector
from skilltune.tasks import Task, match_answer, pairing
from skilltune.tasks.equality import same


@pytest.mark.parametrize(
    ("answer", "expected", "match", "score"),
    [
        (0.1 + 0.2, 0.3, "exact", 1),
        (0.301, 0.3, "exact", 0),
        (3.0, 3, "exact", 1),
        (10_000_001, 10_000_000, "exact", 0),
        (10_000_001.0, 10_000_000, "exact", 0),
        (1234568.89, 1234567.89, "exact", 0),
        (1234567.54, 1234567.5, "exact", 0),
        (1234567.8900000004, 1234567.89, "exact", 1),
        (1_700_000_000_001, 1_700_000_000_000.0, "exact", 0),
        (1.7e15 + 1, 1_700_000_000_000_000, "exact", 0),
        (0, 1e-10, "exact", 0),
        (1e-10, 0, "exact", 0),
        (2e-20, 1e-20, "exact", 0),
        (0.1 + 0.2 - 0.3, 0, "exact", 1),
        (0.1234568, 0.1234567, "exact", 0),
        (3.14159265, 3.141593, "exact", 1),
        ([1 / 3, 1 / 6], [0.166667, 0.333333], "unordered", 1),
        (0.333334, 0.333333, "exact", 0),
        (0.3333333, 1 / 3, "exact", 1),
        (0.10000000149011612, 0.1, "exact", 1),
        ([123.44999694824219], [123.45], "unordered", 1),
        (123.44999, 123.45, "exact", 0),
        (1234567.875, 1234567.89, "exact", 0),
        (10**23, 1e23, "exact", 1),
        ("Infinity", 1e308, "exact", 0),
        ("ab", "   ab", "exact", 0),
        ("   ab\n", "   ab", "exact", 1),
        ("ab", "ab\n", "exact", 1),
        ({"Zu\u0308rich": ["e\u0301"]}, {"Z\u00fcrich": ["\u00e9"]}, "exact", 1),
        ({"Z\u00fcrich": 1}, {"Zu\u0308rich": 1}, "unordered", 1),
        ("x2", "x\u00b2", "exact", 0),
        ("{10, 9}", [9, 10], "exact", 1),
        ("{1: 2}", {"1": 2}, "f1", 1),
        ([1, True], [True, 1.0], "unordered", 1),
        ([1, 1], [True, 1], "unordered", 0),
        ([1.0000004, 1.0], [1.0, 1.00000080000001], "unordered", 1),
        ([[0] * 9], [[{"$any": [0, 1]}] * 9], "unordered", 1),
        (10**400, 1.5, "exact", 0),
        (True, 1, "exact", 0),
        (None, 0, "exact", 0),
        ("high\n", "high", "exact", 1),
        ("High", "high", "exact", 0),
        (1.1, "1.10", "exact", 0),
        ("3", 3, "exact", 1),
        ('{"a": [1, null]}', {"a": [1, None]}, "exact", 1),
        ("{1: (2, 3)}", {"1": [2, 3]}, "exact", 1),
        ({"a": 1, "b": 2}, {"a": 1}, "exact", 0),
        ([2, 1], [1, 2], "exact", 0),
        ([2, 1], [1, 2], "unordered", 1),
        ([1, 1, 2], [1, 2], "unordered", 0),
        ("ab", ["a", "b"], "unordered", 0),
        ([], [], "f1", 1),
        ([], [1], "f1", 0),
        ([1, 2, 9], [1, 2, 3, 4, 5], "f1", 0.5),
        ([1, 1, 1], [1], "f1", 0.5),
        ([{"id": 1, "v": "a"}, {"id": 2, "v": "x"}], [{"v": "a", "id": 1}, {"v": "b", "id": 2}], "f1", 0.5),
        ({"a": 1, "b": 0}, {"a": 1, "b": 2}, "f1", 0.5),
        ("1.10", {"$any": ["2.0", "1.10"]}, "exact", 1),
        ("3", {"$any": ["three", 3]}, "exact", 1),
        (["a", "b"], {"$any": ["a", "b"]}, "exact", 0),
        ({"$any": ["a"]}, {"$any": ["a"]}, "exact", 0),
        ({"k": "b", "j": 0}, {"k": {"$any": ["a", "b"]}, "j": 1}, "f1", 0.5),
        ([1], {"$any": [[2], [1, 3, 4]]}, "f1", 0.5),
        ([], [{"$any": [1, 2]}], "f1", 0),
        ([["x", 1], ["x", 2]], [{"$any": [["x", 1], ["x", 2]]}, ["y", 1]], "f1", 0.5),
        (["a", "b"], [{"$any": ["a", "b"]}, {"$any": ["a", "c"]}], "unordered", 1),
    ],
)
def test_scores(answer, expected, match, score):
    assert match_answer(answer, expected, match) == score


LEAVES = st.sampled_from(
    [None, True, 0, 1e-13, -1e-13, 1, 1.0, 1.0000004, 1.00000080000001, 10**400, 2**60, 2.0**60, "a", " a", "None"]
)
ROWS = LEAVES | st.lists(LEAVES, max_size=2) | st.dictionaries(st.sampled_from("jk"), LEAVES)
CHOICES = st.lists(ROWS, min_size=1, max_size=2).map(lambda options: {"$any": options})


@given(st.lists(ROWS, min_size=1), st.lists(ROWS | CHOICES | st.lists(CHOICES, max_size=2), min_size=1))
def test_as_many_rows_are_paired_as_by_comparing_each_with_each(answer, expected):
    fits = [[same(row, other) for other in expected] for row in answer]
    most = sum(fits[row][other] for row, other in zip(*linear_sum_assignment(fits, maximize=True), strict=True))
    assert pairing.count_pairs(answer, expected) == most


@pytest.mark.parametrize("match", ["unordered", "f1"])
@pytest.mark.parametrize(
    "row",
    [
        lambda n, _: f"item {n}",
        lambda n, _: n % 2,
        lambda n, _: 10**18 + n,
        lambda n, noise: {"x": n % 30 / 7 + noise, "y": n // 30 / 7 + noise},
        lambda n, noise: 1 + n * 9e-7 + noise,
        lambda n, noise: n if noise else {"$any": [n, n + 1]},
    ],
)
def test_a_row_is_compared_with_only_a_few_others(monkeypatch, match, row):
    compared = []
    monkeypatch.setattr(pairing, "same", lambda *pair: compared.append(pair) or same(*pair))
    answer, expected = [row(n, 1e-15) for n in reversed(range(900))], [row(n, 0) for n in range(900)]
    assert match_answer(answer, expected, match) == 1
    assert len(compared) <= 3 * 900


@pytest.mark.parametrize("expected", [{"$any": []}, [{"$any": "ab"}], {"$any": [1], "else": 2}])
def test_malformed_alternatives_are_refused(expected):
    with pytest.raises(ValueError, match="takes a list of one or more values"):
        Task(id="a", prompt="?", expected=expected)


def test_one_alternative_is_enough_to_leak():
    task = Task(id="a", prompt="Which release?", expected={"$any": ["115.3.1", "118.0.1"]})
    assert LeakDetector([task], "").answered_by("Try 118.0.1.") == ["a"]
