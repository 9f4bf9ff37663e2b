import re

import pytest

import siftkit


def pages(hits):
    return sorted(int(hit["url"][-1]) for hit in hits)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [1, 2, 3, 4]),
        ("HEAP", [1]),
        ("use after free", [1, 2, 4]),
        ('"use after free"', [1, 4]),
        ('"use after free" heap', [1]),
        ('"heap"', [1]),
        ('"parser CVE-2024-9001234"', []),
        ("heap parser", []),
        ("CVE-2024-900123", [1, 3]),
        ("CVE-2024-90012", []),
        ("8.7.1", [1, 4]),
        ("v8.7.1", [1, 4]),
        ("8.7", []),
        ("zlib 1.3", [4]),
    ],
)
def test_every_term_must_match_whole(index, query, expected):
    assert pages(siftkit.retrieve(query, index=index)) == expected


@pytest.mark.parametrize("query", ['"heap', "heap:(", "+heap^ [*]", 'heap ""', "\\heap~\x00", "heap? \ud800"])
def test_punctuation_is_ignored(index, query):
    assert pages(siftkit.retrieve(query, index=index)) == [1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"site": "b.example"}, [3, 4]),
        ({"site": "https://www.B.example/"}, [3, 4]),
        ({"source": "vendor"}, [1, 2]),
        ({"year": 2024}, [2, 3]),
        ({"year": 2024, "source": "vendor"}, [2]),
        ({"since": "2024-12-31"}, [3, 4]),
        ({"until": "2024-01-01"}, [1, 2]),
        ({"year": 2024, "since": "2024-06-01"}, [3]),
        ({"year": 2023, "since": "2024-06-01"}, []),
        ({"limit": 0}, []),
        ({"limit": 10**12}, [1, 2, 3, 4]),
    ],
)
def test_options_narrow_the_search(index, options, expected):
    assert pages(siftkit.retrieve("", index=index, **options)) == expected


def test_best_hit_comes_first_and_restrictions_apply_before_the_limit(index):
    best, second = siftkit.retrieve("CVE-2024-900123", index=index)
    assert (best["source"], second["source"]) == ("third-party", "vendor")
    assert best["score"] > second["score"]
    assert siftkit.retrieve("CVE-2024-900123", source="vendor", limit=1, index=index) == [second]


def test_ties_keep_the_order_of_the_documents():
    urls = [f"https://a.example/{number}" for number in range(50, 0, -1)]
    tied = siftkit.Index({"url": url, "text": "same"} for url in urls)
    assert [hit["url"] for hit in siftkit.retrieve("same", index=tied)] == urls[:10]
    assert [hit["url"] for hit in siftkit.retrieve("same", limit=None, index=tied)] == urls


def test_changing_a_hit_leaves_the_index_alone(index):
    siftkit.retrieve("heap", index=index)[0]["title"] = "changed"
    assert siftkit.retrieve("heap", index=index)[0]["title"] == "Heap bug"


def test_the_fictional_advisories_are_searched_only_on_request():
    with pytest.raises(ValueError, match=r"no index to search; pass index=.*:example:"):
        siftkit.retrieve("advisory")
    hits = siftkit.retrieve("", limit=None, index=":example:")
    assert {hit["source"] for hit in hits} == {"vendor", "third-party"}
    assert {tuple(hit) for hit in hits} == {("url", "title", "site", "date", "source", "text", "score", "query")}


def test_a_saved_index_may_be_named_by_its_path(tmp_path):
    siftkit.Index([{"url": "1", "text": "heap"}], path=tmp_path / "saved")
    assert pages(siftkit.retrieve("heap", index=tmp_path / "saved")) == [1]
    with pytest.raises(FileNotFoundError, match="index: no index in"):
        siftkit.retrieve("heap", index=str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "official"}, "'official'; choose from 'third-party', 'vendor'"),
        ({"site": "a"}, "'a'; choose from 'a.example', 'b.example'"),
        ({"site": ["a.example"]}, "unknown site ['a.example']"),
        ({"year": "2024"}, "such as 2024; got '2024'"),
        ({"site": "https://a.example/1"}, "unknown site 'https://a.example/1'"),
        ({"year": 24}, "such as 2024; got 24"),
        ({"year": [2023, 2024]}, "use since and until"),
        ({"since": "May"}, "since must be an ISO date"),
        ({"limit": -1}, "None for all hits; got -1"),
        ({"mode": "or"}, "'or'; choose from 'auto', 'all', 'any', 'dense', 'hybrid'"),
        ({"mode": "hybrid"}, "built with embed=True"),
    ],
)
def test_bad_options_are_named(index, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        siftkit.retrieve("heap", index=index, **options)


def test_arguments_of_the_wrong_type_are_named():
    with pytest.raises(TypeError, match="fanout"):
        siftkit.retrieve(["heap", "parser"])
    with pytest.raises(TypeError, match="must be an Index"):
        siftkit.retrieve("heap", index=[{"url": "u", "text": "heap"}])


def test_any_mode_ranks_by_whichever_words_match(index):
    hits = siftkit.retrieve("heap bug parser absent", mode="any", index=index)
    assert [hit["title"] for hit in hits] == ["Heap bug", "Parser"]
    assert siftkit.retrieve("heap bug parser absent", mode="any", year=2024, index=index) == hits[1:]


def test_stemming_is_a_choice_of_the_index():
    documents = [{"url": "1", "text": "the parsers crashed in 8.7.1"}, {"url": "2", "text": "the end"}]
    assert siftkit.retrieve("parser", index=siftkit.Index(documents)) == []
    stemmed = siftkit.Index(documents, stem="english")
    assert pages(siftkit.retrieve('"the parser crashes" 8.7.1', index=stemmed)) == [1]
    assert pages(siftkit.retrieve("the crashing", mode="any", index=stemmed)) == [1]
    assert pages(siftkit.retrieve("the", mode="any", index=stemmed)) == [1, 2]
    with pytest.raises(ValueError, match="a language such as 'english'"):
        siftkit.Index(documents, stem="klingon")
