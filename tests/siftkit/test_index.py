import pytest

import siftkit


def test_missing_keys_get_defaults_and_extra_keys_are_kept():
    index = siftkit.Index([{"url": "https://www.a.example/x", "text": "Größe", "lang": "de"}])
    (hit,) = siftkit.retrieve("größe", site="a.example", index=index)
    assert (hit["title"], hit["date"], hit["source"], hit["lang"]) == ("", None, None, "de")
    assert siftkit.retrieve("", until="2030-01-01", index=index) == []


def test_an_empty_index_does_not_fall_back_to_the_default():
    assert siftkit.retrieve("", index=siftkit.Index([])) == []
    assert siftkit.fanout([""], index=siftkit.Index([])) == []


def test_reads_a_jsonl_file(tmp_path):
    path = tmp_path / "pages.jsonl"
    path.write_text('{"url": "u1", "text": "one"}\n\n{"url": "u2", "text": "two"}\n')
    assert len(siftkit.Index(path)) == 2
    assert [hit["url"] for hit in siftkit.retrieve("two", index=siftkit.Index(str(path)))] == ["u2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("not json", "Expecting value"),
        ("[]", "must be a dict"),
        ('{"url": "u"}', "'text'"),
        ('{"url": "u", "text": "t", "date": "May"}', "ISO date"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = tmp_path / "pages.jsonl"
    path.write_text(f'{{"url": "u", "text": "t"}}\n{line}\n')
    with pytest.raises(ValueError, match=f"pages.jsonl, line 2: .*{cause}"):
        siftkit.Index(path)
