"""Copies of advisories on other sites: the distractors.

Every copy keeps its flaw's year and description, so counts by year and weakness have one right answer.
"""

import json
from collections.abc import Iterator
from datetime import timedelta
from random import Random

from evals.facts import Advisory, Facts, Flaw
from evals.page import Page
from evals.vocabulary import SEVERITIES

_DISTRIBUTION = "hollinlinux.example"
_TRACKER = "vulnledger.example"
_NEWS = "patchgazette.example"

_DISTRIBUTION_RATINGS = dict(zip(SEVERITIES, ("Low", "Moderate", "Important", "Critical"), strict=True))
_TRACKER_RATINGS = dict(zip(SEVERITIES, ("LOW", "MEDIUM", "HIGH", "CRITICAL"), strict=True))


def third_party_pages(rng: Random, facts: Facts) -> Iterator[Page]:
    for number, advisory in enumerate(facts.advisories, start=1):
        if rng.random() < 0.5:
            yield _distribution_osv(rng, advisory, number)
        if rng.random() < 0.7:
            severity = _second_opinion(rng, advisory.severity, agreement=0.35)
            yield _tracker_entry(rng, advisory.flaw, severity, f"up to {advisory.last_affected}")
        if rng.random() < 0.3:
            yield from _respellings(rng, _news_story(rng, advisory))
    for flaw in facts.unconfirmed:
        yield _tracker_entry(rng, flaw, rng.choice(SEVERITIES), "(not confirmed by the maintainers)")


def _second_opinion(rng: Random, severity: str, *, agreement: float) -> str:
    if rng.random() < agreement:
        return severity
    rank = SEVERITIES.index(severity)
    return rng.choice([other for place, other in enumerate(SEVERITIES) if abs(place - rank) == 1])


def _copy(rng: Random, flaw: Flaw, *, site: str, path: str, title: str, text: str) -> Page:
    published = flaw.published + timedelta(rng.randint(1, 21))
    return Page(
        url=f"https://{site}/{path}",
        title=title,
        site=site,
        date=published.isoformat(),
        source="third-party",
        text=text,
    )


def _distribution_osv(rng: Random, advisory: Advisory, number: int) -> Page:
    flaw, package = advisory.flaw, advisory.flaw.product.lower()
    name = f"HLSA-{flaw.published.year}:{number:04}"
    rating = _DISTRIBUTION_RATINGS[_second_opinion(rng, advisory.severity, agreement=0.6)]
    summary = f"{rating}: {package} security update"
    # A distribution backports the patch, so its fix is a rebuild of a version that upstream calls affected.
    events = [{"introduced": "0"}, {"fixed": f"{advisory.last_affected}-{rng.randint(2, 9)}.hl9"}]
    record = {
        "id": name,
        "summary": summary,
        "details": f"{flaw.description} ({flaw.cve})",
        "related": [flaw.cve],
        "affected": [
            {
                "package": {"ecosystem": "Hollin:9", "name": package},
                "ranges": [{"type": "ECOSYSTEM", "events": events}],
            }
        ],
    }
    return _copy(rng, flaw, site=_DISTRIBUTION, path=f"osv/{name}.json", title=summary, text=json.dumps(record))


def _tracker_entry(rng: Random, flaw: Flaw, severity: str, affected: str) -> Page:
    text = f"""\
{flaw.cve}
{flaw.description}
Severity: {_TRACKER_RATINGS[severity]}
Weakness: {flaw.cwe}
Affected: {flaw.product} {affected}
"""
    return _copy(rng, flaw, site=_TRACKER, path=f"cve/{flaw.cve}", title=f"{flaw.cve} details", text=text)


def _news_story(rng: Random, advisory: Advisory) -> Page:
    flaw = advisory.flaw
    severity = _second_opinion(rng, advisory.severity, agreement=0.5)
    advice = rng.choice(
        (f"It is fixed in {advisory.fixed_in}.", f"Anyone on {advisory.last_affected} should patch soon.")
    )
    text = f"Researchers warn of a {severity}-severity bug, {flaw.cve}. {flaw.description} {advice}"
    path = f"{flaw.published.year}/{flaw.product}-{flaw.cve}".lower()
    return _copy(rng, flaw, site=_NEWS, path=path, title=f"{flaw.product} patches {flaw.cve}", text=text)


def _respellings(rng: Random, page: Page) -> list[Page]:
    """Return the page as a crawler finds it: under its own URL, and often under others too."""
    url = page["url"]
    others = (f"{url}/", f"{url}?utm_source=feed", f"{url}#comments", url.replace("://", "://www."))
    spellings = [url, *rng.sample(others, rng.choice((0, 0, 1, 2)))]
    return [page | {"url": spelling} for spelling in spellings]
