import warnings

import pytest

import siftkit

TEXTS = {
    "keys": "Key rotation happens every 90 days.",
    "faq": "How does it work? What is it for?",
    "old": "CVE-2024-900123 is a heap overflow, fixed in 8.7.1.",
    "new": "CVE-2024-900124 is a heap overflow in the parser.",
    "ja": "カーネルの設定を変更する方法",
    "ja2": "ネットのルールとカード",
    "zh": "配置内核参数",
    "ko": "커널을 설치합니다",
    "th": "ฉันเรียนภาษาไทยทุกวัน",
}


@pytest.fixture(scope="module", params=[None, "english"])
def find(request):
    index = siftkit.Index(({"url": url, "text": text} for url, text in TEXTS.items()), stem=request.param)
    return lambda query, **options: siftkit.retrieve(query, index=index, **options)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How often are the keys rotated?", ["keys"]),
        ("how does one rotate keys", ["keys"]),
        ("What is the capital of Peru?", []),
        ("Which release fixed the overflow CVE-2024-900124?", ["new"]),
        ("Is CVE-2024-900123 fixed, and CVE-2024-900124?", ["old", "new"]),
        ("カーネルはどこで設定できますか?", ["ja"]),
        ("内核怎么配置\uff1f", ["zh"]),
        ("커널은 어떻게 설치하나요?", ["ko"]),
        ("ใครสอนภาษาไทย?", ["th"]),
    ],
)
def test_a_question_finds_its_pages(find, question, expected):
    with warnings.catch_warnings(action="error"):
        assert [hit["url"] for hit in find(question)] == expected


@pytest.mark.parametrize(
    ("query", "expected"), [("key rotation schedule", "keys"), ("heap overflow patch 8.7.1", "old"), ("커널이", "ko")]
)
def test_keywords_that_nothing_has_get_the_nearest_hits_and_say_so(find, query, expected):
    with pytest.warns(UserWarning, match="nothing has every word") as caught:
        assert [(hit["url"], hit["partial"]) for hit in find(query)] == [(expected, True)]
    assert caught[0].filename == __file__
    assert find(query, limit=None) == find(query, mode="all") == []


@pytest.mark.parametrize(
    "query",
    ["key overflow", "heap overflow 8.7.2", "heap overflow 120", 'heap parser "overflow heap"', "heap overflow C#"],
)
def test_what_is_meant_exactly_is_not_loosened(find, query):
    assert find(query) == []


def test_a_question_about_an_unknown_id_finds_nothing_and_says_why(find):
    with pytest.warns(UserWarning, match="must have one of .*cve-2024-900999"):
        assert find("Which release fixed the overflow CVE-2024-900999?") == []


def test_a_query_without_words_does_not_match_everything_silently(find):
    with pytest.warns(UserWarning, match="punctuation alone"):
        assert len(find("=>")) == len(TEXTS)


def test_full_matches_are_not_padded(find):
    assert [(hit["url"], "partial" in hit) for hit in find("heap overflow parser")] == [("new", False)]


def test_a_question_without_a_limit_names_the_cure(find):
    with pytest.warns(UserWarning, match="give a limit"):
        assert find("How often are the keys rotated?", limit=None) == []


def test_hits_that_are_indexed_again_forget_their_query_and_a_document_keeps_its_own(find):
    again = siftkit.Index([*find("heap parser"), {"url": "log", "text": "overflow", "query": "mine"}])
    assert {hit["query"] for hit in siftkit.retrieve("overflow", index=again)} == {"overflow", "mine"}
