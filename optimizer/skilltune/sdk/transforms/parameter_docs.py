"""Keeps a parameter's entry in a Google, NumPy or Sphinx docstring true. It never starts a section."""

import ast
import re
import textwrap
from collections.abc import Callable
from typing import Literal, NamedTuple

from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.source import last_line

_GOOGLE_HEADING = re.compile(r"(?:Keyword |Other )?(?:Args|Arguments|Parameters|Params):")
_NUMPY_HEADING = re.compile(r"(?:Other )?Parameters")
_VERSION_NOTE = re.compile(
    r"^\s*(?:(?:\.\.|!!!) (?:version[\w-]+|deprecated)|(?:changelog|history|deprecated):?\s*$)"
    r"|\b(?:new|added|changed|renamed|removed|deprecated) (?:in|since) (?:version |v)?\d",
    re.I,
)


class ParameterEntry(NamedTuple):
    """The lines of a docstring that describe one parameter, and their style."""

    style: Literal["google", "numpy", "sphinx"]
    start: int
    end: int


class ParameterDocs:
    """Edits the entries of one docstring, given as the lines of its literal without the closing quotes."""

    def __init__(self, lines: list[str], width: int, unit: str) -> None:
        self.lines, self._width, self._unit = lines, width, unit

    def entry(self, name: str) -> ParameterEntry | None:
        for index, line in enumerate(self.lines):
            text, depth = line.strip(), _depth(line)
            above = [(other.strip(), _depth(other)) for other in self.lines[:index] if other.strip()]
            titles = [above[i - 1][0] for i in range(1, len(above)) if re.fullmatch("-{3,}", above[i][0])]
            parent = next((other for other, level in reversed(above) if level < depth), "")
            style: Literal["google", "numpy", "sphinx"]
            if re.match(rf":(?:param|parameter|arg|keyword) (?:[^:]+ )?{name}:", text):
                style = "sphinx"
            elif re.match(rf"{name}(?: \(.*\))?:", text) and _GOOGLE_HEADING.fullmatch(parent.lstrip("r\"'")):
                style = "google"
            elif re.fullmatch(rf"{name}(?: ?:.*)?", text) and titles and _NUMPY_HEADING.fullmatch(titles[-1]):
                if depth != next(level for other, level in reversed(above) if re.fullmatch("-{3,}", other)):
                    continue
                style = "numpy"
            else:
                continue
            end = index + 1
            for later in range(end, len(self.lines)):
                if self.lines[later].strip():
                    if _depth(self.lines[later]) <= depth:
                        break
                    end = later + 1
            return ParameterEntry(style, index, end)
        return None

    def add_sentence(self, name: str, sentence: str) -> None:
        """Adds a sentence to an entry's first paragraph, since a list, an example or a directive may follow that."""
        entry = self.entry(name)
        if entry is None:
            return
        last = entry.start
        while last + 1 < entry.end and re.match(r"\s*(?![-*+] |\.\. |>>>)\S", self.lines[last + 1]):
            last += 1
        head, line = self.lines[entry.start], self.lines[last].rstrip()
        margin = line[: _depth(line)] if last > entry.start else head[: _depth(head)] + self._unit
        is_heading = entry.style == "numpy" and last == entry.start
        if line.endswith(":") and not is_heading and last + 1 < entry.end:
            first = self.lines[entry.start + 1]
            self.lines[entry.end : entry.end] = [
                "",
                (margin if last > entry.start else first[: _depth(first)]) + sentence,
            ]
            return
        if not is_heading and not line.endswith((".", "!", "?", ":")):
            line += "."
        if not is_heading and len(f"{line} {sentence}") <= self._width:
            self.lines[last] = f"{line} {sentence}"
        else:
            wrapped = textwrap.wrap(sentence, self._width, initial_indent=margin, subsequent_indent=margin)
            self.lines[last : last + 1] = [line, *wrapped]

    def version_notes(self) -> set[int]:
        """The lines of the notes on what changed when: each with the rest of its paragraph, and all that it indents."""
        found: set[int] = set()
        for start, line in enumerate(self.lines):
            if _VERSION_NOTE.search(line):
                found.add(start)
                is_prose = not line.lstrip().startswith(("..", "!!!", ":"))
                for index, later in enumerate(self.lines[start + 1 :], start + 1):
                    is_prose &= _depth(later) >= _depth(line) and later.lstrip()[:1] not in ("", ":")
                    if later.strip() and _depth(later) <= _depth(line) and not is_prose:
                        break
                    found.add(index)
        return found

    def code(self, text: str) -> str:
        marks = "``" if re.search(r"(?<!`)``\w|:param ", "\n".join(self.lines)) else "`"
        return f"{marks}{text}{marks}"


