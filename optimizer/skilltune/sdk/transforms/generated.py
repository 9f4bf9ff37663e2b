"""Tells a generated file by its header."""

import re

_HEADER = re.compile(rb"""(?:\xef\xbb\xbf)?(?:\s*#[^\n]*|\s*[rRuU]?(\"\"\"|''').*?\1)*""", re.S)
_MARKER = re.compile(
    rb"@generated|do not (?:edit|modify)|don't (?:edit|modify)"
    rb"|^\W*(?:(?:note|warning)\W+)?(?:(?:this )?(?:file|code|module|class) (?:is |was |has been )?)?"
    rb"(?:(?:auto|automatically|machine)[- ]?generated\b|generated (?:by|from|with|using|automatically|code)\b)",
    re.I | re.M,
)


def is_generated(source: bytes) -> bool:
    """Whether the comments or the docstring above a file's first line of code say that it is generated."""
    header = _HEADER.match(source)
    return bool(header and _MARKER.search(header[0]))
