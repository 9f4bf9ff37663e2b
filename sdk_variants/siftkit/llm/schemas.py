"""The fields that `extract` asks for: how each is put to the model, and how its answer is checked."""

import json
import math
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from siftkit.llm.evidence import PageText, UnsupportedError, is_id

# For each field: its type, a list of the values allowed, a description of a string, or [fields] for records.
Kind = type | UnionType | str | Sequence[Any]
Schema = Mapping[str, Kind]
Record = dict[str, Any]

_TYPES = {str: "a string", int: "an integer", float: "a number", bool: "true or false"}
_TYPES_BY_NAME = {kind.__name__: kind for kind in (*_TYPES, list)}
_EXAMPLE = "{'cve': str, 'rating': ['low', 'high']}"


class Field(NamedTuple):
    """A field of a schema, in one spelling. It holds records if it has `fields`."""

    type: type = str
    about: str = ""
    choices: Sequence[Any] = ()
    fields: "Mapping[str, Field] | None" = None
    is_list: bool = False


Fields = Mapping[str, Field]


def read_schema(schema: Any) -> Fields:
    """Return the fields of a dict, or of a class with annotations; or raise if it is no schema."""
    if isinstance(schema, type):
        schema = {name: kind for name, kind in get_type_hints(schema).items() if name in _annotated(schema)}
    if not isinstance(schema, Mapping) or not schema:
        raise TypeError(f"schema must be a dict such as {_EXAMPLE}, or [that] for many records; got {schema!r:.80}")
    if taken := schema.keys() & {"quotes", "rejected"}:
        raise ValueError(f"extract sets {min(taken)!r} itself, so leave it out of the schema")
    return {name: read_field(name, kind) for name, kind in schema.items()}


def _annotated(kind: type) -> Any:
    # A pydantic model inherits annotations that are not fields.
    return getattr(kind, "model_fields", None) or get_type_hints(kind)


def read_field(name: str, kind: Any) -> Field:
    """Return what a kind means. Any field may be None, so a kind need not say so."""
    kind = _TYPES_BY_NAME.get(kind, kind) if isinstance(kind, str) else kind
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if origin in (Union, UnionType) and len(parts) == 1:
        return read_field(name, parts[0])
    if origin is Literal:
        return Field(choices=parts)
    if isinstance(kind, str):
        return Field(about=kind)
    if isinstance(kind, type) and kind in _TYPES:
        return Field(kind)
    if isinstance(kind, list | tuple) and kind and all(isinstance(choice, str | int | float | None) for choice in kind):
        return Field(choices=kind)
    if kind is list or origin is list or (isinstance(kind, list) and len(kind) == 1):
        item = kind[0] if isinstance(kind, list) else next(iter(parts), str)
        if isinstance(item, Mapping) or (isinstance(item, type) and _annotated(item)):
            return Field(fields=read_schema(item), is_list=True)
        if not (field := read_field(name, item)).is_list:
            return field._replace(is_list=True)
    kinds = f"str, int, float, bool, list[str] or its like, choices, a description, or records as in [{_EXAMPLE}]"
    raise TypeError(f"schema[{name!r}] must be {kinds}; got {kind!r:.80}")


def layout(fields: Fields) -> str:
    """Return the shape of the reply that is wanted. A quote comes first, so that the value is read from it."""
    members = []
    for name, field in fields.items():
        shape = layout(field.fields) if field.fields else f'{{"quote": <text>, "value": <{_describe(field)}>}}'
        members.append(f"{json.dumps(name, ensure_ascii=False)}: {f'[{shape}, ...]' if field.is_list else shape}")
    return f"{{{', '.join(members)}}}"


def _describe(field: Field) -> str:
    if field.choices:
        return f"one of {', '.join(json.dumps(choice, ensure_ascii=False) for choice in field.choices)}"
    return ", ".join(filter(None, (_TYPES[field.type], field.about)))


def conform(answers: list[Any], fields: Fields, page: PageText) -> Record:
    """Return the one record that the answers give, which is held to its part of the page if it has an id."""
    name = next((name for name in _names(answers, fields) if name and is_id(name)), None)
    return _record(answers, fields, page.about(name, ()) if name else page)


