"""What can be looked up on an SDK's modules, classes and return values, where its source leaves no doubt."""

import re
from typing import Literal, NamedTuple

from skilltune.sdk import Sdk, Symbol


class SdkObject(NamedTuple):
    """What a name in a skill's code stands for: a module, class, instance or function of the SDK."""

    kind: Literal["module", "class", "instance", "function"]
    name: str  # a module's path, or a symbol's name
    is_exact: bool = True  # otherwise it may be an instance of a subclass, or a subclass's version of a method


class MemberIndex:
    """Looks up the members of an SDK's objects, and what a call of them takes and gives."""

    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk

    def symbol(self, obj: SdkObject) -> Symbol:
        return self._sdk.symbols[obj.name]

    def members(self, obj: SdkObject) -> frozenset[str] | None:
        """The names of its members, or None if they cannot all be known."""
        if obj.kind == "module":
            return self._module(obj.name)
        classes = [self.symbol(obj), *self._heirs(obj)]
        if any("members" not in cls.sure_of for cls in classes):
            return None
        return frozenset().union(*(self._sdk.members[cls.name] for cls in classes))

    def lacks(self, obj: SdkObject, name: str) -> bool:
        members = self.members(obj)
        if members is None or name in members or name.startswith("__"):
            return False
        # Code beside a class may give it an attribute, as in `copy.name = ...`.
        beside = b"" if obj.kind == "module" else self._sdk.sources[self.symbol(obj).file]
        return not re.search(rb"\.%b *=(?!=)" % re.escape(name.encode()), beside)

    def find(self, obj: SdkObject, name: str) -> Symbol | None:
        return self._sdk.find(f"{obj.name}.{name}") if obj.kind != "function" else None

    def member(self, obj: SdkObject, name: str) -> SdkObject | None:
        if (symbol := self.find(obj, name)) is None:
            path = f"{obj.name}.{name}"
            return SdkObject("module", path) if obj.kind == "module" and path in self._sdk.members else None
        is_overridden = any(self._sdk.find(f"{heir.name}.{name}") is not symbol for heir in self._heirs(obj))
        found = SdkObject("class" if symbol.kind == "class" else "function", symbol.name, not is_overridden)
        if symbol.kind == "property":
            return self.result(found) if obj.kind == "instance" else None
        return found

    def result(self, obj: SdkObject) -> SdkObject | None:
        """What a call gives."""
        if obj.kind == "class":
            return SdkObject("instance", obj.name)
        if obj.kind == "function" and obj.is_exact and "result" in self.symbol(obj).sure_of:
            return self._instance(self.symbol(obj).returns)
        return None

    def entered(self, obj: SdkObject) -> SdkObject | None:
        """What `with` gives."""
        return self._instance(self.symbol(obj).enters) if obj.kind == "instance" else None

    def keywords(self, obj: SdkObject) -> list[str] | None:
        """The keywords that a call takes, or None if it may take any."""
        symbol = self.symbol(obj)
        if not obj.is_exact or "keywords" not in symbol.sure_of:
            return None
        return [*(p.name for p in symbol.parameters if not p.kind.startswith("variadic")), *symbol.other_keywords]

    def _instance(self, name: str | None) -> SdkObject | None:
        return SdkObject("instance", name, is_exact=False) if name and name in self._sdk.symbols else None

    def _heirs(self, obj: SdkObject) -> list[Symbol]:
        if obj.is_exact:
            return []
        base = self.symbol(obj).qualified_name
        return [symbol for symbol in self._sdk.symbols.values() if base in symbol.ancestors]

    def _module(self, path: str) -> frozenset[str] | None:
        names = self._sdk.members.get(path)
        if not names or "__getattr__" in names or any("*" in name for name in names):
            return None
        stem = path.replace(".", "/")
        own = (f"/{stem}.py", f"/{stem}/__init__.py")
        source = next((text for file, text in self._sdk.sources.items() if f"/{file}".endswith(own)), None)
        if source is None:
            is_package = "." not in path or any(f"{path}.{name}" in self._sdk.members for name in names)
            return names if is_package else None
        return None if b"globals()" in source else names
