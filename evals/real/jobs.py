"""Multi-step jobs, such as a security engineer asks for. jobs.yaml words them, and this works out their answers.

A job has no `solution`, since a run would offer it as an example where the proposer is meant to find its own way.
The tests solve each one from the index alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import yaml

from evals.real import spellings
from evals.real.facts import Fact, read_facts
from evals.real.key import Finding, read_findings
from evals.real.pages import Page
from evals.real.sources import Files
from evals.real.spellings import Cells, any_of, fix_cells
from evals.real.third_parties import ThirdParties
from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.tasks import Split, Task

YEARS = (2022, 2023, 2024, 2025)
FEWEST_ROWS = 4  # so that no one lookup earns much
HIGH_SCORE = 7.0  # where CVSS's "high" begins

_COLUMNS = {
    "cve": "CVE id",
    "product": "product as the advisory names it",
    "rating": "the vendor's severity word",
    "version": "fix version number",
    "url": "URL of the vendor's advisory",
    "score": "CISA's score as a number",
    "bitnami": "Bitnami's severity word",
    "erratum": "ALSA id",
    "build": "the package's full fixed version",
    "weakness": "CWE id, such as CWE-1",
    "introduced": "first affected version number",
    "impact": "CISA's word for the technical impact",
    "reporter": "the credit exactly as the advisory words it",
}


class Slice(Frozen):
    """Some of one vendor's CVEs. A condition that is left out holds for all."""

    vendor: str
    cves: tuple[str, ...] = ()
    years: tuple[int, ...] = ()  # of the CVE's id
    projects: tuple[str, ...] = ()  # Apache's
    # These hold for one and the same advisory.
    product: str | None = None
    since: date = date.min
    until: date = date.max

    def holds(self, found: Finding, dates: Mapping[str | None, str | None]) -> bool:
        urls = [fix.url for fix in found.fixes if self.product in (None, fix.product)] if found.fixes else [found.url]
        return (
            found.vendor == self.vendor
            and (not self.cves or found.cve in self.cves)
            and (not self.years or found.year in self.years)
            and (not self.projects or found.url.split("/")[-2] in self.projects)
            and any(str(self.since) <= (dates.get(url) or str(date.min)) <= str(self.until) for url in urls)
        )


class Upgrade(Frozen):
    """A move from one release of a product to a later one."""

    product: str
    running: str
    target: str


class Package(Frozen):
    """A package of one AlmaLinux release."""

    name: str
    release: int
    stream: str = ""


class Job(Frozen):
    """A question about the CVEs in `slices` that have one of the vendor's `ratings`, answered with a row for each.

    With `upgrade` it keeps those that the upgrade fixes, with `rater` those that this third party rates high or
    critical, with `package` those that have an erratum, and with `fact` those for which that is stated.
    """

    id: str
    split: Split
    ask: str
    slices: tuple[Slice, ...]
    columns: tuple[str, ...]
    ratings: tuple[str, ...] = ("high", "critical")
    upgrade: Upgrade | None = None
    rater: Literal["cisa", "bitnami"] | None = None
    package: Package | None = None
    fact: Fact | None = None

    @property
    def cves(self) -> list[str]:
        """Those that the prompt names, in an order that does not tell their vendors."""
        return sorted((cve for each in self.slices for cve in each.cves), key=lambda cve: cve[::-1])

    @property
    def prompt(self) -> str:
        columns = ", ".join(_COLUMNS[column] for column in self.columns)
        sentences = [f"Answer with a list of rows, one for each CVE, in any order. A row is a list: [{columns}]."]
        if self.upgrade:
            sentences.append("The fix version is the first release after the current one that has the fix.")
        elif "version" in self.columns:
            sentences.append("Where the vendor names several fixed releases, give any one.")
        if {"url", "version"} <= set(self.columns):
            sentences.append("The page that you cite must state it.")
        if self.package:
            sentences.append("Leave out a CVE with no such erratum; of several, give the first published.")
        if any(each.vendor == "apache" for each in self.slices):
            sentences.append('Apache\'s "important" is high, and its CVSS class counts where it gives no such word.')
        return f"{self.ask.format(cves=', '.join(self.cves))}\n\n{' '.join(sentences)}"


def read_jobs() -> list[Job]:
    return [Job(**job) for job in yaml.safe_load(Path(__file__).with_name("jobs.yaml").read_text(encoding="utf-8"))]


