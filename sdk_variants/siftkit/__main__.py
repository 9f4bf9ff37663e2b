"""The `siftkit` command, which indexes a folder or installs the skill."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from siftkit.building import Options, save
from siftkit.embedding import choose_embedder
from siftkit.index import Index
from siftkit.index_folder import BESIDE_FILES, locate, map_vectors, read_settings
from siftkit.skill import install_skill


def main(arguments: list[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(prog="siftkit", description="Search as Code. Search from Python: help(siftkit).")
    about = "Index a folder. Run it again to read only the files that changed; it keeps the options that it had."
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("index", help=about, description=about)
    command.add_argument("source", type=Path, help="a folder, or a JSONL file")
    command.add_argument("--to", type=Path, help=f"the index's folder; by default {BESIDE_FILES} in the source")
    command.add_argument("--stem", metavar="LANGUAGE", help="match all forms of a word, as in english")
    command.add_argument("--embed", action=argparse.BooleanOptionalAction, help="add vectors, for hybrid search")
    command.add_argument("--whole", action=argparse.BooleanOptionalAction, help="do not cut documents into passages")
    about = "Install the skill that teaches siftkit to Claude Code, Codex and other coding agents."
    skill = commands.add_parser("skill", help=about, description=about)
    skill.add_argument("project", type=Path, nargs="?", default=".", help="by default this folder; ~ for every project")
    skill.add_argument("--overwrite", action="store_true", help="replace a copy that differs")
    given = parser.parse_args(arguments)
    if "project" in given:
        try:
            print(*(f"Installed {each}" for each in install_skill(given.project, given.overwrite)), sep="\n")
        except OSError as error:
            parser.exit(1, f"siftkit: {error}\n")
        return
    source = given.source.expanduser()
    if not source.exists():
        command.error(f"there is no {source}")
    if not (given.to or source.is_dir()):
        command.error(f"{source} is not a folder; give its folder, or for a JSONL file add --to INDEX")
    folder = (given.to or source / BESIDE_FILES).expanduser().resolve()
    earlier: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError):
        earlier = read_settings(locate(folder))
    if given.embed is None and not earlier.get("model") and map_vectors(locate(folder)):
        command.error("a function embedded this index; update it with Index(..., embed=function), or add --no-embed")
    options = Options(
        given.stem or earlier.get("stem"),
        None if given.embed is False else earlier.get("model") or choose_embedder(given.embed),
        earlier.get("passages", True) if given.whole is None else not given.whole,
    )
    try:
        files = save(source, folder, options, lambda names: tqdm(names, unit=" files", leave=False, disable=None))
    except (OSError, ValueError, ImportError) as error:
        parser.exit(1, f"siftkit: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "siftkit: stopped; the index is as it was\n")
    index = Index.open(folder)
    for name, fault in index.skipped.items():
        print(f"{name}: {fault}", file=sys.stderr)
    if files:
        read = sum(1 for name in files.changed if files.files[name].digest)
        unchanged = sum(1 for file in files.files.values() if file.digest) - read
        removed = len(files.outdated.keys() - files.files.keys())
        counts = f"{read:,} new or changed, {unchanged:,} unchanged, {removed:,} removed"
        print(f"Files: {counts}; {len(index.skipped):,} not read in full.")
    if not len(index):
        parser.exit(1, f"siftkit: no text in {source}; hidden files and those in .gitignore are left out\n")
    search = f"siftkit.retrieve(QUERY, index=siftkit.Index.open({str(given.to or given.source)!r}))"
    print(f"{len(index):,} {'passages' if options.passages else 'documents'}. Search them with {search}")


if __name__ == "__main__":
    main()
