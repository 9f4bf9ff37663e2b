import json
from itertools import pairwise

import pytest

import siftkit
from siftkit import advisories
from siftkit.advisories.versions import order, ranges_in_words

pytestmark = pytest.mark.filterwarnings("error")


def cve_record(cve, affected, words="", adp=(), **about):
    cna = {
        "affected": [{"product": name, "versions": versions} for name, versions in affected.items()],
        "descriptions": [{"value": words}],
        "metrics": [{"other": {"content": {"text": "important"}}}],
    }
    return json.dumps({"cveMetadata": {"cveId": cve, **about}, "containers": {"cna": cna, "adp": list(adp)}})


def span(start, **end):
    return {"status": "affected", "version": start, **end}


def osv(name, ecosystem, fixed, **more):
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}]
    affected = [{"package": {"ecosystem": ecosystem, "name": "anvil"}, "ranges": ranges}]
    return json.dumps(
        {"id": name, "summary": "Low: anvil", "published": "2031-05-01T00:00:00Z", "affected": affected} | more
    )


CISA = {
    "providerMetadata": {"shortName": "CISA-ADP"},
    "metrics": [
        {"cvssV3_1": {"baseScore": 9.8, "baseSeverity": "CRITICAL"}},
        {"other": {"type": "ssvc", "content": {"options": [{"Exploitation": "active"}]}}},
        {"other": {"type": "kev", "content": {}}},
    ],
}
ANVIL = {"Acme Anvil": [span("1.0-M1", lessThanOrEqual="1.4.1"), span("2.0.0", lessThanOrEqual="2.1.0")]}
PAGES = {
    "https://security.acme.org/1.json": cve_record(
        "CVE-2031-1001", ANVIL, "Upgrade to version 2.1.1 or later, or 1.4.2.", assignerShortName="Not found"
    ),
    "https://copies.example/1.json": cve_record("CVE-2031-1001", ANVIL, adp=[CISA], assignerShortName="acme"),
    "https://copies.example/9.json": cve_record(
        "CVE-2031-9001", {"Tongs": [span("0", lessThan="3.1")]}, adp=[CISA], assignerShortName="Smith"
    ),
    "https://security.acme.org/list": (
        "## One (CVE-2031-1001)\n### Affected\n* Acme Anvil through 2.1.0\n"
        "## Two (CVE-2031-1002)\n### Affected\n* Acme Anvil from 1.4.0 before 1.5.0\n* Acme Anvil before 1.0 unknown\n"
    ),
    "https://fox.co.uk/a1": "fixed_in:\n- Fox 130\n- Fox ESR 115.3\nadvisories:\n  CVE-2031-2001:\n    impact: low\n",
    "https://www.fox.co.uk/a2": "fixed_in:\n- Fox ESR 128.2\nadvisories:\n  CVE-2031-2001:\n    impact: low\n",
    "https://knotjs.org/may": (
        "## A (CVE-2031-3001, CVE-2031-3002) - (High)\n\nImpacts:\n\n- Knot.js 20.x\n\n"
        "## Downloads\n- [Knot.js v18.1.1](x)\n- [Knot.js v20.2.1](x)\n"
    ),
    "https://knotjs.org/june": "## B (CVE-2031-3003) - (Low)\n\nIt affects the release lines 20.x and 21.x.\n",
    "https://furl.se/CVE-2031-4001": (
        "CVE-2031-4001\nSeverity: Medium\n- Affected versions: furl 7.1.0 to and including 8.0.1\n"
        "- Not affected versions: furl < 7.1.0 and >= 8.1.0\n"
    ),
    "https://db.example/nine": osv("ROSA-1", "Rosa:9", "1:1.4.0-3.el9_2", related=["CVE-2031-1001"]),
    "https://db.example/eight": osv("ROSA-2", "Rosa:8", "1.2.0-10.el8"),
    "https://db.example/withdrawn": osv("ROSA-3", "Rosa:8", "9", withdrawn="2031-06-01T00:00:00Z"),
    "https://security.acme.org/rejected": cve_record("CVE-2031-1003", ANVIL, state="REJECTED"),
    "https://furl.se/CVE-2031-4002": "CVE-2031-4002\n\nRETRACTED\n---\nSeverity: High\n",
}
DOCUMENTS = [{"url": url, "text": text} for url, text in PAGES.items()]
UNKNOWN = {
    "https://distro.example/log": "anvil (1.4-2) stable\n\n  * CVE-2031-1001: fixed in 1.4.2\n\n  * Fix CVE-2031-1002",
    "https://distro.example/csaf": '{"vulnerabilities": [{"cve": "CVE-2031-1001"}]}',
    "https://odd.example/1": cve_record("CVE-2031-1001", {"Anvil": ["1.0"]}),
    "https://blog.example/1": "We talked about CVE-2031-1001.",
    "https://blog.example/2": "Hello.",
}


