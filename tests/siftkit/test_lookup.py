import re

import pytest

import siftkit

FILLER = "Nothing of note is said in this sentence, which only takes up room. "
SETTINGS = f"""# Settings

## Sessions

max_sessions (default: 20)
How many sessions may be open at once.

idle_timeout (default: 600)
Seconds before an idle session is closed.

{(FILLER * 8 + chr(10) * 2) * 4}Added in version 2.9.

retry_delay (default: 5)
How long to wait before
connecting again.

## Keys

Signing keys are rotated every ninety days.
"""


def notes(version, day, fix):
    return f"Release {version}\n===========\n\n{day}\n\nFixes\n-----\n\n* {fix}\n* Fixed a typo.\n"


def index_of(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return siftkit.Index(folder, **options)


@pytest.fixture(scope="module", params=[None, "english"])
def manual(tmp_path_factory, request):
    """The path of a saved index."""
    saved = tmp_path_factory.mktemp("index") / "manual"
    files = {
        "settings.md": SETTINGS,
        "releases/2.10.txt": notes("2.10", "March 3rd, 2024", "Fixed data\n  loss in backups (#31)."),
        "releases/2.9.1.txt": notes("2.9.1", "1 Feb 2024", "Fixed data loss on restart (#22)."),
        "releases/2.9.txt": notes("2.9", "2024-01-05", "Fixed data loss in exports (#13)."),
    }
    index_of(tmp_path_factory.mktemp("manual"), files, path=saved, stem=request.param)
    return str(saved)


def test_find_answers_each_query_with_its_entry_and_lines(manual):
    found = siftkit.find("how many sessions at once", "rotation of signing keys", index=manual, limit=1)
    line = SETTINGS.splitlines().index("## Keys") + 1
    assert str(found).splitlines() == [
        "## 1",
        "settings.md:5-6 [Sessions] max_sessions (default: 20) How many sessions may be open at once.",
        "## 2",
        f"settings.md:{line + 2} [Keys] Signing keys are rotated every ninety days.",
    ]
    assert [hit["name"] for hit in found] == ["max_sessions (default: 20)", None]


def test_a_long_entry_is_cut_but_keeps_its_start_and_end(manual):
    hit = siftkit.find("idle_timeout", index=manual)[0]
    assert hit["text"].startswith("idle_timeout (default: 600) Seconds before")
    assert hit["text"].endswith("... Added in version 2.9.")
    assert len(hit["text"]) < 550


def test_a_wrong_guess_at_a_name_is_reported_and_loses_nothing(manual):
    found = siftkit.find(["reconnect_wait wait before connecting", "zebra"], index=manual)
    assert found[0]["name"] == "retry_delay (default: 5)"
    assert str(found).startswith("## 1 (nowhere in the index: reconnect_wait)")
    assert str(found).endswith("## 2\nno match")


def test_copies_are_folded_and_translations_give_way(tmp_path):
    english = "Cache\n=====\n\nThe cache_size setting limits how much memory is used.\n"
    french = "Cache\n=====\n\nLa valeur cache_size limite la mémoire.\n"
    index = index_of(tmp_path, {"en/a.txt": english, "en/b.txt": english, "fr/a.txt": french})
    assert [(hit["path"], hit["also"]) for hit in siftkit.find("cache_size", index=index)] == [
        ("en/a.txt", ["en/b.txt"])
    ]
    assert siftkit.find("valeur mémoire", index=index)[0]["path"] == "fr/a.txt"


def test_grep_crosses_lines_and_gives_a_table_in_version_order(manual):
    hits = siftkit.grep("DATA LOSS", path="releases", index=manual)
    assert [(hit["path"], hit["date"], hit["lines"], hit["match"]) for hit in hits] == [
        ("releases/2.9.txt", "2024-01-05", [9, 9], "data loss"),
        ("releases/2.9.1.txt", "2024-02-01", [9, 9], "data loss"),
        ("releases/2.10.txt", "2024-03-03", [9, 10], "data loss"),
    ]
    assert "(2024-03-03)" in str(hits)


def test_the_limit_cuts_the_report_and_not_the_list(manual):
    hits = siftkit.grep(r"#\d+", index=manual, limit=1)
    assert [hit["match"] for hit in hits] == ["#13", "#22", "#31"]
    assert "#22" not in str(hits)
    assert re.search(r"3 matches; 2 not shown.*releases/2.9.1.txt 1, releases/2.10.txt 1", str(hits))


def test_a_match_is_led_by_a_name_from_an_earlier_passage(manual):
    printed = str(siftkit.grep("added in", index=manual, width=40))
    assert "idle_timeout (default: 600): Added in version 2.9." in printed


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        (r"max_sessions.*", ["max_sessions (default: 20) How many sessions may be open at once."]),
        (r"^connecting.*$", ["connecting again."]),
        (r"once\. idle", ["once. idle"]),
        (re.escape("before connecting"), ["before connecting"]),
        (re.compile("signing"), []),
    ],
)
def test_what_a_pattern_reaches(manual, pattern, matches):
    assert [hit["match"] for hit in siftkit.grep(pattern, index=manual)] == matches


