import re

import pytest

import siftkit

FILLER = "The heap is mentioned in passing. " * 60
HITS = [
    {"url": f"u{number}", "title": "T", "date": None, "text": f"{FILLER}A heap overflow in Größe. {FILLER}"}
    for number in range(12)
]


def test_a_snippet_is_where_the_query_s_words_are():
    assert "heap overflow" in siftkit.render(HITS[:1], query="heap overflow", max_tokens=70)
    assert "Größe" in siftkit.render([{**HITS[0], "query": "GRÖSSE"}], max_tokens=70)
    assert siftkit.render(HITS[:1], max_tokens=70).startswith("[1] T | u0\n    The heap")


def test_snippets_shrink_before_hits_are_left_out():
    assert "[12]" in siftkit.render(HITS, max_tokens=700)


@pytest.mark.parametrize("fields", [(), ("url", "text")])
@pytest.mark.parametrize("budget", [1, 25, 200, 333, 1000])
def test_the_budget_holds_and_what_is_left_out_is_counted(fields, budget):
    text = siftkit.render(HITS, *fields, max_tokens=budget, count_tokens=len)
    assert len(text) <= budget
    if budget > 1:
        assert len(re.findall(r"\bu\d+", text)) + int(re.search(r"\((\d+) more not shown\)$", text)[1]) == 12


def test_tables():
    assert siftkit.render([{"site": "a", "count": 0}]) == "site | count\na | 0"
    assert siftkit.render([{"a": ["x", "y"], "b": None, "text": ""}], "a", "b") == "a | b\nx, y | None"
    assert siftkit.render([], "a") == "(no hits)"
    with pytest.raises(ValueError, match="no hit has the field 'cve'"):
        siftkit.render(HITS, "cve")


def test_a_page_cannot_forge_a_row_or_reach_the_terminal():
    assert siftkit.render([{"title": "a | b\n\x1b[2Jc"}], "title") == "title\na \\| b ?[2Jc"


def test_invisible_parts_of_words_are_not_shown_as_damage():
    assert siftkit.render([{"title": "a\u200cb\u200dc\xadd\x1b"}]) == "title\na\u200cb\u200dcd?"


@pytest.mark.parametrize(
    ("query", "decoy", "match"),
    [
        ("rotation", "", "Key rotation"),
        ("How are the keys rotated?", "How the rest are. ", "Key rotation"),
        ("cafe", "", "Café"),
        ("C#", "Plain C. ", "in C#"),
        ("is_some_and", "Some is new and old. ", "is_some_and"),
        ('"free after"', "After all, free it. ", "free after"),
        ("カーネル", "ルールとカードのネット。", "カーネル"),
        ("커널", "널리 커지다 ", "커널을"),
    ],
)
def test_a_hit_shows_its_match_without_being_told_the_query(query, decoy, match):
    padding = "Other words here. " * 30
    index = siftkit.Index([{"url": "u", "text": f"{decoy * 3}{padding * 3}{match} {padding}"}])
    hits = siftkit.retrieve(query, index=index)
    assert match in siftkit.render(hits, max_tokens=70)
    assert match in siftkit.render(hits, "text")


@pytest.mark.parametrize(
    ("keys", "label"),
    [
        ({"title": "a.py", "path": "a.py", "lines": [3, 9]}, "a.py:3-9"),
        ({"title": "Guide", "path": "a.pdf", "page": 4}, "Guide | a.pdf p.4"),
        ({"title": "Guide", "path": "a.md", "heading": "Guide > Keys", "lines": [3, 3]}, "Guide > Keys | a.md:3"),
        ({"url": "https://a.example/x", "path": "x", "lines": [1, 2]}, "https://a.example/x lines 1-2"),
    ],
)
def test_a_passage_is_cited_by_path_and_page_or_lines(keys, label):
    assert siftkit.render([{"url": "file:///notes/a", "text": "words", **keys}]) == f"[1] {label}\n    words"


def test_a_table_may_ask_for_a_page_that_these_files_lack():
    assert siftkit.render([{"path": "a", "lines": [1, 5]}], "lines", "page") == "lines | page\n1-5 | None"


@pytest.mark.parametrize("between", [" ", '","'])
@pytest.mark.parametrize("word", ["8.7.10", "_R_CHECK_FUTURE_FILE_TIMESTAMPS_", "Donaudampfschifffahrtsgesellschaft"])
def test_a_snippet_holds_only_whole_words(word, between):
    hit = {"url": "u", "text": between.join([word] * 200 + ["needle"] + [word] * 200), "query": "needle"}
    for budget in (170, 250, 380, 560):
        shown = siftkit.render([hit], max_tokens=budget, count_tokens=len).split("\n")[1]
        assert set(re.findall(r'[^\s",]+', shown)) == {"...", word, "needle"}


def test_the_dots_of_a_table_of_contents_are_shortened():
    assert siftkit.render([{"url": "u", "text": f"Keys{' .' * 30} 57"}]) == "[1] u\n    Keys ... 57"


def test_a_table_can_ask_for_the_place_of_any_hit():
    assert siftkit.render(HITS[:1], "path", "page") == "path | page\nu0 | None"
