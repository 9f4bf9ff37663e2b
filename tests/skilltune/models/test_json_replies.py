import pytest

from skilltune.models.json_replies import json_in, repaired_json


@pytest.mark.parametrize(
    ("reply", "values"),
    [
        (
            'Here {it} is:\n```json\n{"a": "two\nlines"}\n```\nor {"b": {"c": 1}}',
            [{"a": "two\nlines"}, {"b": {"c": 1}}],
        ),
        ('[{"a": 1}]', [[{"a": 1}], {"a": 1}]),
        ('{"a": "half \\ud83d"}', [{"a": "half ?"}]),
        ('{"verdicts": [{"met": true}, {"met": fa', [{"met": True}]),
        ("{'a': 1}", []),
        ('{"a":' * 2000, []),
    ],
    ids=["prose", "list", "surrogate", "cut off", "not json", "too deep"],
)
def test_only_whole_values_are_found(reply, values):
    assert list(json_in(reply)) == values


def test_values_inside_an_object_are_found_on_request():
    assert list(json_in('{"tasks": [1]}', nested=True)) == [{"tasks": [1]}, [1]]


def test_a_repair_completes_what_was_cut_off():
    assert repaired_json("{'answer': [1, 2,") == {"answer": [1, 2]}
