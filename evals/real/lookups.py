"""Lookups and small fan-outs, each solved by a few lines of siftkit."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import cycle, islice, zip_longest
from random import Random
from typing import Any

from evals.real import spellings
from evals.real.key import VENDORS, Finding, Fix
from evals.real.spellings import any_of
from evals.real.splitting import clusters
from skilltune.tasks import SPLITS, Split, Task

HELD_OUT_KIND = "ratings"
# Tasks in the training, validation and sealed splits.
SIZES = {
    "severity": (8, 5, 5),
    "fix": (8, 5, 5),
    "cite": (8, 5, 5),
    "fixes": (8, 5, 5),
    "release": (8, 4, 4),
    HELD_OUT_KIND: (0, 0, 6),
}

_SCALE = "low, moderate, high or critical"
_FIELDS = {"severity": "severity", "fix": "fixed_in", "cite": "url", "fixes": "fixed_in", "ratings": "severity"}
_WORDINGS = {
    "severity": (
        f"How does {{vendor}} itself rate {{cve}}? Answer with one word: {_SCALE}.",
        f"Give the severity of {{cve}} in {{vendor}}'s own advisory, as one word: {_SCALE}.",
    ),
    "fix": (
        "Which version fixes {cve}, by {vendor}'s own advisory? Answer with one version number.",
        "Give one version number that {vendor} itself names as the fix for {cve}.",
    ),
    "cite": (
        "Where is {vendor}'s own advisory for {cve}? Answer with one URL.",
        "Give the URL of an advisory that {vendor} itself published for {cve}.",
    ),
    "fixes": (
        "Which version fixes each of {cve}, by its vendor's own advisory? Answer with a dict from CVE to version.",
        "Give a dict from CVE to one fix version that its vendor itself names, for {cve}.",
    ),
    "release": (
        "Which CVEs fixed in {release} does Mozilla rate high or critical? Answer with a list of ids.",
        "List the ids of the CVEs that Mozilla rates high or critical in its advisory for {release}.",
    ),
    "ratings": (
        f"How does its own vendor rate each of {{cve}}? Answer with a dict from CVE to {_SCALE}.",
        f"Give a dict from CVE to its vendor's own severity ({_SCALE}), for {{cve}}.",
    ),
}
_ONE = """import siftkit
cve = "{cve}"
hits = siftkit.retrieve(cve, source="vendor")
hits = siftkit.parse_fields(hits, {names}, per="cve")
print([hit["{field}"] for hit in siftkit.filter(hits, cve=cve) if hit["{field}"]][0])"""
_SEVERAL = """import siftkit
cves = {cves}
hits = siftkit.fanout(cves, source="vendor")
hits = siftkit.parse_fields(hits, "cve", "{field}", per="cve")
print({{hit["cve"]: hit["{field}"] for hit in siftkit.filter(hits, cve=cves) if hit["{field}"]}})"""
_RELEASE = """import siftkit
hits = siftkit.retrieve('"fixed in {product} {version}"', source="vendor")
hits = siftkit.parse_fields(hits, "cve", "severity", "product", "fixed_in", per="cve")
hits = siftkit.filter(hits, product="{product}", fixed_in="{version}", severity=["high", "critical"])
print([hit["cve"] for hit in hits])"""


def lookup_tasks(key: Sequence[Finding], years: Collection[int], seed: int = 0) -> list[Task]:
    """The lookup tasks, with no advisory, release or Apache project in two splits. A small key gives fewer."""
    tasks, numbers = [], Counter[str]()
    # A lookup's few lines must be sure of their answer, and a fix in words can escape them.
    structured = [found for found in key if found.is_structured]
    for place, (split, groups) in enumerate(_deal(structured, Random(seed)).items()):
        findings = _vendors_in_turn(groups, years)
        for kind, sizes in SIZES.items():
            questions = _releases(groups, years) if kind == "release" else _about(kind, findings)
            for wording, question in zip(cycle(_WORDINGS[kind]), islice(questions, sizes[place])):
                name = f"{kind}-{question.pop('vendor')}"
                numbers[name] += 1
                prompt = wording.format(**question.pop("blanks"))
                tasks.append(Task(id=f"{name}-{numbers[name]}", split=split, prompt=prompt, **question))
    return tasks


def _deal(key: Sequence[Finding], rng: Random) -> dict[Split, list[list[Finding]]]:
    def links(found: Finding) -> Iterator[Hashable]:
        for fix in found.fixes:
            # Each of Apache's records is also on its project's page.
            yield fix.url.rpartition("/")[0] if found.vendor == "apache" else fix.url
            yield fix.product, fix.version

    groups = [rng.sample(group, len(group)) for group in clusters(key, links)]
    rng.shuffle(groups)
    groups.sort(key=lambda group: group[0].vendor)
    return {split: groups[place :: len(SPLITS)] for place, split in enumerate(SPLITS)}


def _vendors_in_turn(groups: Sequence[Sequence[Finding]], years: Collection[int]) -> Iterator[Finding]:
    """Takes each CVE once, by vendor in turn, and no cluster again while its vendor has a fresh one."""
    fair = [
        [found for found in group if found.year in years and found.severity and found.gradable and not found.disputed]
        for group in groups
    ]
    spread = [found for row in zip_longest(*fair) for found in row if found]
    by_vendor = ([found for found in spread if found.vendor == vendor] for vendor in VENDORS)
    return (found for row in zip_longest(*by_vendor) for found in row if found)


def _about(kind: str, findings: Iterator[Finding]) -> Iterator[dict[str, Any]]:
    field = _FIELDS[kind]
    answer = _ANSWERS[field]
    if kind in ("fixes", "ratings"):
        for three in zip(findings, findings, findings, strict=False):
            cves = [found.cve for found in three]
            yield {
                "vendor": "mixed",
                "blanks": {"cve": f"{cves[0]}, {cves[1]} and {cves[2]}"},
                "expected": {found.cve: any_of(answer(found)) for found in three},
                "match": "f1",
                "solution": _SEVERAL.format(cves=json.dumps(cves), field=field),
            }
    else:
        names = '"cve"' if field == "url" else f'"cve", "{field}"'
        for found in findings:
            yield {
                "vendor": found.vendor,
                "blanks": {"cve": found.cve, "vendor": VENDORS[found.vendor]},
                "expected": any_of(answer(found)),
                "solution": _ONE.format(cve=found.cve, names=names, field=field),
            }


def _releases(groups: Sequence[Sequence[Finding]], years: Collection[int]) -> Iterator[dict[str, Any]]:
    """One release from each cluster, since Firefox's and Thunderbird's of one month have nearly the same answer."""
    for group in groups:
        fixed_by = defaultdict[Fix, list[Finding]](list)
        for found in (found for found in group if found.vendor == "mozilla" and found.is_severe):
            for fix in found.fixes:
                fixed_by[fix].append(found)
        for fix, fixed in fixed_by.items():
            # An advisory for several releases, or a release with several advisories, has no one answer.
            is_alone = sum(other.url == fix.url or other[:2] == fix[:2] for other in fixed_by) == 1
            if is_alone and len(fixed) > 1 and any(found.year in years for found in fixed):
                yield {
                    "vendor": "mozilla",
                    "blanks": {"release": f"{fix.product} {fix.version}"},
                    "expected": [any_of(spellings.of_id(cve)) for cve in sorted(found.cve for found in fixed)],
                    "match": "f1",
                    "solution": _RELEASE.format(**fix._asdict()),
                }
                break


_ANSWERS: dict[str, Callable[[Finding], Iterable[str | int]]] = {
    "severity": lambda found: spellings.of_rating(found.severity or ""),
    "fixed_in": lambda found: (each for fix in found.fixes for each in spellings.of_version(fix.version)),
    "url": lambda found: spellings.of_urls(found, [fix.url for fix in found.fixes]),
}
