"""The seeded facts that both the pages and the answer key are written from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from evals.vocabulary import CWE_BY_WEAKNESS, SEVERITIES, TRIGGERS, VENDORS, YEARS, Product, Vendor

# Releases end in November, so that a copy published weeks later still falls in the same year.
_RELEASE_DAYS = range(8, 330)
_UNCONFIRMED_PER_YEAR = 8


@dataclass(frozen=True)
class Flaw:
    """One invented vulnerability."""

    cve: str
    product: str
    component: str
    trigger: str
    # The root cause, then what it leads to, if anything.
    weaknesses: tuple[str, ...]
    published: date

    @property
    def cwe(self) -> str:
        return CWE_BY_WEAKNESS[self.weaknesses[0]]

    @property
    def headline(self) -> str:
        return f"{self.weaknesses[0].capitalize()} in the {self.component}"

    @property
    def description(self) -> str:
        sequel = "".join(f", which may lead to {weakness}" for weakness in self.weaknesses[1:])
        cause = f"{self.trigger.capitalize()} can cause {self.weaknesses[0]}"
        return f"{cause} in the {self.product} {self.component}{sequel}."


@dataclass(frozen=True)
class Advisory:
    """What a vendor says about a flaw in its own product."""

    flaw: Flaw
    vendor: Vendor
    number: int
    severity: str
    introduced_in: str
    last_affected: str
    fixed_in: str


@dataclass(frozen=True)
class Facts:
    """Every flaw and advisory of the generated corpus."""

    advisories: tuple[Advisory, ...]
    # Reported by third parties alone, so that a count across all sources needs more than vendors' pages.
    unconfirmed: tuple[Flaw, ...]

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        return (*(advisory.flaw for advisory in self.advisories), *self.unconfirmed)


def generate_facts(rng: Random) -> Facts:
    # Six digits starting with 9: far above any number that the CVE programme has assigned.
    serials = iter(rng.sample(range(900_000, 1_000_000), 1_000))
    advisories = [advisory for vendor in VENDORS for advisory in _advisories(rng, serials, vendor)]
    products = [product for vendor in VENDORS for product in vendor.products]
    unconfirmed = [
        _flaw(rng, serials, rng.choice(products), day)
        for year in YEARS
        for day in _days(rng, year, _UNCONFIRMED_PER_YEAR)
    ]
    return Facts(tuple(advisories), tuple(unconfirmed))


def _advisories(rng: Random, serials: Iterator[int], vendor: Vendor) -> Iterator[Advisory]:
    histories = {product: [f"{product.first_major}.{minor}.0" for minor in range(4)] for product in vendor.products}
    for year in YEARS:
        # Each year has its own mix of severities, so that counts by severity differ widely.
        weights = rng.sample((1, 2, 4, 7), len(SEVERITIES))
        number = 0
        for day in _days(rng, year, rng.randint(6, 10)):
            product = rng.choice(vendor.products)
            history = histories[product]
            fixed_in = _next_version(rng, history[-1])
            for _ in range(rng.randint(1, 4)):
                number += 1
                yield Advisory(
                    flaw=_flaw(rng, serials, product, day),
                    vendor=vendor,
                    number=number,
                    severity=rng.choices(SEVERITIES, weights)[0],
                    introduced_in=rng.choice(history[:-1]),
                    last_affected=history[-1],
                    fixed_in=fixed_in,
                )
            history.append(fixed_in)


def _days(rng: Random, year: int, count: int) -> list[date]:
    return [date(year, 1, 1) + timedelta(offset) for offset in sorted(rng.sample(_RELEASE_DAYS, count))]


def _next_version(rng: Random, version: str) -> str:
    major, minor, patch = map(int, version.split("."))
    steps = (f"{major}.{minor}.{patch + rng.randint(1, 5)}", f"{major}.{minor + 1}.0", f"{major + 1}.0.1")
    return rng.choices(steps, (5, 4, 1))[0]


def _flaw(rng: Random, serials: Iterator[int], product: Product, day: date) -> Flaw:
    return Flaw(
        cve=f"CVE-{day.year}-{next(serials)}",
        product=product.name,
        component=rng.choice(product.components),
        trigger=rng.choice(TRIGGERS),
        weaknesses=tuple(rng.sample(list(CWE_BY_WEAKNESS), rng.choice((1, 1, 2)))),
        published=day,
    )
