"""The releases in which a page says that a flaw is fixed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from siftkit.records import Record
from siftkit.structure import read_json

_DEEPEST = 50
_SUFFIX = r"(?:[a-z]|[-.](?:m|rc|alpha|beta|incubating)(?:[-.]?\d+)?)?\b"
_VERSION = rf"\d+(?:\.\d+)*{_SUFFIX}"
# In prose a bare number is more likely a year or a count.
_DOTTED = rf"\d+(?:\.\d+)+{_SUFFIX}(?!\.[x\d])"
_ONWARDS = r"(?:\s+(?:(?:or|and)\s+(?:later|newer|higher|above)|onwards))?"
_PROSE = (
    r"\b(?:fixed\s+(?:in|by)|up(?:grad|dat)(?:e|ing)"
    r"(?:\s+(?:the\s+version\s+of\s+)?(?P<object>\S+(?:\s+(?!and\b)\S+)??)(?:\s+and\s+\S+)?)??\s+to)"
    r":?\s+(?:at\s+least\s+|one\s+of\s+)?(?P<name>(?:[a-z][a-z+'-]*\s+){0,4})(?:>=\s*|\[)?"
    rf"(?P<versions>v?{_DOTTED}(?:{_ONWARDS}(?:,|,?\s+or|,?\s+and)\s+(?:versions?\s+)?v?{_DOTTED})*)"
)


class Fix(NamedTuple):
    """A release in which a flaw is fixed."""

    product: str | None
    version: str


def find_fixes(record: Record) -> list[Fix]:
    """Return the fixes in the page's own order, from the most structured place that has any."""
    data = read_json(record.hit.get("text") or "")
    everything = f"{record.content}\n{record.shared}"
    fixes = (
        list(fixes_in_json(data))
        or _in_yaml(everything)
        or _on_affected_lines(_in_downloads(everything), record)
        # Not the prose around an entry, where a version is as likely a dependency's.
        or fixes_in_prose(record.content if data is None else record.content.replace("\\n", "\n"))
        or _in_unaffected(record.content)
    )
    return list(dict.fromkeys(fixes))


def fixes_in_json(data: object, product: str | None = None, depth: int = 0) -> Iterator[Fix]:
    """Yield the fixes that the fields of CVE JSON or OSV give."""
    if isinstance(data, list) and depth < _DEEPEST:
        for item in data:
            yield from fixes_in_json(item, product, depth + 1)
    if not isinstance(data, dict):
        return
    package = data.get("package")
    name = package.get("name") if isinstance(package, dict) else data.get("product")
    product = name if isinstance(name, str) else product
    # OSV, where a distribution gives its own build number. A range of commits names no release.
    if isinstance(data.get("fixed"), str):
        yield Fix(product, data["fixed"])
    if data.get("type") == "GIT":
        return
    # CVE JSON 5, where lessThanOrEqual is the last affected version, and "2.1*" is a whole line.
    bound = {"affected": data.get("lessThan"), "unaffected": data.get("at")}.get(str(data.get("status", "affected")))
    if isinstance(bound, str) and re.fullmatch(rf"(?i)[< ]*v?{_VERSION}(?:, *{_VERSION})*\s*", bound):
        yield from (Fix(product, version) for version in re.findall(f"(?i){_VERSION}", bound))
    yield from fixes_in_json(list(data.values()), product, depth)


def _in_yaml(text: str) -> list[Fix]:
    listed = re.search(r"(?m)^fixed_in:\s*\n((?: *- .*\n?)+)", text)
    releases = re.findall(rf"(?im)^ *- +((?:[a-z]\S* )*?)v?({_VERSION})", listed[1] if listed else "")
    return [Fix(name.strip() or None, version) for name, version in releases]


def _in_downloads(text: str) -> list[Fix]:
    return [Fix(*link) for link in re.findall(rf"(?im)^[-*] \[([a-z]\S*) v?({_DOTTED})(?: \(\w+\))?\]\(", text)]


def _on_affected_lines(fixes: list[Fix], record: Record) -> list[Fix]:
    """Drop the releases of lines that an entry does not name, since one post's downloads are for all its entries."""
    if not fixes or not record.shared:
        return fixes
    majors = re.findall(r"(?<![\w.-])v?(\d+)\b", affected_lines(record))
    return [fix for fix in fixes if fix.version.partition(".")[0] in majors] or fixes


def affected_lines(record: Record) -> str:
    """Return the paragraphs in which an entry says which release lines it affects."""
    paragraphs = re.sub(r"(?im)^(impacts?:)\s+", r"\1 ", record.content).split("\n\n")
    return " ".join(text for text in paragraphs if re.search(r"(?i)\baffects\b|releases?\s+line|^impacts?:", text))


def _in_unaffected(text: str) -> list[Fix]:
    stated = re.findall(rf"(?im)^[-* ]*not affected versions?:.*?(\w+) [<>].*?(?<=>)= *({_DOTTED})", text)
    return [Fix(*each) for each in stated]


def fixes_in_prose(text: str) -> list[Fix]:
    """Return the releases that sentences advise, or say that a flaw is fixed in."""
    return [
        Fix(
            match["object"] or re.sub(r"(?i)\b(?:the|versions?|releases?)\b", "", match["name"]).strip() or None,
            version,
        )
        for match in re.finditer(_PROSE, text, re.IGNORECASE)
        for version in re.findall(f"(?i){_DOTTED}", match["versions"])
    ]
