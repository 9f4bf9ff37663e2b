"""Lints a skill on disk, and writes its fixes."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.lint.checks import check_resources, check_skill
from skilltune.lint.context import LintContext, find_context, locate_skill, read_packages
from skilltune.lint.fixes import fix_frontmatter
from skilltune.lint.problem import Problem, error, warning
from skilltune.lint.source_lines import with_source_lines
from skilltune.lint.upload import check_upload_name
from skilltune.models import count_tokens
from skilltune.skill import SKILL_FILES, list_resources, read_skill_bytes, read_start, tags_in
from skilltune.skill.frontmatter import read_frontmatter, read_raw_frontmatter
from skilltune.user_files import UTF8, Decoded, decode, is_unicode, text_or_none
from skilltune.workspace import Checkout, replace_files


class LintResult(Frozen):
    """What `skilltune lint` found and fixed, which is also its JSON."""

    file: str
    name: str | None
    description: str | None
    tokens: int
    max_tokens: int
    encoding: str
    sdk: tuple[str, ...]  # the packages whose names were checked
    passed: bool
    problems: tuple[Problem, ...]
    fixed: tuple[Problem, ...] = ()  # with their lines before the fix
    notes: tuple[str, ...] = ()


def lint_path(
    path: Path | None,
    *,
    fix: bool = False,
    max_tokens: int | None = None,
    sdk_folders: Sequence[Path] = (),
    encoding: str | None = None,
) -> LintResult:
    """Lints the skill at `path`, or else the workspace's. With `fix` it writes the safe fixes to the file."""
    try:
        file = locate_skill(path)
        source = _decode(read_skill_bytes(file), file, encoding)
    except OSError as failure:
        raise InputError((failure.strerror or "cannot be read").lower(), file=failure.filename) from None
    context = find_context(file.parent, source.text, with_sdk=not sdk_folders)
    if sdk_folders:
        context = context._replace(sdk=read_packages(list(sdk_folders)))
    if max_tokens:
        context = context._replace(max_tokens=max_tokens)
    # A wrong guess at a legacy encoding would garble the file for good, so a person has to confirm it.
    fixed = _with_fixes(file, source, can_convert=bool(encoding) or is_unicode(source.encoding))
    before = _check(file, source, fixed, context)
    if not fix or fixed == source:
        return before
    _replace(file, fixed.text.encode(fixed.encoding))
    solved = tuple(problem for problem in before.problems if problem.fixable)
    return _check(file, fixed, fixed, context).model_copy(update={"fixed": solved})


def _decode(data: bytes, file: Path, encoding: str | None) -> Decoded:
    """A file that is already UTF-8 is read as that, so running the same fix again cannot convert it twice."""
    if encoding is None or (text_or_none(data) or "").encode() == data:
        return decode(data, file)
    try:
        return Decoded(data.decode(encoding), codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(f"--encoding: no such text encoding: {encoding}") from None
    except UnicodeError:
        raise InputError(f"not {encoding} text; name another --encoding", file=file) from None


def _with_fixes(file: Path, source: Decoded, *, can_convert: bool) -> Decoded:
    text = fix_frontmatter(source.text, file.parent.name)
    if _is_template(file) and any(tags_in(read_raw_frontmatter(version).text) for version in (source.text, text)):
        text = source.text.removeprefix("\ufeff")  # a frontmatter with tags is not yet YAML
    encoding = UTF8 if can_convert else source.encoding
    return Decoded(text, encoding) if text.encode(encoding, "ignore").decode(encoding) == text else source


def _check(file: Path, source: Decoded, fixed: Decoded, context: LintContext) -> LintResult:
    text = source.text
    resources = written = _resources(file)
    notes = [*context.notes, *context.sdk.notes]
    if _is_template(file):
        start = read_start(
            file.parent,
            str(file.parent),
            context.sdk,
            context.max_tokens,
            resources=resources,
            api=context.preferences,
        )
        text, resources = start.candidate.skill, list(start.candidate.resources)
        if start.candidate.references:
            notes.append(f"{{{{ api }}}} shows {len(start.candidate.shown)} symbols; the rest go to references/")
            if context.tasks_problem:
                notes.append(f"they are not chosen by the tasks, because of {context.tasks_problem}")
    problems = check_skill(
        text, folder_name=file.parent.name, resources=resources, sdk=context.sdk, max_tokens=context.max_tokens
    )
    problems += check_upload_name(text)
    if fixed.text == source.text.removeprefix("\ufeff"):
        problems = [p.model_copy(update={"fixable": p.rule == "byte-order-mark"}) for p in problems]
    if _is_template(file):
        problems = with_source_lines(problems, source.text, text, context.sdk)
    problems = [
        *_file_problems(file, source, fixed, context),
        *problems,
        *check_resources(text, written, lambda name: read_skill_bytes(file.parent / name), context.sdk),
    ]
    frontmatter = read_frontmatter(text)
    return LintResult(
        file=str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file),
        name=frontmatter.name,
        description=frontmatter.description,
        tokens=count_tokens(text),
        max_tokens=context.max_tokens,
        encoding=source.encoding,
        sdk=context.sdk.import_names,
        passed=all(problem.severity != "error" for problem in problems),
        problems=tuple(problems),
        notes=tuple(notes),
    )


def _resources(file: Path) -> list[str]:
    """The skill's other files, without the hidden ones that git does not track, which a run leaves behind."""
    behind = {file, *Checkout(file.parent).untracked_hidden()}
    paths = {name: file.parent / name for name in list_resources(file.parent)}
    return [name for name, path in paths.items() if behind.isdisjoint((path, *path.parents))]


def _file_problems(file: Path, source: Decoded, fixed: Decoded, context: LintContext) -> list[Problem]:
    problems = []
    if file.name not in SKILL_FILES:
        problems.append(error("file-name", None, f"clients look for SKILL.md, in capitals; rename {file.name}"))
    if source.encoding != UTF8:
        is_fixable = fixed.encoding == UTF8
        cure = "save it as UTF-8" if is_fixable else f"if that is right, run with --fix --encoding {source.encoding}"
        message = f"clients expect UTF-8, and this reads as {source.encoding}; {cure}"
        problems.append(Problem(rule="encoding", severity="error", line=None, message=message, fixable=is_fixable))
    if _is_template(file) and not context.sdk.packages and any("api" in tag for tag in tags_in(source.text)):
        problems.append(warning("no-sdk", None, "{{ api }} is empty without an SDK, so the count is low; pass --sdk"))
    return problems


def _is_template(file: Path) -> bool:
    return file.name == SKILL_FILES[0]


def _replace(file: Path, data: bytes) -> None:
    target = file.resolve()
    if not os.access(target, os.W_OK) or not os.access(target.parent, os.W_OK):
        raise InputError("the file or its folder is read-only, so nothing was fixed", file=file)
    replace_files(target.parent, {target.name: data})
