"""Finds the Python in a model's reply."""

import re
import textwrap

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark")
_MARKDOWN.parse("Warm up")  # its first use fills a cache, and is not safe in several threads at once
_PYTHON = ("python", "python3", "py")


def extract_code(reply: str) -> str | None:
    """Every fence marked as Python, joined; failing that, the first unmarked one."""
    fences = [(t.info.lower().split()[:1], t.content) for t in _MARKDOWN.parse(_unglued(reply)) if t.type == "fence"]
    marked = [content for info, content in fences if info and info[0] in _PYTHON]
    unmarked = [content for info, content in fences if not info]
    return "\n".join(textwrap.dedent(content).strip("\n") for content in marked or unmarked[:1]).strip() or None


def ends_with_code(reply: str) -> bool:
    """Whether the reply so far has just closed a fence of Python."""
    return reply.rstrip().endswith("\n```") and reply.count("```") % 2 == 0 and extract_code(reply) is not None


def _unglued(reply: str) -> str:
    """Models sometimes open a fence at the end of a sentence, or close it at the end of the code."""
    reply = re.sub(r"(?m)^([^`\n]*[:.]) *(```python)$", r"\1\n\2", reply, count=1) if reply.count("```") == 2 else reply
    return re.sub(r"([^`\s])```\s*\Z", r"\1\n```", reply)
