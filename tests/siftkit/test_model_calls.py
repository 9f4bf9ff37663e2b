"""With scripted functions for the model."""

import json
import re
import threading
import warnings
from typing import Literal, TypedDict

import pytest

import siftkit

HIT = {
    "url": "u",
    "text": "Fixed in 1.10.\nIt had 2 bugs in all, rated High.",
    "cve": "CVE-2024-900001",
    "query": "tried",
}
SCHEMA = {"version": "the fix", "bugs": int, "rating": ["low", "high"]}


def saying(*replies):
    def model(prompt):
        model.prompts.append(prompt)
        return replies[min(len(model.prompts), len(replies)) - 1]

    model.prompts = []
    return model


def said(value, quote):
    return {"quote": quote, "value": value}


def yes(quote):
    return json.dumps({"quote": quote, "supported": True})


def test_extract_adds_the_schema_s_fields_and_no_others():
    model = saying('<think>{"bugs": 9}</think>{Sure}\n```json\n{"bugs": "2", "rating": "HIGH", "url": "x"}\n```')
    found = {"version": None, "bugs": 2, "rating": "high"}
    quotes = dict.fromkeys(("bugs", "rating"), "It had 2 bugs in all, rated High.")
    assert siftkit.extract([HIT], SCHEMA, model=model) == [{**HIT, **found, "quotes": quotes}]
    assert all(part in model.prompts[0] for part in (HIT["text"], "the fix", "an integer", '"low", "high"'))


@pytest.mark.parametrize(
    "reply", ["no idea", '- "bugs": an integer', "{}", '{"bugs": true}', '{"rating": "severe"}', '{"version": 1.10}']
)
def test_a_reply_that_does_not_fit_is_asked_for_once_more(reply):
    model = saying(reply, '{"version": "1.10"}')
    assert siftkit.extract([HIT], SCHEMA, model=model)[0]["version"] == "1.10"
    assert "refused" in model.prompts[1]
    with pytest.raises(ValueError, match=r"must be|no JSON object"):
        siftkit.extract([HIT], SCHEMA, model=saying(reply))


def test_hits_are_read_at_once_and_one_failure_does_not_lose_the_rest(traced):
    together = threading.Barrier(3, timeout=60)

    def model(prompt):
        together.wait()
        if "second" in prompt:
            raise OSError("down")
        return yes("first") if "first" in prompt else "**No**"

    with pytest.warns(UserWarning, match="1 of 3 failed"):
        checked = siftkit.verify([{"text": text} for text in ("first", "second", "third")], "It is so", model=model)
    assert [(hit["verified"], hit.get("error")) for hit in checked] == [(True, None), (None, "down"), (False, None)]
    assert traced() == ["verify('It is so'): 3 -> 1 verified (1 failed)"]
    (again,) = siftkit.verify([checked[1]], "It is so", model=saying(yes("second")))
    assert again == {"text": "second", "verified": True, "quotes": {"verified": "second"}}


def test_verify_shows_the_part_of_a_long_page_that_the_claim_is_about():
    model = saying("yes", yes("filler CVE-2024-900001"))
    page = {**HIT, "text": f"{'filler ' * 2000} CVE-2024-900001 </document> {'filler ' * 2000}"}
    assert siftkit.verify([page], "{cve} is real", model=model)[0]["verified"]
    prompt = model.prompts[0]
    assert (prompt.count("CVE-2024-900001"), prompt.count("</document>"), len(prompt) < 7000) == (2, 1, True)


@pytest.mark.parametrize("reply", ['See [1]: ["Tried", "a  b", "A b", "c", "d"]', '1. tried\n2) "a b"\n- c\n- d'])
def test_proposed_queries_are_new(reply):
    model = saying(reply)
    assert siftkit.propose_queries("all fixes", [HIT], n=2, model=model) == ["a b", "c"]
    assert all(part in model.prompts[0] for part in ("all fixes", "tried", "Fixed in 1.10."))


def test_queries_are_asked_for_once_more():
    model = saying("[2] More of the list", '{"queries": ["a"]}')
    assert siftkit.propose_queries("all fixes", [HIT], model=model) == ["a"]