def _names(answers: list[Any], fields: Fields) -> list[str | None]:
    """Return what each answer calls its record: the value of the text field that best tells records apart."""

    def said(answer: Any, name: str) -> str | None:
        items = _items(answer.get(name), fields[name]) if isinstance(answer, dict) else []
        return next((value for value, _ in items if isinstance(value, str) and value), None)

    def worth(values: list[str | None]) -> tuple[bool, int]:
        given = set(filter(None, values))
        return any(map(is_id, given)), len(given)

    texts = (name for name, field in fields.items() if field.type is str and not (field.choices or field.is_list))
    columns = ([said(answer, name) for answer in answers] for name in texts)
    return max(columns, key=worth, default=[None] * len(answers))


def _record(answers: list[Any], fields: Fields, page: PageText) -> Record:
    """Return the record in the answers about a page's parts, with its `quotes` and what was `rejected`.

    A list has the items of all the answers, and another field the first value that the page supports.
    """
    if not all(isinstance(answer, dict) and answer.keys() & fields.keys() for answer in answers):
        raise ValueError(f"the reply holds no JSON object with {', '.join(fields)}")
    record: Record = {}
    quotes: dict[str, Any] = {}
    rejected: list[Record] = []
    for name, field in fields.items():
        items = [item for answer in answers for item in _items(answer.get(name), field)]
        if field.fields:
            record[name] = _records(items, field.fields, page)
            continue
        kept: dict[Any, str] = {}
        for said, quote in items:
            if said in (None, "") or (value := _typed(name, said, field)) is None:
                continue
            try:
                # Yes or no is a judgement, and so the one kind of value that a quote cannot spell out.
                kept.setdefault(value, page.support(quote) if isinstance(value, bool) else page.support(quote, value))
            except UnsupportedError as fault:
                rejected.append({"field": name, "value": value, "quote": quote, "reason": str(fault)})
        record[name] = list(kept) if field.is_list else next(iter(kept), None)
        if kept:
            quotes[name] = list(kept.values()) if field.is_list else kept[record[name]]
    return record | {"quotes": quotes} | ({"rejected": rejected} if rejected else {})


def _items(said: Any, field: Field, quote: str | None = None) -> list[tuple[Any, str | None]]:
    """Return each value with its quote. Models also give a bare value, or one quote for a whole list."""
    if isinstance(said, dict) and not field.fields and "value" in said:
        return _items(said["value"], field, said["quote"] if isinstance(said.get("quote"), str) else None)
    if isinstance(said, list) and field.is_list:
        return [item for each in said for item in _items(each, field, quote)]
    return [] if said is None else [(said, quote)]


def _records(items: list[tuple[Any, str | None]], fields: Fields, page: PageText) -> list[Record]:
    records: dict[str, Record] = {}
    answers = [item for item, _ in items]
    names = _names(answers, fields)
    others = set(filter(None, names))
    for answer, name in zip(answers, names, strict=True):
        record = _record([answer], fields, page.about(name, others) if name else page)
        values = [record[field] for field in fields]
        if "rejected" in record or any(value not in (None, []) for value in values):
            records.setdefault(repr((values, record.get("rejected"))), record)
    return list(records.values())


def _typed(name: str, value: Any, field: Field) -> Any:
    for choice in field.choices:
        if str(choice).casefold() == str(value).strip().casefold():
            return choice
    if not field.choices:
        wanted = field.type
        # A number in quotes is plain in meaning. The reverse is not, as the version 1.10 has by then become 1.1.
        read = _unquoted(value) if isinstance(value, str) and wanted is not str else value
        if type(read) is wanted and (not isinstance(read, float) or math.isfinite(read)):
            return read
        if type(read) is int and wanted in (float, str):
            return wanted(read)
        if type(read) is float and wanted is int and read.is_integer():
            return int(read)
    raise ValueError(f"{name} must be {_describe(field)}; got {value!r:.80}")


def _unquoted(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
