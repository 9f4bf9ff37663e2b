"""What a run changed."""

import difflib
import io
from contextlib import closing
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.review.summaries import show_verdict
from skilltune.runner import ChangedFile, RunResult
from skilltune.store import open_run

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class FileDiff(Frozen):
    path: str
    diff: str


class RunDiff(RunResult):
    files: tuple[FileDiff, ...]


def read_diff(runs: Path, run: str | None) -> RunDiff:
    with closing(open_run(runs, run)) as store:
        results = store.get("result", RunResult)
        if not results:
            raise InputError(f"the run {store.id} has not finished; it is still going, or was killed")
        files = tuple(FileDiff(path=file.path, diff=_unified(file)) for file in store.get("file", ChangedFile))
    return RunDiff(**dict(results[0]), files=files)


def show_diff(console: Console, diff: RunDiff) -> None:
    show_verdict(console, diff)
    for file in diff.files:
        for number, line in enumerate(file.diff.removesuffix("\n").split("\n")):
            style = "bold" if number < 2 else _STYLES.get(line[:1])
            console.print(printable(line.removesuffix("\r")), style=style)


def _unified(file: ChangedFile) -> str:
    before, after = (io.StringIO(text, newline="\n").readlines() for text in (file.before, file.after))
    lines = difflib.unified_diff(before, after, f"a/{file.path}", f"b/{file.path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
