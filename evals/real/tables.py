"""The tables of high and critical CVEs, from one vendor's year up to the whole set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evals.real.key import VENDORS, Finding
from evals.real.spellings import any_of, fix_cells
from skilltune.tasks import Task

_PROGRAM = Path(__file__).with_name("reference.py")


def severe(key: Sequence[Finding], years: Sequence[int]) -> list[Finding]:
    return [found for found in key if found.is_severe and found.year in years]


def right_rows(found: Finding) -> Any:
    """Every row that is right for a CVE, each in the form of one row of `expected`."""
    return any_of([cells[column] for column in ("cve", "product", "version", "url")] for cells in fix_cells(found))


def reference_program(years: Sequence[int], sites: Sequence[str]) -> str:
    """The text of the reference solution, with the calls that give it its input."""
    return f"{_PROGRAM.read_text()}\n\nverified = survey({list(years)}, {list(sites)})\nrows = report(verified)\n"


def sites_of(findings: Sequence[Finding]) -> list[str]:
    return sorted({urlsplit(found.fixes[0].url).netloc.removeprefix("www.") for found in findings})


def table_tasks(key: Sequence[Finding], years: Sequence[int]) -> list[Task]:
    """The tasks that ask for a table. They overlap, so all are sealed: the suite is for `eval`."""
    vendors = {vendor: [vendor] for vendor in VENDORS} | {"all": list(VENDORS)}
    periods = {str(year): [year] for year in years} | ({"all": list(years)} if len(years) > 1 else {})
    tasks = []
    for vendor, wanted in vendors.items():
        for period, within in periods.items():
            findings = [found for found in severe(key, within) if found.vendor in wanted]
            if any(found.gradable for found in findings):
                tasks.append(_table(f"table-{vendor}-{period}", wanted, within, findings))
    return tasks


def _table(name: str, vendors: Sequence[str], years: Sequence[int], findings: Sequence[Finding]) -> Task:
    left_out = sorted(found.cve for found in findings if not found.gradable)
    added = sorted(found.cve for found in findings if found.gradable and found.disputed)
    sentences = [
        f"List every CVE with an id of {' or '.join(map(str, years))} that its vendor itself rates high or critical, "
        f"for {', '.join(VENDORS[vendor] for vendor in vendors)}. Third parties' ratings do not count.",
        "apache" in vendors
        and 'Apache\'s "important" is high, and its CVSS class counts where it gives no such word. Take only its '
        "records that name a fixed release: as an affected range's `lessThan`, or in words. A new setting is no fix.",
        added and f"Count {', '.join(added)} as high, as Node.js's security working group does.",
        left_out and f"Leave out {', '.join(left_out)}.",
        "Answer with a list of rows [CVE, product, fix version, URL], one for each CVE. The URL is the vendor's own "
        "advisory, and the product and version are spelled as it states them.",
    ]
    ending = (
        f'rows += siftkit.dedupe(siftkit.filter(verified, cve={added}), "cve")\n' * bool(added)
        + f'submit([[r["cve"], r["product"], r["fix"], r["url"]] for r in rows if r["cve"] not in {left_out}])'
    )
    # A solution must be wholly right, and the program misses a few fixes that are only in words.
    is_solved = all(found.is_structured for found in findings)
    return Task(
        id=name,
        split="test",
        prompt=" ".join(sentence for sentence in sentences if isinstance(sentence, str)),
        expected=[right_rows(found) for found in findings if found.gradable],
        match="f1",
        solution=reference_program(years, sites_of(findings)) + ending if is_solved else None,
    )
