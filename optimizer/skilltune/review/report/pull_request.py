"""The report as the body of a pull request.

Text from users and models goes only into code spans and fences: GitHub finds mentions and references even in text that
is escaped with backslashes.
"""

import re
from collections.abc import Iterator, Sequence

from skilltune.printable import printable
from skilltune.review.report.changes import FileChange
from skilltune.review.report.data import ReportData
from skilltune.review.report.formatting import shortened, template_environment
from skilltune.review.report.redaction import Redactor
from skilltune.review.word_diff import in_unified_order
from skilltune.store.run_reader import RunRecord

MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and people add their own
MOST_ROWS = 64  # of a table
DIFF_LINES_PER_ROW = 16
MOST_CHARACTERS_OF_A_LINE = 2000
SHORTEST_TELLING_ANSWER = 16  # a shorter one, such as "moderate", is also an ordinary word

_JOINER = "\N{WORD JOINER}"  # it cannot be seen
# A squash merge can make the body a commit message, where a code span protects nothing.
_CLOSES_AN_ISSUE = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=:?\s*(?:\S{0,200}#\d|gh-\d|https?:))")


def render_body(record: RunRecord) -> str:
    redact = Redactor(record.inputs.config, also=_held_out_texts(record))
    environment = template_environment(redact, autoescape=False)
    environment.filters |= {"code": code_span, "cell": table_cell, "fenced": fenced_diff}
    template, run = environment.get_template("body.md.j2"), ReportData(record, redact)
    rows = MOST_ROWS
    while True:
        body = template.render(run=run, rows=rows, diff=_diff(run.files, rows * DIFF_LINES_PER_ROW, redact))
        if len(body.encode()) <= MOST_BYTES or not rows:
            return body
        rows = rows * 3 // 4


def _held_out_texts(record: RunRecord) -> Iterator[str]:
    """The prompts and answers of held-out tasks, to be hidden where an edit or an error quotes one."""
    for task in record.inputs.tasks:
        if task.split != "train":
            yield task.prompt.strip()
            yield from (text for text in task.answers if isinstance(text, str) and len(text) >= SHORTEST_TELLING_ANSWER)
            yield from (text for text in task.rubric if len(text) >= SHORTEST_TELLING_ANSWER)


def code_span(text: str) -> str:
    line = " ".join(text.split())
    ticks = _more_ticks_than(line, least=1)
    line = _inert(line) or " "
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def table_cell(text: str) -> str:
    """Text as a code span in a table.

    A pipe ends a cell even there, and parsers differ on one after two backslashes.
    """
    return code_span(text).replace("\\|", f"\\{_JOINER}|").replace("|", "\\|")


def fenced_diff(text: str) -> str:
    ticks = _more_ticks_than(text, least=3)
    return f"{ticks}diff\n{_inert(text)}\n{ticks}"


def _inert(text: str) -> str:
    return _CLOSES_AN_ISSUE.sub(rf"\g<0>{_JOINER}", printable(text))


def _more_ticks_than(text: str, *, least: int) -> str:
    return "`" * max([least, *(len(ticks) + 1 for ticks in re.findall("`+", text))])


def _diff(files: Sequence[FileChange], most_lines: int, redact: Redactor) -> str:
    lines = [line for file in files for line in _lines(file, redact)]
    left_out = [f"[… {len(lines) - most_lines:,} more lines are left out]"] if len(lines) > most_lines else []
    most = MOST_CHARACTERS_OF_A_LINE
    return "\n".join([*(f"{line[:most]}…" if len(line) > most else line for line in lines[:most_lines]), *left_out])


def _lines(file: FileChange, redact: Redactor) -> Iterator[str]:
    yield f"@@ {shortened(redact(file.path), 200)} ({file.script.upper() or file.kind}) @@ {file.note}".rstrip()
    for number, hunk in enumerate(file.hunks):
        if number:
            yield "@@ … @@"
        yield from (mark + "".join(span.text for span in line.spans) for mark, line in in_unified_order(hunk))
    if file.rows_left_out:
        yield f"[… {file.rows_left_out:,} more rows of this file are left out]"
