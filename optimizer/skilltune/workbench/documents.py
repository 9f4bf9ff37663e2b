"""Finds what a library's users read: its READMEs, changelogs, docs and examples."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.environment.copying.package_tests import TEST_FOLDERS
from skilltune.privacy import hide_private
from skilltune.user_files import text_or_none

MOST_DOCUMENT_BYTES = 5_000_000
DOCS_FOLDERS = ("docs", "doc")
EXAMPLE_FOLDERS = (
    "examples",
    "example",
    "samples",
    "sample",
    "tutorials",
    "tutorial",
    "cookbook",
    "recipes",
    "demos",
    "demo",
)

_DOCUMENT = rf"(readme|change(s|log)|history|news|releases?([-_]notes)?|{'|'.join(DOCS_FOLDERS)})(\.(md|rst|txt))?"
_PROSE = ("", ".md", ".mdx", ".rst", ".txt")


def library_documents(
    environment: CandidateEnvironment, *, with_examples: bool, censor: Callable[[str], str] = str
) -> dict[str, bytes]:
    """The documents in the SDK's folders and above them, by their names on a workbench; those that name it most first.

    They are those that git would commit. `with_examples` adds folders of examples, and the programs among the docs.
    """
    start, root, documents, room = environment.start, environment.workspace.root, {}, MOST_DOCUMENT_BYTES
    wanted = re.compile("|".join([_DOCUMENT, *EXAMPLE_FOLDERS]) if with_examples else _DOCUMENT, re.IGNORECASE)
    suffixes = (*_PROSE, ".py") if with_examples else _PROSE
    packages = [PurePosixPath(package) for package in start.sdk.packages]
    folders = {PurePosixPath(), *packages, *(up for package in packages for up in package.parents)}
    names = [str(up / each.name) for up in folders for each in (root / up).glob("*") if wanted.fullmatch(each.name)]
    files = environment.copier.files(names)
    for name in sorted(files, key=lambda name: (name.count("/"), name)):
        path, file = PurePosixPath(name), files[name].source
        is_wanted = path.suffix.lower() in suffixes and set(path.parts).isdisjoint(TEST_FOLDERS)
        is_the_skills = name.startswith(f"{start.skill_folder}/")
        fits = is_wanted and not is_the_skills and file.stat().st_size <= room
        if fits and (text := text_or_none(file.read_bytes())):
            documents[f"documents/{name}"] = content = hide_private(censor(text)).encode(errors="replace")
            room -= len(content)
    # A large repository's documents are mostly about other things.
    modules = [name.encode() for name in start.sdk.import_names]
    return dict(sorted(documents.items(), key=lambda each: -sum(map(each[1].count, modules))))
