"""What a run changed."""

import difflib
import io
from pathlib import Path

from rich.console import Console

from skilltune.frozen import Frozen
from skilltune.history import ChangedFile, RunResult, read_run
from skilltune.printable import printable
from skilltune.review.summaries import show_verdict

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class FileDiff(Frozen):
    path: str
    diff: str


class RunDiff(RunResult):
    files: tuple[FileDiff, ...]


def read_diff(runs: Path, run: str | None) -> RunDiff:
    with read_run(runs, run) as record:
        return RunDiff(
            **dict(record.result), files=tuple(FileDiff(path=f.path, diff=_unified(f)) for f in record.files)
        )


def show_diff(console: Console, diff: RunDiff) -> None:
    show_verdict(console, diff)
    for file in diff.files:
        for number, line in enumerate(file.diff.removesuffix("\n").split("\n")):
            style = "bold" if number < 2 else _STYLES.get(line[:1])
            console.print(printable(line.removesuffix("\r")), style=style)


def _unified(file: ChangedFile) -> str:
    before, after = (io.StringIO(text, newline="\n").readlines() for text in file.texts or ("", ""))
    lines = difflib.unified_diff(before, after, f"a/{file.path}", f"b/{file.path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
