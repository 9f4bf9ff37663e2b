"""PDF files, in which each page is a section, under the heading that the bookmarks give it."""

import re
import threading
from itertools import accumulate

import pypdfium2
from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

from siftkit.readers.page import Heading, Page, UnreadableError, by_page, sections_under

# PDFium is not safe in threads, even on different files.
_ONE_AT_A_TIME = threading.Lock()
# PDFium marks where it joined a word that was broken over two lines.
_TIDIED = str.maketrans({"\ufffe": None, "\x02": None, "\r": None, "\f": "\n"})
# A scan may have a page number or a stamp as text.
_SCAN_LENGTH = 20


def read_pdf(data: bytes) -> Page:
    """Read the pages, with a form feed between them."""
    try:
        with _ONE_AT_A_TIME, pypdfium2.PdfDocument(data) as pdf:
            pages = [_read_page(page) for page in pdf]
            title = pdf.get_metadata_value("Title").strip()
            marks = [
                (to.get_index(), mark.level, mark.get_title()) for mark in pdf.get_toc() if (to := mark.get_dest())
            ]
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        raise UnreadableError(f"it is a damaged or locked PDF: {error}") from None
    texts = [text for text, _ in pages]
    if not any(texts):
        raise UnreadableError("it has no text, so it may be a scan; run OCR on it, as with ocrmypdf")
    text, starts = "\f".join(texts), [0, *accumulate(len(text) + 1 for text in texts)]
    headings = [
        _locate(name, level + 1, texts[number], starts[number])
        for number, level, name in marks
        if number is not None and number < len(texts)
    ]
    sections = by_page(sections_under(sorted(headings), text), text)
    scans = ", ".join(str(number) for number, (_, is_scan) in enumerate(pages, start=1) if is_scan)
    fault = f"these pages are pictures, which need OCR: {scans}" if scans else None
    return Page(text, {"title": title} if title else {}, sections, (), whole_up_to=0, fault=fault)


def _read_page(page: pypdfium2.PdfPage) -> tuple[str, bool]:
    text = page.get_textpage().get_text_range().translate(_TIDIED).strip()
    is_scan = len(text) < _SCAN_LENGTH and any(True for _ in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    page.close()
    return text, is_scan


def _locate(name: str, level: int, text: str, offset: int) -> Heading:
    """Find a bookmark's title as a line of its page, maybe after a number, or else take the top of the page."""
    words = r"\W*".join(re.findall(r"\w+", name))
    found = re.search(rf"^[\d. ]*[^\w\n]*{words}[^\w\n]*$", text, re.MULTILINE | re.IGNORECASE)
    start, end = found.span() if found else (0, 0)
    return Heading(offset + start, offset + end, level, name)
