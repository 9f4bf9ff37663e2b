"""The answer key, from the vendors' structured fields. It shares no code with siftkit, whose reading it grades."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from evals.real.publishers import APACHE, APACHE_PROJECTS, CURL, MOZILLA, NODE, NODE_KEY, url_of
from evals.real.sources import Files, reading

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


class Fix(NamedTuple):
    """A release that fixes a CVE, and the vendor's page that says so."""

    product: str
    version: str
    url: str


class Finding(NamedTuple):
    """What a vendor says of one CVE."""

    cve: str
    vendor: str
    severity: str | None
    fixes: tuple[Fix, ...]  # every right answer; none if no structured field gives a fix
    gradable: bool = True
    disputed: bool = False  # the advisory itself words the rating otherwise

    @property
    def year(self) -> int:
        return int(self.cve.split("-")[1])

    @property
    def is_severe(self) -> bool:
        return self.severity in ("high", "critical")


def read_key(files: Files) -> list[Finding]:
    """Reads the answer key: the CVEs for which the vendor gives a fix."""
    key: dict[tuple[str, str], Finding] = {}
    for source, read in ((MOZILLA, _mozilla), (APACHE, _apache), (NODE_KEY, _node), (CURL, _curl)):
        for path, content in source.files_in(files).items():
            with reading(path):
                for found in read(content.decode(), url_of(source, path), files):
                    if re.fullmatch(r"CVE-\d{4}-\d+", found.cve) and found.fixes:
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
        yield Finding(cve, "mozilla", _SCALE.get(entry["impact"].lower()), fixes)


def _apache(text: str, url: str, files: Files) -> Iterator[Finding]:
    record = json.loads(text)
    cve, cna = record["cveMetadata"]["cveId"], record["containers"]["cna"]
    fixed = [
        (affected.get("product", ""), version)
        for affected in cna.get("affected", ())
        for span in affected.get("versions", ())
        if span["status"] == "affected"
        for version in re.split(r",\s*", span.get("lessThan", "").strip())
        if re.fullmatch(_VERSION, version)
    ]
    if fixed:
        # A release that the record recommends in words is right too, though it never brings a CVE into the key.
        advice = re.findall(r"(?i)upgrade to (.*?)(?:\.\s|\n|$)", cna["descriptions"][0]["value"])
        fixed += [(fixed[0][0], version) for version in re.findall(_VERSION, " ".join(advice))]
    project = f"{APACHE.folder}/{APACHE_PROJECTS.pattern.replace('*', url.split('/')[-2])}"
    section = files.get(project, b"").decode().partition(f"{{ #{cve} }}")[2].partition("\n## ")[0]
    fixes = [Fix(*each, url) for each in fixed]
    fixes += [Fix(*each, url_of(APACHE_PROJECTS, project)) for each in fixed if _states(section, each[1])]
    yield Finding(cve, "apache", _apache_rating(cna.get("metrics", [])), tuple(fixes), cve not in SELF_CONTRADICTING)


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
    for cve in entry["cve"]:
        severity = _SCALE.get(entry.get("severity", "").lower())
        heading = " ".join(re.findall(rf"(?m)^#.*{re.escape(cve)}.*", words)).lower()
        disputed = severity not in {_SCALE.get(word) for word in re.findall(r"\((\w+)\)", heading)}
        yield Finding(cve, "nodejs", severity, tuple(stated or patched), bool(stated) and cve in words, disputed)


def _curl(text: str, url: str, files: Files) -> Iterator[Finding]:
    rating = re.search(r"(?m)^Severity: (\w+)", text)
    upgrade = re.search(rf"(?m)^ *A - Upgrade (?:lib)?curl .*?({_VERSION})", text)
    fixes = tuple(Fix(product, upgrade[1], url) for product in ("curl", "libcurl") if upgrade)
    cve = url.rpartition("/")[2].removesuffix(".html")
    yield Finding(cve, "curl", _SCALE.get(rating[1].lower()) if rating else None, fixes)


def _states(text: str, version: str) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", text))
