import pytest

from skilltune.tasks import match_answer


@pytest.mark.parametrize(
    ("answer", "expected", "match", "score"),
    [
        (0.1 + 0.2, 0.3, "exact", 1),
        (0.301, 0.3, "exact", 0),
        (3.0, 3, "exact", 1),
        (10_000_001, 10_000_000, "exact", 0),
        (10_000_001.0, 10_000_000, "exact", 0),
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
    ],
)
def test_scores(answer, expected, match, score):
    assert match_answer(answer, expected, match) == score
