"""Turning the bytes of a file into text. A reader's library is imported only when a file needs it."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import PurePosixPath

from siftkit.readers.page import Page, UnreadableError, check_size
from siftkit.readers.plain import read_code, read_data, read_markdown, read_prose
from siftkit.readers.tables import read_table

__all__ = ["MOST_BYTES", "Page", "UnreadableError", "read"]

MOST_BYTES = 200_000_000

_SNIFFED = 8192
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "application/json": ".json",
}
_TEXT_READERS = {
    **dict.fromkeys((".md", ".mdx", ".markdown"), read_markdown),
    **dict.fromkeys(("", ".txt", ".text", ".rst", ".adoc"), read_prose),
    **dict.fromkeys((".csv", ".tsv"), read_table),
    **dict.fromkeys((".json", ".yaml", ".yml"), read_data),
}
_CONVERT_TO = {
    **dict.fromkeys((".doc", ".odt", ".rtf"), ".docx"),
    **dict.fromkeys((".xls", ".xlsx", ".ods"), ".csv"),
    **dict.fromkeys((".ppt", ".pptx", ".odp", ".epub"), ".pdf"),
}
# Bold by overstriking, as nroff writes it, and the colours of a log. They break up words, and make text look binary.
_TERMINAL_STYLE = re.compile(r".\x08|\x1b\[[\d;]*m")
_HTML_START = re.compile(rb"\s*<(!doctype html|html)\b", re.IGNORECASE)


def read(data: bytes, name: str = "", content_type: str | None = None, *, most_bytes: int = MOST_BYTES) -> Page:
    """Read a file by its HTTP content type, or else by its name.

    Raise `UnreadableError` if it gives no text, or unpacks to more than `most_bytes`.
    """
    if data.startswith(b"\x1f\x8b"):
        data, name = _unzip(data, most_bytes + 1), name.removesuffix(".gz")
    check_size(len(data), most_bytes)
    suffix = _SUFFIXES.get((content_type or "").partition(";")[0].strip().lower(), PurePosixPath(name).suffix.lower())
    if suffix in _CONVERT_TO:
        raise UnreadableError(f"{suffix} files are not read; save it as {_CONVERT_TO[suffix]}")
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        from siftkit.readers.pdf import read_pdf

        return read_pdf(data)
    if suffix == ".docx":
        from siftkit.readers.markup import read_word

        return read_word(data, most_bytes)
    if suffix in (".html", ".htm", ".xhtml") or (not suffix and _HTML_START.match(data)):
        from siftkit.readers.markup import read_html

        page = read_html(_decode(data, content_type, declares_charset=True))
    else:
        text = _decode(data, content_type, declares_charset="charset" in (content_type or "").lower())
        page = _TEXT_READERS.get(suffix, read_code)(text)
    if "\ufffd" in page.text and "\ufffd".encode() not in data:
        return page._replace(fault="some letters were lost; save it as UTF-8")
    # A search by date would otherwise miss these in silence.
    stated = (
        fields for fields in (page.fields, *(section.fields for section in page.sections)) if "date" not in fields
    )
    if unread := next((fields["own_date"] for fields in stated if fields.get("own_date")), None):
        return page._replace(fault=f"the date {unread!r:.40} is not read; write dates as 2024-03-27")
    return page


def _unzip(data: bytes, size: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(f"it is a damaged gzip file ({error})") from None


def _decode(data: bytes, content_type: str | None, *, declares_charset: bool) -> str:
    if b"\0" in data[:_SNIFFED] and not data.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    ):
        raise UnreadableError("it is not text")
    if declares_charset:
        from w3lib.encoding import html_to_unicode

        text = html_to_unicode(content_type, data)[1]
    else:
        import chardet

        # Every byte is looked at, or an accent near the end would be missed.
        era = chardet.EncodingEra.MODERN_WEB
        plain = data.replace(b"\b", b"").replace(b"\x1b[", b"")
        encoding = chardet.detect(plain, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
        if encoding is None:
            raise UnreadableError("it is not text")
        text = data.decode(encoding, "replace")
    if "\b" in text or "\x1b" in text:
        text = _TERMINAL_STYLE.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", "\n")
