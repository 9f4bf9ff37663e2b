import gzip
import io
import zipfile

import pytest

import siftkit
from siftkit.readers import UnreadableError, read

FILLER = "Some words to fill the section. " * 30


def hits_of(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return siftkit.retrieve("", limit=None, index=siftkit.Index(folder))


def pdf(*pages, bookmark=None):
    """A page is its lines, or None for a picture."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 3 0 R>>",
        "",
        "<</First 4 0 R/Last 4 0 R>>" if bookmark else "<<>>",
    ]
    objects.append(f"<</Title({bookmark})/Parent 3 0 R/Dest[5 0 R/Fit]>>")
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for lines in pages:
        drawn = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        if lines is not None:
            drawn = "BT /F 12 Tf 20 TL 50 700 Td " + "".join(f"({line})'" for line in lines) + " ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_a_pdf_is_cited_by_page_and_bookmark(tmp_path):
    hits = hits_of(tmp_path, "a.pdf", pdf(["Preface", "1.2 Keys", "rotate"], [], ["monthly"], bookmark="Keys"))
    assert [(hit["page"], hit.get("heading"), hit["text"]) for hit in hits] == [
        (1, None, "Preface"),
        (1, "Keys", "1.2 Keys\nrotate"),
        (3, "Keys", "monthly"),
    ]
    assert not any("lines" in hit for hit in hits)


def test_scanned_pages_are_named_and_the_rest_is_read(tmp_path):
    with pytest.warns(UserWarning, match=r"a\.pdf \(.*need OCR: 1, 3"):
        hits = hits_of(tmp_path, "a.pdf", pdf(None, ["typed"], None))
    assert [(hit["page"], hit["text"]) for hit in hits] == [(2, "typed")]


def test_word_keeps_its_headings_and_tables(tmp_path):
    def paragraph(text, style="Normal"):
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'

    table = f"<w:tbl><w:tr><w:tc>{paragraph('days')}</w:tc><w:tc>{paragraph('90')}</w:tc></w:tr></w:tbl>"
    body = paragraph("Keys", "Heading1") + paragraph(FILLER) + paragraph("Age", "Heading2") + paragraph(FILLER) + table
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    first, second = hits_of(tmp_path, "a.docx", data.getvalue())
    assert (first["title"], second["heading"]) == ("Keys", "Keys > Age")
    assert second["text"].endswith("\ndays | 90")
    assert "lines" not in second


@pytest.mark.parametrize(
    ("data", "name", "content_type", "text"),
    [
        ('<meta charset="iso-8859-1"><p>Größe'.encode("latin1"), "a.html", None, "Größe"),
        ('<meta charset="shift_jis"><p>設定'.encode("shift_jis"), "a.HTM", None, "設定"),
        ("<p>ключ".encode("koi8-r"), "/a.php", "text/html; charset=KOI8-R", "ключ"),
        ("Die Größe der Straße ändert sich".encode("cp1252"), "a.txt", None, "Die Größe der Straße ändert sich"),
        ('x = "<meta charset=koi8-r>é"'.encode(), "a.py", None, 'x = "<meta charset=koi8-r>é"'),
        ("\x1b[1mGröße\x07\x01\x02".encode(), "a.log", None, "Größe\x07\x01\x02"),
        (b"\x1b[31merror\x1b[0m\n" * 9, "a.log", None, "error\n" * 9),
        (b"T\bTL\bLS\bS _\bo_\bn", "README", None, "TLS on"),
        (gzip.compress(b"<p>a<p>b", mtime=0), "a.html.gz", None, "a\nb"),
        (b"", "a.py", None, ""),
    ],
)
def test_text_is_decoded(data, name, content_type, text):
    assert read(data, name, content_type).text == text


@pytest.mark.parametrize(
    ("data", "name", "why"),
    [
        (pdf(None), "a.pdf", "may be a scan"),
        (b"%PDF-1.4 cut short", "a", "damaged or locked PDF"),
        (b"PK", "a.docx", "damaged or locked Word"),
        (b"x", "a.xlsx", r"save it as \.csv"),
        (b"<script>app()</script>", "a.html", "no text"),
        (gzip.compress(b"text", mtime=0)[:-9], "a.gz", "damaged gzip"),
    ],
)
def test_what_gives_no_text_says_why(data, name, why):
    with pytest.raises(UnreadableError, match=why):
        read(data, name)


def test_what_is_unpacked_is_bounded():
    with zipfile.ZipFile(word := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 5000)
    for data, name in ((word.getvalue(), "a.docx"), (gzip.compress(b" " * 5000), "a.gz")):
        with pytest.raises(UnreadableError, match=r"^it holds more than 1,000 bytes"):
            read(data, name, most_bytes=1000)


def test_html_is_cited_by_the_lines_of_its_source(tmp_path):
    page = f"<style>\np {{}}\n</style>\n<h1>A</h1>\n<p>{FILLER}\n<h2>B</h2><p>{FILLER}\n<pre>if x:\n  y</pre>\n</html>"
    first, second = hits_of(tmp_path, "a.html", page)
    assert (first["lines"], second["lines"], second["heading"]) == ([4, 5], [6, 8], "A > B")
    assert second["text"].endswith("\nif x:\n  y")


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Hello\ndate: 2024-03-21\ntags: [a]\nurl: /x\n---",
        '+++\ntitle = "Hello"\ndate = 2024-03-21T10:00:00Z\ntags = ["a"]\nurl = "/x"\n+++',
        '{"title": "Hello", "date": "2024-03-21",\n"tags": ["a"], "url": "/x"}',
    ],
)
def test_front_matter_becomes_fields(tmp_path, front):
    (hit,) = hits_of(tmp_path, "a.md", f"{front}\nbody")
    assert (hit["title"], hit["date"], hit["tags"], hit["own_url"]) == ("Hello", "2024-03-21", ["a"], "/x")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_each_row_is_a_hit_with_its_cells(tmp_path, delimiter):
    table = 'Stock\n\nname|note|date\nbolt|"two,\nlines"|2024-01-02\n||\nnut|5" long|\n'.replace("|", delimiter)
    title, bolt, nut = hits_of(tmp_path, "a.csv", table.replace("\n", "\r\n"))
    assert title["text"] == "Stock"
    assert (bolt["name"], bolt["note"], bolt["date"], bolt["lines"]) == ("bolt", "two,\nlines", "2024-01-02", [4, 5])
    assert (nut["note"], nut["date"], nut["lines"]) == ('5" long', None, [7, 7])
    assert siftkit.Index(tmp_path).whole(nut)["text"] == table


def test_a_search_is_limited_by_a_column_even_beside_one_without_a_name(tmp_path):
    (tmp_path / "a.csv").write_text(",city\n0,Rome\n1,Oslo\n")
    assert [hit["lines"] for hit in siftkit.retrieve("", city="Rome", index=siftkit.Index(tmp_path))] == [[2, 2]]


def test_a_broken_table_is_named_and_still_searched(tmp_path):
    with pytest.warns(UserWarning, match="line 2: a quote is not closed"):
        (hit,) = hits_of(tmp_path, "a.csv", 'a,b\n1,"x\n2,y\n')
    assert "2,y" in hit["text"]
