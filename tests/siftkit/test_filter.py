import re

import pytest

import siftkit

HITS = [
    {"id": 1, "severity": "low", "tags": ["a"]},
    {"id": 2, "severity": "high", "tags": ["b"]},
    {"id": 3, "severity": None},
]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"severity": "high"}, [2]),
        ({"severity": "highest"}, []),
        ({"severity": ["high", "low"]}, [1, 2]),
        ({"severity": {"low"}}, [1]),
        ({"severity": None}, [3]),
        ({"severity": "high", "id": 1}, []),
        ({"tags": ["b"]}, [2]),
        ({"tags": "a"}, [1]),
        ({"id": ["1", 1]}, [1]),
        ({"id": range(2, 9)}, [2, 3]),
    ],
)
def test_fields_must_equal_the_value_or_one_of_them(fields, expected):
    assert [hit["id"] for hit in siftkit.filter(HITS, **fields)] == expected


def test_predicate_combines_with_fields():
    assert siftkit.filter(iter(HITS), lambda hit: hit["id"] > 1, severity=["low", "high"]) == [HITS[1]]


def test_an_unknown_field_is_an_error_unless_there_are_no_hits():
    with pytest.raises(ValueError, match="'cve'; choose from id, severity, tags"):
        siftkit.filter(HITS, cve="CVE-2024-900123")
    assert siftkit.filter([], cve="CVE-2024-900123") == []


def test_a_predicate_must_be_callable():
    with pytest.raises(TypeError, match="field=value"):
        siftkit.filter(HITS, "high")


@pytest.mark.parametrize("hits", [HITS[0], "text", None, ["text"], len])
def test_anything_but_hits_is_refused(hits):
    with pytest.raises(TypeError, match="as retrieve returns"):
        siftkit.filter(hits)


@pytest.mark.parametrize("fields", [{"id": "2"}, {"id": {"$gt": 1}}, {"id": bool}, {"tags": [re.compile("a")]}])
def test_a_value_that_nothing_could_equal_is_an_error(fields):
    with pytest.raises(TypeError, match=r"has values such as .* lambda hit"):
        siftkit.filter(HITS, **fields)


def test_choices_may_come_from_a_generator_and_numbers_of_any_type():
    assert siftkit.filter(HITS, id=(number for number in (3, 1.0))) == [HITS[0], HITS[2]]


def test_the_year_of_a_date_is_a_field_for_every_primitive(index):
    hits = siftkit.dedupe(siftkit.filter(siftkit.retrieve("", index=index), year=[2023, 2024]), "year")
    assert siftkit.render(hits, "year") == "year\n2023\n2024"


def test_a_year_cannot_be_asked_of_hits_without_dates():
    with pytest.raises(ValueError, match="no hit has a date"):
        siftkit.filter([{"date": None}], year=2024)
