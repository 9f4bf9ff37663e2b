"""The kinds of number that skilltune.toml takes."""

from typing import Annotated

from pydantic import BeforeValidator, Field


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_switch)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
