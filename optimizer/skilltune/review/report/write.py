"""Carries out `skilltune report`: chooses the format, and writes the file."""

from pathlib import Path
from typing import Literal

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.review.report.page import render_page
from skilltune.review.report.pull_request import render_body
from skilltune.store.run_reader import RunState, read_run
from skilltune.store.run_records import RunOutcome
from skilltune.verdict.headline import describe_verdict

ReportFormat = Literal["html", "markdown"]

DEFAULT_NAME = "report.html"
STDOUT = "-"

_FORMATS: dict[str, ReportFormat] = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


class WrittenReport(Frozen):
    """Where a report was written, which is also the command's JSON."""

    run: str
    state: RunState
    outcome: RunOutcome
    verdict: str
    format: ReportFormat
    bytes: int
    path: str | None
    text: str | None  # in place of a path, for stdout


def write_report(runs: Path, run: str | None, out: str | None) -> WrittenReport:
    chosen = _format_of(DEFAULT_NAME if out is None else out)
    with read_run(runs, run) as record:
        text = render_page(record) if chosen == "html" else render_body(record)
        result = record.result
    content = text.encode()
    path = None if out == STDOUT else _save(content, Path(out or record.folder / DEFAULT_NAME))
    return WrittenReport(
        run=record.id,
        state=record.state,
        outcome=result.outcome,
        verdict=describe_verdict(result),
        format=chosen,
        bytes=len(content),
        path=path,
        text=None if path else text,
    )


def _format_of(out: str) -> ReportFormat:
    chosen = "markdown" if out == STDOUT else _FORMATS.get(Path(out).suffix.lower())
    if chosen is None:
        raise InputError(f"--out {out!r}: end it in .html for a page or .md for a pull request body, or give -")
    return chosen


def _save(content: bytes, path: Path) -> str:
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
        path.write_bytes(content)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"cannot be written ({cause}); choose another place with --out", file=path) from None
    return str(path.absolute())
