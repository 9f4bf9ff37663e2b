"""The pydantic base class and field types that the whole package shares."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Frozen(BaseModel):
    """An immutable record that refuses unknown fields: the base of the data that passes between layers."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Item = TypeVar("Item")
OneOrMany = Annotated[tuple[Item, ...], BeforeValidator(_listed)]
"""A list, where users may also write a single string."""
