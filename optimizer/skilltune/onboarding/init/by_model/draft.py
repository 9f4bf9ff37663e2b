"""A first skill as a model hands it in, and the checks that it must pass."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jinja2 import TemplateError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.lint import check_skill, new_file_problems
from skilltune.lint.passages import Passage, read_passages
from skilltune.onboarding.init.first_skill import frontmatter
from skilltune.privacy import find_private
from skilltune.sandbox.execution import clipped
from skilltune.skill import SKILL_FILES, Candidate, Start
from skilltune.skill.document import LINE_END
from skilltune.skill.template import API_TAG, escape

SHOWN_OUTPUT = 500  # characters of each snippet's

_PYTHON = ("python", "py")
_SHELLS = ("sh", "bash", "shell")
_DATA = ("text", "json", "yaml", "toml", "csv")
_RUN_FILE = """\
import pathlib, subprocess
pathlib.Path({file!r}).write_text({code!r})
_ = subprocess.check_call({command!r}, shell=True, stdin=subprocess.DEVNULL)
"""


class SkillDraft(Frozen):
    """The arguments of `deliver`."""

    description: str
    body: str
    references: dict[str, str]
    run_with: dict[str, str]


class CheckedSkill(NamedTuple):
    """A skill that has passed."""

    files: dict[str, bytes]  # by their names in the skill's folder
    tokens: int
    snippets: tuple[str, ...]  # what each did, in words


def check_draft(draft: SkillDraft, environment: CandidateEnvironment) -> CheckedSkill:
    """Renders and lints the draft, and runs its code. It is refused with every fault that was found."""
    start = environment.start
    references = {_reference_name(name): _tidy(text) for name, text in draft.references.items()}
    text = f"{frontmatter(start.skill_folder.name, ' '.join(draft.description.split()))}\n{_tidy(draft.body)}"
    source = escape(text, keep=[tag[0] for tag in API_TAG.finditer(draft.body) if start.sdk.packages])
    candidate = _rendered(start, source, references)
    texts = {SKILL_FILES[-1]: _tidy(draft.body), **references}
    faults, snippets = list(_lint(start, candidate, references)), []
    faults += [f"line {found.line_number} of the source has {found.what}" for found in find_private(source)]
    faults += [f"{name} has {found.what}" for name, text in references.items() for found in find_private(text)]
    for name, text in texts.items():
        try:
            snippets += _run_snippets(environment, name, text, draft.run_with)
        except UnusableEditError as fault:
            faults.append(str(fault))
    if not (snippets or faults):
        faults.append("it has no recipe that was run")
    if faults:
        raise UnusableEditError("\n".join(f"- {fault}" for fault in faults))
    files = {name: text.encode() for name, text in {SKILL_FILES[0]: source, **references}.items()}
    return CheckedSkill(files, candidate.tokens, tuple(snippets))


def _tidy(markdown: str) -> str:
    return LINE_END.sub("\n", markdown).strip() + "\n"


def _reference_name(name: str) -> str:
    if not (plain := re.fullmatch(r"(?:references/)?(\w[\w.-]{0,80}\.md)", name, re.ASCII)):
        raise UnusableEditError(f"- a reference needs a plain name such as topic.md, not {name!r:.80}")
    return f"references/{plain[1]}"


def _rendered(start: Start, source: str, references: Mapping[str, str]) -> Candidate:
    try:
        return Start(
            skill_file=start.skill_file,
            source=source,
            sdk=start.sdk,
            max_tokens=start.max_tokens,
            resources=list(references),
        ).candidate
    except (TemplateError, ValueError) as error:
        raise UnusableEditError(f"- its api tag does not render: {error}") from None


def _lint(start: Start, candidate: Candidate, references: Mapping[str, str]) -> Iterator[str]:
    if (tokens := candidate.tokens) > start.max_tokens:
        yield f"its {tokens:,} tokens are over the cap of {start.max_tokens:,}"
    lines, name = candidate.skill.split("\n"), start.skill_folder.name
    for problem in check_skill(
        candidate.skill, folder_name=name, resources=candidate.resources, sdk=start.sdk, max_tokens=tokens
    ):
        yield problem.message + (f" (at {lines[problem.line - 1]!r:.100})" if problem.line else "")
    for name, text in references.items():
        yield from (f"in {name}, {problem.message}" for problem in new_file_problems(name, "", text, start.sdk))
        if name not in candidate.skill:
            yield f"the body does not link {name}, so no agent would read it"


def _run_snippets(environment: CandidateEnvironment, file: str, text: str, run_with: Mapping[str, str]) -> list[str]:
    """Runs a file's code blocks in order, as an agent that copied them would."""
    told = []
    with environment.session(environment.start.candidate) as session:
        session.setup("import builtins; del builtins.submit, builtins")  # users' agents lack it
        for block in (each for each in read_passages(text, 1) if each.language not in (None, *_DATA)):
            name = f"in {file}, the block that begins {' '.join(block.text.split())[:60]!r}"
            if (code := _as_python(block, run_with)) is None:
                raise UnusableEditError(f"{name} cannot be run: name its language, and if need be put it in run_with")
            execution = session.run(code)
            output = clipped(execution.output, SHOWN_OUTPUT)
            if error := execution.error:
                cause = error.traceback.strip() if block.language in _PYTHON else ""
                raise UnusableEditError(f"{name} fails, so no later one was run:\n{output}\n{cause or error.summary}")
            told.append(f"{name} printed {output!r}")
    return told


def _as_python(block: Passage, run_with: Mapping[str, str]) -> str | None:
    if block.language in _PYTHON:
        return block.text
    file = f"snippet.{block.language}"
    command = f"bash -e {file}" if block.language in _SHELLS else block.language and run_with.get(block.language)
    return _RUN_FILE.format(file=file, code=block.text, command=command) if command else None
