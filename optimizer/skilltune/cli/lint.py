"""The `lint` command."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skilltune.cli.options import json_option
from skilltune.cli.output import printing_result
from skilltune.printable import printable

if TYPE_CHECKING:
    from rich.console import Console

    from skilltune.lint import LintResult, Problem

_SAID_NO = 3
_STYLES = {"error": "red", "warning": "yellow", "fixed": "green"}


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--fix", is_flag=True, help="Mend what is safe to mend.")
@click.option(
    "--max-tokens", type=click.IntRange(min=1), metavar="N", help="The cap. Default: the workspace's, or 2000."
)
@click.option(
    "--sdk",
    "sdk_folders",
    multiple=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="An import package to check names against; may be repeated. Default: the workspace's.",
)
@click.option("--encoding", metavar="NAME", help="How to read a file that is not UTF-8, so that --fix may convert it.")
@json_option
def lint(
    path: Path | None,
    fix: bool,
    max_tokens: int | None,
    sdk_folders: tuple[Path, ...],
    encoding: str | None,
    as_json: bool,
) -> None:
    """Check a skill, with no model or sandbox.

    PATH is a skill's folder, or its SKILL.md or SKILL.md.j2; by default, the workspace's skill. The exit code is 3 if
    any error is left.
    """
    from skilltune.lint import lint_path

    with printing_result(as_json, needs_git=False) as print_result:
        result = lint_path(path, fix=fix, max_tokens=max_tokens, sdk_folders=sdk_folders, encoding=encoding)
        print_result(result, _show)
    if not result.passed:
        sys.exit(_SAID_NO)


def _show(console: "Console", result: "LintResult") -> None:
    from rich.text import Text

    def one_line(text: str) -> str:
        return printable(text).replace("\n", "\\n")

    for label, problems in (("fixed", result.fixed), ("", result.problems)):
        repeats: dict[Problem, list[int | None]] = {}
        for problem in problems:
            repeats.setdefault(problem.model_copy(update={"line": None}), []).append(problem.line)
        for problem, (line, *others) in repeats.items():
            file = str(Path(result.file).parent / problem.file) if problem.file else result.file
            place = f"{file}:{line}" if line else file
            message = problem.message.rsplit("; ", 1)[0] if label else problem.message  # a fix needs no cure
            again = f" (again on line {', '.join(map(str, others))})" if others else ""
            tag = f" [{problem.rule}{', fixable' if problem.fixable and not label else ''}]"
            kind = label or problem.severity
            parts = one_line(f"{place}: "), (kind, _STYLES[kind]), one_line(f": {message}{again}"), (tag, "dim")
            console.print(Text.assemble(*parts))
    for note in result.notes:
        console.print(one_line(f"note: {note}"))
    severities = Counter(problem.severity for problem in result.problems)
    counts = [f"{count:,} {severity}{'s' * (count > 1)}" for severity, count in sorted(severities.items())]
    verdict = ", ".join([f"{len(result.fixed):,} fixed"] * bool(result.fixed) + (counts or ["no problems"]))
    fixable = sum(problem.fixable for problem in result.problems)
    summary = [
        f"{result.name or result.file}: {verdict}{f'; --fix mends {fixable:,}' if fixable else ''}.",
        f"{result.tokens:,} of {result.max_tokens:,} tokens.",
        f"Names checked against {', '.join(result.sdk)}." if result.sdk else "No SDK, so its names were not checked.",
    ]
    console.print(one_line(" ".join(summary)))
