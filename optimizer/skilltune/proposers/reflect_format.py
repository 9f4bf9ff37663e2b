"""The JSON in which the model answers `reflect`, and how it is read."""

from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from skilltune.errors import UnusableEditError
from skilltune.models.json_replies import json_in
from skilltune.sdk.transforms import ApiChange
from skilltune.workspace import Scope

MOST_CHANGES = 3

# The field of each change that takes a proposed change's text.
API_FIELDS = {
    "alias": "name",
    "rename": "name",
    "alias_keyword": "name",
    "rename_keyword": "name",
    "export": "module",
    "one_or_many": "takes",
    "default": "value",
    "annotate": "annotation",
    "point_to": "guess",
}
_ACTIONS = ("add", "rewrite", "drop", "description", "docstring", *API_FIELDS)


class ProposedChange(BaseModel):
    """One change, as the model writes it."""

    action: Literal[_ACTIONS]  # type: ignore[valid-type]
    target: str = ""
    parameter: str | None = None
    text: str = ""


class ProposedEdit(BaseModel):
    """A whole reply of the model's."""

    reason: str = Field(min_length=1)
    edits: list[ProposedChange] = Field(min_length=1, max_length=MOST_CHANGES)


def api_change(change: ProposedChange, symbol: str) -> ApiChange:
    fields = {"kind": change.action, "symbol": symbol, API_FIELDS[change.action]: change.text.strip()}
    try:
        return TypeAdapter(ApiChange).validate_python(
            fields | ({"parameter": change.parameter} if change.parameter else {})
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise UnusableEditError(f"its {change.action} is unusable: {first['loc'][-1]}: {first['msg']}") from None


def parse_reply(reply: str) -> ProposedEdit:
    """Takes the last JSON object that fits, whatever prose or fence surrounds it."""
    problem = ""
    for found in reversed([value for value in json_in(reply, nested=True) if isinstance(value, dict)]):
        try:
            return ProposedEdit.model_validate(found)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] != "missing" or not problem:
                problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if not problem:
        problem = "its JSON is broken or cut short" if "{" in reply else "it holds no JSON object"
    raise UnusableEditError(f"the reply is unusable: {problem}")


def reply_schema(blocks: list[str], symbols: list[str], scope: Scope) -> dict[str, Any]:
    """The JSON schema that holds a small local model to the format, and to the one change that it can manage."""

    def record(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    text = {"type": "string"}
    forms = []
    if scope.skill or not symbols:
        forms.append(record(action={"enum": ["add", "rewrite", "drop"]}, target={"enum": blocks or [""]}, text=text))
    if scope.description:
        forms.append(record(action={"enum": ["description"]}, text=text))
    if symbols and scope.docstrings:
        forms.append(record(action={"enum": ["docstring"]}, target={"enum": symbols}, text=text))
    if symbols and scope.signatures:
        forms.append(record(action={"enum": ["alias"]}, target={"enum": symbols}, text=text))
        forms.append(record(action={"enum": ["alias_keyword"]}, target={"enum": symbols}, parameter=text, text=text))
    return record(reason=text, edits={"type": "array", "items": {"anyOf": forms}, "minItems": 1, "maxItems": 1})