DocstringUpdate = Callable[[ParameterDocs], None]


def update_docstring(editor: SdkEditor, place: Location, update: DocstringUpdate) -> None:
    """Updates a function's docstring, and for a constructor also its class's, where the parameters may be."""
    for documented in [place, place.owner] if place.name == "__init__" else [place]:
        for node in reversed(editor.definitions(documented)):
            if ast.get_docstring(node) is None:
                continue
            source, literal = editor[place.file], node.body[0]
            start, end = source.offset(literal.lineno), source.end(literal) - 3
            if source.text[end : end + 3] in ('"""', "'''") and literal.lineno < last_line(literal):
                lines = source.text[start:end].split(source.newline)
                docstring = ParameterDocs(lines, editor.original(place.file).width, source.unit)
                update(docstring)
                editor[place.file] = source.replace((start, end, "\n".join(docstring.lines)))


def document_note(name: str, sentence: str) -> DocstringUpdate:
    return lambda docstring: docstring.add_sentence(name, sentence)


def document_alias(name: str, alias: str) -> DocstringUpdate:
    return lambda docstring: docstring.add_sentence(name, f"Also accepted as {docstring.code(alias)}.")


def document_rename(old: str, new: str, *, in_notes: bool) -> DocstringUpdate:
    """Renames a parameter in its entry and where it is quoted. Notes on earlier versions must keep their words."""

    def update(docstring: ParameterDocs) -> None:
        if entry := docstring.entry(old):
            head = rf"\b{old}(?=:)" if entry.style == "sphinx" else rf"\b{old}\b"
            docstring.lines[entry.start] = re.sub(head, new, docstring.lines[entry.start], count=1)
        mention = rf"(?<=`){old}(?=`|=[^`]*`)|(?<=:type ){old}(?=:)"
        kept = set() if in_notes else docstring.version_notes()
        for index in set(range(len(docstring.lines))) - kept:
            docstring.lines[index] = re.sub(mention, new, docstring.lines[index])
        document_alias(new, old)(docstring)

    return update


def document_default(name: str, value: str) -> DocstringUpdate:
    def update(docstring: ParameterDocs) -> None:
        entry = docstring.entry(name)
        if entry is None or not _is_inert(value):
            return
        head = docstring.lines[entry.start]
        if entry.style == "numpy" and ":" in head:
            docstring.lines[entry.start] = f"{head.rstrip()}, default {value}"
            return
        if entry.style == "google" and "optional" not in head:
            docstring.lines[entry.start] = re.sub(rf"^(\s*{name} \(.*?)\):", r"\1, optional):", head)
        docstring.add_sentence(name, f"Defaults to {docstring.code(value)}.")

    return update


def document_type(name: str, hint: str) -> DocstringUpdate:
    """Adds a type to a parameter's entry, if the other entries give types."""

    def update(docstring: ParameterDocs) -> None:
        entry, text = docstring.entry(name), "\n".join(docstring.lines)
        if entry is None or not _is_inert(hint):
            return
        head = docstring.lines[entry.start]
        if entry.style == "google" and re.search(r"(?m)^\s*\w+ \(.*\):", text):
            docstring.lines[entry.start] = head.replace(
                f"{name}:", f"{name} ({hint}):", head.strip().startswith(f"{name}:")
            )
        elif entry.style == "numpy" and ":" not in head and re.search(r"(?m)^\s*\w+ : ", text):
            docstring.lines[entry.start] = f"{head.rstrip()} : {hint}"
        elif entry.style == "sphinx" and ":type " in text and f":type {name}:" not in text:
            docstring.lines.insert(entry.end, f"{head[: _depth(head)]}:type {name}: {hint}")

    return update


def _is_inert(text: str) -> bool:
    """Whether it can neither end a docstring nor start an escape in it."""
    return not re.search(r"""\\|""|''|["']\s*$(?<![\w.]["'])""", text)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
