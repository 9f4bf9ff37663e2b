"""Checks that the files which a skill points to travel with it."""

import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt

from skilltune.lint.passages import CODE_SPAN, Passage
from skilltune.lint.problem import Problem, error, warning
from skilltune.skill import STANDARD_FOLDERS

_MARKDOWN = MarkdownIt("commonmark")
_HTML_LINK = re.compile(r"""<(?:a|img)\s[^<>]*?\b(?:href|src)=["']([^"']+)""", re.I)
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:|//|www\.", re.I)
_OWN_FOLDER = r"\$\{CLAUDE_SKILL_DIR\}/|\{baseDir\}/"
_MENTION = re.compile(
    rf"(?:{_OWN_FOLDER}|(?<![\w./\\~$-])(?:\./)?)"
    rf"((?:{'|'.join(STANDARD_FOLDERS)})/[\w./-]*\w\.[A-Za-z][A-Za-z0-9]*)(?![A-Za-z0-9_/*{{<-]|\.\w)"
)


def check_links(passages: Iterable[Passage], companions: Collection[str]) -> Iterator[Problem]:
    present = {"SKILL.md", ".", *companions}
    present |= {file[: slash.start()] for file in companions for slash in re.finditer("/", file)}
    for passage in passages:
        linked = []
        for target, line in _links(passage) if passage.language is None else ():
            path = re.sub(f"^(?:{_OWN_FOLDER})", "", unquote(re.split("[#?]", target)[0]))
            linked.append(path)
            if path and not _ADDRESS.match(path) and not re.search(r"[{<$*]|\.\.\.", path):
                yield from _check_link(path, line, present)
        for mention in _MENTION.finditer(passage.text):
            path = mention[1]
            if path not in present and not any(posixpath.basename(path) in link for link in linked):
                # scripts/ and assets/ are as often folders of the reader's own project.
                folder = path.partition("/")[0]
                is_own = passage.language is None and (folder == "references" or folder in present)
                problem = error if is_own or mention[0][0] in "${" else warning
                yield problem("missing-file", passage.line_at(mention.start()), _absent(path, present))


def _check_link(path: str, line: int, present: set[str]) -> Iterator[Problem]:
    normal = posixpath.normpath(path)
    if re.match(r"/|~|\.\.(?:[/\\]|$)|[A-Za-z]:[/\\]", normal):
        cure = "a skill is installed alone, so copy the file in or link to its web address"
        yield error("outside-link", line, f"{path} is outside the skill's folder; {cure}")
    elif normal not in present:
        problem = error if re.search("[./]", path) else warning  # `[title](url)` and `handlers[0](event)` are no links
        yield problem("broken-link", line, _absent(path, present))


def _absent(path: str, present: set[str]) -> str:
    close = difflib.get_close_matches(path, sorted(present), n=1, cutoff=0.9)
    cure = f"did you mean {close[0]}?" if close else "add it, or stop pointing to it"
    return f"{path} is not among the skill's files; {cure}"


def _links(passage: Passage) -> Iterator[tuple[str, int]]:
    if "](" in passage.text:
        position = 0
        for token in _MARKDOWN.parseInline(passage.text)[0].children or ():
            if token.type in ("link_open", "image"):
                target = str(token.attrs.get("href") or token.attrs.get("src") or "")
                position = max(position, passage.text.find(unquote(target), position + 1))
                yield target, passage.line_at(position)
    if "<" in passage.text:
        hidden = [found.span() for pattern in (CODE_SPAN, _COMMENT) for found in pattern.finditer(passage.text)]
        for link in _HTML_LINK.finditer(passage.text):
            if not any(start <= link.start() < end for start, end in hidden):
                yield link[1], passage.line_at(link.start())
