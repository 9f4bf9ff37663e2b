"""Reads a model's reply: the Python in it, and the words around that."""

import re
import textwrap

from markdown_it import MarkdownIt
from markdown_it.token import Token

from skilltune.sandbox import Execution

_MARKDOWN = MarkdownIt("commonmark")
_MARKDOWN.parse("Warm up")  # its first use fills a cache, and is not safe in several threads at once
_PYTHON = ("python", "python3", "py")
# Comments and strings, up to a triple quote that is never closed. Not `tokenize`, which knows one version's syntax.
_STRINGS = re.compile(
    r"""\#.*
    | (?P<closed>'{3}|"{3}) (?s:\\.|[^\\])*? (?P=closed)
    | (?P<open>'{3}|"{3})
    | (?P<short>['"]) (?:\\.|[^\\\n])*? (?P=short)""",
    re.VERBOSE,
)
# Unicode keeps these two for a program's own use.
_HIDE, _SHOW = str.maketrans("`~", "\ufdd0\ufdd1"), str.maketrans("\ufdd0\ufdd1", "`~")
_MOST_STRINGS = 100  # with fences in them; the reply is parsed again for each
_SHORTEST_WHOLE_REPLY = 80  # characters; a shorter one may only point at what was printed


def extract_code(reply: str) -> str | None:
    """Every fence marked as Python, joined; failing that, the first unmarked one."""
    blocks = (_dedented(fence.content).strip("\n") for fence in _code_fences(_prepared(reply)))
    return "\n".join(blocks).strip().translate(_SHOW) or None


def without_code(reply: str) -> str:
    """The reply without the code that `extract_code` takes."""
    reply = _prepared(reply)
    code = {line for fence in _code_fences(reply) for line in range(*fence.map or (0,))}
    return "\n".join(line for place, line in enumerate(reply.split("\n")) if place not in code).strip().translate(_SHOW)


def answer_in_words(reply: str, last: Execution | None) -> str:
    """The prose answer in an agent's last reply and output. Empty if there is none, or if a value was submitted."""
    if last and last.submitted:
        return ""
    words = without_code(reply)
    # What was printed on the way to a whole reply is no part of it, and may be the SDK's or the skill's own text.
    if extract_code(reply) is None and len(words) >= _SHORTEST_WHOLE_REPLY:
        return words
    return f"{words}\n\n{last.output.strip() if last and not last.error else ''}".strip()


def ends_with_code(reply: str) -> bool:
    """Whether the reply so far has just closed a fence of Python."""
    if not reply.rstrip().endswith("\n```"):
        return False
    reply = _prepared(reply.rstrip())
    # Between its first line and the reply's last, there is only code.
    closed = (f for f in _code_fences(reply) if f.map and f.map[0] + f.content.count("\n") + 1 == reply.count("\n"))
    return any(fence.content.strip() and not _open_quotes(fence.content) for fence in closed)


def _code_fences(reply: str) -> list[Token]:
    fences = [(token.info.lower().split()[:1], token) for token in _MARKDOWN.parse(reply) if token.type == "fence"]
    marked = [fence for info, fence in fences if info and info[0] in _PYTHON]
    return marked or [fence for info, fence in fences if not info][:1]


def _prepared(reply: str) -> str:
    """The reply with the fences hidden that stand in a string of the code, where Markdown would end the block."""
    reply = _unglued(re.sub(r"\r\n?", "\n", reply))
    for _ in range(_MOST_STRINGS):
        cut = ((fence.map[1], _open_quotes(fence.content)) for fence in _code_fences(reply) if fence.map)
        after, quotes = next(((after, quotes) for after, quotes in cut if quotes), (1, ""))
        start = sum(len(line) + 1 for line in reply.split("\n")[: after - 1])
        end = reply.find(quotes, start) if quotes else -1
        if end <= start:
            break
        reply = reply[:start] + reply[start:end].translate(_HIDE) + reply[end:]
    return reply


def _open_quotes(code: str) -> str:
    """The quotes of a string that is still open at the end of the code."""
    return next((found["open"] for found in _STRINGS.finditer(code) if found["open"]), "")


def _dedented(code: str) -> str:
    """Dedents only code that is indented, since `dedent` also empties the blank lines of a string."""
    return textwrap.dedent(code) if code.lstrip("\n")[:1].isspace() else code


def _unglued(reply: str) -> str:
    """Puts on its own line a fence that a model opened at the end of a sentence, or closed at the end of the code."""
    glued = re.search(r"(?m)^([^`\n]*[:.]) *(```python)$", reply)
    if glued and glued.start(2) == reply.find("```") and "```python" not in reply[glued.end() :]:
        reply = f"{reply[: glued.end(1)]}\n{reply[glued.start(2) :]}"
    return re.sub(r"([^`\s])```\s*\Z", r"\1\n```", reply)
