"""How both formats of the report write numbers and shorten text."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from skilltune.review.report.redaction import Redactor
from skilltune.review.text import SPLIT_NAMES, counted, duration, price
from skilltune.verdict import effort_wording, passes_gate
from skilltune.verdict.headline import headline, verdict_details
from skilltune.verdict.wording import READ_SCRIPTS, describe_cut, describe_p_values, describe_stop, script_label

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


def signed_points(difference: float) -> str:
    return signed(100 * difference, ".1f")


def signed(number: float, form: str = ",") -> str:
    """A number with a plus or a true minus sign, and neither if it rounds to zero."""
    digits = format(abs(number), form)
    sign = "+" if number > 0 else "\N{MINUS SIGN}"
    return sign + digits if digits.strip("0.") else digits


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def abridged(text: str, most: int) -> str:
    """Shortens text by leaving out its middle, since an answer or an error comes last."""
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters left out …]\n{text[-(most // 2) :]}"


def template_environment(redact: Redactor, *, autoescape: bool) -> Environment:
    """Jinja's environment for the report's templates, with the filters that both formats use."""

    def line(text: str, most: int = 200) -> str:
        return shortened(redact(text), most)

    environment = Environment(
        loader=PackageLoader("skilltune.review.report"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "effort_change": lambda saving: f"{signed(-100 * saving, ',.0f')}%",
        "line": line,
        "number": "{:,.0f}".format,
        "percent": "{:.1%}".format,
        "points": signed_points,
        "price": price,
        "signed": signed,
    }
    environment.globals |= {
        "describe_cut": describe_cut,
        "describe_p_values": describe_p_values,
        "effort_wording": effort_wording,
        "read_scripts": READ_SCRIPTS,
        "script_label": script_label,
        "describe_stop": describe_stop,
        "headline": headline,
        "verdict_details": verdict_details,
        "passes_gate": passes_gate,
        "split_names": {split: name.capitalize() for split, name in SPLIT_NAMES.items()},
    }
    return environment


def generalised(message: str) -> str:
    """A message without its literals, numbers and addresses, so that like messages can be counted together."""
    general = _PARTICULAR.sub(lambda match: _MASKS.get(match.lastgroup or "", match[0]), _PLACE.sub("", message))
    return shortened(_ROW_OF_MASKS.sub(r"\1", general), MOST_CHARACTERS)