@pytest.fixture(scope="module")
def rows():
    return advisories.load(siftkit.Index(DOCUMENTS))


def test_each_format_gives_a_row_for_each_cve_and_product_without_repeats_or_withdrawn_ones(rows):
    assert sorted((r["cve"], r["vendor"], r["product"], r["severity"], r["fixed_versions"]) for r in rows) == [
        ("CVE-2031-1001", "acme", "Acme Anvil", "high", ["2.1.1", "1.4.2"]),
        ("CVE-2031-1001", "rosa", "anvil", "low", ["1:1.4.0-3.el9_2"]),
        ("CVE-2031-1002", "acme", "Acme Anvil", None, ["1.5.0"]),
        ("CVE-2031-2001", "fox", "Fox", "low", ["130"]),
        ("CVE-2031-2001", "fox", "Fox ESR", "low", ["115.3"]),
        ("CVE-2031-2001", "fox", "Fox ESR", "low", ["128.2"]),
        ("CVE-2031-3001", "knotjs", "Knot.js", "high", ["20.2.1"]),
        ("CVE-2031-3002", "knotjs", "Knot.js", "high", ["20.2.1"]),
        ("CVE-2031-3003", "knotjs", "Knot.js", "low", []),
        ("CVE-2031-4001", "furl", "furl", "moderate", ["8.1.0"]),
        ("CVE-2031-9001", "smith", "Tongs", "high", ["3.1"]),
        ("ROSA-2", "rosa", "anvil", "low", ["1.2.0-10.el8"]),
    ]
    assert siftkit.dedupe(rows) == rows == json.loads(json.dumps(rows))
    assert [row["date"] for row in rows[:3]] == ["2031-05-01", "2031-05-01", ""]


def test_hits_get_their_whole_pages_and_cisa_s_data_from_the_index(tmp_path):
    long = {
        "url": "https://furl.se/CVE-2031-9001",
        "text": "Severity: Low\n\n" + "word\n\n" * 900 + "CVE-2031-9001 zebra",
    }
    siftkit.Index([*DOCUMENTS, long], path=tmp_path / "index")
    hits = siftkit.retrieve("zebra", index=tmp_path / "index")
    (row,) = advisories.load(hits, index=tmp_path / "index")
    assert (row["severity"], row["cisa_score"], row["kev"]) == ("low", 9.8, True)
    assert (row["ssvc"], row["cisa_url"]) == ({"Exploitation": "active"}, "https://copies.example/9.json")
    assert advisories.load(tmp_path / "index") == advisories.load(index=str(tmp_path / "index"))
    with pytest.raises(ValueError, match="passages; add index="):
        advisories.load(hits)


def test_pages_in_other_formats_are_named_by_one_warning_and_can_be_had(rows):
    index = siftkit.Index([*DOCUMENTS, *({"url": url, "text": text} for url, text in UNKNOWN.items())])
    with pytest.warns(UserWarning, match=r"5 \(.*distro.example 2.*odd.example 1\), 4 of them .*unparsed") as caught:
        assert len(advisories.load(index)) == len(rows)
    assert len(caught) == 1
    assert {page["url"]: page["text"] for page in advisories.unparsed(index)} == UNKNOWN


@pytest.mark.parametrize(
    ("product", "current", "target", "removed"),
    [
        ("Acme Anvil", "1.4.0", "1.4.2", {"1001": "1.4.2"}),
        ("anvil", "1.4.0", "2.1.1", {"1001": "1.4.2", "1002": "1.5.0"}),
        ("anvil", "1.4.0", "2.0.0", {"1002": "1.5.0"}),  # the next line has the flaw too
        ("anvil", "1.0-M2", None, {"1001": "1.4.2"}),
        ("anvil", "0.9", "3", {}),
        ("Fox ESR", "115.2", "115.3", {"2001": "115.3"}),
        ("Fox ESR", "115.2", "128.1", {}),
        ("Fox ESR", "115.4", "128.2", {}),
        ("Fox ESR", "128.0", "140", {"2001": "128.2"}),
        ("knotjs", "v20.1.0", "22.0.0", {"3001": "20.2.1", "3002": "20.2.1", "3003": None}),
        ("knotjs", "18.0.0", "22.0.0", {}),
        ("furl", "8.0.1", "8.1.0", {"4001": "8.1.0"}),
    ],
)
def test_an_upgrade_removes_what_affects_the_old_version_and_not_the_new(rows, product, current, target, removed):
    found = advisories.fixed_by_upgrade(rows, product, current, target)
    assert {row["cve"][-4:]: row["fixed_in"] for row in found} == removed


