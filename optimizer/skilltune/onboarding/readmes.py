"""Finds a library's READMEs, and the Python in them and in other pages."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from skilltune.errors import InputError
from skilltune.user_files import read_text

_LANGUAGES = ("python", "python3", "py", "pycon", "")
_INDENTED = re.compile(
    r"(?m)^( *)(?:\.\. (?:code|code-block|sourcecode|doctest|test(?:code|setup)):: *(?:py\w*)?"
    r"|(?!\.\. |>>> )\S.*::) *\n"
    r"(?:\1 +:.*\n)*(?P<code>(?:\n|\1[ \t]+.*\n)+)|^(?P<session>[ \t]*>>> (?:.+\n)+)"
)


class CodeBlock(NamedTuple):
    """A block of Python in a page, with the prose before it."""

    line: int
    prose: str
    code: str


def find_readmes(root: Path, packages: tuple[str, ...]) -> list[Path]:
    """The READMEs in the folders above the packages, the nearest first."""
    folders = dict.fromkeys(root / parent for package in packages for parent in Path(package).parents)
    names = ("readme.md", "readme.rst", "readme.txt", "readme")
    found = (path for folder in folders for path in sorted(folder.iterdir()) if path.name.lower() in names)
    return list(dict.fromkeys(path.resolve() for path in found if path.is_file()))


def code_blocks(path: Path) -> Iterator[CodeBlock]:
    try:
        text = read_text(path) + "\n"
    except InputError:  # a document that is not text has no examples
        return
    if path.suffix.lower() in (".md", ".mdx"):
        prose = ""
        for token in MarkdownIt("commonmark").parse(text):
            if token.type == "inline":
                prose = token.content
            elif token.type in ("fence", "code_block") and token.map:
                if token.info.lower().partition(" ")[0] in _LANGUAGES:
                    yield CodeBlock(token.map[0] + 1, prose, token.content)
                prose = ""
        return
    for found in _INDENTED.finditer(text):
        before = text[: found.start()]
        code = textwrap.dedent(found["code"] or found["session"]).strip("\n") + "\n"
        yield CodeBlock(before.count("\n") + 1, before.rstrip().rpartition("\n\n")[2], code)
