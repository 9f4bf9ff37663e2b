"""Follows dotted names through code. It scans and does not parse, since a skill's code is often a fragment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skilltune.lint.outline import Outline, Thing

_LITERALS = re.compile(r"""("{3}|'{3}).*?\1|(["'])(?:\\.|(?!\2)[^\\\n])*\2|#[^\n]*""", re.S)
_START = re.compile(
    r"\bfrom[ \t]+(?P<origin>[\w.]+)[ \t]+import[ \t]+(?P<names>\([^()]*\)|[^\n;]*)"
    r"|\bimport[ \t]+(?P<modules>[^\n;]*)"
    r"|(?<![\w./\\@$-])(?P<name>[^\W\d]\w*)"
)
_IMPORTED = re.compile(r"(?:^|[,(])\s*([\w.]+)(?:\s+as\s+(\w+))?")
_ATTRIBUTE = re.compile(r"(?:\s*\n\s*)?\.([^\W\d]\w*)")
_ASSIGNED = re.compile(r"[ \t]*(?::[^=\n]+)?=(?!=)[ \t]*")
_ENTERED = re.compile(r"[ \t]+as[ \t]+(\w+)")
_STATEMENT_END = re.compile(r"[ \t]*(?:[\n;]|\Z)")
_ENDINGS = "ai app cfg cn co com conf csv db de dev egg exe gz html ini io ipynb js json jsonl lock log md net org pdf"
_FILE_OR_HOST = re.compile(
    rf"[\w.-]*?(?:\.(?:{'|'.join(_ENDINGS.split())}|png|py|pyc|pyi|rs|rst|sh|so|sqlite|svg|toml|ts|txt|whl|xml|ya?ml|zip)"
    r"(?![\w(]|\.\w)|[/@]\w|-[a-z])"
)


class Missing(NamedTuple):
    offset: int
    owner: Thing
    name: str
    root: str  # the name that the lookup started from


class Scope:
    """What names stand for. It is carried from one piece of code to the next, as a reader carries it."""

    def __init__(self, outline: Outline, names: dict[str, Thing]) -> None:
        self._outline = outline
        self._packages = {thing.name for thing in names.values() if thing.kind == "module"}
        self.names = dict(names)

    def scan(self, code: str) -> Iterator[Missing]:
        code = _LITERALS.sub(lambda literal: re.sub(r"[^\n]", "\0" if literal[0][0] != "#" else " ", literal[0]), code)
        target, value_at = "", -1
        for found in _START.finditer(code):
            name = found["name"]
            if name is None:
                yield from self._import(found)
                continue
            before = code[code.rfind("\n", 0, found.start()) + 1 : found.start()].strip(" \t>.")
            if not before and (assigned := _ASSIGNED.match(code, found.end())):
                target, value_at = name, assigned.end()
                self.names.pop(name, None)
            elif name in self.names and code[found.end() : found.end() + 1] not in (".", "(", "["):
                # It may be bound anew: as a parameter, in a loop, in a tuple.
                if self.names[name].kind == "instance" or re.search(r"\b(?:for|def|class|lambda)\b[^=:]*$", before):
                    del self.names[name]
            elif name in self.names and re.search(r"\b(?:def|class)$", before):
                del self.names[name]
            elif name in self.names and not _FILE_OR_HOST.match(code, found.start()):
                thing, end, missing = self._follow(code, found.end(), name)
                yield from missing
                if thing and found.start() == value_at and _STATEMENT_END.match(code, end):
                    self.names[target] = thing
                elif thing and (entered := _ENTERED.match(code, end)):
                    gives = self._outline.member(thing, "__enter__")
                    if gives and thing.kind == "instance":
                        self._entering = entered.start(1), Thing("instance", gives.name)
            if self._entering and self._entering[0] == found.start():
                self.names[name], self._entering = self._entering[1], None

    _entering: tuple[int, Thing] | None = None

    def _follow(self, code: str, position: int, root: str) -> tuple[Thing | None, int, list[Missing]]:
        thing: Thing | None = self.names[root]
        while thing:
            if attribute := _ATTRIBUTE.match(code, position):
                is_set = _ASSIGNED.match(code, attribute.end()) and thing.kind != "module"
                if self._lacks(thing, attribute[1]) and not is_set and not code.startswith("*", attribute.end()):
                    return None, position, [Missing(attribute.start(1), thing, attribute[1], root)]
                thing, position = self._outline.member(thing, attribute[1]), attribute.end()
            elif code.startswith("(", position):
                thing = Thing("instance", thing.name) if thing.kind in ("class", "function") else None
                position = _after_call(code, position)
            else:
                break
        return thing, position, []

    def _import(self, found: re.Match[str]) -> Iterator[Missing]:
        group = "names" if found["origin"] else "modules"
        for item in _IMPORTED.finditer(found[group]):
            first, *rest = f"{found['origin']}.{item[1]}".split(".") if found["origin"] else item[1].split(".")
            thing = Thing("module", first) if first in self._packages else None
            bound = item[2] or (item[1] if found["origin"] else first)
            top = thing
            for part in filter(None, rest):
                if thing and self._lacks(thing, part):
                    yield Missing(found.start(group) + item.start(1), thing, part, first)
                submodule = thing and Thing("module", f"{thing.name}.{part}")
                is_path = part != rest[-1] and submodule and self._outline.members(submodule)
                thing = submodule if is_path else thing and self._outline.member(thing, part)
            self.names.pop(bound, None)
            if thing := thing if item[2] or found["origin"] else top:
                self.names[bound] = thing

    def _lacks(self, thing: Thing, name: str) -> bool:
        members = self._outline.members(thing)
        return members is not None and name not in members and not name.startswith("__")


def _after_call(code: str, opening: int) -> int:
    depth = 0
    for bracket in re.compile("[()]").finditer(code, opening):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return len(code)
