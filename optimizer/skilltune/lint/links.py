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
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:|//|www\.|(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai)(?:/|$)", re.I)
_PLACEHOLDER = re.compile(r"[{<$*\[]|\.\.\.|(?:^|/)path/to/")
_ON_A_DISK = re.compile(r"/(?:home|Users|root|tmp|mnt|opt|etc|usr|var|workspaces?)/|.*\.(?:md|py|sh)$")
_OWN_FOLDER = r"\$\{CLAUDE_SKILL_DIR\}/|\{baseDir\}/"
_MENTION = re.compile(
    rf"(?:{_OWN_FOLDER}|(?<![\w./\\~$-])(?:\./)?)"
    rf"((?:{'|'.join(STANDARD_FOLDERS)})/[\w./-]*\w\.[A-Za-z][A-Za-z0-9]*)(?![A-Za-z0-9_/*{{<-]|\.\w)"
)
_REACH = 200  # characters
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s)|[\u3002\uff01\uff1f]|\|[ \t]*\n")
# "the `pdf` skill", "another skill" and "the skill `pdf`", but not "this skill" or "the skill".
_ANOTHER_SKILL = re.compile(
    r"(?<![\w-])(?!(?:this|the|same|own|current|whole|a|an|of|for|in|to|and|its|our)\s)[\w-]+[`*\"']*\s+skill\b(?!\.md)"
    r"|(?<!this )\bskill\s+[`*\"]+[\w-]+[`*\"]",
    re.I,
)
# Before a path, these say that it is yet to be made, is only an example, or is in the reader's project.
_NOT_YET_OR_NOT_OURS = re.compile(
    r"\b(?:creat|generat|writ|sav|output|produc)\w*(?:(?: [\w']+){0,5} (?:to|as|at|into|called|named))?\W*$"
    r"|(?:\be\.g\.|\b(?:for example|such as|like)),?\W*$"
    r"|\b(?:your|their|(?:user|project|repo|repository)'s)(?: \w+)?\W*$",
    re.I,
)
_ELSEWHERE_OR_OPTIONAL = re.compile(
    r"\W*(?:if (?:it exists|present|there is one)|(?:in|of|from) (?:your|their|the (?:user's|project|repo)))", re.I
)


def check_links(passages: Iterable[Passage], companions: Collection[str]) -> Iterator[Problem]:
    present = {"SKILL.md", ".", *companions}
    present |= {file[: slash.start()] for file in companions for slash in re.finditer("/", file)}
    for passage in passages:
        linked = []
        for target, line in _links(passage) if passage.language is None else ():
            path = re.sub(f"^(?:{_OWN_FOLDER})", "", unquote(re.split("[#?]", target)[0]))
            linked.append(path)
            if path and not _ADDRESS.match(path) and not _PLACEHOLDER.search(path):
                yield from _check_link(path, line, present)
        for mention in _MENTION.finditer(passage.text):
            path = mention[1]
            if path not in present and not any(posixpath.basename(path) in link for link in linked):
                yield from _check_mention(mention, passage, present)


def _check_mention(mention: re.Match[str], passage: Passage, present: set[str]) -> Iterator[Problem]:
    """A path in a sentence is not always one of this skill's own files."""
    path, line = mention[1], passage.line_at(mention.start())
    if mention[0][0] in "${":
        yield error("missing-file", line, _absent(path, present))
        return
    is_own = False
    if passage.language is None:
        before = _SENTENCE_END.split(passage.text[max(mention.start() - _REACH, 0) : mention.start()])[-1]
        after = _SENTENCE_END.split(passage.text[mention.end() : mention.end() + _REACH])[0]
        if _ANOTHER_SKILL.search(before) or _ANOTHER_SKILL.search(after):
            return
        # scripts/ and assets/ are as often folders of the reader's own project.
        folder = path.partition("/")[0]
        is_own = folder == "references" or folder in present
        is_own = is_own and not (_NOT_YET_OR_NOT_OURS.search(before) or _ELSEWHERE_OR_OPTIONAL.match(after))
    yield (error if is_own else warning)("missing-file", line, _absent(path, present))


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
