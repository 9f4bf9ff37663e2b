"""Cutting a page about many CVEs into an entry for each."""

import re

from siftkit.hits import Hit
from siftkit.records import Record, cut, part, whole
from siftkit.structure import read_json

CVE = r"\bCVE-\d{4}-\d{4,}"
_CVE_LIST = rf"{CVE}(?:(?:,|,? and) {CVE})*"

# A YAML key, and all that is indented under it.
_YAML_ENTRY = rf"(?m)^( +){CVE}:[ \t\r]*$(?:\n(?:\1[ \t].*|[ \t\r]*$))*"
# Fenced code is matched too, so that a comment in it is not taken for a heading.
_HEADING = r"(?m)^```(?s:.*?)^```|^(#+) .*"


def split_by_cve(hit: Hit) -> list[Record]:
    """Return the entries of a page, or the page itself if it is not made of entries."""
    text = hit.get("text") or ""
    if (data := read_json(text)) is not None:
        return [whole(hit)._replace(cve=cve) for cve in listed_cves(data)] or [whole(hit)]
    return find_entries(hit) or _mentions(hit) or [whole(hit)]


def find_entries(hit: Hit) -> list[Record]:
    """Return the parts of a page that a YAML key or a Markdown heading gives to a CVE."""
    text = hit.get("text") or ""
    spans = [match.span() for match in re.finditer(_YAML_ENTRY, text)] or _sections(text)
    # In "Incomplete fix of CVE-A (CVE-B)", the entry is the last one's. In "(CVE-A, CVE-B)", it is of both.
    return [
        entry._replace(cve=cve)
        for entry in cut(hit, spans)
        for cve in dict.fromkeys(re.findall(CVE, re.findall(_CVE_LIST, entry.content.partition("\n")[0])[-1]))
    ]


def is_about_one(hit: Hit) -> bool:
    """Return whether a page has a CVE of its own: one in its title or URL, or the only one in its text."""
    in_text = set(re.findall(CVE, hit.get("text") or ""))
    return len(in_text) == 1 or bool(re.search(f"(?i){CVE}", f"{hit.get('title')} {hit.get('url')}"))


def _mentions(hit: Hit) -> list[Record]:
    """Return the paragraphs on each CVE, for prose about several."""
    if is_about_one(hit):
        return []
    text = hit.get("text") or ""
    cves = list(dict.fromkeys(re.findall(CVE, text)))
    paragraphs = [(paragraph, re.findall(CVE, paragraph)) for paragraph in re.split(r"\n\s*\n", text)]
    shared = "\n\n".join(paragraph for paragraph, named in paragraphs if not named)
    return [
        part(hit, "\n\n".join(paragraph for paragraph, named in paragraphs if cve in named), shared=shared, cve=cve)
        for cve in cves
    ]


def listed_cves(data: object) -> list[str]:
    """Return the CVEs that a CVE JSON or OSV record is about, as against those that its prose mentions."""
    if not isinstance(data, dict):
        return []
    metadata = data.get("cveMetadata")
    own = [metadata.get("cveId") if isinstance(metadata, dict) else data.get("id")]
    for names in (own, data.get("aliases"), data.get("upstream"), data.get("related")):
        if cves := re.findall(CVE, str(names)):
            return list(dict.fromkeys(cves))
    return []


def _sections(text: str) -> list[tuple[int, int]]:
    """Return each Markdown section whose heading names a CVE, with its subsections that name none."""
    spans = []
    start, level = None, 0
    for heading in re.finditer(_HEADING, text):
        if not heading[1]:
            continue
        named = re.search(CVE, heading[0])
        if start is not None and (named or len(heading[1]) <= level):
            spans.append((start, heading.start()))
            start = None
        if named:
            start, level = heading.start(), len(heading[1])
    return spans if start is None else [*spans, (start, len(text))]
