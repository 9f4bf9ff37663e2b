"""Checks that the files which a skill links to or mentions are in its folder."""

import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

from skilltune.lint.passages import CODE_SPAN, Passage
from skilltune.lint.problem import Problem, error, warning
from skilltune.skill import STANDARD_FOLDERS

_MARKDOWN = MarkdownIt("commonmark")
_HTML_LINK = re.compile(r"""<(?:a|img)\s[^<>]*?\b(?:href|src)=["']([^"']+)""", re.I)
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:|//|www\.|(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai)(?:/|$)", re.I)
_PLACEHOLDER = re.compile(r"[{<$*\[]|\.\.\.|(?:^|/)path/to/")
_ON_A_DISK = re.compile(r"/(?:home|Users|root|tmp|mnt|opt|etc|usr|var|workspaces?)/|.*\.(?:md|py|sh)$")
_MARKUP = 3  # characters, as in **` before a path that begins an item of a list
_OWN_FOLDER = r"\$\{CLAUDE_SKILL_DIR\}/|\{baseDir\}/"
_MENTION = re.compile(
    rf"(?:{_OWN_FOLDER}|(?<![\w./\\~$-])(?:\./)?)"
    rf"((?:{'|'.join(STANDARD_FOLDERS)})/[\w./-]*\w\.[A-Za-z][A-Za-z0-9]*)(?![A-Za-z0-9_/*{{<-]|\.\w)"
)
_REACH = 200  # characters
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s)|[\u3002\uff01\uff1f]|\|[ \t]*\n")  # or a table's row's
_SKILL = re.compile(
    r"""(?:\bthe\s+(?P<plain>[\w-]+)|[`*"](?P<marked>[\w:-]+)[`*"]+|\b(?P<joined>\w+(?:-\w+)+)"""
    r"""|\b(?P<pointed>another|other|that|sibling|related))\s+skill\b(?!\.md)"""
    r"""|\bskill\s+[`*"]+(?P<following>[\w:-]+)[`*"]""",
    re.I,
)
_THIS_SKILL = ("same", "current", "present", "whole", "full", "main")
_DOUBT_BEFORE = re.compile(
    r"\b(?:creat|generat|writ|sav|output|produc)\w*(?:(?: [\w']+){0,5} (?:to|as|at|into|called|named))?\W*$"
    r"|(?:\be\.g\.|\b(?:for example|such as|like)),?\W*$"
    r"|\b(?:your|their|its|(?:user|project|repo|repository)'s)(?: \w+)?\W*$",
    re.I,
)
_DOUBT_AFTER = re.compile(
    r"\W*(?:if (?:it exists|present|there is one)|(?:in|of|from) (?:your|their|the (?:user's|project|repo)))", re.I
)


def check_links(passages: Iterable[Passage], resources: Collection[str], name: str) -> Iterator[Problem]:
    """Finds links to, and mentions of, files that the skill lacks. `name` is the skill's own."""
    present = {"SKILL.md", ".", *resources}
    present |= {file[: slash.start()] for file in resources for slash in re.finditer("/", file)}
    lead_in = ""  # the sentence before a list of files
    for passage in passages:
        linked = []
        for target, line in _links(passage) if passage.language is None else ():
            path = re.sub(f"^(?:{_OWN_FOLDER})", "", unquote(re.split("[#?]", target)[0]))
            linked.append(path)
            if path and not _ADDRESS.match(path) and not _PLACEHOLDER.search(path):
                yield from _check_link(path, line, present)
        mentions = list(_MENTION.finditer(passage.text))
        for mention in mentions:
            path = mention[1]
            if path in present or any(posixpath.basename(path) in link for link in linked):
                continue
            sentence = sentence_around(passage.text, *mention.span())
            if mention[0][0] in "${":
                yield error("missing-file", passage.line_at(mention.start()), _absent(path, present))
            elif not names_another_skill(" ".join([lead_in, *sentence]), name):
                # scripts/ and assets/ are as often folders of the reader's own project.
                folder = path.partition("/")[0]
                is_own = passage.language is None and (folder == "references" or folder in present)
                problem = error if is_own and not may_be_absent(sentence) else warning
                yield problem("missing-file", passage.line_at(mention.start()), _absent(path, present))
        if passage.text.endswith(":"):
            lead_in = sentence_around(passage.text, len(passage.text), len(passage.text)).before
        elif not mentions or mentions[0].start() > _MARKUP:
            lead_in = ""


def _check_link(path: str, line: int, present: set[str]) -> Iterator[Problem]:
    normal = posixpath.normpath(path)
    has_extension = bool(posixpath.splitext(normal)[1])
    if normal.startswith("/") and not _ON_A_DISK.match(normal):
        if normal[1:] in present:
            yield error("outside-link", line, f"{path} is outside the skill's folder; did you mean {normal[1:]}?")
        # Any other is an address on a site, as in a skill about writing its pages.
    elif re.match(r"/|~|\.\.(?:[/\\]|$)|[A-Za-z]:[/\\]", normal):
        cure = "a skill is installed alone, so copy the file in or link to its web address"
        yield error("outside-link", line, f"{path} is outside the skill's folder; {cure}")
    elif normal not in present:
        # `[title](url)` and `handlers[0](event)` are no links, and `[plans](en/plans)` is to a page of a site.
        is_file = has_extension or normal.partition("/")[0] in STANDARD_FOLDERS
        yield (error if is_file else warning)("broken-link", line, _absent(path, present))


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


class Sentence(NamedTuple):
    """The words on either side of a path, which tell whether the skill means a file of its own."""

    before: str
    after: str


def sentence_around(text: str, start: int, end: int) -> Sentence:
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return Sentence(_SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0])


def names_another_skill(text: str, own_name: str) -> bool:
    return any(found[found.lastindex or 0].lower() not in (own_name, *_THIS_SKILL) for found in _SKILL.finditer(text))


def may_be_absent(sentence: Sentence) -> bool:
    """Whether the file is yet to be made, is only an example, is optional, or is someone else's."""
    return bool(_DOUBT_BEFORE.search(sentence.before) or _DOUBT_AFTER.match(sentence.after))
