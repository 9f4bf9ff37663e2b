from datetime import date

import pytest

import siftkit


def test_missing_keys_get_defaults_and_extra_keys_are_kept():
    index = siftkit.Index([{"url": "https://www.a.example/x", "text": "Größe", "lang": "de"}])
    (hit,) = siftkit.retrieve("größe", site="a.example", index=index)
    assert (hit["title"], hit["date"], hit["source"], hit["lang"]) == ("", None, None, "de")
    with pytest.raises(ValueError, match="no document has a date"):
        siftkit.retrieve("", until="2030-01-01", index=index)


def test_a_document_without_a_date_is_in_no_period():
    index = siftkit.Index([{"url": "undated", "text": "t"}, {"url": "dated", "text": "t", "date": "2024-01-01"}])
    assert [hit["url"] for hit in siftkit.retrieve("", until="2030-01-01", index=index)] == ["dated"]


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
        ("not json", "Expecting value at column 1"),
        ("[", "json.load"),
        ("5", "must be a dict"),
        ('{"text": "café"}', "not UTF-8"),
        ('{"url": "u", "body": "t"}', "'text'; it has only .'url', 'body'"),
        ('{"url": "u", "text": "t", "title": 5}', "'title'"),
        ('{"url": "u", "text": "t", "date": "May"}', "ISO date"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = tmp_path / "pages.jsonl"
    path.write_text(f'{{"url": "u", "text": "t"}}\n{line}\n', encoding="cp1252")
    with pytest.raises(ValueError, match=f"pages.jsonl, line 2: .*{cause}"):
        siftkit.Index(path)


def test_lines_without_a_url_get_different_ones(tmp_path):
    path = tmp_path / "pages.jsonl"
    path.write_text('{"id": 1, "text": "same"}\n{"id": 2, "text": "same"}\n')
    assert [hit["id"] for hit in siftkit.dedupe(siftkit.retrieve("same", index=siftkit.Index(path)))] == [1, 2]


def test_values_come_back_as_json_has_them():
    index = siftkit.Index([{"url": "u", "text": "t \ud800", "date": date(2024, 3, 1), "tags": ("a",)}])
    siftkit.retrieve("", index=index)[0]["tags"].append("changed")
    (hit,) = siftkit.retrieve("t", year=2024, index=index)
    assert (hit["date"], hit["tags"], hit["text"]) == ("2024-03-01", ["a"], "t \ud800")
    with pytest.raises(TypeError, match="cannot be kept"):
        siftkit.Index([{"url": "u", "text": "t", "owner": object()}])


def test_reads_a_folder(tmp_path):
    files = {
        "a.md": b"# Keys\nrotate",
        "b/page.html": b"<title>A &amp; B</title><script>hidden()</script><p>ro<b>tate</b></p><p>often</p>",
        "b/post.md": b"---\nid: 1\ntitle: 'Post'\n---\nrotate",
        "wider.txt": "rotate".encode("utf-32"),
        "wide.txt": "rotate".encode("utf-16"),
        "image.png": b"\x89PNG\0 rotate",
        ".git/config": b"rotate",
        ".env": b"rotate",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    # The second time, the folder holds the first index.
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"1 not read in full.*image\.png \(it is not text"):
            index = siftkit.Index(tmp_path, path=tmp_path / "index")
    hits = {hit["title"]: hit for hit in siftkit.retrieve("rotate", index=index)}
    assert sorted(hits) == ["A & B", "Keys", "Post", "wide.txt", "wider.txt"]
    assert (hits["A & B"]["text"], hits["A & B"]["path"]) == ("rotate\noften", "b/page.html")
    assert hits["Keys"]["url"] == (tmp_path / "a.md").resolve().as_uri()


def test_markdown_has_the_title_and_date_that_it_states(tmp_path):
    (tmp_path / "a.md").write_bytes(b"---\r\nid: 1\r\n\r\ndate: 2024-03-01\r\n---\r\n# Heading\r\ntitle: body")
    (tmp_path / "b.md").write_text("---\ntitle: >-\n  Two\n  lines\ndate: soon\n---\n# Heading")
    with pytest.warns(UserWarning, match=r"b\.md \(the date 'soon' is not read"):
        hits = siftkit.retrieve("", index=siftkit.Index(tmp_path))
    assert [(hit["title"], hit["date"]) for hit in hits] == [("Heading", "2024-03-01"), ("Two lines", None)]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("utf-32", "\n")])
def test_jsonl_is_read_as_any_system_saves_it(tmp_path, encoding, end):
    path = tmp_path / "pages.jsonl"
    path.write_bytes(f'{{"text": "é\u2028"}}{end}{{"text": "b", "url": null, "title": null}}{end}'.encode(encoding))
    hits = siftkit.retrieve("", index=siftkit.Index(path))
    assert [(hit["text"], hit["title"], hit["url"][-1]) for hit in hits] == [("é\u2028", "", "1"), ("b", "", "2")]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        *dict.fromkeys(("2024/03/21", "2024-3-21", 20240321, "21 Mar 2024", "March 21, 2024"), "2024-03-21").items(),
        ("Thu, 21 Mar 2024 10:00:00 GMT", "2024-03-21"),
        ("2024-03-21T10:00:00Z", "2024-03-21T10:00:00Z"),
        ("", None),
    ],
)
def test_a_date_with_one_meaning_is_kept_as_iso(written, kept):
    index = siftkit.Index([{"url": "u", "text": "t", "date": written}])
    assert siftkit.retrieve("", since=written or None, until=kept, index=index)[0]["date"] == kept


@pytest.mark.parametrize("written", ["01/02/2024", "01.02.24", 1709111200, 1710111200000, "2024-03-011", "2024-02-30"])
def test_any_other_date_is_refused_with_its_place(written):
    with pytest.raises(ValueError, match=r"documents\[1\]: date must be an ISO date"):
        siftkit.Index([{"url": "u", "text": "t"}, {"url": "u", "text": "t", "date": written}])
