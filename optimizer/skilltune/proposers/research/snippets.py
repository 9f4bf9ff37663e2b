"""Runs the Python snippets that an edit adds to the skill and its references, as an agent that copied them would."""

import ast
import doctest
import re
from collections.abc import Iterator
from contextlib import suppress

from skilltune.errors import UnusableEditError
from skilltune.graders.base import set_up
from skilltune.lint.passages import read_passages
from skilltune.proposers.base import ProposerSetup
from skilltune.sandbox.execution import CodeError, clipped
from skilltune.skill import Candidate, Edit, WriteFile
from skilltune.tasks import Task

SHOWN_OUTPUT = 400  # characters

_INCOMPLETE = ("SyntaxError", "IndentationError", "FileNotFoundError")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\.\.\.")
_SUBMIT = re.compile(r"(?<![\w.])submit\(")


def check_snippets(setup: ProposerSetup, edit: Edit, before: Candidate, after: Candidate, task: Task | None) -> str:
    """Runs the new snippets in order, after the task's setup, and says what each did. A broken one is refused."""
    files = [change for change in edit.changes if isinstance(change, WriteFile) and change.path.endswith(".md")]
    old = {*_snippets(before.body), *(code for file in files for code in _snippets(file.before or ""))}
    texts = [after.body, *(file.text for file in files)]
    if not (new := [code for text in texts for code in _snippets(text) if code not in old]):
        return ""
    lines = []
    with setup.environment.session(after, task, session_meter=setup.checker.runner.paying_meter()) as session:
        if task:
            set_up(task, session)
        for code in dict.fromkeys(new):
            name = f"snippet that begins {' '.join(code.split())[:60]!r}"
            if _SUBMIT.search(code) and not re.search(r"(?:import|def)\b.*\bsubmit\b", code):
                raise UnusableEditError(f"the {name} calls submit(), which the agents of the skill's users lack")
            execution = session.run(code)
            if not (error := execution.error):
                lines.append(f"The {name} ran, and printed {clipped(execution.output, SHOWN_OUTPUT)!r}.")
            elif execution.alive and _is_a_fragment(code, error):
                lines.append(f"The {name} is UNTESTED: it was taken for a fragment, as it raised {error.summary}")
            else:
                raise UnusableEditError(f"the {name} fails:\n{error.traceback.strip() or error.summary}")
    return "\n".join(lines)


def _snippets(markdown: str) -> Iterator[str]:
    for passage in read_passages(markdown.replace("\r\n", "\n"), 1):
        if passage.language in ("python", "python3", "py", "pycon"):
            try:
                typed = "".join(example.source for example in doctest.DocTestParser().get_examples(passage.text))
            except ValueError:  # its prompts are uneven
                typed = ""
            yield typed or passage.text


def _is_a_fragment(code: str, error: CodeError) -> bool:
    """Whether it failed for want of what its reader is to supply: a name, a file or the value for a placeholder."""
    if error.kind == "NameError":
        return any(re.search(rf"\b{name}\b", code) for name in re.findall(r"name '(\w+)'", error.message)[:1])
    with suppress(SyntaxError, ValueError, RecursionError):
        values = (node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant))
        if any(value is ... or (isinstance(value, str) and _PLACEHOLDER.fullmatch(value)) for value in values):
            return True
    return error.kind in _INCOMPLETE
