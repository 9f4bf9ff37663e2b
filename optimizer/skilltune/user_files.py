"""Reads the files that users write, with errors that fit on one line. Only here do their bytes become text."""

import codecs
import difflib
import logging
import re
import stat
import tokenize
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import chardet
from chardet import EncodingEra
from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.printable import printable

MEGABYTE = 1 << 20
DEEPEST = 50  # an agent's answer is cut off at 60 levels
TOO_DEEP = f"nested more than {DEEPEST} levels deep"
UTF8 = "utf-8"


class Decoded(NamedTuple):
    """A file's text, and the encoding that gives its bytes back."""

    text: str  # with the file's own line ends, and its byte-order mark if it has one
    encoding: str


class TextFile(NamedTuple):
    """A file's text in one plain form, and what it takes to save another text the way that this one was saved."""

    text: str  # with \n for every line end, and no byte-order mark
    encoding: str
    mark: str
    newline: str

    def saved_with(self, text: str) -> bytes:
        return (self.mark + text.replace("\n", self.newline)).encode(self.encoding)


def decode(data: bytes, file: Path | str, encoding: str | None = None) -> Decoded:
    """Turns the bytes of any user's file into text, in the encoding that is given or else found. Refuses a binary."""
    encoding = encoding or _find_encoding(data, file)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise InputError(f"not {encoding.upper()} text; save the file as UTF-8", file=file, line=line) from None
    if "\0" in text:
        raise _not_text(text, file)
    return Decoded(text, UTF8 if text.encode() == data else encoding)  # ASCII may be added to as UTF-8


def _find_encoding(data: bytes, file: Path | str) -> str:
    """The codec that reads the bytes and writes the same ones back: in their byte order, with the mark as text."""
    if str(file).endswith((".py", ".pyi")):  # Python has a rule of its own
        try:
            return tokenize.detect_encoding(BytesIO(data).readline)[0].removesuffix("-sig")
        except SyntaxError as error:
            raise InputError(f"not Python source: {error}", file=file) from None
    # Every byte is looked at, or an accent near the end would be missed. Without the era, a lone € reads as DOS Hebrew.
    found = chardet.detect(
        data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False
    )["encoding"]
    if found is None:
        raise _not_text(data.decode(errors="replace"), file)
    encoding = codecs.lookup(found).name.removesuffix("-sig")
    return encoding + ("-le" if data[0] == 0xFF else "-be") if encoding in ("utf-16", "utf-32") else encoding


def _not_text(text: str, file: Path | str) -> InputError:
    stray = re.search("\0", text) or re.search(r"[\x01-\x08\x0e-\x1f]", text)
    cause = f": it holds a {'NUL byte' if stray[0] == chr(0) else 'control character'}" if stray else ""
    line = line_at(text, stray.start()) if stray else None
    return InputError(f"not text{cause}; save it as UTF-8 text, or a workbook's sheet as CSV", file=file, line=line)


def text_or_none(data: bytes, file: Path | str = "") -> str | None:
    """A file's text, or None if it is binary."""
    try:
        return decode(data, file).text
    except InputError:
        return None


def read_bytes(path: Path, megabytes: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would wait for ever
            raise InputError(f"it is {kind_of(path)}, not a file", file=path)
        if status.st_size > megabytes * MEGABYTE:
            raise InputError(f"its {status.st_size:,} bytes are over the limit of {megabytes} MB", file=path)
        return path.read_bytes()
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower(), file=path) from None


def kind_of(path: Path) -> str:
    return "a folder" if path.is_dir() else "a file" if path.is_file() else "a pipe or a device"


def read_file(path: Path, megabytes: int) -> TextFile:
    """Reads a text file. A legacy encoding is a guess, so the user is shown a word as it was read."""
    text, encoding = decode(read_bytes(path, megabytes), path)
    mark, newline = "\ufeff" * text.startswith("\ufeff"), re.search(r"\r\n|\r|\n", text)
    text = text.removeprefix(mark).replace("\r\n", "\n").replace("\r", "\n")
    if not is_unicode(encoding) and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)):
        guess = f"not UTF-8, so read as {encoding}, which gives {word[0]!r}"
        note(f"{path.name}:{line_at(text, word.start())}: {guess}; if that is wrong, save the file as UTF-8")
    return TextFile(text, encoding, mark, newline[0] if newline else "\n")


def is_unicode(encoding: str) -> bool:
    return encoding.startswith("utf")


@cache
def note(text: str) -> None:
    """Warns the user about a file, once, though a command may read it several times."""
    logging.getLogger(__name__).warning(printable(f"note: {text}"))


def read_text(path: Path, megabytes: int = 64) -> str:
    return read_file(path, megabytes).text


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        holders = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [item for holder in holders for item in holder]):
            return False
    return True


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message that suggests the closest known word, or nothing."""
    by_lower = {name.lower(): name for name in known}
    word = word.lower()[:100]
    close = difflib.get_close_matches(word, by_lower, n=1) or [n for n in by_lower if n[2:] and word.startswith(n)]
    return f"; did you mean {by_lower[close[0]]!r}?" if close else ""


def first_problem(error: ValidationError, known_keys: Iterable[str]) -> tuple[tuple[str, ...], str]:
    """The keys that lead to a problem, and its cause. A misspelt key comes before the gap that it leaves.

    A known key in a table is given with its path, as in "agent.model".
    """
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys = tuple(key for key in problem["loc"] if isinstance(key, str) and key != "[key]")
    name = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        return keys, f"unknown key {name!r:.80}{_key_hint(keys, known_keys)}"
    if problem["type"] == "missing":
        return keys, f"{name!r} is missing"
    if problem["type"] == "value_error":
        cause = problem["msg"].removeprefix("Value error, ")
    else:
        expectation = _PLAINER.get(problem["type"]) or problem["msg"].removeprefix("Input ")
        cause = f"{expectation[0].lower()}{expectation[1:]}, not {problem['input']!r:.60}"
    if problem["type"] == "literal_error":
        cause += did_you_mean(str(problem["input"]), re.findall(r"'(.*?)'", problem["msg"]))
    return keys, f"{name}: {cause}" if name else cause


def _key_hint(keys: tuple[str, ...], known_keys: Iterable[str]) -> str:
    known = [name.rpartition(".") for name in known_keys]
    beside = [key for table, _, key in known if table == ".".join(keys[:-1])]
    if homes := [f"[{table}]" for table, _, key in known if table and key == keys[-1]]:
        return f"; it belongs in {' or '.join(homes)}"
    return did_you_mean(keys[-1], beside) or (f"; the keys here are {', '.join(beside)}" if beside else "")


_PLAINER = {
    "tuple_type": "should be a list",
    "model_type": "should be a table of keys",
    "dict_type": "should be a table of keys",
    "path_type": "should be a path in quotes",
    "string_type": "should be text",
    "string_too_short": "should be some text",
    "too_short": "should have at least one item",
}
