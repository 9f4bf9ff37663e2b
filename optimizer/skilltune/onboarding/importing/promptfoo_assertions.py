"""Spells promptfoo's assertions in Python, with the meanings that promptfoo gives them."""

import csv
import re
import textwrap
import zlib
from typing import Any

from skilltune.onboarding.importing.cases import CannotCarryError
from skilltune.onboarding.importing.conditions import Conditions, python_regex
from skilltune.user_files import note

_JUDGED = ("llm-rubric", "model-graded-closedqa")
_OF_EFFORT = ("cost", "latency")
_KEYS_READ = {"type", "value", "threshold", "weight", "metric", "config", "provider"}
_TYPE_IN_A_CELL = re.compile(r"(?s)(?P<type>[a-z][a-z0-9-]*)(?:\((?P<threshold>[\d.]+)\))?(?::(?P<value>.*))?")
# Enough of promptfoo's types to tell one in a cell from an answer such as "note: this".
_TYPES = re.compile(
    r"(not-)?(i?contains|is|equals|regex|starts-with|python|javascript|ruby|fn|eval|file|grade|llm-rubric|model-graded"
    r"|similar|factuality|g-eval|cost|latency|levenshtein|rouge|bleu|gleu|meteor|perplexity|classifier|moderation"
    r"|answer-relevance|context|conversation|webhook|word-count|finish-reason|guardrails|pi|trace|trajectory|tool-call"
    r"|skill-used|search-rubric|agent-rubric|select-best|max-score)(-[a-z0-9-]+)?"
)
_PARSE = """\
def parsed(text):
    try:
        return [json.dumps(json.loads(text, parse_int=float), sort_keys=True, allow_nan=False)]
    except ValueError:
        return []"""
_PASSES = """\
def passes(result, threshold):
    if isinstance(result, str):
        result = json.loads(result if result.startswith("{") else result.lower())
    if isinstance(result, dict):
        return result.get("pass", result.get("pass_")) is True and (threshold is None or result["score"] >= threshold)
    return result if isinstance(result, bool) else result > 0 if threshold is None else result >= threshold"""


def add_assertion(conditions: Conditions, assertion: dict[str, Any], context: dict[str, Any]) -> None:
    """Adds an assertion whose value has been filled in. `context` is what one in Python is given."""
    written, value = str(assertion.get("type")), assertion["value"]
    kind = written.removeprefix("not-")
    if kind in _OF_EFFORT:
        note(f"{kind!r} assertions are not carried over; a run measures effort itself")
        return
    if (weight := assertion.get("weight", 1)) != 1:
        note("weights are not carried over: an assertion of weight 0 is dropped, and every other must hold")
        if weight == 0:
            return
    if written in _JUDGED and "threshold" not in assertion and isinstance(value, str) and value.strip():
        conditions.rubric.append(value)
    elif kind in _JUDGED:
        raise CannotCarryError(f"its {written!r} is not a plain criterion, which the judge finds met or not")
    else:
        test, *helpers = _in_python(kind, value, assertion, context)
        conditions.on_reply += [helper for helper in helpers if helper not in conditions.on_reply]
        conditions.on_reply.append(f"assert {test}" if kind == written else f"assert not ({test})")
    if others := sorted(assertion.keys() - _KEYS_READ):
        raise CannotCarryError(f"its {written!r} assertion has {others[0]!r:.60}, which no task can express")


def assertion_in_cell(cell: str) -> dict[str, Any]:
    """An assertion as a CSV file spells it: "contains: text", or the expected text alone."""
    found = _TYPE_IN_A_CELL.fullmatch(cell)
    if not found or not _TYPES.fullmatch(found["type"]):
        return {"type": "equals", "value": cell}
    threshold = {"threshold": found["threshold"]} if found["threshold"] else {}
    kind = "llm-rubric" if found["type"] == "grade" else found["type"]
    return {"type": kind, "value": found["value"] and found["value"].strip()} | threshold


def as_text(value: Any) -> str:
    """A value as JavaScript prints it."""
    if isinstance(value, dict):
        raise CannotCarryError("it uses an object as text")
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _in_python(kind: str, value: Any, assertion: dict[str, Any], context: dict[str, Any]) -> tuple[str, ...]:
    """An expression that is true if the assertion holds of `output`, then the definitions that it needs."""
    if kind == "is-json":
        if value:
            raise CannotCarryError("its 'is-json' assertion has a schema")
        return "parsed(output)", _PARSE
    if not re.fullmatch(r"i?contains(-all|-any)?|equals|starts-with|regex|python", kind):
        threshold = " with a threshold" * (kind == "assert-set")
        raise CannotCarryError(f"it has an assertion of type {kind!r:.60}{threshold}, which no task can express")
    if value in (None, "", []):
        raise CannotCarryError(f"its {kind!r} assertion has no value")
    if kind == "python":
        return _python_function(as_text(value), assertion, context)
    if kind == "equals" and isinstance(value, dict | list):
        return f"parsed(output) == parsed(json.dumps({value!r}))", _PARSE
    if kind == "equals":
        return (f"output == {as_text(value)!r}",)
    if kind == "starts-with":
        return (f"output.startswith({as_text(value)!r})",)
    if kind == "regex":
        return (f"re.search({python_regex(as_text(value))!r}, output)",)
    lower, quantifier = ".lower()" * kind.startswith("i"), kind.partition("-")[2]
    if not quantifier:
        return (f"{as_text(value)!r}{lower} in output{lower}",)
    parts = list(map(as_text, value)) if isinstance(value, list) else _comma_separated(as_text(value))
    return (f"{quantifier}(part{lower} in output{lower} for part in {parts!r})",)


def _python_function(code: str, assertion: dict[str, Any], context: dict[str, Any]) -> tuple[str, ...]:
    if used := re.search(r"""context(?:\[|\.get\()['"](?!(?:vars|prompt|config)['"])(\w+)""", code):
        raise CannotCarryError(f"its Python assertion reads {used[1]!r}, which only promptfoo can give")
    if not isinstance(threshold := assertion.get("threshold"), int | float | None):
        raise CannotCarryError(f"the threshold {threshold!r:.40} is not a number")
    body = textwrap.indent(code.rstrip(), "    ") if "\n" in code else f"    return {code}"
    name = f"assertion_{zlib.crc32(code.encode(errors='replace')):08x}"
    given = context | {"config": assertion.get("config", {})} if "context" in code else {}
    function = f"def {name}(output, context):\n    import math\n{body}"
    return f"passes({name}(output, {given!r}), {threshold!r})", _PASSES, function


def _comma_separated(text: str) -> list[str]:
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row if cell.strip()]
