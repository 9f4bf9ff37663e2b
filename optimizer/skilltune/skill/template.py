"""Renders SKILL.md.j2, and keeps what a model wrote from being evaluated as part of it."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from skilltune.sdk import API_DETAILS, ApiDetail

API_TAG = re.compile(r"""\{\{\s*api(?:\(\s*(?:detail\s*=\s*)?["'](\w+)["']\s*\))?\s*\}\}""")
TAG_EDGE = re.compile(r"\{[{%#]|[}%#]\}")  # a tag may begin in one block and end in another

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.S)
_OPENER = r"\{[{%#]"


class _Api:
    """Stands for both `{{ api }}` and `{{ api("summaries") }}`."""

    def __init__(self, render: Callable[[ApiDetail], str]) -> None:
        self._render = render

    def __call__(self, detail: ApiDetail = "full") -> str:
        if detail not in API_DETAILS:
            raise ValueError(f"api() takes one of {', '.join(API_DETAILS)}, not {detail!r}")
        return self._render(detail)

    def __str__(self) -> str:
        return self()


def render(source: str, render_api: Callable[[ApiDetail], str]) -> str:
    return _compile(source).render(api=_Api(render_api))


def tags_in(text: str) -> list[str]:
    return _TAG.findall(text)


def escape(text: str, keep: Collection[str] = ()) -> str:
    """Template source that renders as `text`, except that the tags in `keep` stay live."""
    pattern = "|".join([*map(re.escape, sorted(keep, key=len, reverse=True)), _OPENER])
    return re.sub(pattern, lambda found: found[0] if found[0] in keep else f"{{{{ '{found[0]}' }}}}", text)


@lru_cache(maxsize=64)
def _compile(source: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True).from_string(source)
