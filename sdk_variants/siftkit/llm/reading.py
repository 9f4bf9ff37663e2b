"""The `extract` and `verify` primitives, which have the model read each hit and hold it to what the page says."""

import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, get_origin

from siftkit.concurrency import run_all, with_failures
from siftkit.hits import Hit, as_hit_list, as_values, content_of, field_of, require_field
from siftkit.llm.client import Model, as_document, ask_until_read, connect, find_json
from siftkit.llm.evidence import PageText, UnsupportedError
from siftkit.llm.figures import ids_and_versions
from siftkit.llm.schemas import Fields, Record, Schema, conform, layout, read_field, read_schema
from siftkit.snippets import snippet
from siftkit.templates import fill, placeholders
from siftkit.tracing import trace

_PAGE_CHARACTERS = 6000
_OVERLAP = 600
_MOST_PARTS = 40
_RECORDS = "records"
# These say where a page is from, and it need not repeat them.
_ABOUT_THE_PAGE = ("url", "site", "path", "date", "year", "source", "query")
# Models copy a page's quotation marks without escaping them. A reply that was cut short lacks the brace at the end.
_QUOTE, _VERDICT = (
    r'"quote"\s*:\s*"(?P<quote>(?:(?!"(?:quote|supported)"\s*:).)*)"',
    r'"supported"\s*:\s*(?P<yes>true|false)',
)
_UNESCAPED = [
    re.compile(rf"[^{{]*\{{\s*{first}\s*,\s*{second}\s*\}}[\s`]*", re.DOTALL)
    for first, second in ((_QUOTE, _VERDICT), (_VERDICT, _QUOTE))
]
_BROKEN = "the reply was cut short or malformed, so records may be missing"


def extract(hits: Iterable[Hit], schema: Schema | Sequence[Schema] | type, *, model: Model | None = None) -> list[Hit]:
    """Have a model add fields to each hit, with `quotes[field]` from its text that hold each value.

    A value that the text does not spell out, or only for another record, becomes None and is listed in `rejected`.
    A bool needs only a quote. A hit that fails gets None for its fields, and an `error`.

    Args:
        hits: The hits to read, concurrently.
        schema: Each field's type, choices or description: `{"year": int, "os": ["mac", "linux"], "by": "the finder"}`.
            In a list, as `[{"cve": str, "fix": str}]`, it gives a hit for each record of a page. A field may be such
            a list too.
        model: A name, or a function from a prompt to a reply; by default SIFTKIT_MODEL at OPENAI_BASE_URL.
    """
    pages, listed = _pages(hits), isinstance(schema, list) or get_origin(schema) is list
    each = read_field(_RECORDS, schema).fields if listed else None
    fields, ask = read_schema({_RECORDS: schema} if each else schema), connect(model)
    outcomes = run_all("extract", lambda hit: _read_fields(hit, fields, ask), pages, lambda hit: hit.get("url"))
    rows = [
        _merge(hit, record, each or fields) | ({"error": _BROKEN} if _is_broken(outcome) else {})
        for hit, outcome in zip(pages, outcomes, strict=True)
        for record in (outcome[_RECORDS] if each and not isinstance(outcome, Exception) else [outcome])
    ]
    rejected = [item for outcome in outcomes if isinstance(outcome, dict) for item in _rejected(outcome, fields)]
    if rejected:
        first = "{field}={value!r:.60}, as {reason}".format(**rejected[0])
        warnings.warn(
            f"extract: left out {len(rejected)} without evidence, such as {first}; see `rejected`", stacklevel=2
        )
    if broken := sum(map(_is_broken, outcomes)):
        warnings.warn(f"extract: for {broken} of {len(pages)} hits {_BROKEN}; see `error`", stacklevel=2)
    trace("extract", each or fields, {}, len(pages), with_failures(len(rows), outcomes))
    return rows


