"""Shows changed files as a patch, or in the terminal with their changed words marked."""

import difflib
from collections.abc import Sequence

from pydantic import Field
from rich.console import Console
from rich.text import Text

from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.review.word_diff import DiffLine, hunks, in_unified_order, split_lines
from skilltune.store.run_records import ChangedFile
from skilltune.verdict.wording import script_label

_COLOURS = {"-": "red", "+": "green", " ": ""}


class FileDiff(Frozen):
    """One changed file, with its unified diff."""

    path: str
    diff: str
    is_script: bool
    file: ChangedFile = Field(exclude=True)


def as_diffs(files: Sequence[ChangedFile]) -> tuple[FileDiff, ...]:
    return tuple(FileDiff(path=file.path, diff=_unified(file), is_script=file.is_script, file=file) for file in files)


def show_files(console: Console, diffs: Sequence[FileDiff]) -> None:
    for file in (diff.file for diff in diffs):
        note = " (new)" if file.before is None else " (removed)" if file.after is None else ""
        if label := script_label(file):
            console.print(f" {label.upper()}, which agents will run ", style="bold reverse yellow")
        if not (texts := file.texts) or not (parts := hunks(*texts)):
            console.print(printable(f"{file.path}{note or ' (changed)'}, with no text to show"), style="cyan")
            continue
        for rows in parts:
            place = next(row.new or row.old for row in rows if row.changed)
            assert place
            console.print(printable(f"{file.path}{note or f':{place.number}'}"), style="cyan")
            console.print(Text("\n").join(_line(*marked) for marked in in_unified_order(rows)))


def _line(sign: str, line: DiffLine) -> Text:
    words = ((printable(span.text), "bold reverse" if span.changed else "") for span in line.spans)
    return Text.assemble(sign, *words, style=_COLOURS[sign])


def _unified(file: ChangedFile) -> str:
    old = "/dev/null" if file.before is None else f"a/{file.path}"
    new = "/dev/null" if file.after is None else f"b/{file.path}"
    if not (texts := file.texts):
        return f"Binary files {old} and {new} differ\n"
    lines = list(difflib.unified_diff(split_lines(texts[0]), split_lines(texts[1]), old, new))
    if file.executable and file.before is None:  # only git's own heading can carry a mode
        lines[:0] = [f"diff --git a/{file.path} {new}\n", "new file mode 100755\n"]
    return "".join(line if line.endswith(("\r", "\n")) else f"{line}\n\\ No newline at end of file\n" for line in lines)
