"""The forms that a suite is saved in."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from skilltune.tasks.formats import json_suite, table_suite, yaml_suite
from skilltune.tasks.formats.row import Fields, LineError, Row

__all__ = ["LineError", "Row", "SuiteFormat", "format_of"]


class SuiteFormat(Protocol):
    """One form of suite, which is a module that reads it and adds to it."""

    def rows(self, text: str) -> Iterable[Row]:
        """Raises LineError."""

    def extended(self, text: str, fields: Fields, suffix: str) -> str:
        """The text with one more task at its end."""


def format_of(path: Path) -> SuiteFormat:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return yaml_suite
    return table_suite if suffix in (".csv", ".tsv", ".tab") else json_suite
