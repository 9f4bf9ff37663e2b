"""Tells from the English around a path whether the skill means a file of its own."""

import re
from typing import NamedTuple

_REACH = 200  # characters
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s)|[\u3002\uff01\uff1f]|\|[ \t]*\n")  # or a table's row's
_SKILL = re.compile(
    r"""(?:\bthe\s+(?P<plain>[\w-]+)|[`*"](?P<marked>[\w:-]+)[`*"]+|\b(?P<joined>\w+(?:-\w+)+)"""
    r"""|\b(?P<pointed>another|other|that|sibling|related))\s+skill\b(?!\.md)"""
    r"""|\bskill\s+[`*"]+(?P<following>[\w:-]+)[`*"]""",
    re.I,
)
_THIS_SKILL = ("same", "current", "present", "whole", "full", "main")
_DOUBT_BEFORE = re.compile(
    r"\b(?:creat|generat|writ|sav|output|produc)\w*(?:(?: [\w']+){0,5} (?:to|as|at|into|called|named))?\W*$"
    r"|(?:\be\.g\.|\b(?:for example|such as|like)),?\W*$"
    r"|\b(?:your|their|its|(?:user|project|repo|repository)'s)(?: \w+)?\W*$",
    re.I,
)
_DOUBT_AFTER = re.compile(
    r"\W*(?:if (?:it exists|present|there is one)|(?:in|of|from) (?:your|their|the (?:user's|project|repo)))", re.I
)


class Sentence(NamedTuple):
    """What stands on either side of a path."""

    before: str
    after: str


def sentence_around(text: str, start: int, end: int) -> Sentence:
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return Sentence(_SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0])


def names_another_skill(text: str, own_name: str) -> bool:
    return any(found[found.lastindex or 0].lower() not in (own_name, *_THIS_SKILL) for found in _SKILL.finditer(text))


def may_be_absent(sentence: Sentence) -> bool:
    """Whether the file is yet to be made, is only an example, is optional, or is someone else's."""
    return bool(_DOUBT_BEFORE.search(sentence.before) or _DOUBT_AFTER.match(sentence.after))
