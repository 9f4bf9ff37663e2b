"""A scripted comparison of two architectures on the real advisories: a program of search primitives, and a reader.

    python benchmarks/case_study.py --data DIR [--packages DIR] [--year YEAR]... [--json]

Both give the same table of high and critical CVEs. Each token is counted once: the program's text and what it prints,
against the reader's calls, their results and the table. No model runs on either side.

It also measures what search adds, by running each program again with every search replaced by a list of all pages. With
--packages, a folder that keeps Debian's downloads, it does so on the jobs of evals/real/backports.py too.
"""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any
from unittest import mock

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sdk_variants"))

import siftkit
from benchmarks.serial_reader import Cost, Sizes, tokens_to_read
from evals.real.backports import backport_suite, fetch_changelog
from evals.real.build import YEARS
from evals.real.key import VENDORS, Finding, read_key
from evals.real.pages import advisory_pages
from evals.real.publishers import read_advisories
from evals.real.sources import Files
from evals.real.tables import reference_program, right_rows, severe, sites_of
from skilltune.cli.output import printing_result
from skilltune.errors import InputError
from skilltune.models import TOKENIZER, count_tokens
from skilltune.tasks import Task, match_answer

GRID = [Sizes(page, chars) for page in (5, 20) for chars in (10, 40, 80, 160, 320, 1280)]


def case_study(files: Files, years: Sequence[int], grid: Sequence[Sizes] = GRID) -> dict[str, Any]:
    key = read_key(files)
    findings = severe(key, years)
    if not any(found.gradable for found in findings):
        raise InputError(f"the data has no high or critical CVE of {', '.join(map(str, years))}")
    sites = {vendor: sites_of([found for found in key if found.vendor == vendor]) for vendor in VENDORS}
    program = reference_program(years, sites_of(key))
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SIFTKIT_INDEX=f"{folder}/index"):
        siftkit.Index(advisory_pages(files), path=f"{folder}/index", passages=False)
        with redirect_stdout(StringIO()) as printed:
            exec(program, {})
        table = _table(printed.getvalue())
        with _listing_every_page(), redirect_stdout(StringIO()) as listed:
            exec(program, {})
        vendors, costs = {}, {}
        for vendor in VENDORS:
            lines = [line for line in table if any(site in line.split("/")[2] for site in sites[vendor])]
            own = [found for found in findings if found.vendor == vendor]
            rows = _rows(lines)
            vendors[vendor] = _graded(rows, own) | {"table_tokens": count_tokens("\n".join(lines))}
            covered = [found for found in own if any(row[0] == found.cve for row in rows)]
            costs[vendor] = [
                tokens_to_read(covered, f"{min(years)}-01-01", sizes) if covered else Cost(0, 0) for sizes in grid
            ]

    table_tokens = count_tokens("\n".join(table))
    spent = count_tokens(program) + count_tokens(printed.getvalue())

    def against(reading: int) -> dict[str, Any]:
        return {"serial_tokens": reading + table_tokens, "token_saving": 1 - spent / (reading + table_tokens)}

    for vendor, each in costs.items():
        vendors[vendor] |= {"reading_tokens": min(each).honest, **grid[each.index(min(each))]._asdict()}
    ungradable = [found for found in findings if not found.gradable]
    return {
        "years": list(years),
        **_graded(_rows(table), findings),
        "ungradable": sorted(found.cve for found in ungradable),
        "f1_with_ungradable": match_answer(_rows(table), [right_rows(found) for found in findings], "f1"),
        "f1_without_search": _graded(_rows(_table(listed.getvalue())), findings)["f1"],
        "tokenizer": TOKENIZER,
        "program_tokens": spent,
        "program_text_tokens": count_tokens(program),
        "table_tokens": table_tokens,
        **against(sum(min(each).honest for each in costs.values())),
        "vendors": vendors,
        "sizes": [
            sizes._asdict() | against(sum(each[place].honest for each in costs.values()))
            for place, sizes in enumerate(grid)
        ],
        "clairvoyant": against(sum(min(cost.clairvoyant for cost in each) for each in costs.values())),
    }


