"""Works out the constructors that libraries write at run time: pydantic's, attrs', and those of typing and enum.

griffe does it for dataclasses. Its extensions for the others either import the SDK or write no constructor.
"""

import ast
import builtins
import json
import keyword
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import griffe
from pydantic import alias_generators

from skilltune.sdk.deprecation import as_notice, says_deprecated
from skilltune.sdk.inheritance import Inheritance
from skilltune.sdk.loading import ModuleTree, target_of

_Kind = griffe.ParameterKind
_Value = str | griffe.Expr

_ATTRS_CLASSES = ("define", "frozen", "mutable", "dataclass", "s", "attrs", "attributes")
_FIELD_MAKERS = ("Field", "field", "ib", "attrib", "attr")
_EARLY_VALIDATORS = ("model_validator", "root_validator")  # they may take keywords that no field has


@dataclass
class Constructor:
    """How a class is called."""

    function: griffe.Object | None
    remark: str = ""  # an enum's members
    is_known: bool = True
    is_closed: bool = False  # it has no use for a keyword that is not listed here
    other_keywords: list[str] = field(default_factory=list)  # taken, though not shown
    deprecated: dict[str, str] = field(default_factory=dict)


def constructor_of(cls: griffe.Class, tree: ModuleTree, inheritance: Inheritance) -> Constructor:
    order, family = inheritance.order(cls), inheritance.family(cls)
    if family == "enum":
        members = (f"{a.name}={a.value}" for a in tree.declared.get(cls, {}).values() if a.value and a.name[0] != "_")
        return _made([griffe.Parameter("value", kind=_Kind.positional_or_keyword)], remark=", ".join(members))
    written = inheritance.definition(cls, "__init__") or inheritance.definition(cls, "__new__")
    function = target_of(written) if written else None
    if family == "pydantic" and (not function or function.name == "__init__"):
        return _of_model(order, function, tree, inheritance.settings(cls))
    for owner in order:
        if "__init__" in owner.members:
            break
        if (options := _options(owner, tree)) is not None and options.get("init") != "False":
            return _of_attrs(inheritance.order(owner), tree)
    if function:
        return Constructor(function, is_known=function.is_function, is_closed=_is_closed(function, tree))
    if family in ("NamedTuple", "TypedDict"):
        parameters = _keys(order, tree) if family == "TypedDict" else _items(order[-1], tree)
        return _made(list({parameter.name: parameter for parameter in parameters}.values()), is_closed=True)
    foreign = [getattr(builtins, base, None) for base in inheritance.foreign(cls)]
    if foreign and all(isinstance(base, type) and issubclass(base, BaseException) for base in foreign):
        return _made([griffe.Parameter("args", kind=_Kind.var_positional)])
    return Constructor(None, is_known=not foreign and not any(owner.decorators for owner in order))


def _is_closed(function: griffe.Object, tree: ModuleTree) -> bool:
    return function in tree.closed or function.lineno == 0  # the latter is griffe's own, for a dataclass


