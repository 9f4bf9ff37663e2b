"""Turns documentation and values into plain words."""

import re
from collections.abc import Iterable

from pydantic import JsonValue

_LONGEST = 220
_FORMS = {
    "table": "a dict from each column's name to the list of its values",
    "text": "the result as a string",
    "set": "a list, in any order",
    "date": "a date",
    "time": "a time",
    "datetime": "a datetime",
    "timedelta": "a timedelta",
}
_KINDS = {bool: "boolean", int: "whole number", float: "number", str: "string", list: "list", dict: "dict"}
# Such a sentence points at other code, and says nothing by itself.
_POINTER = re.compile(
    r"(?i):\w+:`|>>>|\w\(|deprecated|\b(alias|equivalent|same as|similar to|variant|version of|see)\b|^like\b"
)


def request_in(doc: str) -> str | None:
    """A docstring's first sentence as an instruction, or None if it would not do as one."""
    sentence = _first_sentence(doc)
    if _POINTER.search(sentence) or not len(sentence.split()) >= 3 or len(sentence) > _LONGEST:
        return None
    verb, _, rest = _unmarked(sentence).partition(" ")
    if re.fullmatch(r"[A-Z][a-z]+[^siu]s", verb) and not rest.startswith(("of ", "are ", "that ")):
        verb = re.sub(r"(?<=ss|sh|ch)es$|s$", "", re.sub(r"ies$", "y", verb))
    verb = "Get" if verb in ("Return", "Yield") else verb
    return f"{verb[:1].upper()}{verb[1:]} {rest.rstrip('.:, ')}."


def remark_in(prose: str, doc: str, keywords: Iterable[str]) -> str | None:
    """The prose before an example, if it explains a keyword of the call and quotes no data, which will change."""
    sentence = _first_sentence(prose)
    explains = any(re.search(rf"[`*]{re.escape(keyword)}\b", sentence) for keyword in keywords)
    if not explains or _POINTER.search(sentence) or re.search(r"[\d=]|---", sentence) or len(sentence) > _LONGEST:
        return None
    return None if sentence == _first_sentence(doc) else f"{_unmarked(sentence).rstrip('.:, ')}."


def form_of(answer: JsonValue, form: str) -> str:
    if form in _FORMS:
        return _FORMS[form]
    kind = f"a {_KINDS.get(type(answer), 'value')}"
    items = {_KINDS.get(type(item)) for item in answer if item is not None} if isinstance(answer, list) else set()
    return f"{kind} of {items.pop()}s" if len(items) == 1 else kind


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _first_sentence(text: str) -> str:
    paragraph = " ".join(re.split(r"\n\s*\n|\n\s*(?=:\w+[ :]|>>>)", text.strip())[0].split())
    return re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=\.) (?=[A-Z*`])", paragraph)[0]


def _unmarked(text: str) -> str:
    plain = re.sub(r"`+|(?<!\w)\*+(?=\w)|(?<=\w)\*+(?!\w)", "", text)
    return re.sub(r"(?<=[a-z])_(?=[a-z])", " ", plain)
