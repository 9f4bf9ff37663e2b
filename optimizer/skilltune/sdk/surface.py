"""Finds the definitions that a user can reach, and gives each one name."""

from collections.abc import Iterator, Sequence
from typing import Literal

import griffe

from skilltune.sdk.constructors import Constructor, constructor_of
from skilltune.sdk.deprecation import WHOLE
from skilltune.sdk.inheritance import Inheritance
from skilltune.sdk.loading import ModuleTree, target_of
from skilltune.sdk.signatures import classes_given, names_one_class, signature_of
from skilltune.sdk.symbols import UNKNOWN_SIGNATURE, Certainty, Parameter, Symbol, Visibility

_SHOWN_OPERATORS = ("__getitem__", "__call__")
_LEADING_OPERATORS = (*_SHOWN_OPERATORS, "__enter__", "__aenter__", "__iter__", "__aiter__", "__next__")
_ANYTHING = (
    Parameter(name="args", kind="variadic positional", required=False),
    Parameter(name="kwargs", kind="variadic keyword", required=False),
)
_NOT_FOR_USERS = ("tests", "test", "conftest", "setup", "vendor", "vendored")


class Surface:
    """The public functions and classes of an SDK, each under its shortest name."""

    def __init__(self, tree: ModuleTree, packages: Sequence[str]) -> None:
        self._tree = tree
        self.inheritance = Inheritance(tree)
        self.names: dict[griffe.Object, str] = {}  # of the functions and classes of modules
        self.spellings: dict[str, griffe.Object] = {}
        self._reach: dict[griffe.Object, Visibility] = {}
        self._walked: dict[griffe.Object, int] = {}
        for package in packages:
            if module := tree.get(package):
                self._walk(module, package, "exported")
        self._follow_results()
        for name, module in tree.modules.items():
            if not any(part.startswith(("_", "test_")) or part in _NOT_FOR_USERS for part in name.split(".")[1:]):
                if module not in self._walked:
                    self._walk(module, name, "unlisted")
                for member in module.members.values():
                    if isinstance(member, griffe.Function | griffe.Class) and not member.name.startswith("_"):
                        self._add(member, member.path, "unlisted")

    def symbols(self) -> Iterator[tuple[griffe.Object, Symbol]]:
        """Every public symbol with its definition. Each class is followed by its members."""
        entries = [
            entry
            for target, name in list(self.names.items())
            for entry in self._entries(target, name, self._reach[target])
        ]
        # An inherited member goes by the name of the class that defines it, or else of its first heir.
        chosen: dict[griffe.Object, tuple[str, Visibility]] = {}
        for target, name, reach in entries:
            is_home = self.names.get(target.parent) == name.rpartition(".")[0]  # type: ignore[arg-type]
            if target not in chosen or (is_home and reach == chosen[target][1]):
                chosen[target] = name, reach
        named = {target: name for target, (name, _) in chosen.items()}
        holders: dict[griffe.Object | None, dict[str, None]] = {}
        for target, name in named.items():
            holders.setdefault(target.parent, {})[name.rpartition(".")[0]] = None
        for target, name, reach in entries:
            if named[target] == name:
                yield target, self._symbol(target, reach, named, holders)

    def _symbol(
        self,
        target: griffe.Object,
        reach: Visibility,
        named: dict[griffe.Object, str],
        holders: dict[griffe.Object | None, dict[str, None]],
    ) -> Symbol:
        name, constructor, heir_of, holds = named[target], Constructor(None), {}, {}
        kind: Literal["function", "class", "method", "property"]
        returns: str | None
        if isinstance(target, griffe.Class):
            constructor, kind, returns = constructor_of(target, self._tree, self.inheritance), "class", name
            heir_of = {h: None for base in self.inheritance.order(target) for h in holders.get(base, ()) if h != name}
            attributes = (member for member in self._members(target, ()) if member not in self._tree.files)
            holds = {attribute.name: held for attribute in attributes if (held := self._given(attribute, named))}
        else:
            kind = "property" if target.is_attribute else "function" if target in self.names else "method"
            returns = self._given(target, named)
            if returns and str(getattr(target, "annotation", "")).endswith("Self"):
                returns = name.rpartition(".")[0]
        signature, parameters = signature_of(target, constructor.function)
        if not constructor.is_known:
            signature, parameters = UNKNOWN_SIGNATURE, _ANYTHING
        notices = dict(constructor.deprecated)
        for definition in filter(None, (constructor.function, target)):
            notices |= self._tree.deprecations.get(definition, {})
        whole, names = notices.pop(WHOLE, None), {parameter.name for parameter in parameters}
        # A notice for a name that no call can pass is about something else, such as an attribute.
        takes_more = (constructor.function or target) not in self._tree.closed and not constructor.is_closed
        return Symbol(
            name=name,
            signature=f"{signature}  # {constructor.remark}" if constructor.remark else signature,
            docstring=target.docstring.value if target.docstring else "",
            file=self._tree.files[target],
            qualified_name=_qualified_name(target),
            kind=kind,
            parameters=parameters,
            returns=returns,
            reach=reach,
            ancestors=tuple(map(_qualified_name, self.inheritance.order(target)[1:]))
            if isinstance(target, griffe.Class)
            else (),
            heir_of=tuple(heir_of),
            holds=holds,
            enters=self._entered(target, named),
            deprecated=whole,
            deprecated_parameters={key: text for key, text in notices.items() if key in names or takes_more},
            other_keywords=tuple(key for key in constructor.other_keywords if key not in names),
            sure_of=tuple(self._certainties(target, constructor)),
        )

    def _certainties(self, target: griffe.Object, constructor: Constructor) -> Iterator[Certainty]:
        tree, inheritance = self._tree, self.inheritance
        is_stub = tree.files[target].endswith(".pyi")  # of whose overloads only the first is read
        if not isinstance(target, griffe.Class):
            if isinstance(target, griffe.Function) and target in tree.closed and not is_stub:
                yield "keywords"
            is_direct = target in tree.plain and "async" not in target.labels and not getattr(target, "overloads", None)
            if is_direct and names_one_class(getattr(target, "annotation", None)):
                yield "result"
        elif inheritance.is_plain(target) and inheritance.names(target) is not None:
            if constructor.is_closed and not is_stub:
                yield "keywords"
            if tree.dynamic.isdisjoint(inheritance.order(target)):
                yield "members"

    def _entered(self, target: griffe.Object, named: dict[griffe.Object, str]) -> str | None:
        enter = self.inheritance.definition(target, "__enter__") if isinstance(target, griffe.Class) else None
        if not isinstance(enter, griffe.Function) or not names_one_class(enter.returns):
            return None
        return named[target] if str(enter.returns).endswith("Self") else self._given(enter, named)

    def _given(self, target: griffe.Object, named: dict[griffe.Object, str]) -> str | None:
        return next((named[cls] for cls, whole in classes_given(self._tree, target) if whole and cls in named), None)

    def _entries(
        self, target: griffe.Object, name: str, reach: Visibility
    ) -> Iterator[tuple[griffe.Object, str, Visibility]]:
        yield target, name, reach
        for member in self._members(target, _SHOWN_OPERATORS):
            # An inherited inner class may be the very class that inherits it.
            is_borrowed_class = member.is_class and member.parent is not target
            if member in self._tree.files and member not in self.names and not is_borrowed_class:
                yield from self._entries(member, f"{name}.{member.name}", reach)

    def _members(self, target: griffe.Object, operators: Sequence[str]) -> Iterator[griffe.Object]:
        seen = set()
        for owner in self.inheritance.order(target) if isinstance(target, griffe.Class) else ():
            for name, member in owner.members.items():
                if name not in seen and (not name.startswith("_") or name in operators):
                    seen.add(name)
                    if isinstance(member, griffe.Object):
                        yield member

    def _walk(self, module: griffe.Object, path: str, reach: Visibility) -> None:
        self._walked[module] = path.count(".")
        for name in _public_names(module):
            target = target_of(module.members[name])
            if target and (namesake := self._tree.namesakes.get(target)):
                target = target_of(namesake) or target
            if isinstance(target, griffe.Attribute):
                self._add_value(target, f"{path}.{name}", reach)
            elif isinstance(target, griffe.Function | griffe.Class):
                self._add(target, f"{path}.{name}", reach)
            elif isinstance(target, griffe.Module) and path.count(".") + 1 < self._walked.get(target, 99):
                self._walk(target, f"{path}.{name}", reach)

    def _add_value(self, value: griffe.Attribute, name: str, reach: Visibility) -> None:
        """Adds a variable that is another name, as in `mutable = define`, or is called, as in `col = Col()`."""
        if isinstance(value.value, griffe.ExprName | griffe.ExprAttribute):
            same = self._tree.get(value.value.canonical_path) or self._tree.get(f"{value.module.path}.{value.value}")
            if same and same.name.startswith("_"):
                self._add(same, name, reach)
            elif same:
                self.spellings[name] = same
        for cls, is_whole in classes_given(self._tree, value):
            if is_whole and isinstance(call := self.inheritance.definition(cls, "__call__"), griffe.Function):
                self._add(call, name, reach)

    def _add(self, target: griffe.Object, name: str, reach: Visibility) -> None:
        if target in self._tree.files:
            self.spellings[name] = self.spellings[target.path] = target
            # A symbol that is both defined and re-exported goes by its shortest name.
            is_shorter = name.count(".") < self.names.setdefault(target, name).count(".")
            if self._reach.setdefault(target, reach) == reach and is_shorter:
                self.names[target] = name

    def _follow_results(self) -> None:
        pending, followed = list(self.names), set()
        # Some SDKs define everything in private modules. In the others, a private module means what it says.
        hides_all = sum("._" in target.module.path for target in pending) > len(pending) / 2
        for target in pending:
            for member in (target, *self._members(target, _LEADING_OPERATORS)):
                if member not in followed and not member.is_class:
                    followed.add(member)
                    for cls, _ in classes_given(self._tree, member):
                        is_private = cls.name.startswith("_") and cls.name not in str(getattr(member, "returns", ""))
                        if cls not in self.names and cls.parent and cls.parent.is_module and not is_private:
                            is_internal = (
                                "._" in cls.module.path and not hides_all and self._reach[target] != "exported"
                            )
                            self._add(cls, cls.path, "unlisted" if is_internal else "returned")
                            pending += [] if is_internal else [cls]


def _public_names(module: griffe.Object) -> list[str]:
    if module.exports is not None:
        # In the order of `__all__`, which is the author's order of presentation.
        return [name for name in map(str, module.exports) if name in module.members]
    # Without `__all__`, what a package imports is exported, and what a plain module imports is not.
    is_front = module.is_init_module or all(member.is_alias for member in module.members.values())
    return [
        name
        for name, member in module.members.items()
        if not name.startswith(("_", "test_"))
        and (not member.is_alias or is_front)
        and not (isinstance(member, griffe.Module) and name in _NOT_FOR_USERS and name not in module.imports)
    ]


def _qualified_name(target: griffe.Object) -> str:
    return (
        f"{_qualified_name(target.parent)}.{target.name}" if target.parent and target.parent.is_class else target.name
    )
