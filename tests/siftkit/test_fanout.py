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


def test_searches_the_default_index(monkeypatch):
    monkeypatch.setenv("SIFTKIT_INDEX", ":example:")
    assert siftkit.fanout([""]) == siftkit.retrieve("") != []


def test_errors_reach_the_caller(index):
    with pytest.raises(ValueError, match="unknown source"):
        siftkit.fanout(["heap"], source="official", index=index)


@pytest.mark.parametrize("queries", ["heap", None, ["heap", 1], {"name": "heap"}])
def test_queries_must_be_a_list_of_strings(index, queries):
    with pytest.raises(TypeError, match="list of strings"):
        siftkit.fanout(queries, index=index)


def test_each_fills_templates_and_sets_options(index):
    hits = siftkit.fanout("{word}", each={"word": ["free", "8.7.1"], "year": [2023, 2025]}, index=index)
    assert [(hit["word"], hit["year"], hit["title"]) for hit in hits] == [
        ("free", 2023, "Heap bug"),
        ("free", 2025, "Use-after-free"),
        ("8.7.1", 2023, "Heap bug"),
        ("8.7.1", 2025, "Use-after-free"),
    ]


def test_thin_groups_can_be_searched_again(index):
    rows = siftkit.aggregate(siftkit.retrieve("heap", index=index), "site", year=[2023, 2024])
    (hit,) = siftkit.fanout("free", each=siftkit.filter(rows, count=0), index=index)
    assert (hit["title"], "count" in hit) == ("Parser", False)


def test_one_failure_does_not_lose_the_rest(index, traced):
    with pytest.warns(UserWarning, match=r"1 of 3 failed, .*c\.example.*unknown site"):
        hits = siftkit.fanout("heap", each={"site": ["c.example", "a.example", "b.example"]}, index=index)
    assert [hit["title"] for hit in hits] == ["Heap bug"]
    assert traced() == ["fanout(['heap']): 3 queries, 1 empty (1 failed) -> 1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"each": {"word": ["a"], "yeer": [2024]}}, "'yeer' is not an option"),
        ({"each": [{"yeer": 2024}]}, "no key is"),
        ({"each": {"year": [2024]}}, "each has no 'word'"),
        ({"each": {"word": "heap"}}, "must be a list"),
        ({"each": ["heap"]}, "dict of lists"),
        ({"vendor": "a"}, "'vendor' is not an option"),
    ],
)
def test_bad_options_are_named(index, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        siftkit.fanout(["{word}"], index=index, **options)


def test_each_query_is_a_call_of_retrieve(index, monkeypatch):
    # A task whose `uses` names retrieve must accept a fanout.
    monkeypatch.setattr(siftkit.retrieval, "retrieve", lambda query, **options: [{"text": query}])
    assert [hit["text"] for hit in siftkit.fanout(["a", "b"], index=index)] == ["a", "b"]