def _of_model(
    order: list[griffe.Class], written: griffe.Object | None, tree: ModuleTree, settings: dict[str, _Value]
) -> Constructor:
    """A pydantic model takes its fields by their aliases, after whatever an `__init__` of its own names."""
    own = list(getattr(written, "parameters", ()))[1:]
    if written and not any(parameter.kind is _Kind.var_keyword for parameter in own):
        return Constructor(written, is_closed=_is_closed(written, tree))
    by_name = any(
        settings.get(key) == "True"
        for key in ("populate_by_name", "validate_by_name", "allow_population_by_field_name")
    )
    generator = str(settings.get("alias_generator", "None")).rpartition(".")[2]
    is_ours = tree.origin(getattr(settings.get("alias_generator"), "canonical_path", "")).startswith("pydantic.")
    rename = getattr(alias_generators, generator, None) if is_ours else None
    if not (by_name or rename or generator == "None") or settings.keys() & {"fields", "unread"}:
        return Constructor(None, is_known=False)
    parameters = {parameter.name: parameter for parameter in own if parameter.kind is not _Kind.var_keyword}
    others, deprecated = [], {}
    for name, attribute in _fields(order, tree).items():
        if (name[0] == "_" and name != "__root__") or name == "model_config":
            continue
        annotation, options = _field(attribute, tree)
        given = options.get("validation_alias") or options.get("alias")
        aliases = [text for value in getattr(given, "arguments", [given]) if (text := _text(value))]
        if given not in (None, "None") and not aliases:
            return Constructor(None, is_known=False)
        aliases = aliases or [rename(name) if rename else name]
        accepted = [*aliases, name] if by_name else aliases
        shown = next(filter(_is_spellable, accepted), accepted[0])
        others += accepted
        default = _default(options)
        if default is None and "default" not in options and "v1" in settings and _is_optional(annotation):
            default = "None"
        parameters.setdefault(shown, _parameter(shown, annotation, default, _Kind.keyword_only))
        description = _text(options.get("description"))
        if options.get("deprecated", "False") not in ("False", "None") or says_deprecated(description):
            deprecated[shown] = as_notice(_text(options.get("deprecated")) or description.partition(". ")[0])
    takes_extra = "allow" in str(settings.get("extra"))
    if takes_extra:
        parameters["**"] = griffe.Parameter("extra_data", kind=_Kind.var_keyword)
    decorators = (decorator for owner in order for decorator in _method_decorators(owner))
    is_open = takes_extra or written or any(d.callable_path.endswith(_EARLY_VALIDATORS) for d in decorators)
    is_closed = not is_open and bool(rename or generator == "None")
    return _made(list(parameters.values()), is_closed=is_closed, other_keywords=others, deprecated=deprecated)


def _of_attrs(order: list[griffe.Class], tree: ModuleTree) -> Constructor:
    """The constructor of an attrs class, or of a dataclass of pydantic's."""
    parameters: dict[str, griffe.Parameter] = {}
    for owner in reversed(order):
        if (settings := _options(owner, tree)) is None:
            continue
        is_attrs = str(settings["library"]).startswith("attr")
        declared = tree.declared.get(owner, {}).values()
        made = [attribute for attribute in declared if _is_field_call(attribute.value, tree)]
        by_annotation = settings.get("auto_attribs", str(all(attribute.annotation for attribute in made))) == "True"
        # `@x.default` on a method gives the field a default.
        computed = {str(decorator.value) for decorator in _method_decorators(owner)}
        for attribute in _fields([owner], tree).values() if by_annotation else made:
            annotation, options = _field(attribute, tree)
            if is_attrs:  # a field that is declared again moves to the end
                parameters.pop(attribute.name, None)
            if options.get("init") != "False":
                name = _text(options.get("alias")) or (attribute.name.lstrip("_") if is_attrs else attribute.name)
                by_keyword = options.get("kw_only", settings.get("kw_only")) == "True"
                parameters[attribute.name] = _parameter(
                    name,
                    annotation or options.get("type"),
                    "..." if f"{attribute.name}.default" in computed else _default(options),
                    _Kind.keyword_only if by_keyword else _Kind.positional_or_keyword,
                )
    return _made(list(parameters.values()), is_closed=True)


def _options(cls: griffe.Class, tree: ModuleTree) -> dict[str, _Value] | None:
    """The arguments of the decorator that makes it an attrs class or a dataclass of pydantic's, if it has one."""
    for decorator in cls.decorators:
        path = tree.origin(decorator.callable_path)
        library, name = path.partition(".")[0], path.rpartition(".")[2]
        if library in ("attr", "attrs", "pydantic") and name in _ATTRS_CLASSES:
            is_old = name in ("s", "attrs", "attributes")
            return {"library": library} | ({"auto_attribs": "False"} if is_old else {}) | _keywords(decorator.value)
    return None


def _method_decorators(cls: griffe.Class) -> Iterator[griffe.Decorator]:
    return (d for member in cls.members.values() if isinstance(member, griffe.Function) for d in member.decorators)


def _items(cls: griffe.Class, tree: ModuleTree) -> Iterator[griffe.Parameter]:
    for name, attribute in _fields([cls], tree).items():
        yield _parameter(name, attribute.annotation, attribute.value, _Kind.positional_or_keyword)


