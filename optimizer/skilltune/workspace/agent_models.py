"""The models of [agent]: a name, or a list of names and of tables with settings of their own."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from skilltune.frozen import Frozen
from skilltune.models import Address, ModelSettings, Price, ReasoningEffort, full_name, is_handed_off
from skilltune.workspace.quantities import Count


def _as_tables(value: object) -> list[object]:
    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        if item == "" or not isinstance(item, str | dict | ModelSettings):
            raise ValueError(f"should be a model's name, or a list of names and tables, not {item!r:.60}")
    return [{"model": item} if isinstance(item, str) else item for item in items]


def _are_distinct(models: tuple[ModelSettings, ...]) -> tuple[ModelSettings, ...]:
    if not models:
        raise ValueError("the list names no model")
    for settings, times in Counter(each.model_copy(update={"model": full_name(each.model)}) for each in models).items():
        if times > 1:
            raise ValueError(f"{settings.model!r:.80} is listed {times} times with the same settings")
    return models


ModelList = Annotated[tuple[ModelSettings, ...], BeforeValidator(_as_tables), AfterValidator(_are_distinct)]


class ModelKeys(Frozen):
    """The settings that a section of the config gives to all of its models."""

    api_base: Address | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_reply_tokens: Count | None = None
    context_tokens: Count | None = None
    reasoning_effort: ReasoningEffort | None = None
    price: Price | None = None

    def applied_to(self, own: ModelSettings) -> ModelSettings:
        if is_handed_off(own.model):  # none of them reaches a worker, who is never without randomness
            return ModelSettings(model=own.model)
        unset = (key for key in ModelKeys.model_fields if getattr(own, key) is None)
        return own.model_copy(update={key: getattr(self, key) for key in unset})


def by_name(models: list[ModelSettings]) -> dict[str, ModelSettings]:
    return dict(zip(numbered(full_name(settings.model) for settings in models), models, strict=True))


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Makes names distinct: one that comes again, as at another address or temperature, gets a number."""
    times = Counter[str]()
    for name in names:
        times[name] += 1
        yield name if times[name] == 1 else f"{name} ({times[name]})"
