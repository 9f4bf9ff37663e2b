"""How both formats write numbers and shorten text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from skilltune.review.report.redaction import Redactor
from skilltune.review.text import SPLIT_NAMES, counted, duration, price
from skilltune.verdict import passes_gate
from skilltune.verdict.headline import headline, verdict_details
from skilltune.verdict.wording import describe_cut, describe_stop


def points(difference: float) -> str:
    return signed(100 * difference, ".1f")


def signed(number: float, form: str = ",") -> str:
    """With a true minus sign, and none at all for what rounds to zero."""
    digits = format(abs(number), form)
    sign = "+" if number > 0 else "\N{MINUS SIGN}"
    return sign + digits if digits.strip("0.") else digits


def one_line(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def abridged(text: str, most: int) -> str:
    """Keeps both ends, since an answer or an error comes last."""
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters left out …]\n{text[-(most // 2) :]}"


def templates(redact: Redactor, *, autoescape: bool) -> Environment:
    def line(text: str, most: int = 200) -> str:
        return one_line(redact(text), most)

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
        "line": line,
        "number": "{:,.0f}".format,
        "percent": "{:.1%}".format,
        "points": points,
        "price": price,
        "signed": signed,
    }
    environment.globals |= {
        "describe_cut": describe_cut,
        "describe_stop": describe_stop,
        "headline": headline,
        "verdict_details": verdict_details,
        "passes_gate": passes_gate,
        "split_names": {split: name.capitalize() for split, name in SPLIT_NAMES.items()},
    }
    return environment
