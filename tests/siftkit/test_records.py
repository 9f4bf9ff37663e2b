import pytest

import siftkit

YAML = """\
impact: critical
fixed_in:
- Skerrow ESR 115.10
build: 115.10
advisories:
  CVE-2024-900001:
    impact: low
    description: |
      Like CVE-2020-900009.

      Really.
    bugs: [7, 8]
  CVE-2024-900002:
    title: Unrated
"""
POST = """\
---
title: Releases
---
## Incomplete fix of CVE-2023-900009 (CVE-2024-900001) - (High)

```sh
# not a heading
```

### Impact

This affects the release lines 20.x and 22.x.

## A leak (Low) (CVE-2024-900002)

## Downloads

- [Zephrun v18.2.0 (LTS)](/a)
- [Zephrun v20.1.0](/b)
- [Zephrun v22.0.1](/c)
"""


def rows(text, *names, per=None, **patterns):
    hits = siftkit.parse_fields([{"url": "u", "text": text}], *names, per=per, **patterns)
    assert all(hit["url"] == "u" for hit in hits)
    return [tuple(hit[name] for name in (*names, *patterns)) for hit in hits]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_yaml_entries_have_their_own_rating_and_the_page_s_fix(newline):
    assert rows(YAML.replace("\n", newline), "cve", "severity", "product", "fixed_in", per="cve", last="Really") == [
        ("CVE-2024-900001", "low", "Skerrow ESR", "115.10", "Really"),
        ("CVE-2024-900002", None, "Skerrow ESR", "115.10", None),
    ]


def test_a_post_s_entries_get_the_releases_of_the_lines_that_they_name():
    assert rows(POST, "cve", "severity", "fixed_versions", per="cve") == [
        ("CVE-2024-900001", "high", ["20.1.0", "22.0.1"]),
        ("CVE-2024-900002", "low", ["18.2.0", "20.1.0", "22.0.1"]),
    ]


def test_a_dependency_s_version_is_not_an_entry_s_fix():
    assert rows("We update libz to 3.0.13.\n## Bug (CVE-2024-900001)", "fixed_in", per="cve") == [(None,)]


def test_other_pages_are_one_record_or_one_for_each_cve_that_they_list():
    assert rows("CVE-2024-900001 is bad. Mend CVE-2024-900001.", "cve", per="cve") == [("CVE-2024-900001",)]
    assert rows('{"id": "X-1", "related": ["CVE-2024-900001", "CVE-2024-900002"]}', "cve", per="cve") == [
        ("CVE-2024-900001",),
        ("CVE-2024-900002",),
    ]


def test_records_by_path():
    fields = {"id": "@key", "impact": "@.impact", "bugs": "@.bugs[*]", "build": "$.build"}
    assert rows(YAML, "cve", per="$.advisories.*", **fields) == [
        ("CVE-2024-900001", "CVE-2024-900001", "low", ["7", "8"], "115.10"),
        ("CVE-2024-900002", "CVE-2024-900002", None, [], "115.10"),
    ]
    assert rows('["a", "b"]', per="$[*]", value="@", place="@key", absent="@.a") == [("a", 0, None), ("b", 1, None)]


def test_records_by_regex():
    assert rows("head\n* a=1\nmore\n* a=2", per=r"^\* ", a=r"a=(\d)", size=lambda hit: len(hit["text"])) == [
        (None, 4),
        ("1", 10),
        ("2", 5),
    ]


def texts(per, *pages):
    return [hit["text"] for hit in siftkit.parse_fields([{"url": "u", "text": page} for page in pages], per=per)]


@pytest.mark.parametrize(
    ("per", "page", "expected"),
    [
        ("section", "intro\n# A\n```\n# no\n```\n## B\ntwo", ["intro", "# A\n```\n# no\n```", "## B\ntwo"]),
        ("section", "---\na: b\n---\nA\n===\none\n\nB\n---\n", ["---\na: b\n---", "A\n===\none", "B\n---"]),
        ("section", "none", ["none"]),
        ("paragraph", "a\nb\n \n\nc\r\n\r\nd\n", ["a\nb", "c", "d"]),
        ("line", "a\n\nb\n", ["a", "b"]),
        ("row", "a,1\nb,2", ["a,1", "b,2"]),
    ],
)
def test_records_by_unit(per, page, expected):
    assert texts(per, page) == expected


def test_no_text_is_lost():
    assert texts("^## ", "intro\n## A", "plain") == ["intro", "## A", "plain"]
    assert texts("$.a[*]", '{"a": [1]}', "plain") == ["1", "plain"]
    assert "## Downloads" in siftkit.parse_fields([{"text": POST}], per="cve")[0]["context"]
    with pytest.warns(UserWarning, match="per='sentence' matches nothing.*'paragraph'"):
        assert texts("sentence", "One. Two.") == ["One. Two."]


def test_records_cite_their_own_lines_and_are_not_repeats_of_each_other():
    page = {"url": "u", "text": "# A\none\n\n# B\ntwo", "lines": [11, 15]}
    sections = siftkit.parse_fields([page], per="section")
    assert [hit["lines"] for hit in sections] == [[11, 12], [14, 15]]
    lines = siftkit.parse_fields(sections, per="line")
    assert siftkit.dedupe(lines + lines) == lines
    assert len(siftkit.rerank([lines, lines])) == 4
    assert len(siftkit.dedupe(lines, by="url")) == 1
    assert siftkit.parse_fields([{**page, "lines": [1, 90]}], per="section")[1]["lines"] == [1, 90]


@pytest.mark.parametrize("options", [{"per": "cve"}, {"per": "$.a"}, {"a": "$.a"}])
def test_a_passage_is_not_read_as_if_it_were_a_whole_document(options):
    with pytest.raises(ValueError, match=r"index\.whole"):
        siftkit.parse_fields([{"text": '{"a": [', "passage": 0}], **options)


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ('{"a": [{"v": 1, "ok": true}, {"v": 2}]}', "$.a[1].v", 2),
        ('{"a": [{"v": 1, "ok": true}, {"v": 2}]}', "$..v", [1, 2]),
        ('{"a": [{"v": 1, "ok": true}, {"v": 2}]}', "$.a[?@.ok == true].v", [1]),
        (POST, "$.title", "Releases"),
        ("plain prose", "$.a", None),
        ("a: [unclosed", "$.a", None),
        ("a: !!python/object/apply:os.getpid []", "$.a", []),
        ("a: &a [*a]", "$.a", None),
        pytest.param(ALIAS_BOMB, "$.a0", None, id="aliases"),
        ("mail @example", r"@(\w+)", "example"),
    ],
)
def test_paths(text, path, expected):
    assert rows(text, value=path) == [(expected,)]


def test_changing_a_value_leaves_later_calls_alone():
    rows('{"a": [1]}', a="$.a")[0][0].append(2)
    assert rows('{"a": [1]}', a="$.a") == [([1],)]
