"""Follows dotted names through code. It scans and does not parse, since a skill's code is often a fragment."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from skilltune.lint.sdk_members import MemberIndex, SdkObject

_LITERALS = re.compile(r"""("{3}|'{3}).*?\1|(["'])(?:\\.|(?!\2)[^\\\n])*\2|#[^\n]*""", re.S)
_START = re.compile(
    r"\bfrom[ \t]+(?P<origin>[\w.]+)[ \t]+import[ \t]+(?P<names>\([^()]*\)|[^\n;]*)"
    r"|\bimport[ \t]+(?P<modules>[^\n;]*)"
    r"|(?<![\w./\\@$-])(?P<name>[^\W\d]\w*)"
)
_IMPORTED = re.compile(r"(?:^|[,(])\s*([\w.]+)(?:\s+as\s+(\w+))?")
_ATTRIBUTE = re.compile(r"(?:\s*\n\s*)?\.([^\W\d]\w*)")
_ASSIGNED = re.compile(r"[ \t]*(?::[^=\n]+)?=(?!=)[ \t]*")
_SET = re.compile(r"[ \t]*=(?!=)")
_ENTERED = re.compile(r"[ \t]+as[ \t]+(\w+)")
_STATEMENT_END = re.compile(r"[ \t]*(?:[\n;]|\Z)")
_KEYWORD = re.compile(r"[\s.]*([^\W\d]\w*)\s*=(?!=)")  # dots continue a doctest
_PUNCTUATION = re.compile(r"[()\[\]{},]|\blambda\b[^:]*")
_ENDINGS = (
    "ai|app|cfg|cn|co|com|conf|csv|db|de|dev|exe|gz|html|ini|io|ipynb|js|json|jsonl|lock|log|md|net|org|pdf|png|py|pyc|"
    "pyi|rs|rst|sh|so|sqlite|svg|toml|ts|txt|whl|xml|yaml|yml|zip"
)
_FILE_OR_HOST = re.compile(rf"[\w.-]*?(?:\.(?:{_ENDINGS})(?![\w(]|\.\w)|[/@]\w|-[a-z])")


class Misuse(NamedTuple):
    """A member or a keyword that code expects of an object of the SDK, which lacks it or has deprecated it."""

    kind: Literal["name", "keyword", "deprecated"]
    offset: int
    owner: SdkObject
    name: str  # empty if the owner itself is deprecated
    root: SdkObject  # what the lookup started from


class NameScanner:
    """Finds misuses in code. It remembers variables from one piece of code to the next, as a reader does."""

    def __init__(self, index: MemberIndex, packages: Collection[str], names: dict[str, SdkObject]) -> None:
        self._index = index
        self._packages = packages
        self._given: set[str] = set()  # attributes that the code sets itself
        self.names = dict(names)

    def copy(self) -> "NameScanner":
        return NameScanner(self._index, self._packages, self.names)

    def scan(self, code: str) -> Iterator[Misuse]:
        code = _LITERALS.sub(lambda literal: re.sub(r"[^\n]", " " if literal[0][0] == "#" else "\0", literal[0]), code)
        targets: dict[int, str] = {}  # of assignments, by where their values start
        entered: dict[int, SdkObject] = {}  # by where the name after `as` stands
        for found in _START.finditer(code):
            name, (start, end) = found["name"], found.span()
            before = code[code.rfind("\n", 0, start) + 1 : start].strip(" \t>.")
            if name is None:
                yield from self._import(found)
            elif start in entered:
                self.names[name] = entered[start]
            elif not before and (assigned := _ASSIGNED.match(code, end)):
                targets[assigned.end()] = name
                if not code.startswith(f"{name}.", assigned.end()):  # `rows = rows.sort()` still needs the old value
                    self.names.pop(name, None)
            elif name in self.names and self._may_be_rebound(name, before, code[end : end + 1]):
                del self.names[name]
            elif name in self.names and not _FILE_OR_HOST.match(code, start):
                obj, end, misuses = self._follow(code, end, self.names[name])
                yield from misuses
                if start in targets:
                    self.names.pop(targets[start], None)
                    if obj and _STATEMENT_END.match(code, end):
                        self.names[targets[start]] = obj
                elif (target := _ENTERED.match(code, end)) and obj and (gives := self._index.entered(obj)):
                    entered[target.start(1)] = gives

    def _may_be_rebound(self, name: str, before: str, following: str) -> bool:
        """Whether this use may give the name another value. It errs towards yes, which can only miss a problem."""
        if following in (".", "(", "["):
            return bool(re.search(r"\b(?:def|class)$", before))
        return self.names[name].kind == "instance" or bool(re.search(r"\b(?:for|def|class|lambda|as)\b[^=:]*$", before))

    def _follow(self, code: str, position: int, root: SdkObject) -> tuple[SdkObject | None, int, list[Misuse]]:
        obj: SdkObject | None = root
        found: list[Misuse] = []
        while obj:
            if attribute := _ATTRIBUTE.match(code, position):
                if obj.kind != "module" and _SET.match(code, attribute.end()):
                    self._given.add(attribute[1])
                is_pattern = code.startswith("*", attribute.end())
                if self._index.lacks(obj, attribute[1]) and attribute[1] not in self._given and not is_pattern:
                    return None, position, [*found, Misuse("name", attribute.start(1), obj, attribute[1], root)]
                symbol = self._index.find(obj, attribute[1])
                if symbol and symbol.kind == "property" and symbol.deprecated is not None:
                    found.append(Misuse("deprecated", attribute.start(1), SdkObject("function", symbol.name), "", root))
                obj, position = self._index.member(obj, attribute[1]), attribute.end()
            elif code.startswith("(", position):
                keywords, end = _read_call(code, position)
                if obj.kind in ("class", "function"):
                    found += self._check_call(obj, position, keywords, root)
                obj, position = self._index.result(obj), end
            else:
                break
        return obj, position, found

    def _check_call(self, obj: SdkObject, offset: int, keywords: dict[str, int], root: SdkObject) -> Iterator[Misuse]:
        symbol, taken = self._index.symbol(obj), self._index.keywords(obj)
        if symbol.deprecated is not None:
            yield Misuse("deprecated", offset, obj, "", root)
        for keyword, place in keywords.items():
            if keyword in symbol.deprecated_parameters:
                yield Misuse("deprecated", place, obj, keyword, root)
            elif taken is not None and keyword not in taken:
                yield Misuse("keyword", place, obj, keyword, root)

    def _import(self, found: re.Match[str]) -> Iterator[Misuse]:
        group = "names" if found["origin"] else "modules"
        for item in _IMPORTED.finditer(found[group]):
            package, *path = ".".join(filter(None, [found["origin"], item[1]])).split(".")
            bound = item[2] or (item[1] if found["origin"] else package)
            self.names.pop(bound, None)
            if package not in self._packages:
                continue
            obj: SdkObject | None = SdkObject("module", package)
            for depth, part in enumerate(filter(None, path), 1):
                if obj and self._index.lacks(obj, part):
                    yield Misuse("name", found.start(group) + item.start(1), obj, part, SdkObject("module", package))
                # On the way down a name is a module, even where a function of the same name hides it.
                is_module = depth < len(path) or not found["origin"]
                obj = obj and (
                    SdkObject("module", f"{obj.name}.{part}") if is_module else self._index.member(obj, part)
                )
            if obj := obj if item[2] or found["origin"] else SdkObject("module", package):
                self.names[bound] = obj


def _read_call(code: str, opening: int) -> tuple[dict[str, int], int]:
    """Where each of a call's own keywords stands, and where the call ends."""
    keywords: dict[str, int] = {}
    depth = 0
    for mark in _PUNCTUATION.finditer(code, opening):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if not depth:
            return keywords, mark.end()
        if depth == 1 and mark[0] in "(," and (keyword := _KEYWORD.match(code, mark.end())):
            keywords[keyword[1]] = keyword.start(1)
    return {}, len(code)  # in a fragment that never closes, later lines would pass for arguments