def _read_fields(hit: Hit, fields: Fields, ask: Callable[[str], str]) -> Record:
    task = (
        f"Reply with one JSON object of this shape.\n{layout(fields)}\n"
        "Each quote is one short passage, copied exactly from the document, that states the value. "
        "Each value is spelt as in its quote. Use null for what the document does not state."
    )
    page, text = PageText(content_of(hit)), hit.get("text") or ""
    # A list is whole only if all of the page is read.
    whole = any(field.is_list for field in fields.values())
    topic = " ".join([hit.get("query") or "", *(f"{name} {field.about}" for name, field in fields.items())])

    def read(reply: str) -> Any:
        answer = _answer(reply, fields)
        conform([answer], fields, page)
        return answer

    def reread(reply: str) -> Any:
        if _answer(reply, fields) is None and (answer := _whole_records(reply, fields)):
            return answer | {"error": _BROKEN}
        return read(reply)

    parts = _parts(text) if whole else [_best_part(text, topic)]
    answers = [ask_until_read(ask, _prompt(hit, part, task), read, reread) for part in parts]
    return conform(answers, fields, page) | ({"error": _BROKEN} if any(map(_is_broken, answers)) else {})


def _answer(reply: str, fields: Fields) -> Any:
    start = re.search(r'\{\s*"|\[\s*[{\]]', reply)
    # Only the outermost JSON counts, or a reply that was cut short would pass for its first record.
    answer = find_json(reply[start.start() :], "^") if start else None
    # Asked for one list, models often leave out the object around it.
    return dict.fromkeys(fields, answer) if isinstance(answer, list) and len(fields) == 1 else answer


def _whole_records(reply: str, fields: Fields) -> Record | None:
    """Return the records that have all their fields in a reply that is not JSON, if one list was asked for."""
    (name, field), *others = fields.items()
    if others or not field.fields:
        return None
    records: list[Record] = []
    # Small models leave out braces, so a record is taken to start where its first field does.
    for member in re.finditer(r'"([^"\n]+)"\s*:\s*(?=[{\["n])', reply):
        if member[1] == next(iter(field.fields)):
            records.append({})
        if records and member[1] in field.fields:
            with suppress(ValueError, RecursionError):
                records[-1].setdefault(member[1], json.JSONDecoder().raw_decode(reply, member.end())[0])
    whole = [record for record in records if len(record) == len(field.fields)]
    return {name: whole} if whole else None


def _is_broken(outcome: object) -> bool:
    return isinstance(outcome, dict) and outcome.get("error") == _BROKEN


def _rejected(record: Record, fields: Fields) -> list[Record]:
    inner = (_rejected(item, field.fields) for name, field in fields.items() if field.fields for item in record[name])
    return [*record.get("rejected", ()), *(item for items in inner for item in items)]


def verify(hits: Iterable[Hit], claim: str, *, model: Model | None = None) -> list[Hit]:
    """Have a model set `verified` on each hit: whether its text supports the claim, or None with an `error`.

    True comes with `quotes["verified"]` from the text. The claim's ids and versions must all be in the text, and one
    in the quote; if not, it is False, and `rejected` says why.

    Args:
        hits: The hits to read, concurrently.
        claim: A statement, with a hit's fields in braces: "{cve} is fixed in {fixed_in}".
        model: As for `extract`.
    """
    pages, ask = _pages(hits), connect(model)
    if not isinstance(claim, str) or not claim.strip():
        raise TypeError(f"claim must be a statement, such as '{{cve}} is fixed in {{fixed_in}}'; got {claim!r:.80}")
    for name in placeholders(claim):
        require_field(pages, name)
    outcomes = run_all("verify", lambda hit: _judge(hit, claim, ask), pages, lambda hit: hit.get("url"))
    checked = [_merge(hit, outcome, ["verified"]) for hit, outcome in zip(pages, outcomes, strict=True)]
    supported = sum(hit["verified"] is True for hit in checked)
    trace("verify", [claim], {}, len(pages), with_failures(f"{supported} verified", outcomes))
    return checked


