import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import siftkit
from siftkit.passages import LENGTH, cut, join
from siftkit.readers.plain import read_code, read_markdown, read_prose

FILLER = "Some words to fill the section. " * 30
CHAPTER = "".join(f"Paragraph {number}. {FILLER}\n\n" for number in range(100))


def everything(index):
    return siftkit.retrieve("", limit=None, index=index)


@settings(deadline=None, max_examples=60, database=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["# A\n", "B\n===\n", "\n", " " * 900, FILLER, "語" * 1700, "```\n", "\f", "\tx\n"])),
    st.sampled_from([read_code, read_markdown, read_prose]),
)
def test_passages_lose_nothing_and_their_lines_hold_them(pieces, reader):
    text = "".join(pieces) + "x " * LENGTH
    passages = list(cut({"text": text}, reader(text)))
    assert join(passages) == [{"text": text}]
    for passage in passages:
        first, last = passage["lines"]
        assert 0 < len(passage["text"]) <= LENGTH
        assert passage["text"] in "\n".join(text.split("\n")[first - 1 : last])
        assert passage["text"].count("\n") == last - first


def test_passages_follow_headings_and_blocks(tmp_path):
    (tmp_path / "a.md").write_text(f"# A\n## B\n{FILLER}\n```\n# code\n```\n## C\n{FILLER}")
    (tmp_path / "b.rst").write_text(f"===\nOne\n===\n\n{FILLER}\n\nTwo\n===\n\n{FILLER}")
    method = f"    def method(self):\n        '{FILLER}'\n\n"
    (tmp_path / "c.py").write_text(f"def first():\n    '{FILLER}'\n\n\nclass Second:\n{method * 2}")
    assert [(hit.get("heading"), hit["lines"]) for hit in everything(siftkit.Index(tmp_path))] == [
        ("A > B", [1, 6]),
        ("A > C", [7, 8]),
        ("One", [1, 5]),
        ("One > Two", [7, 10]),
        (None, [1, 2]),
        (None, [5, 7]),
        ("class Second:", [9, 10]),
    ]


def test_a_long_dict_is_many_hits_and_many_vectors(tmp_path):
    document = {"url": "u", "text": CHAPTER + "The cat.", "page": 7, "lines": "mine"}
    (tmp_path / "a.jsonl").write_text(json.dumps(document))
    for source in ([document], tmp_path / "a.jsonl"):
        index = siftkit.Index(source, embed=lambda texts: [[1, "cat" in text] for text in texts])
        (hit,) = siftkit.retrieve("cat", mode="dense", limit=1, index=index)
        assert (len(index), hit["passage"], hit["page"], hit["lines"]) == (100, 99, 7, [199, 201])
        (whole,) = index.whole(everything(index))
        assert document.items() <= whole.items()
        assert "passage" not in whole


def test_a_long_dict_with_form_feeds_is_cited_by_page():
    hits = everything(siftkit.Index([{"url": "u", "text": "\f".join([FILLER, "", *[FILLER] * 4])}]))
    assert [(hit["page"], hit.get("lines")) for hit in hits] == [(page, None) for page in (1, 3, 4, 5, 6)]


def test_what_stays_whole():
    short = [{"url": "abstract", "text": FILLER * 3}, {"url": "record", "text": json.dumps([FILLER] * 9)}]
    index = siftkit.Index(short)
    assert index.whole(everything(index)) == everything(index)
    assert len(index) == 2
    assert [hit["text"] for hit in everything(siftkit.Index([{"url": "u", "text": CHAPTER}], passages=False))] == [
        CHAPTER
    ]
    with pytest.raises(ValueError, match="index that gave the hit"):
        index.whole({"url": "elsewhere", "passage": 0})
