"""Points problems in a rendered template back at the lines that a person can edit."""

import difflib
import re

from skilltune.lint.problem import Problem
from skilltune.sdk import Sdk, Symbol
from skilltune.skill import tags_in
from skilltune.skill.document import LINE_END

_ENTRY = re.compile(r"`([\w.]+)(?:[(:].*)?`(?: Deprecated.*)?$")


def with_source_lines(problems: list[Problem], source: str, rendered: str, sdk: Sdk) -> list[Problem]:
    if not problems:
        return []
    written, shown = LINE_END.split(source), LINE_END.split(rendered)
    api_lines = [number for number, line in enumerate(written) if any("api" in tag for tag in tags_in(line))]
    # Blank lines are everywhere, and would tie a docstring to the text around its tag.
    spans = difflib.SequenceMatcher(lambda line: not line.strip(), written, shown, autojunk=False).get_opcodes()

    def placed(problem: Problem) -> Problem:
        if problem.line is None:
            return problem
        at = min(problem.line, len(shown)) - 1
        kind, first, end, shown_first, _ = next(span for span in spans if span[3] <= at < span[4])
        line, message = min(first + at - shown_first, max(end - 1, 0)), problem.message
        if kind != "equal" and api_lines and (symbol := _documented(shown, at, sdk)):
            line = min(api_lines, key=lambda number: 0 if first <= number < end else abs(number - first) + 1)
            message += f" (in the docstring of {symbol.name}, in {symbol.file}, shown by {{{{ api }}}})"
        return problem.model_copy(update={"line": line + 1, "message": message})

    return [placed(problem) for problem in problems]


def _documented(shown: list[str], at: int, sdk: Sdk) -> Symbol | None:
    """The symbol whose entry in the API holds this line."""
    for above in range(at, -1, -1):
        if symbol := sdk.symbols.get(entry[1] if (entry := _ENTRY.search(shown[above])) else ""):
            rest = symbol.docstring.split("\n")
            is_inside = at == above or (at - above <= len(rest) and rest[at - above - 1] in shown[at])
            return symbol if is_inside else None
    return None