def _judge(hit: Hit, claim: str, ask: Callable[[str], str]) -> Record:
    values = {name: [v for v in as_values(field_of(hit, name)) if v not in (None, "")] for name in placeholders(claim)}
    statement = fill(claim, {name: " and ".join(map(str, each)) or None for name, each in values.items()})
    # Words may be put another way, but ids and versions may not.
    filled = [value for name, each in values.items() if name not in _ABOUT_THE_PAGE for value in each]
    short = [value for value in filled if isinstance(value, str) and re.fullmatch(r"\S*\d\S*", value)]
    exact, page, quote = (
        short + ids_and_versions(" ".join([claim, *map(str, filled)])),
        PageText(content_of(hit)),
        None,
    )
    task = (
        f"Claim: {statement}\n\nDoes the document support the claim? Reply with one JSON object of this shape.\n"
        '{"quote": <the one short passage that decides it, copied exactly from the document, or null>, '
        '"supported": <true or false>}'
    )
    try:
        if missing := [value for value in exact if not page.has(value)]:
            raise UnsupportedError(f"{missing[0]} is not in the page")
        prompt = _prompt(hit, _best_part(hit.get("text") or "", statement), task)
        if (quote := ask_until_read(ask, prompt, _supporting_quote)) is None:
            return {"verified": False}
        return {"verified": True, "quotes": {"verified": page.support(quote, *exact)}}
    except UnsupportedError as fault:
        rejected = {"field": "verified", "value": statement, "quote": quote, "reason": str(fault)}
        return {"verified": False, "rejected": [rejected]}


def _supporting_quote(reply: str) -> str | None:
    """Return the quote of a yes, or None for a no."""
    # JSON inside a quote is the page's, and no verdict.
    inside = re.search(r'"quote"\s*:\s*"', reply)
    answer = find_json(reply, r'\{\s*"', before=inside.end() if inside else None)
    if answer is None and (found := next(filter(None, (shape.fullmatch(reply) for shape in _UNESCAPED)), None)):
        answer = {"quote": found["quote"], "supported": found["yes"] == "true"}
    match answer:
        case {"supported": True, "quote": str(quote)} if any(map(str.isalnum, quote)):
            return quote
        case {"supported": False}:
            return None
        case None if re.match(r"(?i)\W*(?:no|false)\b", reply):
            return None
    raise ValueError(f'the reply must be JSON with "supported", and with a "quote" if that is true; got {reply!r:.80}')


def _pages(hits: Iterable[Hit]) -> list[Hit]:
    pages = as_hit_list(hits)
    for hit in pages:
        rejected = as_values(hit.get("rejected", ()))
        if not isinstance(hit.get("quotes", {}), dict) or not all(isinstance(item, dict) for item in rejected):
            raise ValueError("evidence is kept in `quotes` and `rejected`, so rename the hits' own field of that name")
    return pages


def _best_part(text: str, topic: str) -> str:
    # A snippet loses the layout, so it is only for a page that is too long.
    return text if len(text) <= _PAGE_CHARACTERS else snippet(text, topic, _PAGE_CHARACTERS)


def _parts(text: str) -> list[str]:
    """Cut a page into parts that overlap. Each has the page's opening, which says what all its records share."""
    starts = range(0, max(1, len(text) - _OVERLAP), _PAGE_CHARACTERS - _OVERLAP)
    if len(starts) > _MOST_PARTS:
        raise ValueError(f"a page of {len(text):,} characters takes {len(starts)} calls; extract from its passages")
    return [(f"{text[:_OVERLAP]}\n...\n" if start else "") + text[start : start + _PAGE_CHARACTERS] for start in starts]


def _prompt(hit: Hit, text: str, task: str) -> str:
    page = "\n".join(str(part) for part in (hit.get("url"), hit.get("title"), text) if part)
    return f"{as_document(page)}\n\n{task}"


def _merge(hit: Hit, outcome: Record | Exception, names: Collection[str]) -> Hit:
    """Return the hit with these fields set. The evidence for its other fields stays."""
    new: Record = {**dict.fromkeys(names), "error": str(outcome)} if isinstance(outcome, Exception) else outcome
    # A second try that succeeds clears the error of the first.
    retried = all(name in hit and hit[name] is None for name in names)
    merged = {name: value for name, value in hit.items() if name != "rejected" and not (retried and name == "error")}
    quotes = {name: quote for name, quote in hit.get("quotes", {}).items() if name not in names}
    rejected = [item for item in hit.get("rejected", ()) if item.get("field") not in names] + new.get("rejected", [])
    return merged | new | {"quotes": quotes | new.get("quotes", {})} | ({"rejected": rejected} if rejected else {})
