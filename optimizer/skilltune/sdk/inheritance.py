"""What a class inherits."""

import builtins
import enum
from collections import namedtuple

import griffe
import pydantic

from skilltune.sdk.loading import ModuleTree

_ADD_NO_NAMES = ("ABC", "Generic", "Protocol", "object")
_KNOWN_MAKERS = (
    *("dataclass", "define", "frozen", "mutable", "s", "attrs"),
    *("final", "total_ordering", "runtime_checkable", "unique", "deprecated", "ABCMeta"),
)
_FAMILIES = {
    ("pydantic", "BaseModel"): "pydantic",
    ("pydantic", "GenericModel"): "pydantic",
    **{("enum", name): "enum" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")},
    **{(home, name): name for home in ("typing", "typing_extensions") for name in ("NamedTuple", "TypedDict")},
}
# What a class has by belonging to a family. pydantic 2 still has the methods of pydantic 1.
_FAMILY_NAMES = {
    "pydantic": {*dir(pydantic.BaseModel), "Config"},
    "enum": {*vars(enum.Enum), *dir(str), *dir(int), "_name_", "_value_"},
    "NamedTuple": set(dir(namedtuple("Empty", ()))),
    "TypedDict": set(dir(dict)),
}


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
                    self._foreign[cls].append(self._tree.origin(path))
            # An ancestor that two bases share comes after both.
            ancestors = [ancestor for line in lines for ancestor in line if ancestor is not cls]
            self._orders[cls] = [cls, *reversed(dict.fromkeys(reversed(ancestors)))]
        return self._orders[cls]

    def definition(self, cls: griffe.Class, name: str) -> griffe.Object | griffe.Alias | None:
        return next((owner.members[name] for owner in self.order(cls) if name in owner.members), None)

    def foreign(self, cls: griffe.Class) -> list[str]:
        """The ancestors from outside the SDK, but for those that add nothing."""
        bases = (base for owner in self.order(cls) for base in self._foreign[owner])
        return [base for base in bases if base.rpartition(".")[2] not in _ADD_NO_NAMES]

    def family(self, cls: griffe.Class) -> str | None:
        """Which of "pydantic", "enum", "NamedTuple" and "TypedDict" a class is, if all its ancestors are known."""
        families = {_family(base) for base in self.foreign(cls) if not hasattr(builtins, base)}
        return families.pop() if len(families) == 1 else None

    def settings(self, cls: griffe.Class) -> dict[str, str | griffe.Expr]:
        """A pydantic model's configuration, in whichever way it is written. It has "v1" if it is sure to be that."""
        found: dict[str, str | griffe.Expr] = (
            {"v1": "True"} if any(".v1." in base for base in self.foreign(cls)) else {}
        )
        for owner in reversed(self.order(cls)):
            if isinstance(inner := owner.members.get("Config"), griffe.Class):
                declared = (self._tree.declared.get(part, {}) for part in reversed(self.order(inner)))
                found |= {name: each.value for part in declared for name, each in part.items() if each.value}
            match getattr(self._tree.declared.get(owner, {}).get("model_config"), "value", None):
                case griffe.ExprCall(arguments=given) if all(isinstance(each, griffe.ExprKeyword) for each in given):
                    found |= {each.name: each.value for each in given if isinstance(each, griffe.ExprKeyword)}
                case griffe.ExprDict(keys=keys, values=values):
                    found |= {str(key).strip("'"): value for key, value in zip(keys, values, strict=True)}
                case griffe.Expr():
                    found["unread"] = "True"
            found |= owner.keywords
        return found

    def is_plain(self, cls: griffe.Class) -> bool:
        """Whether no unknown decorator or metaclass has a hand in a class."""
        makers = [d.callable_path for owner in self.order(cls) for d in owner.decorators]
        makers += [str(owner.keywords["metaclass"]) for owner in self.order(cls) if "metaclass" in owner.keywords]
        return all(maker.rpartition(".")[2] in _KNOWN_MAKERS for maker in makers)

    def names(self, cls: griffe.Class) -> frozenset[str] | None:
        """The names of a class's members, own and inherited, or None if a base is unknown."""
        names: set[str] = set()
        for owner in self.order(cls):
            names.update(owner.members, self._tree.bound.get(owner, ()))
        for base in self.foreign(cls):
            if isinstance(builtin := getattr(builtins, base, None), type):
                names.update(name for name in dir(builtin) if not hasattr(object, name))
            elif (family := _family(base)) and not (family == "pydantic" and self._may_hold_extras(cls)):
                names.update(name for name in _FAMILY_NAMES[family] if not name.startswith("__"))
            else:
                return None
        return frozenset(names)

    def _may_hold_extras(self, model: griffe.Class) -> bool:
        settings = self.settings(model)
        return "allow" in str(settings.get("extra")) or "unread" in settings


def _family(base: str) -> str | None:
    return _FAMILIES.get((base.partition(".")[0], base.rpartition(".")[2]))
