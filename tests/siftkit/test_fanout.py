import pytest

import siftkit


def test_hits_are_flat_tagged_and_in_query_order(index):
    hits = siftkit.fanout(["parser", "absent", "heap", "bug"], index=index)
    assert [(hit["query"], hit["title"]) for hit in hits] == [
        ("parser", "Parser"),
        ("heap", "Heap bug"),
        ("bug", "Heap bug"),
    ]


def test_options_apply_to_each_query(index):
    hits = siftkit.fanout(["", "8.7.1"], source="third-party", limit=1, index=index)
    assert [hit["title"] for hit in hits] == ["Copy", "Use-after-free"]


def test_searches_the_default_index():
    assert siftkit.fanout([""]) == [{**hit, "query": ""} for hit in siftkit.retrieve("")]


def test_errors_reach_the_caller(index):
    with pytest.raises(ValueError, match="unknown source"):
        siftkit.fanout(["heap"], source="official", index=index)


def test_one_string_is_not_searched_letter_by_letter(index):
    with pytest.raises(TypeError, match="list of strings"):
        siftkit.fanout("heap", index=index)