def test_a_heading_limits_grep_and_read(manual):
    assert [hit["match"] for hit in siftkit.grep(r"\w+ed\b", path="*.md", heading="Keys", index=manual)] == ["rotated"]
    (hit,) = siftkit.read("settings.md", heading="keys", index=manual)
    assert hit["text"].endswith("rotated every ninety days.")
    with pytest.raises(ValueError, match=r"no heading matches 'Locks'.*Settings > Keys"):
        siftkit.grep("a", heading="Locks", index=manual)


def test_a_match_is_cited_by_its_own_page_and_any_hit_is_cited_by_url():
    pages = [f"{FILLER * 40}\nwidget_size\nHow large a widget", f"may grow.\n{FILLER * 40}"]
    index = siftkit.Index([{"url": "https://a.example/a.pdf", "text": "\f".join(pages)}, {"url": "b", "text": ""}])
    (hit,) = siftkit.grep("may grow", index=index)
    assert (hit["path"], hit["page"], hit["name"]) == ("https://a.example/a.pdf", 2, "widget_size")
    assert siftkit.find("widget_size", index=index)[0]["page"] == 1
    assert {hit["page"] for hit in siftkit.read(None, page=2, index=index)} == {2}


def test_the_same_text_in_several_files_is_printed_once_with_every_place(tmp_path):
    index = index_of(tmp_path, dict.fromkeys(("a.txt", "b.txt"), "Use \u202e the frobnicator."))
    hits = siftkit.grep("frob", index=index)
    assert (len(hits), str(hits)) == (2, "a.txt:1 Use ? the frobnicator. (also b.txt:1)\n(2 matches; all shown)")


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda index: siftkit.find("keys", siftkit.Index.open(index)), "index="),
        (lambda index: siftkit.find("keys", index=index, limit=None), "use grep"),
        (lambda index: siftkit.find("keys", index=index, path="guides"), "choose from 'releases/2.10.txt'"),
        (lambda index: siftkit.find("keys", index=siftkit.SearXNG("http://127.0.0.1:1")), "fetch"),
        (lambda index: siftkit.grep("a(", index=index), "re.escape"),
        (lambda index: siftkit.grep(["a", "b"], index=index), "between alternatives"),
        (lambda index: siftkit.grep("", index=index), "use read"),
        (lambda index: siftkit.read("settings.md", page="2", index=index), "one int"),
    ],
)
def test_a_mistake_names_its_cure(manual, call, cure):
    with pytest.raises((TypeError, ValueError), match=cure):
        call(manual)


