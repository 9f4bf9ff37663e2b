"""The answer key, from the vendors' fields and words. It shares no code with siftkit, whose reading it grades."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from evals.real.publishers import APACHE, APACHE_PROJECTS, CURL, MOZILLA, NODE, NODE_KEY, url_of
from evals.real.sources import Files, skipping_odd

VENDORS = {"mozilla": "Mozilla", "apache": "Apache", "nodejs": "Node.js", "curl": "curl"}
# Their `lessThan` contradicts their own prose, so an answer from either could be defended.
SELF_CONTRADICTING = ("CVE-2023-32007", "CVE-2025-66516", "CVE-2025-68493")
RATING_WORDS = {
    "low": ("low",),
    "moderate": ("moderate", "medium"),
    "high": ("high", "important"),
    "critical": ("critical",),
}

_SCALE = {word: rating for rating, words in RATING_WORDS.items() for word in words}
_VERSION = r"\d+(?:\.\d+)+(?:-\w+)*"
_RELEASE = rf"(?<!> )(?<![\d.]){_VERSION}(?!\.?[\dx])"  # and not a bound or a line of releases: > 1.6.0, 4.10.x
_NAMED = r"This issue affects (Apache [A-Za-z -]*[A-Za-z]):"
# The wordings in which Apache's records name a fix, found by reading those that have no field for it.
_ADVICE = (
    r"\b(?:upgrade|upgrading|update|move|bumping up) to (.*?)(?:\.\s|\n|$| or set )",
    r"\bupgrade (?:(?:Apache |the version of )?\w+) to (.*?)(?:\.\s|\n|$)",
    r"\bfixed (?:by the releases|in version) (.*?)(?:\.\s|\n|$)",
    rf"({_VERSION}(?: and {_VERSION})?) (?:restrict|mitigates this)",
)


class Fix(NamedTuple):
    """A release that fixes a CVE, and the vendor's page that says so."""

    product: str
    version: str
    url: str


class Span(NamedTuple):
    """A range of affected versions. It ends before `end`, or with it if `is_closed`."""

    product: str
    start: str
    end: str
    is_closed: bool


class Finding(NamedTuple):
    """What a vendor says of one CVE."""

    cve: str
    vendor: str
    severity: str | None
    fixes: tuple[Fix, ...]  # every right answer
    url: str  # of its first advisory
    gradable: bool = True
    disputed: bool = False  # the advisory itself words the rating otherwise
    worded: str | None = None  # the rating in a Node.js post, which is not where the key has it from
    is_structured: bool = True  # a field gives a fix, and not only a sentence
    affected: tuple[Span, ...] = ()  # none if the vendor gives no range
    announcements: tuple[str, ...] = ()  # other URLs that the vendor's record calls its advisory

    @property
    def year(self) -> int:
        return int(self.cve.split("-")[1])

    @property
    def is_severe(self) -> bool:
        return self.severity in ("high", "critical")


def read_key(files: Files) -> list[Finding]:
    """Reads the answer key of the lookups and tables: the CVEs whose vendor states a fix, in a field or in words."""
    return [found for found in read_findings(files) if found.fixes]


def read_findings(files: Files) -> list[Finding]:
    """Reads every CVE that a vendor has published."""
    key: dict[tuple[str, str], Finding] = {}
    for source, read in ((MOZILLA, _mozilla), (APACHE, _apache), (NODE_KEY, _node), (CURL, _curl)):
        for path, content in source.files_in(files).items():
            with skipping_odd(path):
                for found in read(content.decode(), url_of(source, path), files):
                    if re.fullmatch(r"CVE-\d{4}-\d+", found.cve):
                        known = key.get((found.vendor, found.cve), found)
                        # Mozilla rates a CVE once for each product, and the highest counts.
                        worst = found if found.is_severe and not known.is_severe else known
                        fixes = tuple(dict.fromkeys(known.fixes + found.fixes))
                        key[found.vendor, found.cve] = worst._replace(fixes=fixes)
    return list(key.values())


def _mozilla(text: str, url: str, files: Files) -> Iterator[Finding]:
    advisory = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    releases = (re.match(r"(.+?) v?(\d[\d.]*)", release) for release in advisory["fixed_in"])
    fixes = tuple(Fix(release[1], release[2], url) for release in releases if release)
    for cve, entry in advisory["advisories"].items():
        yield Finding(cve, "mozilla", _SCALE.get(entry["impact"].lower()), fixes, url)


