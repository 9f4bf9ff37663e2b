"""Runs every check on a skill's text. Nothing here reads or writes a file."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from skilltune.lint.fixes import fix_frontmatter
from skilltune.lint.links import check_links
from skilltune.lint.on_load import LOAD_RULES, check_invisible, check_on_load
from skilltune.lint.passages import Passage, read_passages
from skilltune.lint.problem import Problem, error, line_at, warning
from skilltune.lint.sdk_names import check_sdk_names
from skilltune.lint.specification import check_specification
from skilltune.models import count_tokens
from skilltune.sdk import Sdk
from skilltune.skill.api_pages import INDEX_HEAD
from skilltune.skill.document import LINE_END
from skilltune.skill.folder import is_editable
from skilltune.skill.frontmatter import read_frontmatter, read_raw_frontmatter
from skilltune.user_files import text_or_none


def check_skill(text: str, *, folder_name: str, resources: Collection[str], sdk: Sdk, max_tokens: int) -> list[Problem]:
    """Finds every problem in a rendered SKILL.md. `resources` are the paths of the skill's other files."""
    problems = _problems(text, folder_name, resources, sdk)
    if (tokens := count_tokens(text)) > max_tokens:
        cure = "move detail to references/, or let `skilltune run` cut it"
        problems.append(error("tokens", None, f"{tokens:,} tokens are over the cap of {max_tokens:,}; {cure}"))
    return sorted(problems, key=lambda problem: problem.line or 0)


def check_resources(skill: str, names: Collection[str], read: Callable[[str], bytes], sdk: Sdk) -> Iterator[Problem]:
    """Checks the standard folders, and what the skill names. Its folder may be a whole project's, changelog and all."""
    for name in names if sdk.packages else ():
        if name.endswith((".md", ".py")) and (is_editable(name) or name in skill):
            problems = _check_resource(name, text_or_none(read(name)) or "", sdk)
            # Generated pages quote the SDK's docstrings, whose examples lack their context and are not the skill's own.
            index = str(PurePosixPath(name).with_name("index.md"))
            is_generated = problems and index in names and (text_or_none(read(index)) or "").startswith(INDEX_HEAD)
            yield from (p.model_copy(update={"severity": "warning"}) if is_generated else p for p in problems)


def _check_resource(name: str, text: str, sdk: Sdk) -> list[Problem]:
    """Checks the code in one of a skill's other files against the SDK, if it is Markdown or Python."""
    text = LINE_END.sub("\n", text)
    passages = [Passage(text, 1, "python")] if name.endswith(".py") else []
    passages += read_passages(text, 1) if name.endswith(".md") else []
    return [problem.model_copy(update={"file": name}) for problem in dict.fromkeys(check_sdk_names(passages, sdk))]


def new_problems(before: str, after: str, *, resources: Collection[str], sdk: Sdk) -> list[Problem]:
    """Finds what an edit adds that must not be published: errors, and text that a client substitutes. Not the cap."""
    folder_name = read_frontmatter(before).name or ""
    found = [p for p in _problems(after, folder_name, resources, sdk) if p.severity == "error" or p.rule in LOAD_RULES]
    if not found:
        return []
    old = _problems(before, folder_name, resources, sdk)
    return _unmatched(found, old)


def new_file_problems(name: str, before: str, after: str, sdk: Sdk) -> list[Problem]:
    """Finds the errors that an edit adds to one of a skill's other files: hidden text, and names that the SDK lacks."""

    def errors(text: str) -> list[Problem]:
        text = LINE_END.sub("\n", text)
        return [p for p in (*check_invisible(text), *_check_resource(name, text, sdk)) if p.severity == "error"]

    return _unmatched(errors(after), errors(before))


def check_docstring(text: str, sdk: Sdk) -> list[Problem]:
    """Finds the names in a docstring's code that the SDK surely lacks."""
    passages = list(read_passages(inspect.cleandoc(LINE_END.sub("\n", text)), 1))
    return [problem for problem in check_sdk_names(passages, sdk) if problem.severity == "error"]


def _unmatched(problems: list[Problem], others: list[Problem]) -> list[Problem]:
    """The problems that `others` lacks, whatever their lines. Repeats are counted."""
    spare = Counter((other.rule, other.message) for other in others)
    found = []
    for problem in problems:
        spare[problem.rule, problem.message] -= 1
        if spare[problem.rule, problem.message] < 0:
            found.append(problem)
    return found


def _problems(text: str, folder_name: str, resources: Collection[str], sdk: Sdk) -> list[Problem]:
    raw = read_raw_frontmatter(text)
    start = len(raw.text) if raw.is_closed else 0
    body = Passage(LINE_END.sub("\n", text[start:].removeprefix("\ufeff")), line_at(text, start))
    passages = list(read_passages(body.text, body.line))
    return [
        *_frontmatter_problems(raw.text if raw.is_closed else text, folder_name),
        *_empty(body),
        *check_on_load(body, raw.values),
        *check_invisible(LINE_END.sub("\n", text)),
        *check_links(passages, resources, folder_name),
        *dict.fromkeys(check_sdk_names(passages, sdk)),
    ]


def _empty(body: Passage) -> Iterator[Problem]:
    if not body.text.strip():
        yield warning("empty", None, "the skill has no instructions; write them below the frontmatter")


@lru_cache(maxsize=16)
def _frontmatter_problems(raw: str, folder_name: str) -> tuple[Problem, ...]:
    """Checks the frontmatter, and marks a problem as fixable once the fix has been seen to remove it."""
    problems = check_specification(raw, folder_name)
    removed = (
        _unmatched(problems, check_specification(fix_frontmatter(raw, folder_name), folder_name)) if problems else []
    )
    return tuple(problem.model_copy(update={"fixable": problem in removed}) for problem in problems)