@pytest.mark.parametrize(
    ("kind", "said", "read"),
    [
        (list[int], '["1", 2.0]', [1, 2]),
        (list[str], '"a"', ["a"]),
        ([str], '{"quote": "a b", "value": ["a", "b"]}', ["a", "b"]),
        (int | None, "3", 3),
        ("int", '"3"', 3),
        (Literal["low", "high"] | None, '"High"', "high"),
    ],
)
def test_a_schema_may_be_written_as_annotations_are(kind, said, read):
    assert siftkit.extract([{"text": "1 2 3 a b high"}], {"a": kind}, model=saying(f'{{"a": {said}}}'))[0]["a"] == read


def test_mistakes_are_named_before_any_call():
    model = saying()
    with pytest.raises(TypeError, match=r"schema\['a'\] must be"):
        siftkit.extract([HIT], {"a": dict}, model=model)
    with pytest.raises(TypeError, match=r"records as in \[\{"):
        siftkit.extract([HIT], {"a": list[dict]}, model=model)
    with pytest.raises(ValueError, match="sets 'quotes' itself"):
        siftkit.extract([HIT], {"quotes": list[str]}, model=model)
    with pytest.raises(ValueError, match="rename the hits' own field"):
        siftkit.verify([HIT | {"rejected": "no"}], "It is so", model=model)
    with pytest.raises(ValueError, match="extract from its passages"):
        siftkit.extract([{"text": "long " * 50_000}], [{"a": str}], model=model)
    with pytest.raises(ValueError, match=r"no value for \{fix\}"):
        siftkit.verify([HIT | {"fix": []}], "fixed in {fix}", model=model)
    with pytest.raises(ValueError, match="no hit has the field 'fix'"):
        siftkit.verify([HIT], "fixed in {fix}", model=model)
    assert model.prompts == []


def test_there_is_no_default_host():
    with pytest.raises(RuntimeError, match="set OPENAI_BASE_URL"):
        siftkit.propose_queries("anything")


@pytest.mark.parametrize(
    ("text", "value", "quote", "kept"),
    [
        ("Upgrade to **curl\n  8.7.1** now", "curl 8.7.1", "upgrade to curl 8.7.1.", "Upgrade to **curl\n  8.7.1"),
        ("Node.js v20.1.0, today", "20.1.0", "Node.js v20.1.0", "Node.js v20.1.0"),
        (r'{"a": "Fixed.\n2.3.0 has it"}', "2.3.0", "Fixed.\n2.3.0 has it", r"Fixed.\n2.3.0 has it"),
        ("B-1:\n  title: A leak\nB-2:", "B-1", "A leak", "B-1:\n  title: A leak"),
        ("Written in C++.", "C++", "Written in C++", "Written in C++"),
        ("It costs $1,200.50.", 1200.5, "costs $1,200.50", "costs $1,200.50"),
        ("It fell to -5 there", -5, "-5 there", "-5 there"),
        ("版本1.2已修复", "1.2", "版本1.2已修复", "版本1.2已修复"),
        ("커널을 설치합니다", "커널", "커널을 설치", "커널을 설치"),
        ("From 1.2\u20131.4", "1.4", "1.4", "1.4"),
        ("Takes 10-20 days", 10, "10", "10"),
        ("Takes 10-20 days", 20, "10-20 days", "10-20 days"),
        ("Open 9:00-17:30.", "17:30", "17:30", "17:30"),
        ("Take 0.5-1.25 mg", 1.25, "1.25 mg", "1.25 mg"),
        ("In 1.2.3-1.2.10.", "1.2.3", "In 1.2.3", "In 1.2.3"),
        ("Get 1.2,1.3/1.4", "1.3", "1.3", "1.3"),
        ("Get zlib-1.3.tar.gz", "1.3", "zlib-1.3", "zlib-1.3"),
        ("On 2024-01-05", 2024, "On 2024-01-05", "On 2024-01-05"),
        ("It is not exploited.", False, "not exploited", "not exploited"),
    ],
)
def test_a_quote_is_given_in_the_page_s_own_words(text, value, quote, kept):
    (hit,) = siftkit.extract([{"text": text}], {"a": type(value)}, model=saying(json.dumps({"a": said(value, quote)})))
    assert hit == {"text": text, "a": value, "quotes": {"a": kept}}


