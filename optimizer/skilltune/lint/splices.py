"""Replaces stretches of a frontmatter, and leaves the bytes between them alone."""

from typing import NamedTuple

from skilltune.lint import rewriting
from skilltune.lint.entries import Entry
from skilltune.lint.frontmatter import Head


class Splice(NamedTuple):
    start: int
    end: int
    text: str  # with \n, whatever the file's line ending


def spliced(head: Head, splices: list[Splice]) -> str:
    text = head.text
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new.replace("\n", head.newline) + text[end:]
    return text


def naming_it(head: Head, name: str) -> list[Splice]:
    if entry := head.entry("name"):
        return [replacing(entry, rewriting.with_value(entry, rewriting.scalar(name), entry.indent))]
    indent = head.entries[0].indent if head.entries else ""
    return [Splice(head.start, head.start, f"{indent}name: {rewriting.scalar(name)}\n")]


def replacing(entry: Entry, text: str) -> Splice:
    return Splice(entry.start, entry.end, text)


def removing(head: Head, entry: Entry) -> Splice:
    return Splice(entry.start, entry.end + (2 if head.text.startswith("\r\n", entry.end) else 1), "")