def job_tasks(jobs: Sequence[Job], files: Files, pages: Sequence[Page]) -> list[Task]:
    """The jobs as tasks. Upstream files change, so it refuses data on which one is unfair or gives another away."""
    # An agent has only the pages, so a post's rating counts where Node.js's working group has another.
    findings = [found._replace(severity=found.worded) if found.disputed else found for found in read_findings(files)]
    others, facts, dates = ThirdParties(files), read_facts(files), {page["url"]: page["date"] for page in pages}
    tasks, about = [], {}
    for job in jobs:
        chosen = [found for found in findings if any(each.holds(found, dates) for each in job.slices)]
        rows = list(_rows(job, chosen, others, facts))
        if missing := set(job.cves) - {found.cve for found in chosen}:
            raise InputError(f"the job {job.id} asks about {min(missing)}, which the data lacks")
        if len(rows) < FEWEST_ROWS:
            raise InputError(f"the data has too few rows for the job {job.id}")
        about[job] = chosen if job.cves else [found for found, _ in rows]
        expected = [any_of([cells[column] for column in job.columns] for cells in right) for _, right in rows]
        tasks.append(Task(id=job.id, split=job.split, prompt=job.prompt, expected=expected, match="f1"))
    _require_apart(about)
    return tasks


def _rows(
    job: Job, chosen: Sequence[Finding], others: ThirdParties, facts: Mapping[tuple[str, Fact], set[str]]
) -> Iterator[tuple[Finding, list[Cells]]]:
    """Each CVE of the answer, with every row that is right for it."""
    for found in chosen:
        if not found.severity or found.severity not in job.ratings:
            continue
        if job.upgrade:
            right = _fixed_by(job.upgrade, found)
        elif job.rater:
            right = _rated_high_by(job.rater, found, others)
        elif job.package:
            right = _first_errata(job.package, found, others)
        elif job.fact:
            right = [{job.fact: value} for value in sorted(facts[found.cve, job.fact])]
        else:
            right = list(fix_cells(found))
        is_plain = not (job.upgrade or job.rater or job.package or job.fact)
        if (is_plain and not right) or (right and "version" in job.columns and not found.gradable):
            raise InputError(f"the job {job.id} would ask for the fix of {found.cve}, which its page does not settle")
        if right:
            own = {"cve": any_of(spellings.of_id(found.cve)), "rating": any_of(spellings.of_rating(found.severity))}
            yield found, [own | cells for cells in right]


def _fixed_by(upgrade: Upgrade, found: Finding) -> list[Cells]:
    running = _numbers(upgrade.running)
    is_affected = not found.affected or any(
        span.product == upgrade.product
        and _numbers(span.start) <= running
        and (running <= _numbers(span.end) if span.is_closed else running < _numbers(span.end))
        for span in found.affected
    )
    fixes = [fix for fix in found.fixes if fix.product == upgrade.product]
    later = [fix for fix in fixes if running < _numbers(fix.version) <= _numbers(upgrade.target)]
    if not (is_affected and later):
        return []
    first = min(_numbers(fix.version) for fix in later)
    return list(fix_cells(found._replace(fixes=tuple(fix for fix in later if _numbers(fix.version) == first))))


def _numbers(version: str) -> tuple[int, ...]:
    """A version for comparing, without a suffix such as -M1."""
    dotted = re.match(r"[\d.]*", version)
    numbers = [int(part) for part in (dotted[0] if dotted else "").split(".") if part]
    return (*numbers, *[0] * (4 - len(numbers)))


def _rated_high_by(rater: str, found: Finding, others: ThirdParties) -> list[Cells]:
    if rater == "cisa":
        scores = sorted(score for score in others.scores[found.cve] if score >= HIGH_SCORE)
        return [{"score": any_of([score, f"{score:.1f}", f"{score:g}"])} for score in scores]
    ratings = sorted(others.ratings[found.cve] & {"high", "critical"})
    return [{"bitnami": any_of(spellings.of_rating(rating))} for rating in ratings]


def _first_errata(package: Package, found: Finding, others: ThirdParties) -> list[Cells]:
    errata = sorted(
        each
        for each in others.errata[found.cve]
        if (each.ecosystem, each.package) == (f"AlmaLinux:{package.release}", package.name)
        and package.stream in each.summary
    )
    return [
        # A build is the same without its epoch.
        {"erratum": any_of(spellings.of_id(each.id)), "build": any_of([each.build, each.build.rpartition(":")[2]])}
        for each in errata
        if each.published == errata[0].published
    ]


def _require_apart(about: Mapping[Job, Sequence[Finding]]) -> None:
    """No CVE may be in two jobs, which the gate counts as separate evidence, and no advisory in two splits."""
    jobs_with = defaultdict[str, list[Job]](list)
    for job, findings in about.items():
        for found in findings:
            # Each of Apache's records is also on its project's page.
            urls = {found.url.rpartition("/")[0]} if found.vendor == "apache" else {fix.url for fix in found.fixes}
            for name in (found.cve, *sorted(urls)):
                for other in jobs_with[name]:
                    if other.split != job.split or (name == found.cve and other is not job):
                        raise InputError(f"the jobs {other.id} and {job.id} share {name}")
                jobs_with[name].append(job)
