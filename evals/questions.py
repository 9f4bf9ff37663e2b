"""The seven kinds of question. Answers come from the facts, never from siftkit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations, zip_longest
from random import Random
from typing import TypeVar

from evals.facts import Advisory, Facts
from evals.vendor_pages import vendor_page
from evals.vocabulary import CWE_BY_WEAKNESS, YEARS, Vendor

PER_KIND = 24

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Question:
    """One question in three wordings, with its answer and its solution."""

    phrasings: tuple[str, str, str]
    expected: str | int | list[str] | dict[str, str]
    # The lines of the solution after `import siftkit`.
    steps: tuple[str, ...]
    match: str | None = None


def choose_questions(rng: Random, facts: Facts) -> dict[str, list[Question]]:
    """Return each kind's questions, with similar ones adjacent so that they can be dealt to the splits."""
    unused = rng.sample(facts.advisories, len(facts.advisories))

    # A CVE is asked about once, so that no task's answer gives away another's.
    def claim(advisories: list[Advisory]) -> list[Advisory]:
        for advisory in advisories:
            unused.remove(advisory)
        return advisories

    releases = _group(unused, lambda advisory: (advisory.flaw.product, advisory.fixed_in))
    chosen_releases = [claim(release) for release in _spread(releases, len)]
    rated = claim(_spread(unused, lambda advisory: advisory.severity))
    one_per_version = [group[0] for group in _group(unused, lambda advisory: advisory.fixed_in)]
    fixed = claim(_spread(one_per_version, lambda advisory: advisory.vendor))
    located = claim(_spread(unused, lambda advisory: advisory.vendor))
    triples = [claim(unused[:3]) for _ in range(PER_KIND)]
    return {
        "severity": [_severity(advisory) for advisory in rated],
        "fix": [_fix(advisory) for advisory in fixed],
        "url": [_url(advisory) for advisory in located],
        "release": [_release(release) for release in chosen_releases],
        "count": _spread_answers(rng, _severity_counts(facts)),
        "fixes": [_fixes(triple) for triple in triples],
        "weakness": _spread_answers(rng, _weakness_counts(facts)),
    }


