"""Writes the generated files under references/ that hold the whole API. They exist only in built skills."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence

from skilltune.sdk import Sdk, Symbol, render_entry

READABLE = 3800  # characters: the sandbox shows 4,000 of a call's output
FEW_FILES = 60  # hosts limit a skill's files, so beyond about this many they grow instead
INDEX_HEAD = "# API reference\n\nEach entry starts with a line of its dotted name and signature."


class ApiPages:
    """Lays out the whole API on pages that an agent can read in one call each."""

    def __init__(self, sdk: Sdk, names: Sequence[str], resources: Collection[str]) -> None:
        folders = (f"references/api{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
        self._folder = next(f for f in folders if not any(f"{c.lower()}/".startswith(f"{f}/") for c in resources))
        self._entries = {name: _entry(sdk.symbols[name], sdk.symbols[name].docstring) for name in names}
        self._pages = self._paginate(sdk)
        self._page_of = {name: path for path, page in self._pages.items() for name in page}
        index = f"{self._folder}/index.md"
        self._files = {index: self._index().encode()} | {path: self._page(path, {}) for path in self._pages}
        self.pointer = (
            f"Full signatures and docstrings of all {len(names):,} symbols are in [{self._folder}/]({index}): "
            f"try `grep -RhA3 NAME {self._folder}` before you guess."  # -R, since the sandbox links to them
        )

    def files(self, changed: Mapping[str, Sequence[tuple[Symbol, str]]]) -> dict[str, bytes]:
        """Every page, by its path. `changed` has the symbols and docstrings that replace some of the start's."""
        entries = {name: "\n\n".join(_entry(*new) for new in now) for name, now in changed.items()}
        paths = {self._page_of[name] for name in entries if name in self._page_of}
        return self._files | {path: self._page(path, entries) for path in paths}

    def _page(self, path: str, changed: Mapping[str, str]) -> bytes:
        entries = (changed.get(name, self._entries[name]) for name in self._pages[path])
        return ("\n\n".join(filter(None, entries)) + "\n").encode(errors="backslashreplace")

    def _paginate(self, sdk: Sdk) -> dict[str, list[str]]:
        """The symbols of each page. A class starts a new page unless all of it fits on the current one."""
        most = max(READABLE, sum(map(len, self._entries.values())) // FEW_FILES)
        chapters: dict[str, list[str]] = {}
        for name in self._entries:
            chapters.setdefault(_chapter(sdk.symbols[name]), []).append(name)
        pages: dict[str, list[str]] = {}
        room = 0
        for chapter, names in chapters.items():
            if sum(len(self._entries[name]) + 2 for name in names) > room:
                room = 0
            stem = re.sub(r"[^a-z0-9_]+", "-", chapter.lower())
            for name in names:
                if len(self._entries[name]) + 2 > room:
                    paths = (f"{self._folder}/{stem}{f'-{n}' if n > 1 else ''}.md" for n in itertools.count(1))
                    page = pages[next(p for p in paths if p not in pages and not p.endswith("/index.md"))] = []
                    room = most
                page.append(name)
                room -= len(self._entries[name]) + 2
        return pages

    def _index(self) -> str:
        lines = [INDEX_HEAD, ""]
        for path, names in self._pages.items():
            span = " to ".join(dict.fromkeys((names[0], names[-1])))
            lines.append(f"- {path.rpartition('/')[2]}: {span}")
        return "\n".join(lines) + "\n"


def _chapter(symbol: Symbol) -> str:
    """The outermost class, or else the module."""
    if symbol.kind == "function":
        return symbol.name.rpartition(".")[0]
    return symbol.name.rsplit(".", symbol.qualified_name.count("."))[0]


def _entry(symbol: Symbol, docstring: str) -> str:
    entry = render_entry(symbol, symbol.signature, docstring, "full")
    return f"{entry}\n\nWhat it inherits is listed under {', '.join(symbol.heir_of)}." if symbol.heir_of else entry
