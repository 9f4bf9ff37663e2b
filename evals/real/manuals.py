"""Research jobs over software manuals, from Debian's documentation packages. manuals.yaml words and answers them.

Which pages may be cited is worked out here from the files, with no code of siftkit's, whose reading the jobs grade.
"""

import gzip
import html
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import pypdfium2
import yaml
from pydantic import Field

from evals.real.spellings import any_of
from skilltune.errors import InputError, SkilltuneError
from skilltune.frozen import Frozen
from skilltune.tasks import Split, Task


class Row(Frozen):
    """A row of an answer. It may cite any file or PDF page that matches `in` and has all that it `says`."""

    item: str | None = None  # its line of the prompt, if the job is a numbered list
    cells: tuple[str | tuple[str, ...], ...] = Field(alias="is")  # a list holds spellings
    says: str | tuple[str, ...]
    within: str | None = Field(None, alias="in")


class Job(Frozen):
    """A question that is answered with rows of `columns`, each with its citation."""

    ask: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    within: str = Field("*", alias="in")


class Manual(Frozen):
    """The `files` under `root` in one version of a package. All its jobs are in one split, so no other sees it."""

    name: str
    split: Split
    package: str
    root: str
    files: tuple[str, ...] = ("*",)
    jobs: tuple[Job, ...]


def read_manuals() -> list[Manual]:
    text = Path(__file__).with_name("manuals.yaml").read_text(encoding="utf-8")
    return [Manual(**manual) for manual in yaml.safe_load(text)]


def fetch_files(manual: Manual, packages: Path) -> dict[str, bytes]:
    """The manual's files by path, without Debian's compression. Its package is downloaded unless `packages` has it."""
    name, version = manual.package.split("=")
    package = packages / f"{name}_{version.replace(':', '%3a')}_all.deb"
    if not package.exists():
        packages.mkdir(parents=True, exist_ok=True)
        _run(["apt-get", "download", manual.package], packages, f"get it from snapshot.debian.org, as {package}")
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        _run(["dpkg-deb", "--extract", str(package.resolve()), "."], Path(folder), "it needs dpkg and a whole package")
        root = Path(folder, manual.root)
        for path in sorted(root.rglob("*")):
            inside = path.relative_to(root).as_posix().removesuffix(".gz")
            if path.is_file() and not path.is_symlink() and any(fnmatchcase(inside, each) for each in manual.files):
                files[inside] = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return files


def _run(command: list[str], folder: Path, cure: str) -> None:
    try:
        subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", error)).strip()
        raise SkilltuneError(f"`{' '.join(command)}` failed ({cause}); {cure}") from None


def manual_tasks(manual: Manual, files: Mapping[str, bytes], folder: str) -> Iterator[Task]:
    """The manual's jobs as tasks. `folder` is where the agent finds the files, and may begin a cited path."""
    has_pages = all(path.endswith(".pdf") for path in files)
    pages_of = cache(lambda path: _pages(path, files[path]))
    for number, job in enumerate(manual.jobs, 1):
        name, expected = f"{manual.name}-{number}", []
        for place, row in enumerate(job.rows, 1):
            phrases = [_letters(each) for each in ([row.says] if isinstance(row.says, str) else row.says)]
            cells = [_spellings(cell) for cell in ((str(place), *row.cells) if row.item else row.cells)]
            right = [
                [*cells, any_of([path, f"{folder}/{path}"]), *[_spellings(str(page))] * has_pages]
                for path in files
                if fnmatchcase(path, row.within or job.within)
                for page, text in enumerate(pages_of(path), 1)
                if all(phrase in text for phrase in phrases)
            ]
            if not right:
                raise InputError(f"no file of {manual.package} says {row.says!r}, as the job {name} needs")
            expected.append(any_of(right))
        yield Task(id=name, split=manual.split, prompt=_prompt(job, has_pages), expected=expected, match="f1")


def _prompt(job: Job, has_pages: bool) -> str:
    items = "\n".join(f"{place}. {row.item}" for place, row in enumerate(job.rows, 1) if row.item)
    columns = [
        *["the item's number"] * bool(items),
        *job.columns,
        "the cited file's path inside the folder",
        *["the page, counting the PDF's first as 1 whatever is printed on it"] * has_pages,
    ]
    form = f"Answer with a list of rows, in any order. A row is a list of strings: [{'; '.join(columns)}]."
    return "\n\n".join(filter(None, (job.ask, items, form)))


def _spellings(cell: str | tuple[str, ...]) -> Any:
    forms = [cell] if isinstance(cell, str) else cell
    return any_of([*forms, *(form.lower() for form in forms), *(int(form) for form in forms if form.isdigit())])


def _pages(path: str, content: bytes) -> list[str]:
    if path.endswith(".pdf"):
        return [_letters(page.get_textpage().get_text_range()) for page in pypdfium2.PdfDocument(content)]
    text = content.decode(errors="replace")
    return [_letters(html.unescape(re.sub(r"<[^>]*>", "", text)) if path.endswith(".html") else text)]


def _letters(text: str) -> str:
    """Only what survives markup, line breaks and hyphenation."""
    return re.sub(r"[^a-z0-9]+", "", text.lower())