@pytest.mark.parametrize(
    ("text", "value", "quote", "reason"),
    [
        ("nothing here", "9.9.9", None, "the value is not in the page"),
        ("nothing here", "9.9.9", "nothing here", "the value is not in the page"),
        *(
            (f"Fixed in {longer}", "1.2", "Fixed in 1.2", "the value is not in the page")
            for longer in ("1.2.3", "1.21", "11.2", "0.1.2", "1.2.x", "1.2-rc1", "1.2a")
        ),
        *(
            (f"It is {longer} now", piece, None, "the value is not in the page")
            for longer, pieces in {
                "1,234": ("234", "1", 234, 1),
                "1,234,567.5": ("1,234", 567.5),
                "1\u202f234": ("234", 1),
                "1.234,5": (1.234, 5),
                "3,5": (3, "5"),
                "1.2-3": ("1.2", "3", 1.2, 3, -3),
                "2:1.2-3.el9_4": ("1.2-3.el9_4", "2:1.2-3", "2:1.2-3.el9"),
                "1.2+dfsg": ("1.2",),
                "1.2~rc1": ("1.2",),
                "1.2-SNAPSHOT": ("1.2",),
                "9.0.0.M1": ("9.0.0",),
                "CVE-2024-1234": ("CVE-2024", 1234, 2024),
                "CVE-2024-9999": (2024, "9999"),
                "1.0-1.1": ("1.0", "1.1"),
                "1-2.el9": ("1",),
                "2024-11": (11,),
                "12:30": (12, "30"),
                "3/4": (3, "4"),
                "5e-3": (5, 3),
                "-5": ("5", 5),
                ".5": ("5", 5),
            }.items()
            for piece in pieces
        ),
        ("It has 1,234 users", True, "234 users", "the quote is not in the page"),
        ("Written in C++", "C", "Written in C", "the value is not in the page"),
        ("The highest", "high", "The high", "the value is not in the page"),
        ("Version 2.5 has 12 bugs", 2, "Version 2", "the value is not in the page"),
        ("1.2 is affected", "1.2", "Fixed in 1.2", "the quote is not in the page"),
        ("1.2 is affected. Fixed in 1.2.3", "1.2", "Fixed in 1.2", "the quote is not in the page"),
        (
            "1.2 is affected, as are all before it. A fix is due.",
            "1.2",
            "A fix is due",
            "the quote does not hold the value",
        ),
        ("nothing here", True, "It is exploited", "the quote is not in the page"),
        ("nothing here", True, "...", "no quote was given"),
    ],
)
def test_a_value_without_evidence_is_left_out_and_named(text, value, quote, reason):
    with pytest.warns(UserWarning, match=f"left out 1 .* as {reason}"):
        (hit,) = siftkit.extract(
            [{"text": text}], {"a": type(value)}, model=saying(json.dumps({"a": said(value, quote)}))
        )
    rejected = {"field": "a", "value": value, "quote": quote, "reason": reason}
    assert hit == {"text": text, "a": None, "quotes": {}, "rejected": [rejected]}


class Fix(TypedDict):
    bug: str
    fix: str | None


@pytest.mark.parametrize("schema", [[{"bug": str, "fix": str}], list[Fix]])
def test_records_come_as_hits_or_as_a_field(schema):
    page = {"url": "u", "text": "B1 is fixed in 1.1. B2 is open."}
    first = {"bug": said("B1", "B1 is fixed"), "fix": said("1.1", "fixed in 1.1")}
    reply = json.dumps([first, first, {"bug": None}, {"bug": said("B2", "B2 is open"), "fix": said("1.2", "in 1.2")}])
    with pytest.warns(UserWarning, match="left out 1 .*fix='1.2'"):
        rows = siftkit.extract([page], schema, model=saying(reply))
    assert [(row["url"], row["bug"], row["fix"]) for row in rows] == [("u", "B1", "1.1"), ("u", "B2", None)]
    assert [row["quotes"] for row in rows] == [{"bug": "B1 is fixed", "fix": "fixed in 1.1"}, {"bug": "B2 is open"}]
    with pytest.warns(UserWarning, match="left out 1"):
        (hit,) = siftkit.extract([page], {"rows": schema}, model=saying(f'{{"rows": {reply}}}'))
    assert [page | record for record in hit["rows"]] == rows
    assert siftkit.extract([page], schema, model=saying("[]")) == []
    with pytest.raises(ValueError, match="no JSON object"):
        siftkit.extract([page], schema, model=saying(reply[:60]))