def test_a_distribution_s_package_is_upgraded_by_its_own_builds(rows):
    with pytest.raises(ValueError, match="ecosystem='Rosa:8'"):
        advisories.fixed_by_upgrade(siftkit.filter(rows, vendor="rosa"), "anvil", "1.2.0")
    eight = siftkit.filter(rows, ecosystem="Rosa:8")
    with pytest.raises(ValueError, match="or a maker's product"):
        advisories.fixed_by_upgrade(eight + siftkit.filter(rows, vendor="fox"), "anvil", "1.2.0")
    assert [len(advisories.fixed_by_upgrade(eight, "anvil", f"1.2.0-{n}.el8")) for n in (9, 10)] == [1, 0]


def test_a_cve_without_versions_is_not_left_out_in_silence():
    rows = advisories.load([{"text": cve_record("CVE-2031-1", {"Anvil": []})}])
    with pytest.warns(UserWarning, match="left out 1 .*CVE-2031-1"):
        assert advisories.fixed_by_upgrade(rows, "Anvil", "1.0") == []


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (("Anvel", "1"), "Acme Anvil"),
        (("Fox", 115.10), "as a string"),
        (("Fox", "2", "1"), "swap"),
        (("Fox", "1", "new"), "target"),
    ],
)
def test_a_mistaken_upgrade_names_the_cure(rows, arguments, cure):
    with pytest.raises(ValueError, match=cure):
        advisories.fixed_by_upgrade(rows, *arguments)


def test_versions_are_in_release_order():
    versions = [
        "1.0-alpha-1",
        "1.0b2",
        "1.0.0.M9",
        "1.0-M10",
        "1.0-rc1",
        "v1",
        "1.0a",
        "1.0-2.el9",
        "1.9",
        "1.10",
        "1.x",
    ]
    assert all(order(earlier) < order(later) for earlier, later in pairwise(versions))


@pytest.mark.parametrize(
    ("words", "ranges"),
    [
        ("Anvil 9 9.0.0.M1 to 9.0.6", [{"introduced": "9.0.0.M1", "last_affected": "9.0.6"}]),
        ("Before 1.2", [{"fixed": "1.2"}]),
        ("1.2 and earlier", [{"last_affected": "1.2"}]),
        ("from 1.2", [{"introduced": "1.2"}]),
        ("unspecified", []),
    ],
)
def test_ranges_are_read_from_words(words, ranges):
    assert ranges_in_words(words) == ranges


@pytest.mark.parametrize(
    ("words", "spans"),
    [
        (">= 2.0, < 2.3", [{"introduced": "2.0", "fixed": "2.3"}]),
        (">= 2.0, <= 2.3", [{"introduced": "2.0", "last_affected": "2.3"}]),
        ("2.3 and prior", [{"last_affected": "2.3"}]),
        ("2.3 or older", [{"last_affected": "2.3"}]),
        ("2.3 and later", [{"introduced": "2.3"}]),
    ],
)
def test_a_range_in_words_keeps_its_ends(words, spans):
    assert ranges_in_words(words) == spans


def test_a_release_between_two_affected_ranges_is_not_affected():
    text = cve_record("CVE-2031-1", {"Tongs": [span(">= 1.0, < 1.5"), span(">= 2.0, < 2.3")]})
    rows = advisories.load([{"url": "a", "text": text}])
    fixes = [
        [row["fixed_in"] for row in advisories.fixed_by_upgrade(rows, "Tongs", now)] for now in ("1.2", "1.7", "2.1")
    ]
    assert fixes == [["1.5"], [], ["2.3"]]


def test_other_json_with_an_id_is_no_advisory():
    pages = [{"url": "a", "text": '{"id": "note-1", "modified": "2031-01-01"}'}]
    assert advisories.unparsed(pages) == pages


def test_a_record_may_list_commits_and_the_releases_that_are_not_affected():
    clear = {"status": "unaffected"}
    releases = [
        span("5.10"),
        span("0", lessThan="5.10") | clear,
        span("5.15.8", lessThanOrEqual="5.15.*") | clear,
        span("6.2", lessThanOrEqual="*") | clear,
    ]
    record = json.loads(cve_record("CVE-2031-1", {"Linux": [span("1da177e4", lessThan="9f2c01ab", versionType="git")]}))
    record["containers"]["cna"]["affected"].append(
        {"product": "Linux", "defaultStatus": "affected", "versions": releases}
    )
    rows = advisories.load([{"url": "a", "text": json.dumps(record)}])
    for now, fixes in {"5.4": [], "5.15.7": ["5.15.8"], "5.15.9": [], "5.19": ["6.2"], "6.3": []}.items():
        assert [row["fixed_in"] for row in advisories.fixed_by_upgrade(rows, "Linux", now)] == fixes
