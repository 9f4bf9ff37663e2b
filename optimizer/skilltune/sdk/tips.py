"""Finds and writes a docstring's tips: short examples and notes, which say the most for their length."""

import re
import textwrap

LONGEST_TIP = 800  # characters

_TIP = re.compile(r"\n\n(?:Examples?::?(?:\n+[ \t]+\S.*)+|Note: .+(?:\n.+)*)")
_WRITTEN_IN_REST = re.compile(r"(?m)^(?::(?:param|returns?|raises)\b|-{3,}$)|``|:\w+:`")


def split_tips(docstring: str) -> tuple[str, str]:
    """Splits a docstring into the rest and its tips."""
    tips = [tip for tip in _TIP.findall(f"\n\n{docstring}") if len(tip) <= LONGEST_TIP]
    rest = _TIP.sub(lambda tip: "" if tip[0] in tips else tip[0], f"\n\n{docstring}")
    return rest.strip(), "".join(tips).strip()


def as_example(code: str, docstring: str) -> str:
    """Formats code as an example, in the style of the docstring that it will end."""
    heading = "Example::\n" if _WRITTEN_IN_REST.search(docstring) else "Example:"
    return f"{heading}\n{textwrap.indent(code, '    ')}"


def as_note(sentence: str) -> str:
    return textwrap.fill(f"Note: {sentence}", 72, break_long_words=False, break_on_hyphens=False)
