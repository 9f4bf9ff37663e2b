"""The JSON in which documents and saved results are kept."""

import json
from collections.abc import Mapping
from datetime import date, time


def _plain(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r:.80} cannot be kept; use strings, numbers, dates, lists and dicts")


to_json = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