def _apache(text: str, url: str, files: Files) -> Iterator[Finding]:
    record = json.loads(text)
    cve, cna = record["cveMetadata"]["cveId"], record["containers"]["cna"]
    spans = tuple(
        Span(
            affected.get("product", ""),
            span["version"],
            span.get("lessThan") or span.get("lessThanOrEqual") or span["version"],
            is_closed=not span.get("lessThan"),
        )
        for affected in cna.get("affected", ())
        for span in affected.get("versions", ())
        if span["status"] == "affected"
    )
    ends = [
        (span.product, version)
        for span in spans
        for version in re.split(r",\s*", span.end.strip())
        if not span.is_closed and re.fullmatch(_VERSION, version)
    ]
    # A release that the record recommends in words is right too, unless a range gives it to another product.
    description = cna["descriptions"][0]["value"]
    said = (words for wording in _ADVICE for words in re.findall(wording, description, re.IGNORECASE))
    advice = re.findall(_RELEASE, " ".join(said))
    in_words = [version for version in advice if version not in {end for _, end in ends}]
    fixed = ends + [(span.product, version) for span in spans for version in in_words]
    if len({span.product for span in spans}) == 1:  # whose name in words may differ from its field
        fixed += [(name, version) for name in re.findall(_NAMED, description) for _, version in fixed]
    project = f"{APACHE.folder}/{APACHE_PROJECTS.pattern.replace('*', url.split('/')[-2])}"
    section = files.get(project, b"").decode().partition(f"{{ #{cve} }}")[2].partition("\n## ")[0]
    fixes = [Fix(*each, url) for each in fixed]
    fixes += [Fix(*each, url_of(APACHE_PROJECTS, project)) for each in fixed if _states(section, each[1])]
    yield Finding(
        cve,
        "apache",
        _apache_rating(cna.get("metrics", [])),
        tuple(fixes),
        url,
        gradable=cve not in SELF_CONTRADICTING,
        is_structured=bool(ends),
        affected=spans,
        announcements=tuple(
            each["url"] for each in cna.get("references", ()) if "vendor-advisory" in each.get("tags", ())
        ),
    )


def _apache_rating(metrics: list[dict[str, Any]]) -> str | None:
    """Apache's own word for a flaw's severity, or else its CVSS class."""
    contents = (metric["other"].get("content", {}) for metric in metrics if "other" in metric)
    # Older records have it under "other", at times with a remark after it.
    words = [str(content.get("text", content.get("other"))).partition(" ")[0] for content in contents]
    words += [value.get("baseSeverity") for metric in metrics for name, value in metric.items() if "cvss" in name]
    return next((_SCALE[word.lower()] for word in words if word and word.lower() in _SCALE), None)


def _node(text: str, url: str, files: Files) -> Iterator[Finding]:
    entry = json.loads(text)
    post = f"{NODE.folder}/{NODE.pattern.replace('*', (entry.get('ref') or '').rstrip('/').rpartition('/')[2])}"
    words = files.get(post, b"").decode()
    patched = [Fix("Node.js", each, url_of(NODE, post)) for each in re.findall(_VERSION, entry.get("patched", ""))]
    stated = [fix for fix in patched if _states(words, fix.version)]
    downloads = re.findall(rf"(?m)^- \[Node\.js v?({_VERSION})", words)
    for cve in entry["cve"]:
        # The post may name a release line that the working group's entry lacks.
        section = " ".join(part for part in words.split("\n#") if cve in part.partition("\n")[0])
        lines = set(re.findall(r"(\d+)\.x", section)) - {fix.version.partition(".")[0] for fix in stated}
        more = [Fix("Node.js", each, url_of(NODE, post)) for each in downloads if each.partition(".")[0] in lines]
        severity = _SCALE.get(entry.get("severity", "").lower())
        heading = " ".join(re.findall(rf"(?m)^#.*{re.escape(cve)}.*", words)).lower()
        worded = [_SCALE[word] for word in re.findall(r"\((\w+)\)", heading) if word in _SCALE]
        yield Finding(
            cve,
            "nodejs",
            severity,
            tuple(stated + more or patched),
            url_of(NODE, post),
            gradable=bool(stated) and cve in words,
            disputed=severity not in worded,
            worded=next(iter(worded), None),
        )


def _curl(text: str, url: str, files: Files) -> Iterator[Finding]:
    rating = re.search(r"(?m)^Severity: (\w+)", text)
    upgrade = re.findall(rf"(?m)^ *A - Upgrade (?:lib)?curl .*?({_VERSION})", text)
    unaffected = re.findall(rf"(?m)^- Not affected versions: (?:lib)?curl .*>= ({_VERSION})", text)
    ranges = re.findall(rf"(?m)^- Affected versions?: (?:lib)?curl ({_VERSION})(?: .*?({_VERSION}))?", text)
    yield Finding(
        url.rpartition("/")[2].removesuffix(".html"),
        "curl",
        _SCALE.get(rating[1].lower()) if rating else None,
        tuple(Fix(product, version, url) for version in upgrade + unaffected for product in ("curl", "libcurl")),
        url,
        is_structured=bool(upgrade),
        affected=tuple(Span("curl", start, end or start, is_closed=True) for start, end in ranges),
    )


def _states(text: str, version: str) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", text))
