"""The form of `reflect`'s replies."""

from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from skilltune.errors import UnusableEditError
from skilltune.models.json_replies import json_in
from skilltune.sdk.transforms import ApiChange
from skilltune.workspace import Scope

MOST_CHANGES = 3

# The field of each change that takes a step's text.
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


class Step(BaseModel):
    action: Literal[
        "add",
        "rewrite",
        "drop",
        "description",
        "docstring",
        "alias",
        "rename",
        "alias_keyword",
        "rename_keyword",
        "export",
        "one_or_many",
        "default",
        "annotate",
        "point_to",
    ]
    target: str = ""
    parameter: str | None = None
    text: str = ""


class Proposal(BaseModel):
    reason: str = Field(min_length=1)
    edits: list[Step] = Field(min_length=1, max_length=MOST_CHANGES)


def api_change(step: Step, symbol: str) -> ApiChange:
    fields = {"kind": step.action, "symbol": symbol, API_FIELDS[step.action]: step.text.strip()}
    try:
        return TypeAdapter(ApiChange).validate_python(
            fields | ({"parameter": step.parameter} if step.parameter else {})
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise UnusableEditError(f"its {step.action} is unusable: {first['loc'][-1]}: {first['msg']}") from None


def parse_reply(reply: str) -> Proposal:
    """Takes the last JSON object that fits, whatever prose or fence surrounds it."""
    problem = ""
    for found in reversed([value for value in json_in(reply, nested=True) if isinstance(value, dict)]):
        try:
            return Proposal.model_validate(found)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] != "missing" or not problem:
                problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if not problem:
        problem = "its JSON is broken or cut short" if "{" in reply else "it holds no JSON object"
    raise UnusableEditError(f"the reply is unusable: {problem}")


def reply_schema(blocks: list[str], symbols: list[str], scope: Scope) -> dict[str, Any]:
    """For a small local model, which keeps to the format only when it must, and can manage one edit at a time."""

    def record(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    text = {"type": "string"}
    steps = []
    if scope.skill or not symbols:
        steps.append(record(action={"enum": ["add", "rewrite", "drop"]}, target={"enum": blocks or [""]}, text=text))
    if scope.description:
        steps.append(record(action={"enum": ["description"]}, text=text))
    if symbols and scope.docstrings:
        steps.append(record(action={"enum": ["docstring"]}, target={"enum": symbols}, text=text))
    if symbols and scope.signatures:
        steps.append(record(action={"enum": ["alias"]}, target={"enum": symbols}, text=text))
        steps.append(
            record(action={"enum": ["alias_keyword", "default"]}, target={"enum": symbols}, parameter=text, text=text)
        )
    return record(reason=text, edits={"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": 1})
