"""Builds each suite's workspace from its upstream files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evals.real.backports import backport_suite
from evals.real.jobs import job_tasks, read_jobs
from evals.real.key import read_key
from evals.real.lookups import lookup_tasks
from evals.real.musique import musique_suite
from evals.real.pages import advisory_pages
from evals.real.sources import Files
from evals.real.tables import table_tasks
from evals.real.workspace import write_workspace
from skilltune.errors import InputError

YEARS = (2023, 2024, 2025)


class Built(NamedTuple):
    """How many pages and tasks were written."""

    pages: int
    tasks: dict[str, int]  # by the name of their file


def build_advisories(folder: Path, files: Files, years: Sequence[int] = YEARS) -> Built:
    key = read_key(files)
    suites = {"tasks": lookup_tasks(key, years), "tables": table_tasks(key, years)}
    if not all(suites.values()):
        raise InputError(f"the data has no high or critical CVE of {', '.join(map(str, years))}")
    pages = list(advisory_pages(files))
    write_workspace(folder, "advisories", pages, suites)
    return Built(len(pages), {name: len(tasks) for name, tasks in suites.items()})


def build_jobs(folder: Path, files: Files) -> Built:
    pages = list(advisory_pages(files))
    tasks = job_tasks(read_jobs(), files, pages)
    write_workspace(folder, "jobs", pages, {"tasks": tasks}, skill="advisories", with_tool_caller=False)
    return Built(len(pages), {"tasks": len(tasks)})


def build_backports(folder: Path, files: Files, changelog: str) -> Built:
    pages, tasks = backport_suite(files, changelog)
    write_workspace(folder, "jobs", pages, {"tasks": tasks}, skill="research", with_tool_caller=False)
    return Built(len(pages), {"tasks": len(tasks)})


def build_musique(folder: Path, files: Files) -> Built:
    pages, tasks = musique_suite(files)
    write_workspace(folder, "musique", pages, {"tasks": tasks})
    return Built(len(pages), {"tasks": len(tasks)})
