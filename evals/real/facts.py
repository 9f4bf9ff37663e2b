"""Facts about a CVE that only one job each asks for."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import yaml

from evals.real.publishers import APACHE, CISA, MOZILLA
from evals.real.sources import Files, skipping_odd

Fact = Literal["weakness", "introduced", "impact", "reporter"]
_Stated = Iterator[tuple[str, Fact, str]]


def read_facts(files: Files) -> defaultdict[tuple[str, Fact], set[str]]:
    """Every value that is stated, by CVE and fact."""
    facts = defaultdict[tuple[str, Fact], set[str]](set)
    for source, read in ((APACHE, _apache), (CISA, _cisa), (MOZILLA, _mozilla)):
        for path, content in source.files_in(files).items():
            with skipping_odd(path):
                for cve, fact, value in read(content):
                    facts[cve, fact].add(value)
    return facts


def _apache(content: bytes) -> _Stated:
    record = json.loads(content)
    cve, cna = record["cveMetadata"]["cveId"], record["containers"]["cna"]
    for problem in cna.get("problemTypes", ()):
        yield from ((cve, "weakness", each["cweId"]) for each in problem["descriptions"] if "cweId" in each)
    for affected in cna.get("affected", ()):
        spans = (span for span in affected.get("versions", ()) if span["status"] == "affected")
        yield from ((cve, "introduced", span["version"]) for span in spans)


def _cisa(content: bytes) -> _Stated:
    record = json.loads(content)
    metrics = (metric for part in record["containers"].get("adp", ()) for metric in part.get("metrics", ()))
    for option in (
        each for metric in metrics for each in metric.get("other", {}).get("content", {}).get("options", ())
    ):
        if "Technical Impact" in option:
            yield record["cveMetadata"]["cveId"], "impact", option["Technical Impact"]


def _mozilla(content: bytes) -> _Stated:
    for cve, entry in yaml.load(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))["advisories"].items():
        if reporter := entry.get("reporter", "").strip():
            yield cve, "reporter", reporter
