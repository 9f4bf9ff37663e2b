"""Takes the particulars out of a message, so that like messages become the same."""

import re

from skilltune.review.report.figures import one_line

MOST_CHARACTERS = 140

_PLACE = re.compile(r" \(<[^>]*>, line \d+\)")
_PARTICULAR = re.compile(
    r"""
      (?P<name> \b(?:name|named|argument:?|attribute|module)\ '[\w.]+' | '[\w.]+'\ object )  # what the mistake is
    | (?P<literal> (?<!\w) b? (?: '[^']*(?:'|$) | "[^"]*(?:"|$) ) )  # a long message ends in mid-quote
    | (?P<address> \b\w+://\S+ )
    | (?P<number> (?<![A-Za-z_\d]) (?: 0x[0-9a-f]+ | \d+(?:[.,]\d+)* ) )
    """,
    re.VERBOSE,
)
_MASKS = {"literal": "'…'", "address": "…", "number": "N"}
_ROW_OF_MASKS = re.compile(r"('…'|\bN)(?:, (?:'…'|N\b))+")


def masked(message: str) -> str:
    general = _PARTICULAR.sub(lambda match: _MASKS.get(match.lastgroup or "", match[0]), _PLACE.sub("", message))
    return one_line(_ROW_OF_MASKS.sub(r"\1", general), MOST_CHARACTERS)