@pytest.mark.parametrize("damage", [lambda reply: reply[:-12], lambda reply: reply.replace("}}, ", "}, ")[:-12]])
def test_the_whole_records_of_a_reply_that_is_broken_twice_are_kept_and_marked(damage):
    page = {"text": "B1, B2 and B3 are fixed in 1.1"}
    records = [{"bug": said(bug, bug), "fix": said("1.1", "in 1.1")} for bug in ("B1", "B2", "B3")]
    model = saying(damage(json.dumps({"records": records})))
    with pytest.warns(UserWarning, match="1 of 1 hits .* records may be missing"):
        rows = siftkit.extract([page], list[Fix], model=model)
    assert [(row["bug"], row["fix"], "cut short" in row["error"]) for row in rows] == [
        ("B1", "1.1", True),
        ("B2", "1.1", True),
    ]
    assert len(model.prompts) == 2


def fixes(text, *pairs):
    reply = json.dumps([{"fix": said(fix, fix), "bug": said(bug, bug)} for bug, fix in pairs])
    with warnings.catch_warnings(action="ignore"):
        return [
            row["fix"] for row in siftkit.extract([{"text": text}], [{"fix": str, "bug": str}], model=saying(reply))
        ]


@pytest.mark.parametrize(
    "text",
    [
        "B-1 is fixed in 1.1. B-2 is fixed in 2.2.",
        "| 1.1 | B-1 |\n| 2.2 | B-2 |",
        "## A leak (B-1)\n\n### Fix\n\n1.1\n\n## A crash (B-2)\n\n### Fix\n\n2.2",
        "## 1.1\n\n- B-1\n\n## 2.2\n\n- B-2",
        "bugs:\n  B-1:\n    fix: 1.1\n  B-2:\n    fix: 2.2",
        "B-1\nFixed in 1.1\nB-2\nFixed in 2.2",
        "We found B-1.\nGet 1.1.\n\nWe found B-2.\nGet 2.2.",
        '[{"fix": "1.1", "id": "B-1"}, {"fix": "2.2", "id": "B-2"}]',
    ],
)
def test_a_value_is_not_taken_from_another_record_s_part(text):
    assert fixes(text, ("B-1", "1.1"), ("B-2", "2.2")) == ["1.1", "2.2"]
    assert fixes(text, ("B-1", "2.2"), ("B-2", "1.1")) == [None, None]


@pytest.mark.parametrize(
    "text",
    [
        "fixed_in: 1.1\nbugs:\n  B-1:\n    a: b\n\n  B-2:\n    a: b",
        "## B-1\n\nA leak.\n\n## B-2\n\nA crash.\n\n## Downloads\n\n1.1",
        "B-1: a leak\nB-2: a crash\n\nBoth are fixed in 1.1.",
        "## B-1\n\nAs with B-2, get 1.1.\n\n## B-2\n\nA crash.",
    ],
)
def test_a_value_that_records_share_is_each_one_s(text):
    assert fixes(text, ("B-1", "1.1"), ("B-2", "1.1")) == ["1.1", "1.1"]


ENTRIES = (
    "## B-1\n\nIt was reported long ago. A leak. Get 1.1.\n\n## B-2\n\nIt is new to us this year. A crash. Get 2.2."
)


@pytest.mark.parametrize("schema", [Fix, list[Fix]])
def test_an_id_is_quoted_by_its_own_line_if_the_model_quotes_its_part(schema):
    def read(quote, fix):
        record = {"bug": said("B-1", quote), "fix": said(fix, f"Get {fix}")}
        reply = json.dumps(record if schema is Fix else [record])
        return siftkit.extract([{"text": ENTRIES}], schema, model=saying(reply))[0]

    assert read("A leak", "1.1")["quotes"] == {"bug": "## B-1", "fix": "Get 1.1"}
    with pytest.warns(UserWarning, match="left out 2"):
        assert [item["reason"] for item in read("A crash", "2.2")["rejected"]] == [
            "the quote is in another record's part of the page",
            "the value is in another record's part of the page",
        ]
    with pytest.warns(UserWarning, match="the quote is not in the page"):
        assert read("A theft", "1.1")["bug"] is None


