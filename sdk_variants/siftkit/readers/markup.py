"""HTML, and Word by way of HTML, as the text that a reader sees."""

import io
import re
import zipfile
from html.parser import HTMLParser

from siftkit.dates import day_or_none
from siftkit.readers.page import Heading, Page, UnreadableError, check_size, sections_under

_BLOCKS = frozenset(
    re.findall(
        r"\w+",
        """address article aside blockquote body br button caption dd details div dl dt figcaption figure footer form
        h1 h2 h3 h4 h5 h6 header hr label legend li main nav ol option p pre section summary table tr ul""",
    )
)
_UNSEEN = ("script", "style", "template", "title")
_PERMALINKS = ("#", "§", "🔗")
_DATES = ("date", "dc.date", "dcterms.date", "article:published_time")


def read_html(markup: str) -> Page:
    """Read a line of text for each block or table row, and note the lines of the file that it came from."""
    parser = _Parser()
    try:
        parser.feed(markup)
        parser.close()
    except AssertionError as error:  # Older Pythons raise this for a malformed `<![`.
        raise UnreadableError(f"it is damaged HTML ({error})") from None
    parser.end_line()
    if not (text := "\n".join(parser.lines)):
        raise UnreadableError("it shows no text; it may hold only pictures or scripts")
    title = " ".join(parser.title.split()) or next((heading.name for heading in parser.headings), None)
    stated = {"title": title, "date": day_or_none(parser.date)}
    fields = {key: value for key, value in stated.items() if value}
    return Page(text, fields, sections_under(parser.headings, text), parser.source_lines)


def read_word(data: bytes, most_bytes: int) -> Page:
    """Read a .docx file, with its tables and footnotes. It has neither pages nor lines until it is laid out."""
    import mammoth

    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), most_bytes)
        converted = mammoth.convert_to_html(
            io.BytesIO(data), convert_image=lambda image: [], style_map="p[style-name='Title'] => h1:fresh"
        )
    except UnreadableError:
        raise
    except Exception as error:  # Those of zipfile, the XML parser and mammoth share no base class.
        raise UnreadableError(f"it is a damaged or locked Word file ({error})") from None
    return read_html(converted.value)._replace(source_lines=())


class _Parser(HTMLParser):
    """Collects the lines, headings, title and date of a page."""

    def __init__(self) -> None:
        super().__init__()
        self.title = self.date = ""
        self.lines: list[str] = []
        self.source_lines: list[tuple[int, int]] = []
        self.headings: list[Heading] = []
        self._pieces: list[str] = []
        self._first = self._last = self._length = self._level = 0
        self._unseen: str | None = None
        self._preformatted = self._in_cell = False
        # In a heading's link to its own page: the piece at which it starts, and whether it is hidden from listeners.
        self._link: tuple[int, bool] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "meta":
            meta = dict(attrs)
            if (meta.get("name") or meta.get("property") or "").lower() in _DATES:
                self.date = meta.get("content") or ""
        elif tag == "a" and self._level and (dict(attrs).get("href") or "").startswith("#"):
            self._link = (len(self._pieces), ("aria-hidden", "true") in attrs)
        elif tag in ("td", "th"):
            self._pieces.append(" | " if self._in_cell and self._first else "")
            self._in_cell = True
        elif tag in _BLOCKS:
            self._pass_edge(tag)
            self._preformatted |= tag == "pre"
            if re.fullmatch(r"h\d", tag):
                self._level = int(tag[1])

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag == self._unseen else self._unseen
        elif tag == "a" and self._link:
            (start, is_hidden), self._link = self._link, None
            if is_hidden or "".join(self._pieces[start:]).strip() in _PERMALINKS:
                del self._pieces[start:]
        elif tag in _BLOCKS:
            self._pass_edge(tag)
            self._preformatted &= tag != "pre"
            if re.fullmatch(r"h\d", tag):
                self._level = 0

    def handle_data(self, data: str) -> None:
        if self._unseen:
            self.title = self.title or (data if self._unseen == "title" else "")
            return
        for number, piece in enumerate(data.split("\n"), start=self.getpos()[0]):
            if number > self.getpos()[0]:
                self._pieces.append(" ")
                # A page that is one long paragraph must still be cited by a few lines.
                if self._preformatted or number - (self._first or number) > 20:
                    self.end_line()
            self._pieces.append(piece)
            if piece.strip():
                self._first, self._last = self._first or number, number

    def end_line(self) -> None:
        line = "".join(self._pieces).rstrip()
        if line := line if self._preformatted else " ".join(line.split()):
            if self._level:
                self.headings.append(Heading(self._length, self._length + len(line), self._level, line.rstrip("¶ ")))
            self.lines.append(line)
            self.source_lines.append((self._first, self._last))
            self._length += len(line) + 1
        self._pieces, self._first, self._link = [], 0, None

    def _pass_edge(self, tag: str) -> None:
        if self._in_cell and tag in ("p", "div"):
            self._pieces.append(" ")
        else:
            self._in_cell &= tag not in ("tr", "table")
            self.end_line()
