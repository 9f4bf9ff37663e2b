"""What a large SDK costs: reading it, building and laying out a candidate, importing it, and storing it.

    python benchmarks/large_sdk.py path/to/site-packages/polars --python path/to/bin/python

Times are CPU seconds, those of child processes included, so that a busy machine changes them little.
"""

import argparse
import gc
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skilltune.environment.candidate_files import CandidateFiles
from skilltune.models import count_tokens
from skilltune.sdk import read_sdk
from skilltune.skill import AddBlock, Change, Edit, ExtendDocstring, Start

SKILL = "---\nname: sdk\ndescription: Use the SDK.\n---\n\n# SDK\n\n{{ api }}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("packages", type=Path, nargs="+", help="the folder of each package")
    parser.add_argument("--python", type=Path, default=Path(sys.executable), help="one that has their dependencies")
    parser.add_argument("--max-tokens", type=int, default=2000)
    options = parser.parse_args()
    count_tokens("")  # loads the encoding
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "start")
        for package in options.packages:
            shutil.copytree(package, root / package.name, ignore=shutil.ignore_patterns("__pycache__"))
        measure(root, [package.name for package in options.packages], options.python, options.max_tokens)


def measure(root: Path, packages: list[str], python: Path, max_tokens: int) -> None:
    with timed("read"):
        sdk = read_sdk(root, packages)
        gc.collect()  # or a later step would pay for the syntax trees
    with timed("choose the symbols and render the start"):
        start = Start(skill_file="SKILL.md.j2", source=SKILL, sdk=sdk, max_tokens=max_tokens)
    docstring = ExtendDocstring(symbol=next(iter(start.candidate.shown)), text="A remark.")
    with timed("build a candidate with an edit to the skill"):
        start.build([_edit(AddBlock(text="A tip."))], capped=False)
    with timed("build one with a new edit to a docstring"):
        start.build([_edit(docstring)], capped=False)
    with timed("build another that has that edit"):
        candidate = start.build([_edit(docstring), _edit(AddBlock(text="A tip."))], capped=False)
    folders = CandidateFiles(start, root, root.parent, python)
    with timed("lay out and compile the start, once a run"):
        folders.sdk_folder(start.candidate)
    with timed("lay out the candidate"):
        tree = folders.sdk_folder(candidate)
    for label, folder in (("import the candidate", tree), ("import without bytecode", root)):
        with timed(label):
            subprocess.run([python, "-B", "-c", f"import {packages[0]}"], cwd=folder, check=True)
    first = start.candidate
    print(f"{len(sdk.symbols):,} symbols in {_megabytes(sum(map(len, sdk.sources.values())))} of source")
    print(f"{len(first.shown)} shown in {first.tokens:,} tokens; {len(first.references)} files of references")
    print(f"{_entries(tree):,} files and links in the candidate's tree, for {_entries(root):,} in the packages")
    print(f"{_megabytes(len(start.as_stored().model_dump_json()))} stored with a run")


@contextmanager
def timed(label: str) -> Iterator[None]:
    before = _cpu_seconds()
    yield
    print(f"{_cpu_seconds() - before:7.3f} s  {label}")


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def _edit(change: Change) -> Edit:
    return Edit(changes=(change,), proposer="benchmark", reason="To be timed")


def _entries(folder: Path) -> int:
    return sum(len(folders) + len(files) for _, folders, files in os.walk(folder))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"


if __name__ == "__main__":
    main()