def test_the_hits_of_a_search_can_be_indexed_and_looked_into(manual):
    index = siftkit.Index(siftkit.retrieve("ninety version", mode="any", index=manual))
    assert [hit["match"] for hit in siftkit.grep("ninety", index=index)] == ["ninety"]
    assert "ninety days" in siftkit.find("ninety", index=index)[0]["text"]
    assert len(siftkit.read(None, index=index)) == len(index)


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        (r"^\s+return", [2, 2]),
        ("^    return", [2, 2]),
        (r"a\tb", [4, 4]),
        ("^---$", [5, 5]),
        ("one\n\na", [2, 4]),
        ("C++", [6, 6]),
    ],
)
def test_grep_finds_what_is_written(tmp_path, pattern, lines):
    index = index_of(tmp_path, {"a.txt": "return nice\r\n    return one\r\n\r\na\tb\r\n---\r\nIn C++.\r\n"})
    assert [hit["lines"] for hit in siftkit.grep(pattern, index=index)] == [lines]


def test_a_hit_s_heading_and_path_can_be_passed_back(tmp_path):
    text = f"# Keys (new)\n\nRotate them.\n\n# Other\n\n{FILLER * 70}"
    pages = [{"url": f"https://a.example/{name}", "text": text} for name in "ab"]
    for index in (siftkit.Index(pages), index_of(tmp_path, {"a.md": text, "b.md": text})):
        hit = siftkit.grep("rotate", index=index)[1]
        (passage,) = siftkit.read(hit["path"], heading=hit["heading"], index=index)
        (found,) = siftkit.find("rotate", path=hit["path"], index=index)
        assert (passage["url"], found["url"], found["also"]) == (hit["url"], hit["url"], [])
        with pytest.raises(ValueError, match="unknown path 'c'"):
            siftkit.read("c", index=index)
    assert siftkit.read((tmp_path / "a.md").relative_to(tmp_path), index=index)


def test_the_whole_document_of_an_excerpt_is_not_the_excerpt(tmp_path):
    text = f"{FILLER * 3}\n\nA zebra.\n"
    index = index_of(tmp_path, {"a.txt": text})
    assert [page["text"] for page in index.whole(siftkit.grep("zebra|room", index=index, width=5))] == [text]


def test_a_column_called_name_is_kept(tmp_path):
    (hit,) = siftkit.grep("green", index=index_of(tmp_path, {"a.csv": "name,colour\npear,green\n"}))
    assert hit["own_name"] == "pear"


@pytest.mark.parametrize("stem", [None, "english"])
def test_a_camel_case_name_is_found_by_its_words(tmp_path, stem):
    files = {"a.js": "set(maxRetryCount, notable, x311)", "b.md": "The max retry delay.", "c.md": "A count."}
    index = index_of(tmp_path, files, stem=stem)
    assert siftkit.find("max retry count", index=index)[0]["path"] == "a.js"
    for query, paths in {"set max retry count": ["a.js"], "max retry": ["b.md"], "no table": [], "x 311": []}.items():
        assert [hit["path"] for hit in siftkit.retrieve(query, index=index)] == paths


MENU = "<li>New in 1.5 (January 18, 2023)</li>"
LONG = f"<p>{FILLER * 25}</p>"