def _group(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _spread(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[_Item]:
    """Choose PER_KIND items, as evenly as possible over the values of `key`, equal values adjacent."""
    in_turn = [item for turn in zip_longest(*_group(items, key)) for item in turn if item is not None]
    return [item for group in _group(in_turn[:PER_KIND], key) for item in group]


def _spread_answers(rng: Random, questions: list[Question]) -> list[Question]:
    chosen = _spread(rng.sample(questions, len(questions)), lambda question: str(question.expected))
    return sorted(chosen, key=lambda question: int(str(question.expected)))


def _vendor_lookup(cve: str, field: str) -> tuple[str, ...]:
    return (
        f'hits = siftkit.retrieve("{cve}", source="vendor")',
        f'hits = siftkit.parse_fields(hits, "{field}")',
        f'print(hits[0]["{field}"])',
    )


def _severity(advisory: Advisory) -> Question:
    cve, scale = advisory.flaw.cve, "low, moderate, high or critical"
    phrasings = (
        f"What severity does the vendor give {cve}? Answer {scale}.",
        f"How does the vendor's own advisory rate {cve}: {scale}?",
        f"I need the vendor's rating of {cve}, as one word: {scale}.",
    )
    return Question(phrasings, advisory.severity, _vendor_lookup(cve, "severity"))


def _fix(advisory: Advisory) -> Question:
    cve = advisory.flaw.cve
    phrasings = (
        f"Which version fixes {cve}, according to the vendor? Give just the version number.",
        f"In which release did the vendor fix {cve}? Answer with the version number only.",
        f"Find the vendor's fix version for {cve}, as a bare version number.",
    )
    return Question(phrasings, advisory.fixed_in, _vendor_lookup(cve, "fixed_in"))


def _url(advisory: Advisory) -> Question:
    cve = advisory.flaw.cve
    phrasings = (
        f"What is the URL of the vendor's own advisory for {cve}?",
        f"Find the advisory that the vendor itself published for {cve}. Give just its URL.",
        f"I want to cite the vendor's page on {cve}, not a copy. What is its URL?",
    )
    steps = (f'hits = siftkit.retrieve("{cve}", source="vendor")', 'print(hits[0]["url"])')
    return Question(phrasings, vendor_page(advisory)["url"], steps)


def _release(advisories: list[Advisory]) -> Question:
    version = advisories[0].fixed_in
    release = f"{advisories[0].flaw.product} {version}"
    phrasings = (
        f"Which CVEs did the vendor fix in {release}? Give a list of CVE ids.",
        f"List the ids of the CVEs that are fixed in {release}, according to the vendor.",
        f"We are moving to {release}. List the CVE ids that the vendor fixed in exactly that release.",
    )
    steps = (
        f'hits = siftkit.retrieve("{release}", source="vendor", limit=None)',
        'hits = siftkit.parse_fields(hits, "cve", "fixed_in")',
        f'hits = siftkit.filter(hits, fixed_in="{version}")',
        'print([hit["cve"] for hit in hits])',
    )
    return Question(phrasings, sorted(advisory.flaw.cve for advisory in advisories), steps, match="unordered")


def _severity_counts(facts: Facts) -> list[Question]:
    counts = Counter(
        (advisory.vendor, advisory.flaw.published.year, advisory.severity) for advisory in facts.advisories
    )
    return [_severity_count(*cell, count) for cell, count in counts.items()]


def _severity_count(vendor: Vendor, year: int, severity: str, count: int) -> Question:
    site, own_word = vendor.site, vendor.rating(severity).lower()
    note = "" if own_word == severity else f" Its word for {severity} is {own_word}."
    phrasings = (
        f"How many advisories did {site} publish in {year} that it rates {severity}?{note}",
        f"Count the {year} advisories on {site} whose severity, by its own rating, is {severity}.{note}",
        f"Of the advisories published on {site} in {year}, how many does the vendor rate {severity}?{note}",
    )
    steps = (
        f'hits = siftkit.retrieve("", site="{site}", year={year}, limit=None)',
        'hits = siftkit.parse_fields(hits, "severity")',
        f'print(len(siftkit.filter(hits, severity="{severity}")))',
    )
    return Question(phrasings, count, steps)


def _fixes(advisories: list[Advisory]) -> Question:
    first, second, third = (advisory.flaw.cve for advisory in advisories)
    cves = f"{first}, {second} and {third}"
    phrasings = (
        f"For {cves}, give a dict from CVE id to the vendor's fix version number.",
        f"In which versions did the vendors fix {cves}? Answer with a dict from CVE id to version number.",
        f"Look up the vendor's fix for each of {cves}. Return a dict of CVE id to bare version number.",
    )
    steps = (
        f'hits = siftkit.fanout(["{first}", "{second}", "{third}"], source="vendor")',
        'hits = siftkit.parse_fields(hits, "cve", "fixed_in")',
        'print({hit["cve"]: hit["fixed_in"] for hit in hits})',
    )
    return Question(phrasings, {advisory.flaw.cve: advisory.fixed_in for advisory in advisories}, steps)


def _weakness_counts(facts: Facts) -> list[Question]:
    questions = []
    for year in YEARS:
        flaws = [flaw for flaw in facts.flaws if flaw.published.year == year]
        for first, second in combinations(CWE_BY_WEAKNESS, 2):
            if count := sum(first in flaw.weaknesses or second in flaw.weaknesses for flaw in flaws):
                questions.append(_weakness_count(year, first, second, count))
    return questions


def _weakness_count(year: int, first: str, second: str, count: int) -> Question:
    either = f'"{first}" or "{second}"'
    phrasings = (
        f"Across all sources, how many distinct CVEs published in {year} mention {either}?",
        f"Count the different CVEs from {year} whose pages, on any site, mention {either}.",
        f"How many CVEs from {year} are described as {either}? Use every source, and count each CVE once.",
    )
    steps = (
        f"""hits = siftkit.fanout(['"{first}"', '"{second}"'], year={year}, limit=None)""",
        'hits = siftkit.parse_fields(hits, "cve")',
        'print(len(siftkit.dedupe(hits, by="cve")))',
    )
    return Question(phrasings, count, steps)
