"""Finds the skill that a library already has, or writes a first one."""

import ast
import doctest
import os
import re
from pathlib import Path

import yaml

from skilltune.errors import InputError
from skilltune.lint import check_skill
from skilltune.models import count_tokens
from skilltune.onboarding.init.library import Library, is_environment
from skilltune.onboarding.readmes import code_blocks, find_readmes
from skilltune.privacy import find_private
from skilltune.sdk import Sdk, symbols_used
from skilltune.sdk.syntax import parse
from skilltune.skill import SKILL_FILES
from skilltune.skill.template import escape
from skilltune.user_files import text_or_none

_QUICK_START_TOKENS = 250
_SKIPPED = (".git", ".tox", "node_modules", "site-packages", "runs", "build", "dist", "tests")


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
    imports = [Path(package).stem for package in library.packages]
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


def write_skill(root: Path, library: Library, sdk: Sdk) -> str:
    """Writes the source of a first SKILL.md.j2, from the library's summary and an example in its README."""
    imports = " or ".join(sdk.import_names)
    # Validators cut a description at three hyphens, and refuse angle brackets.
    summary = " ".join(re.sub(r"-{3,}|[<>`$]|\{[{%#]", " ", library.summary).split())[:600].rstrip(".")
    purpose = f"Use it when writing Python that imports {imports}."
    head = {"name": skill_name(library), "description": f"{summary}. {purpose}" if summary else purpose}
    frontmatter = f"---\n{yaml.safe_dump(head, sort_keys=False, allow_unicode=True, width=2000)}---\n"
    parts = [frontmatter + f"\n# {sdk.import_names[0]}", *([f"{summary}."] if summary else [])]
    for readme in find_readmes(root, library.packages):
        sections = (f"## Quick start\n\n```python\n{code}\n```" for code in _short_examples(readme, sdk))
        if section := next((s for s in sections if _is_clean(f"{frontmatter}\n{s}\n", head["name"], sdk)), None):
            parts.append(section)
            break
    return escape("\n\n".join(parts)) + "\n\n## API\n\n{{ api }}\n"


def _short_examples(readme: Path, sdk: Sdk) -> list[str]:
    examples, imports = [], ""
    for block in code_blocks(readme):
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