@pytest.mark.parametrize(
    ("name", "text", "dates"),
    [
        ("a.html", f"<title>New in 1.0 (March 12, 2020)</title>{MENU}<p>Fixed it.", ["2020-03-12"]),
        ("a.html", "<title>Release 3.1.2 On 2016-04-08</title><p>2016-03-29<p>Fixed it.", ["2016-04-08"]),
        ("a.html", f"{MENU}<h1>Guide</h1><p>Fixed it.", [None]),
        ("a.txt", "2024-05-06\n\n" + f"{'Much was done. ' * 60}\n\n" * 12 + "2019-01-02\n\nFixed it.", [None]),
        ("a.html", "<p>Fixed it.<h3>Last update:</h3><p>May 26, 2026", [None]),
        ("a.html", "<p>May 6, 2017<p>Fixed it.<h3>Last update:</h3><p>May 26, 2026", ["2017-05-06"]),
        ("a.html", f"<h1>15.3</h1><p>Release date: 2023-05-11{LONG}<h2>Changes</h2><p>Fixed it.", ["2023-05-11"]),
        ("a.txt", "Fixed what broke on 2020-01-02.", [None]),
        ("a.txt", "2.0 - 2024-01-05\nNew.\n\n1.0 - 2023-01-05\nFixed it.", [None]),
        ("a.md", f"# Log\n## 2.0\n2024-01-05\n\nFixed it. {FILLER * 70}\n## 1.0\nFixed that.", ["2024-01-05", None]),
        (
            "a.md",
            f"## 2.0 (5 Jan 2024)\nFixed it. {FILLER * 25}\n## 1.0 (5 Jan 2023)\nFixed that.",
            ["2024-01-05", "2023-01-05"],
        ),
    ],
)
def test_a_date_is_the_document_s_own_or_none(tmp_path, name, text, dates):
    hits = siftkit.grep("fixed", index=index_of(tmp_path, {name: text}), width=20)
    assert [hit["date"] for hit in hits] == dates
    assert re.findall(r"\((\d{4}-\d\d-\d\d)\)", str(hits)) == [day for day in dates if day]


@pytest.mark.parametrize(
    ("line", "is_name"),
    [
        ("hls_delete_threshold size", True),
        ("packetsize integer (output)", True),
        ("route/max_size - INTEGER", True),
        ("tcp_mem - vector of 3 INTEGERs: min, pressure, max", True),
        ("open(path, modes=(1, 2))", True),
        ("read [ -t [ num ] ] [ name ]", True),
        ("qcut() and cut() now handle boolean input (GH20303)", False),
        ("CVE-2024-1 [record](https://example.org/1)", False),
    ],
)
def test_what_is_taken_for_a_name(tmp_path, line, is_name):
    index = index_of(tmp_path, {"a.html": f"<p>Some options follow.<p>{line}<p>Sets the zebra."})
    assert siftkit.grep("zebra", index=index)[0]["name"] == (line if is_name else None)


@pytest.mark.parametrize("query", ["rtt_window", "zebra crossing"])
def test_an_entry_is_shown_with_its_default(tmp_path, query):
    entry = f"rtt_window - INTEGER\n\tA zebra crossing. {FILLER * 9}\n\n\tDefault: 300\n\n\t{FILLER * 3}\n\n"
    index = index_of(tmp_path, {"a.rst": f"{entry}other_one - BOOLEAN\n\tDefault: 1\n"})
    text = siftkit.find(query, index=index)[0]["text"]
    assert re.findall(r"Default: \d+", text) == ["Default: 300"]


@pytest.mark.parametrize(
    "heading",
    [
        'Using C#<a href="#c" aria-hidden="true">#</a> <a href="#toc" aria-hidden="true">TOC</a>',
        '<a href="#c">#</a> Using C#',
        'Using C#<a href="#c">¶</a>',
        '<a href="#c">Using C#</a>',
    ],
)
def test_a_permalink_is_no_part_of_a_heading(tmp_path, heading):
    (hit,) = siftkit.read("a.html", index=index_of(tmp_path, {"a.html": f"<h2>{heading}</h2><p>Text."}))
    assert (hit["heading"], hit["text"]) == ("Using C#", "Using C# Text.")


def test_one_path_that_matches_nothing_loses_none_of_the_others(manual):
    for index in (manual, siftkit.Index([{"url": "releases/2.10.txt", "text": "Fixed data loss."}])):
        with pytest.warns(UserWarning, match=r"no file matches the path '\*3\.\*'"):
            hits = siftkit.grep("data loss", index=index, path=["*2.10*", "*3.*"])
        assert [hit["path"] for hit in hits] == ["releases/2.10.txt"]
        with pytest.raises(ValueError, match="unknown path"):
            siftkit.grep("data loss", index=index, path=["*4.*", "*3.*"])
