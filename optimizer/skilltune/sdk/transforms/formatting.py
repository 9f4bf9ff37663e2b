"""Lays out a list of parameters, imports or exports the way the file has it, and within its line length."""

import io
import re
import tokenize
from typing import NamedTuple

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.source import SourceFile

_UNSEEN = (tokenize.NL, tokenize.COMMENT)


class BracketedList(NamedTuple):
    """The offsets of a pair of brackets, and of the items between them."""

    start: int  # of the opening bracket
    end: int  # of the closing one
    spans: list[tuple[int, int]]
    has_comments: bool


def bracketed_list(source: SourceFile, start: int) -> BracketedList:
    """The items in the bracket that opens at this offset."""
    stream = io.StringIO(source.text[start:], newline="")
    starts = [start]

    def readline() -> str:
        line = stream.readline()
        starts.append(starts[-1] + len(line))
        return line

    spans: list[tuple[int, int]] = []
    depth, is_new, in_lambda, has_comments = 0, True, False, False
    for token in tokenize.generate_tokens(readline):
        first, last = (starts[row - 1] + column for row, column in (token.start, token.end))
        mark = token.string if token.type == tokenize.OP else ""
        has_comments |= token.type == tokenize.COMMENT
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
        if depth == 0:
            return BracketedList(start, first, spans, has_comments)
        if depth == 1:
            in_lambda = token.string == "lambda" or (in_lambda and mark != ":")
        if depth == 1 and mark == "," and not in_lambda:
            is_new = True
        elif first != start and token.type not in _UNSEEN:
            spans.append((first if is_new else spans.pop()[0], last))
            is_new = False
    raise RefusedChangeError("a bracket is never closed")


def with_items(source: SourceFile, start: int, index: int, new: list[str]) -> bytes:
    """The file with `new` items inserted at `index` into the list whose bracket opens at `start`."""
    found = bracketed_list(source, start)
    if not found.spans:
        return source.replace((start + 1, start + 1, ", ".join(new)))
    margins = [_before(source, first) for first, _ in found.spans]
    is_one_a_line = all(not margin.strip() for margin in margins[1:]) and not margins[-1].strip()
    separator = f",\n{margins[-1]}" if is_one_a_line else ", "
    if len(found.spans) == 1 and not source.text[found.spans[0][1] : found.end].lstrip().startswith(","):
        separator = ", "
    if index == 0:
        return source.replace((found.spans[0][0], found.spans[0][0], separator.join([*new, ""])))
    end = found.spans[index - 1][1]
    rest = _after(source, end)
    if separator == ", " or end + len(rest) > found.end:
        return source.replace((end, end, separator.join(["", *new])))
    # A comment stays with the item that it follows.
    comma = "," if rest.lstrip().startswith(",") else ""
    added = ("" if comma else ",") + rest + separator[1:] + separator.join(new) + comma
    return source.replace((end, end + len(rest), added))


def fitted(source: SourceFile, start: int, width: int) -> bytes:
    """Wraps a list that no longer fits: one item a line, with the trailing comma that makes formatters leave it so."""
    found = bracketed_list(source, start)
    opening = _before(source, start)
    lines = (opening + source.text[start : found.end] + _after(source, found.end).partition("#")[0]).splitlines()
    if found.has_comments or not found.spans or all(len(line.rstrip()) <= width for line in lines):
        return source.replace()
    indent = opening[: len(opening) - len(opening.lstrip())]
    margin = _before(source, found.spans[0][0])
    margin = indent + source.unit if margin.strip() else margin
    items = "".join(f"{margin}{source.text[first:last]},\n" for first, last in found.spans)
    return source.replace((start + 1, found.end, f"\n{items}{indent}"))


def raise_statement(source: SourceFile, error: str, message: str, indent: str) -> list[str]:
    """A `raise` that fits at this indentation."""
    line = f"raise {error}({source.string(message)})"
    if len(indent + line) <= source.width:
        return [line]
    pieces = [""]
    for word in re.findall(r"\S+\s*", message):
        if pieces[-1] and len(indent + source.unit + source.string(pieces[-1] + word)) > source.width:
            pieces.append("")
        pieces[-1] += word
    return [f"raise {error}(", *source.indented(map(source.string, pieces)), ")"]


def _before(source: SourceFile, offset: int) -> str:
    return source.text[source.text.rfind("\n", 0, offset) + 1 : offset]


def _after(source: SourceFile, offset: int) -> str:
    end = source.text.find("\n", offset)
    return source.text[offset : end if end >= 0 else None].rstrip("\r")