def backports(files: Files, changelog: str) -> dict[str, dict[str, float]]:
    """The F1 of each job's solution, with its searches and without."""
    pages, tasks = backport_suite(files, changelog)

    def score(task: Task) -> float:
        answers: list[Any] = []
        exec(task.solution or "", {"submit": answers.append})
        return match_answer(answers[0], task.expected, task.match)

    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SIFTKIT_INDEX=f"{folder}/index"):
        siftkit.Index(pages, path=f"{folder}/index", passages=False)
        scores = {task.id: {"f1": score(task)} for task in tasks}
        with _listing_every_page():
            return {task.id: scores[task.id] | {"f1_without_search": score(task)} for task in tasks}


def _listing_every_page() -> AbstractContextManager[object]:
    pages = siftkit.retrieve("", limit=None)
    return mock.patch.multiple(siftkit, retrieve=lambda *_, **__: pages, fanout=lambda *_, **__: pages)


def _table(printed: str) -> list[str]:
    return [line for line in printed.splitlines() if line.startswith("https://")]


def _rows(table: Sequence[str]) -> list[Any]:
    cells = (line.split(" | ") for line in table)
    return [[cve, product, version, url] for url, product, version, cves in cells for cve in cves.split()]


def _graded(rows: Sequence[Any], findings: Sequence[Finding]) -> dict[str, Any]:
    """A row about an ungradable CVE is neither right nor wrong."""
    ignored = {found.cve for found in findings if not found.gradable}
    given = [row for row in rows if row[0] not in ignored]
    wanted = {found.cve: right_rows(found) for found in findings if found.gradable}
    right = {row[0] for row in given if row[0] in wanted and match_answer(row, wanted[row[0]], "exact")}
    return {
        "f1": match_answer(given, list(wanted.values()), "f1"),
        "cves": len(wanted),
        "missed": sorted(set(wanted) - right),
        "wrong": sorted(row[0] for row in given if row[0] not in right),
    }


def _show(result: dict[str, Any]) -> None:
    print(
        f"f1            {result['f1']:.4f} on {result['cves']} CVEs; {result['f1_without_search']:.4f} without search"
    )
    print(f"token_saving  {result['token_saving']:.1%}: {result['program_tokens']:,} for {result['serial_tokens']:,}")
    print("\n| vendor | CVEs | F1 | the table | the reader's calls and results |\n" + "| --- " * 5 + "|")
    for name, part in result["vendors"].items():
        print(f"| {name} | {part['cves']} | {part['f1']:.4f} | {part['table_tokens']:,} | {part['reading_tokens']:,} |")
    print("\n| page size | snippet | reader's tokens | saving |\n" + "| --- " * 4 + "|")
    for row in result["sizes"]:
        print("| {page_size} | {snippet_chars} | {serial_tokens:,} | {token_saving:.1%} |".format(**row))
    print("\nAgainst a clairvoyant reader's {serial_tokens:,}: {token_saving:.1%}".format(**result["clairvoyant"]))
    for name, scores in result.get("backports", {}).items():
        print(f"{name}: F1 {scores['f1']:.4f}; {scores['f1_without_search']:.4f} without search")


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="The archive, its folder, or its files.")
@click.option("--packages", type=click.Path(path_type=Path, file_okay=False))
@click.option("--year", "years", type=int, multiple=True, default=YEARS, show_default=True)
@click.option("--json", "as_json", is_flag=True)
def main(data: Path, packages: Path | None, years: tuple[int, ...], as_json: bool) -> None:
    with printing_result(as_json, needs_git=False):
        files = read_advisories(data)
        result = case_study(files, sorted(set(years)))
        if packages:
            result["backports"] = backports(files, fetch_changelog(packages))
        if as_json:
            print(json.dumps(result, indent=2))
        else:
            _show(result)


if __name__ == "__main__":
    main()