def _keys(order: list[griffe.Class], tree: ModuleTree) -> Iterator[griffe.Parameter]:
    for owner in reversed(order):
        for name, attribute in _fields([owner], tree).items():
            annotation, is_required = attribute.annotation, owner.keywords.get("total") != "False"
            while isinstance(annotation, griffe.ExprSubscript) and (mark := annotation.canonical_name) in (
                "Required",
                "NotRequired",
                "ReadOnly",
            ):
                annotation, is_required = annotation.slice, is_required if mark == "ReadOnly" else mark == "Required"
            yield _parameter(name, annotation, None if is_required else "...", _Kind.keyword_only)


def _fields(order: list[griffe.Class], tree: ModuleTree) -> dict[str, griffe.Attribute]:
    """The annotated attributes in the classes' bodies, the bases' first. griffe's labels tell a `ClassVar`."""
    declared = (attribute for owner in reversed(order) for attribute in tree.declared.get(owner, {}).values())
    return {a.name: a for a in declared if a.annotation and "instance-attribute" in a.labels}


def _field(attribute: griffe.Attribute, tree: ModuleTree) -> tuple[_Value | None, dict[str, _Value]]:
    """A field's type, and its options from `Field(...)` or the like. A plain value is the option `default`."""
    annotation = attribute.annotation
    if isinstance(annotation, griffe.ExprSubscript) and annotation.canonical_name == "Annotated":
        annotation = getattr(annotation.slice, "elements", [annotation.slice])[0]
    options: dict[str, _Value] = {}
    for call in (*tree.metadata.get(attribute, ()), attribute.value):
        if isinstance(call, griffe.ExprCall) and _is_field_call(call, tree):
            by_place = (given for given in call.arguments if not isinstance(given, griffe.ExprKeyword))
            options |= dict(zip(["default"], by_place, strict=False)) | _keywords(call)
    if attribute.value is not None and not _is_field_call(attribute.value, tree):
        options["default"] = attribute.value
    return annotation, options


def _is_field_call(value: _Value | None, tree: ModuleTree) -> bool:
    return isinstance(value, griffe.ExprCall) and tree.origin(value.canonical_path).rpartition(".")[2] in _FIELD_MAKERS


def _default(options: dict[str, _Value]) -> _Value | None:
    default = options.get("default")
    if isinstance(default, griffe.ExprCall) and default.canonical_name == "Factory":
        return "..."
    if factory := options.get("default_factory") or options.get("factory"):
        return f"{factory}()" if isinstance(factory, griffe.ExprName | griffe.ExprAttribute) else "..."
    return None if default == "..." else default


def _keywords(call: _Value) -> dict[str, _Value]:
    return {
        given.name: given.value for given in getattr(call, "arguments", ()) if isinstance(given, griffe.ExprKeyword)
    }


def _text(value: _Value | None) -> str:
    """A string literal's text, or else nothing."""
    with suppress(ValueError, SyntaxError):
        if isinstance(value, str) and isinstance(text := ast.literal_eval(value), str):
            return text
    return ""


def _is_optional(annotation: _Value | None) -> bool:
    return str(annotation).removeprefix("typing.").startswith("Optional[") or str(annotation).endswith("| None")


def _is_spellable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _parameter(name: str, annotation: _Value | None, default: _Value | None, kind: _Kind) -> griffe.Parameter:
    if not _is_spellable(name):  # such as "from", which a call can pass only in a dictionary
        return griffe.Parameter(f"{{{json.dumps(name)}: {annotation}}}", kind=_Kind.var_keyword)
    return griffe.Parameter(name, annotation=annotation, default=default, kind=kind)


def _made(
    parameters: list[griffe.Parameter],
    *,
    remark: str = "",
    is_closed: bool = False,
    other_keywords: list[str] | None = None,
    deprecated: dict[str, str] | None = None,
) -> Constructor:
    parameters.sort(key=lambda parameter: list(_Kind).index(parameter.kind or _Kind.positional_or_keyword))
    own = griffe.Parameter("__self", kind=_Kind.positional_only)
    function = griffe.Function("__init__", parameters=griffe.Parameters(own, *parameters))
    return Constructor(function, remark, True, is_closed, other_keywords or [], deprecated or {})
