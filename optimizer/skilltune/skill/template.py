"""Renders SKILL.md.j2, and keeps what a model wrote from being evaluated as part of it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError

from skilltune.sdk import API_DETAILS, ApiDetail
from skilltune.skill import rendering
from skilltune.skill.document import LINE_END, Block

API_TAG = re.compile(r"""\{\{(-?)\s*api(?:\(((?:[\s,]|detail\s*=|"[^"]*"|'[^']*')*)\))?\s*(-?)\}\}""")
TAG_EDGE = re.compile(r"\{[{%#]|[}%#]\}")  # a tag may begin in one block and end in another

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.S)
_STRING = re.compile(r"""["']([^"']*)["']""")
_OPENER = r"\{[{%#]"
_WITH_AN_END = ("if", "for", "macro", "call", "filter", "block", "with", "autoescape", "set")


class ApiCall(NamedTuple):
    """What one `{{ api }}` tag asks for."""

    patterns: tuple[str, ...] = ()
    detail: ApiDetail = "full"


class ApiCallError(ValueError):
    """An `{{ api }}` tag has a wrong argument, which is kept so that its line can be found."""

    def __init__(self, message: str, argument: object) -> None:
        super().__init__(message)
        self.argument = str(argument)


def render(source: str, render_api: Callable[[ApiCall], str]) -> str:
    return rendering.render(source, lambda names, keywords: render_api(_api_call(names, keywords)))


@lru_cache(maxsize=64)
def api_calls(source: str) -> tuple[ApiCall, ...]:
    calls: dict[ApiCall, str] = {}
    render(source, lambda call: calls.setdefault(call, "api"))
    return tuple(calls)


def _api_call(names: Sequence[object], keywords: Mapping[str, object]) -> ApiCall:
    """What `{{ api }}`, `{{ api("summaries") }}` or `{{ api("pkg.f", detail="summaries") }}` asks for."""
    for keyword in sorted(keywords.keys() - {"detail"}):
        raise ApiCallError(f"api() takes names and detail=, not {keyword}=", keyword)
    for name in names:
        if name not in API_DETAILS and not (isinstance(name, str) and re.search(r"[.*]", name)):
            raise ApiCallError(f"api() takes dotted names or one of {', '.join(API_DETAILS)}, not {name!r}", name)
    wanted = keywords.get("detail") or next((name for name in names if name in API_DETAILS), "full")
    if wanted not in API_DETAILS:
        raise ApiCallError(f"api() takes one of {', '.join(API_DETAILS)} as its detail, not {wanted!r}", wanted)
    return ApiCall(tuple(str(name) for name in names if name not in API_DETAILS), wanted)


def api_detail(source: str) -> ApiDetail | None:
    """The richest detail among the tags that `with_api_detail` can change."""
    return min(map(_detail_of, API_TAG.finditer(source)), key=API_DETAILS.index, default=None)


def with_api_detail(text: str, detail: ApiDetail, *, instead_of: ApiDetail) -> str:
    """Sets the detail of the text's tags. One that its author made poorer than the others is never made richer."""

    def changed(tag: re.Match[str]) -> str:
        own = _detail_of(tag)
        if own != instead_of and API_DETAILS.index(own) >= API_DETAILS.index(detail):
            return tag[0]
        arguments = [found[0] for found in _STRING.finditer(tag[2] or "") if found[1] not in API_DETAILS]
        if detail != "full":
            arguments.append(f'detail="{detail}"' if arguments else f'"{detail}"')
        call = f"({', '.join(arguments)})" if arguments else ""
        return f"{{{{{tag[1]} api{call} {tag[3]}}}}}"

    return API_TAG.sub(changed, text)


def _detail_of(tag: re.Match[str]) -> ApiDetail:
    return next((detail for detail in API_DETAILS if detail in _STRING.findall(tag[2] or "")), "full")


def tags_in(text: str) -> list[str]:
    return _TAG.findall(text)


def escape(text: str, keep: Collection[str] = ()) -> str:
    """Template source that renders as `text`, except that the tags in `keep` stay live."""
    pattern = "|".join([*map(re.escape, sorted(keep, key=len, reverse=True)), _OPENER])
    return re.sub(pattern, lambda found: found[0] if found[0] in keep else f"{{{{ '{found[0]}' }}}}", text)


def enclosed(frontmatter: str, blocks: Sequence[Block]) -> set[str]:
    """The ids of the blocks inside a comment or a statement, which the reader may never be meant to see."""
    inside = _lines_inside("".join([frontmatter, *(block.text + block.gap for block in blocks)]))
    found, line = set(), 1 + len(LINE_END.findall(frontmatter))
    for block in blocks:
        if line in inside:
            found.add(block.id)
        line += len(LINE_END.findall(block.text + block.gap))
    return found


def _lines_inside(source: str) -> set[int]:
    """The lines that begin within a tag, or between a statement and its end."""
    inside: set[int] = set()
    opened: list[int] = []  # the line on which each open tag or statement began
    tag: list[str] = []
    try:
        tokens = list(Environment().lex(source))
    except TemplateSyntaxError:  # which rendering reports
        return inside
    for line, kind, text in tokens:
        if kind.endswith("_begin"):
            opened.append(line)
            tag = []
        elif kind in ("name", "operator"):
            tag.append(text)
        elif kind.endswith("_end"):
            first, keyword = opened.pop(), tag[0] if kind == "block_end" and tag else ""
            if keyword.startswith("end") and opened:
                first = opened.pop()
            if keyword in _WITH_AN_END and not _is_assignment(tag):
                opened.append(first)
            elif not opened:
                inside.update(range(first + 1, line + len(LINE_END.findall(text.rstrip())) + 1))
    return inside


def _is_assignment(tag: Sequence[str]) -> bool:
    """Whether a tag is like `{% set a = 1 %}`, which has no end; `{% set a | indent(width=2) %}` has one."""
    return tag[0] == "set" and next((token for token in tag if token in ("=", "|")), "") == "="
