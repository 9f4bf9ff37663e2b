import re

import pytest

import siftkit

ROWS = [
    {"path": "a.md", "lang": "en", "stars": 3, "year": "2023"},
    {"path": "docs/b.md", "lang": "de", "tags": ["x", "y"], "year": "2024"},
    {"path": "docs/deep/c.txt", "lang": "de", "draft": True},
    {"path": "docs2/[id].md", "lang": "fr", "stars": "3"},
]


@pytest.fixture(scope="module")
def files():
    documents = [{"url": str(number), "text": "disk" + " word" * number, **row} for number, row in enumerate(ROWS)]
    return siftkit.Index(documents, embed=lambda texts: [[1.0, len(text)] for text in texts])


@pytest.mark.parametrize("mode", ["auto", "dense", "hybrid"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"path": "docs"}, "12"),
        ({"path": "./docs/"}, "12"),
        ({"path": "docs/b.md"}, "1"),
        ({"path": "*.md"}, "013"),
        ({"path": "docs/**/*.md"}, "1"),
        ({"path": "deep"}, "2"),
        ({"path": "docs2/[id].md"}, "3"),
        ({"path": ["a.md", "c.txt"]}, "02"),
        ({"lang": "de"}, "12"),
        ({"lang": ["fr", "en", "it"]}, "03"),
        ({"lang": "de", "path": "*.md"}, "1"),
        ({"lang": "fr", "path": "docs"}, ""),
        ({"lang": []}, ""),
        ({"tags": "y"}, "1"),
        ({"stars": 3}, "03"),
        ({"draft": True}, "2"),
        ({"year": 2024}, "1"),
    ],
)
def test_paths_and_fields_apply_before_the_limit(files, options, expected, mode):
    hits = siftkit.retrieve("disk", limit=len(expected) or 1, mode=mode, index=files, **options)
    assert "".join(sorted(hit["url"] for hit in hits)) == expected


def test_a_fanout_varies_them(files):
    hits = siftkit.fanout(["disk"], each={"lang": ["fr", "de"]}, path="*.md", index=files)
    assert [hit["url"] for hit in hits] == ["3", "1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "de"}, "'language' is not an option or a field to search by; choose from draft, lang, path"),
        ({"top_k": 3}, "limit, mode"),
        ({"lang": "DE"}, "unknown lang 'DE'; choose from 'de', 'en', 'fr'"),
        ({"path": "doc"}, "unknown path 'doc'; choose from 'a.md', 'docs/b.md'"),
        ({"stars": lambda stars: stars > 2}, "use filter"),
    ],
)
def test_a_mistake_is_not_an_empty_result(files, options, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        siftkit.retrieve("disk", index=files, **options)


def test_a_file_that_an_update_removed_is_unknown(tmp_path):
    notes, saved = tmp_path / "notes", tmp_path / "saved"
    notes.mkdir()
    for name in "abc":
        (notes / f"{name}.md").write_text("disk")
    siftkit.Index(notes, path=saved)
    assert len(siftkit.retrieve("disk", path="a.md", index=saved)) == 1
    (notes / "a.md").unlink()
    siftkit.Index(notes, path=saved)
    with pytest.raises(ValueError, match=re.escape("unknown path 'a.md'; choose from 'b.md', 'c.md'")):
        siftkit.retrieve("disk", path="a.md", index=saved)


def test_a_year_column_counts_beside_dated_documents():
    rows = [{"year": "2024"}, {"year": "2023"}, {"date": "2024-05-01"}, {"date": "2023-05-01", "year": "2024"}]
    index = siftkit.Index([{"url": str(number), "text": "disk", **row} for number, row in enumerate(rows)])
    assert [hit["url"] for hit in siftkit.retrieve("disk", year=2024, index=index)] == ["0", "2"]
