"""Security advisories as rows, and the built-in fields of `parse_fields` that they are read with."""

from siftkit.advisories.rows import load, unparsed
from siftkit.advisories.upgrades import fixed_by_upgrade

__all__ = ["load", "fixed_by_upgrade", "unparsed"]  # noqa: RUF022