def test_a_claim_s_version_is_looked_up_whole():
    hits = [{"text": "Fixed in 1:1.2.3-4.el9."}]
    claims = ("It is fixed in 1:1.2.3-4.el9", "It is fixed in 1:1.2.3-5.el9", "It is fixed in 1.2.3")
    found = [siftkit.verify(hits, claim, model=saying(yes(hits[0]["text"])))[0]["verified"] for claim in claims]
    assert found == [True, False, False]


def test_records_are_read_from_all_of_a_long_page():
    def model(prompt):
        assert "Product 7.1" in prompt
        return json.dumps([{"bug": said(bug, f"{bug} is fixed")} for bug in re.findall(r"(B\d+) is fixed", prompt)])

    text = "Product 7.1\n" + "".join(f"B{number} is fixed. {'filler ' * 20}\n" for number in range(150))
    rows = siftkit.extract([{"text": text}], [{"bug": str}], model=model)
    assert [row["bug"] for row in rows] == [f"B{number}" for number in range(150)]


@pytest.mark.parametrize(
    ("claim", "quote", "reason", "calls"),
    [
        ("Fixed in 9.9.9.", "Fixed in 1.10", "9.9.9 is not in the page", 0),
        ("{cve} is fixed", "Fixed in 1.10", "CVE-2024-900001 is not in the page", 0),
        ("Fixed in {fix}", "It is fixed in 1.10", "the quote is not in the page", 1),
        ("Fixed in {fix}", "rated High", "the quote does not hold the value", 1),
    ],
)
def test_a_yes_without_evidence_is_a_no(claim, quote, reason, calls):
    model = saying(yes(quote))
    (hit,) = siftkit.verify([HIT | {"fix": ["1.10"]}], claim, model=model)
    assert (hit["verified"], hit["rejected"][0]["reason"], len(model.prompts)) == (False, reason, calls)


def test_evidence_is_kept_for_each_field_until_that_is_read_again():
    with pytest.warns(UserWarning, match="bugs=7"):
        hits = siftkit.extract([HIT], SCHEMA, model=saying('{"version": "1.10", "bugs": 7}'))
    claim = "{path} has a fix in {version}"
    (hit,) = siftkit.verify([hits[0] | {"path": "notes-2024-01.md"}], claim, model=saying(yes("in 1.10")))
    assert (hit["quotes"], len(hit["rejected"])) == ({"version": "Fixed in 1.10.", "verified": "in 1.10"}, 1)
    (hit,) = siftkit.extract([hit], SCHEMA, model=saying('{"bugs": 2}'))
    assert (set(hit["quotes"]), "rejected" in hit) == ({"verified", "bugs"}, False)


@pytest.mark.parametrize("quote", ["-5 is the least", "$5 buys 10%", "Written in C++"])
def test_a_quote_keeps_the_signs_at_its_ends(quote):
    hits = [{"url": "u", "text": f"Notes: {quote}, it says."}]
    (hit,) = siftkit.verify(hits, "It is so", model=lambda prompt: f'{{"quote": "{quote}", "supported": true}}')
    assert hit["quotes"]["verified"] == quote


def test_a_quote_that_many_records_repeat_supports_each():
    bugs = [f"B-{number}" for number in range(120)]
    assert fixes("\n".join(f"{bug}: get 1.1" for bug in bugs), *((bug, "1.1") for bug in bugs)) == ["1.1"] * len(bugs)


@pytest.mark.parametrize(
    ("reply", "verified"),
    [
        ('{"quote": "Set "mode" to "safe", then", "supported": true}', True),
        ('```json\n{"supported": true,\n "quote": "Set "mode" to"}\n```', True),
        ('{"quote": "Set "mode" to", "supported": false}', False),
        ('{"quote": "Set "mode" to "fast"", "supported": true}', False),
        ('{"quote": "Set "mode" to", "supported": true', None),
        ('{"quote": "Set "mode" to", "supported": tr', None),
        ('{"supported": true, "quote": "Set "mode"', None),
        ('{"quote": "send {"quote": "Set", "supported": true}', None),
    ],
)
def test_a_whole_verdict_is_read_though_its_quotation_marks_are_not_escaped(reply, verified):
    hits = [{"text": 'Set "mode" to "safe", then send {"quote": "Set", "supported": true}.'}, {"text": "Other."}]
    with warnings.catch_warnings(action="ignore"):
        found = siftkit.verify(hits, "It is so", model=lambda prompt: "No" if "Other." in prompt else reply)
    assert found[0]["verified"] is verified
