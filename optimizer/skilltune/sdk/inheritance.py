"""What a class inherits."""

import builtins

import griffe

from skilltune.sdk.loading import ModuleTree

_ADD_NO_NAMES = ("ABC", "Generic", "Protocol")


class Inheritance:
    """Finds the ancestors and the inherited members of an SDK's classes."""

    def __init__(self, tree: ModuleTree) -> None:
        self._tree = tree
        self._orders: dict[griffe.Class, list[griffe.Class]] = {}
        self._foreign: dict[griffe.Class, list[str]] = {}  # the bases from outside the SDK

    def order(self, cls: griffe.Class) -> list[griffe.Class]:
        """The class, then those of its ancestors that are in the SDK, as Python searches them."""
        if cls not in self._orders:
            self._orders[cls], self._foreign[cls] = [cls], []  # which also ends a cycle
            lines = []
            for base in cls.bases:
                path = base if isinstance(base, str) else base.canonical_path
                if isinstance(found := self._tree.get(path), griffe.Class) and found is not cls:
                    lines.append(self.order(found))
                else:
                    self._foreign[cls].append(path)
            # An ancestor that two bases share comes after both.
            ancestors = [ancestor for line in lines for ancestor in line if ancestor is not cls]
            self._orders[cls] = [cls, *reversed(dict.fromkeys(reversed(ancestors)))]
        return self._orders[cls]

    def definition(self, cls: griffe.Class, name: str) -> griffe.Object | griffe.Alias | None:
        return next((owner.members[name] for owner in self.order(cls) if name in owner.members), None)

    def names(self, cls: griffe.Class) -> frozenset[str] | None:
        """The names of a class's members, own and inherited, or None if a base is unknown."""
        names: set[str] = set()
        for owner in self.order(cls):
            names.update(owner.members, self._tree.bound.get(owner, ()))
            for base in self._foreign[owner]:
                if isinstance(builtin := getattr(builtins, base, None), type):
                    names.update(name for name in dir(builtin) if not hasattr(object, name))
                elif base.rpartition(".")[2] not in _ADD_NO_NAMES:
                    return None
        return frozenset(names)
