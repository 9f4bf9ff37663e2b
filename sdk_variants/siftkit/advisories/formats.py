"""What one page says of each CVE and product, if it is CVE JSON 5, OSV, or text with a known layout."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from siftkit.advisories.entries import find_entries, is_about_one, listed_cves
from siftkit.advisories.fields import FIELDS
from siftkit.advisories.fixes import affected_lines, find_fixes, fixes_in_json, fixes_in_prose
from siftkit.advisories.versions import Range, order, ranges_in_cve_record, ranges_in_osv, ranges_in_words
from siftkit.hits import Hit
from siftkit.records import Record, whole
from siftkit.structure import read_json

# Much other JSON has an `id` and a `modified`.
_OSV_KEYS = {"schema_version", "affected", "aliases", "upstream", "related", "details", "summary", "withdrawn"}


class Advisory(NamedTuple):
    """A page that was understood. One that its publisher has withdrawn has no rows."""

    format: Literal["cve", "osv", "text"]
    rows: list[Hit]
    # What CISA has added to a CVE record, by the CVE.
    cisa: dict[str, Hit] | None = None


def read_advisory(page: Hit) -> Advisory | None:
    """Return what a page says, or None if no parser understands it."""
    record: Any = read_json(page.get("text") or "")
    try:
        match record:
            case {"cveMetadata": {"cveId": str()}, "containers": {"cna": dict()}}:
                return _cve_record(page, record)
            case {"id": str(), "modified": str()} | {"id": str(), "affected": list()} if record.keys() & _OSV_KEYS:
                return _osv_record(page, record)
            case None:
                return _text(page)
    except (AttributeError, LookupError, TypeError):
        # JSON that breaks its schema is one more unknown format.
        return None
    return None


def _cve_record(page: Hit, record: dict[str, Any]) -> Advisory:
    about, cna = record["cveMetadata"], record["containers"]["cna"]
    if about.get("state") == "REJECTED":
        return Advisory("cve", [])
    # The other containers hold what others make of the flaw.
    shared = _shared(page, whole({"text": json.dumps(cna)}), about.get("datePublished"))
    # A placeholder such as "Not found" is no short name.
    assigner = re.fullmatch(r"\S+", about.get("assignerShortName") or "")
    shared |= {"cve": about["cveId"], "vendor": assigner[0].lower() if assigner else shared["vendor"]}
    products = defaultdict[str, list[Any]](list)
    for affected in cna.get("affected") or [{}]:
        products[" ".join((affected.get("product") or affected.get("packageName") or "").split())].append(affected)
    words = "\n".join(each["value"] for key in ("descriptions", "solutions") for each in cna.get(key, ()))
    in_fields = {fix.version for fix in fixes_in_json(cna.get("affected"))}
    advised = [fix.version for fix in fixes_in_prose(words) if fix.version not in in_fields]
    rows = []
    for product, parts in products.items():
        spans = [span for affected in parts for span in ranges_in_cve_record(affected)]
        fixes = [fix.version for fix in fixes_in_json(parts)] + advised
        rows.append(shared | _product(product, fixes, spans))
    return Advisory("cve", rows, _cisa(page, record))


def _cisa(page: Hit, record: dict[str, Any]) -> dict[str, Hit] | None:
    parts = record["containers"].get("adp", ())
    if not (own := [part for part in parts if part["providerMetadata"].get("shortName") == "CISA-ADP"]):
        return None
    metrics = [metric for part in own for metric in part.get("metrics", ())]
    others = {metric["other"]["type"]: metric["other"]["content"] for metric in metrics if "other" in metric}
    scores = (value["baseScore"] for metric in metrics for name, value in metric.items() if name.startswith("cvss"))
    added = {
        "cisa_score": next(scores, None),
        "kev": "kev" in others,
        "ssvc": {name: value for each in others.get("ssvc", {}).get("options", ()) for name, value in each.items()},
        "cisa_url": page.get("url"),
    }
    return {record["cveMetadata"]["cveId"]: added}


def _osv_record(page: Hit, record: dict[str, Any]) -> Advisory:
    if record.get("withdrawn"):
        return Advisory("osv", [])
    shared = _shared(page, whole(page), record.get("published")) | {"id": record["id"]}
    packages = defaultdict[tuple[str, str], list[Any]](list)
    for affected in record.get("affected") or [{}]:
        package = affected.get("package", {})
        packages[package.get("ecosystem", ""), package.get("name", "")].append(affected)
    rows = []
    for (ecosystem, name), parts in packages.items():
        spans = [span for affected in parts for span in ranges_in_osv(affected)]
        row = shared | _product(name, (fix.version for fix in fixes_in_json(parts)), spans)
        row |= {"ecosystem": ecosystem, "vendor": ecosystem.partition(":")[0].lower() or shared["vendor"]}
        rows += [row | {"cve": cve} for cve in listed_cves(record) or [record["id"]]]
    return Advisory("osv", rows)


def _text(page: Hit) -> Advisory | None:
    entries = find_entries(page)
    if not entries and is_about_one(page):
        if re.search(r"(?m)^[#* ]*(?:RETRACTED|WITHDRAWN|REJECTED)[* \r]*$", page.get("text") or ""):
            return Advisory("text", [])
        entries = [whole(page)]
    rows = [row for entry in entries for row in _entry_rows(entry)]
    # Any page may mention a CVE, but an advisory rates it or names versions.
    return (
        Advisory("text", rows) if any(row["severity"] or row["fixed_in"] or row["affected"] for row in rows) else None
    )


def _entry_rows(entry: Record) -> Iterator[Hit]:
    shared, fixes = _shared(entry.hit, entry) | {"cve": FIELDS["cve"](entry)}, find_fixes(entry)
    if listed := _listed_as_affected(entry):
        for product, spans in listed.items():
            ends = [span["fixed"] for span in spans if span.get("fixed", "*")[-1] not in "*x"]
            yield shared | _product(product, ends + [fix.version for fix in fixes], spans)
        return
    products = defaultdict[str, list[str]](list)
    for fix in fixes:
        products[fix.product or ""].append(fix.version)
    stated = re.findall(r"(?im)^[-* ]*affected versions?\**:(.*)", entry.content)
    for product, versions in (products or {"": []}).items():
        own = [words for words in stated if re.search(rf"(?i)\b{re.escape(product)} v?\d", words)] or stated
        spans = [span for words in own for span in ranges_in_words(words)]
        yield shared | _product(product, versions, spans or _ranges_of_lines(entry, versions))


def _listed_as_affected(entry: Record) -> dict[str, list[Range]]:
    """Read the items under a heading "Affected", such as "Anvil from 1.2 before 1.5"."""
    listed = re.search(r"(?im)^#+ affected(?: products| versions)?\s+((?:[-*] .*\s*)+)", entry.content)
    items = re.findall(r"(?m)^[-*] (.+?) ((?:from|before|through|at|v?\d+\.\d)\b.*)", listed[1] if listed else "")
    products = defaultdict[str, list[Range]](list)
    for product, words in items:
        if not re.search(r"\b(?:unknown|unaffected)\W*$", words):
            products[" ".join(product.split())] += ranges_in_words(words)
    return products


def _ranges_of_lines(entry: Record, fixes: list[str]) -> list[Range]:
    """Return a range for each release line, such as 20.x, that an entry calls affected."""
    fixed = {fix.partition(".")[0]: fix for fix in fixes}
    return [
        {"introduced": line} | ({"fixed": fixed[line]} if line in fixed else {"last_affected": f"{line}.x"})
        for line in dict.fromkeys(re.findall(r"(?<![\d.])(\d+)\.x\b", affected_lines(entry)))
    ]


def _shared(page: Hit, record: Record, published: str | None = None) -> Hit:
    """Return the fields that do not depend on the product."""
    # The name in the site's domain: apache in security.apache.org, and bbc in bbc.co.uk.
    name = re.search(r"([^.]+)(?:\.(?:co|com|org|ac|gov))?\.[a-z]+$", page.get("site") or "")
    return {
        **{key: value for key, value in page.items() if key not in ("score", "query")},
        "vendor": name[1] if name else "",
        "date": page.get("date") or (published or "")[:10],
        "severity": FIELDS["severity"](record),
        "cwe": FIELDS["cwe"](record),
        "id": page.get("id"),
        "ecosystem": "",
    }


def _product(name: str, fixes: Iterable[str], affected: list[Range]) -> Hit:
    # Advice in words is for all of a page's products, and a release from before the flaw is another one's.
    start = min((order(span.get("introduced", "")) or () for span in affected), default=())
    versions = [fix for fix in dict.fromkeys(fixes) if (order(fix) or start) >= start]
    return {"product": name, "fixed_in": next(iter(versions), None), "fixed_versions": versions, "affected": affected}
