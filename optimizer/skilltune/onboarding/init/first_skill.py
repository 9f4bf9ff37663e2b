"""Finds the skill that a library already has, or writes a plain one with no model."""

import ast
import doctest
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import yaml

from skilltune.errors import InputError
from skilltune.lint import check_skill
from skilltune.lint.passages import read_passages
from skilltune.models import count_tokens
from skilltune.onboarding.init.library import Library, is_environment
from skilltune.onboarding.readmes import code_blocks, find_readmes
from skilltune.privacy import find_private
from skilltune.sdk import Sdk, read_sdk, symbols_used
from skilltune.sdk.syntax import parse
from skilltune.skill import SKILL_FILES
from skilltune.skill.template import escape
from skilltune.user_files import text_or_none
from skilltune.workspace import CONFIG_NAME

_QUICK_START_TOKENS = 250
_INSTALLING = re.compile(r"\b(install|clone|(cargo|yarn|pnpm) add|npm i|go get|curl)\b|\[dependencies\]")
_SKIPPED = (".git", ".tox", "node_modules", "site-packages", "runs", "build", "dist", "tests", "target", "vendor")


def skill_name(library: Library) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", library.name.lower()))[:64].rstrip("-") or "sdk"


def find_skill(root: Path, library: Library, chosen: Path | None) -> str | None:
    """The folder of the library's skill, if any.

    Skills that never name the package are taken to be for contributors.
    """
    if chosen:
        path = (root / chosen).resolve()
        folder = path.parent if path.name in SKILL_FILES else path
        if not (folder.is_relative_to(root) and any((folder / name).is_file() for name in SKILL_FILES)):
            raise InputError("--skill must name a folder of the workspace with a SKILL.md", file=chosen)
        return folder.relative_to(root).as_posix()
    imports = [*(Path(package).stem for package in library.packages), *library.programs]
    namesakes, others = [], []
    for place, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED and not is_environment(Path(place, name)))
        if file := next((Path(place, name) for name in SKILL_FILES if Path(place, name).is_file()), None):
            text = (text_or_none(file.read_bytes()) or "") if file.name in files else ""
            if file.parent.name in (skill_name(library), *imports):
                namesakes.append(file.parent.relative_to(root).as_posix())
            elif any(name.lower() in text.lower() for name in (library.name, *imports)):
                others.append(file.parent.relative_to(root).as_posix())
    if len(found := namesakes or others) > 1:
        raise InputError(f"there are several skills; pass --skill with one of {', '.join(found)}")
    return found[0] if found else None


def frontmatter(name: str, description: str) -> str:
    head = {"name": name, "description": description}
    return f"---\n{yaml.safe_dump(head, sort_keys=False, allow_unicode=True, width=2000)}---\n"


def plain_skill(root: Path, library: Library) -> str:
    """The source of a first SKILL.md.j2, from the library's summary and an example in its README."""
    sdk, name = read_sdk(root, library.packages), skill_name(library)
    # Validators cut a description at three hyphens, and refuse angle brackets.
    summary = " ".join(re.sub(r"-{3,}|[<>`$\0-\x1f\x7f]|\{[{%#]", " ", library.summary).split())[:600].rstrip(".")
    uses = [f"writing Python that imports {' or '.join(sdk.import_names)}"] if sdk.packages else []
    uses += [f"running {' or '.join(library.programs)}"] if library.programs else []
    uses += [f"writing {library.language} that uses {library.name}"] if library.links else []
    purpose = f"Use it when {', or '.join(uses)}."
    head = frontmatter(name, f"{summary}. {purpose}" if summary else purpose)
    parts = [f"{head}\n# {(*sdk.import_names, library.name)[0]}", *([f"{summary}."] if summary else [])]
    sections = (f"## Quick start\n\n```{language}\n{code}\n```" for language, code in _examples(root, library, sdk))
    parts += islice((section for section in sections if _is_clean(f"{head}\n{section}\n", name, sdk)), 1)
    parts += [f"`{program} --help` lists its options." for program in library.programs]
    return escape("\n\n".join(parts)) + ("\n\n## API\n\n{{ api }}\n" if sdk.packages else "\n")


def _examples(root: Path, library: Library, sdk: Sdk) -> Iterator[tuple[str, str]]:
    """The READMEs' short examples of the library in use, each with its language."""
    for readme in find_readmes(root, library.packages or (CONFIG_NAME,)):
        if sdk.packages:
            yield from (("python", code) for code in _short_examples(readme, sdk))
            continue
        names = [library.name, library.name.replace("-", "_"), *library.programs]
        for code, _, language in read_passages(text_or_none(readme.read_bytes()) or "", 1):
            is_a_use = any(name in code for name in names) and not _INSTALLING.search(code)
            if language is not None and is_a_use and count_tokens(code) <= _QUICK_START_TOKENS:
                yield language, code.strip()


def _short_examples(readme: Path, sdk: Sdk) -> list[str]:
    examples, imports = [], ""
    for block in code_blocks(readme):
        if said := re.search(r"`(import [\w.]+(?: as \w+)?)`", block.prose):
            imports = f"{said[1]}\n"
        try:
            session = doctest.DocTestParser().get_examples(block.code)
            code = "".join(_with_its_output(example) for example in session) or block.code
            statements = parse(code).body
        except (SyntaxError, ValueError):
            continue
        if all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in statements):
            imports = code  # a README often imports in one block, and goes on in the next
            continue
        code = (code if "import " in code else imports + code).strip()
        if "import " in code and symbols_used(sdk, code) and count_tokens(code) <= _QUICK_START_TOKENS:
            examples.append(code)
    return examples


def _with_its_output(example: doctest.Example) -> str:
    return f"{example.source.rstrip()}  # {example.want}" if example.want.count("\n") == 1 else example.source


def _is_clean(text: str, name: str, sdk: Sdk) -> bool:
    """Whether the text passes lint and holds nothing like a key or personal data, which a run would not commit."""
    problems = check_skill(text, folder_name=name, resources=(), sdk=sdk, max_tokens=count_tokens(text))
    return text.count("```") == 2 and not problems and not find_private(text)
