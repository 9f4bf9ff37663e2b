"""The precision and recall of siftkit's `extract` and `verify` on the real advisories, with a real model.

    python benchmarks/verifier.py --data DIR --out FILE [--pages N] [--seed N] [--json]

The model is SIFTKIT_MODEL at OPENAI_BASE_URL. It reads a seeded sample of the vendors' short pages. From each it
extracts the CVEs with their fixes, and judges a true claim and two false ones: one with another version that the
page names, and one with a version that it does not. Every fourth page has the lines with its fix taken out, so that
nothing is right. Each page's result is added to FILE, and a second run goes on from there.
"""

import json
import random
import re
import sys
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sdk_variants"))

import siftkit
from evals.real.key import read_key
from evals.real.pages import advisory_pages
from evals.real.publishers import read_advisories
from evals.real.sources import Files
from siftkit.llm.client import Model
from skilltune.cli.output import printing_result

SCHEMA = [{"cve": "a CVE id", "fixed_in": "only the number of a version that fixes it"}]
CLAIM = "{cve} is fixed in version {version}."
VERSION = re.compile(r"(?<![\d.])\d+(?:\.\d+)+(?!\.?[\dx])")
Row = dict[str, Any]


class Case(NamedTuple):
    hit: dict[str, Any]
    vendor: str
    fixes: dict[str, list[str]]  # the right versions for each CVE
    claims: list[Row]


def sample(files: Files, seed: int, longest: int) -> list[Case]:
    """Returns the short pages whose CVEs are all in the key, with the vendors taking turns."""
    fixes: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    vendors = {}
    for found in read_key(files):
        for fix in found.fixes if found.gradable else ():
            fixes[fix.url][found.cve].add(fix.version)
            vendors[fix.url] = found.vendor
    groups = defaultdict(list)
    for page in sorted(advisory_pages(files), key=lambda page: str(page["url"])):
        url, text = str(page["url"]), str(page["text"])
        # The indentation of JSON costs a slow model minutes, and says nothing.
        text = json.dumps(json.loads(text), ensure_ascii=False) if url.endswith(".json") else text
        if url in fixes and len(text) <= longest and set(re.findall(r"CVE-\d{4}-\d+", text)) == set(fixes[url]):
            groups[vendors[url]].append({"url": url, "text": text})
    chance = random.Random(seed)
    for group in groups.values():
        chance.shuffle(group)
    hits = filter(None, chain.from_iterable(zip_longest(*groups.values())))
    return [
        _case(hit, vendors[hit["url"]], fixes[hit["url"]], place % 4 == 3, chance) for place, hit in enumerate(hits)
    ]


def _case(hit: Row, vendor: str, fixes: dict[str, set[str]], blanked: bool, chance: random.Random) -> Case:
    cve, right = chance.choice(sorted(fixes)), set().union(*fixes.values())
    version = chance.choice(sorted(fixes[cve]))
    if blanked:
        # JSON is one line, so there a line is a string.
        line = '[^"]*' if hit["url"].endswith(".json") else r"[^\n]*"
        fix = "|".join(map(re.escape, sorted(right)))
        hit = hit | {"text": re.sub(rf"{line}(?<![\d.])(?:{fix})(?!\.?\d){line}", "", hit["text"])}
        return Case(hit, vendor, {}, [{"cve": cve, "version": version, "kind": "fix taken out"}])
    # The versions of a record's format and of its editor would be too easy to refuse.
    others = sorted(set(VERSION.findall(re.sub(r'"(?:dataVersion|engine)": "[^"]*"', "", hit["text"]))) - right)
    versions = {"true": version, "absent version": f"{version.partition('.')[0]}.97.3"}
    versions |= {"other version in the page": chance.choice(others)} if others else {}
    claims = [{"cve": cve, "version": each, "kind": kind} for kind, each in versions.items()]
    return Case(hit, vendor, {name: sorted(each) for name, each in fixes.items()}, claims)


def attempt(case: Case, model: Model | None = None) -> Row:
    """Returns what the model made of a page. A reply that never fits counts as no answer."""

    def call(primitive: Any, hit: Row, argument: Any) -> list[Row]:
        try:
            with warnings.catch_warnings(action="ignore"):
                rows = primitive([hit], argument, model=model)
        except ValueError as error:
            rows = [hit | {"error": str(error)}]
        return [{name: value for name, value in row.items() if name not in case.hit} for row in rows]

    start = time.monotonic()
    records = call(siftkit.extract, case.hit, SCHEMA)
    claims = [call(siftkit.verify, case.hit | claim, CLAIM)[0] for claim in case.claims]
    about = {"url": case.hit["url"], "vendor": case.vendor, "fixes": case.fixes}
    return about | {"records": records, "claims": claims, "seconds": time.monotonic() - start}


def summarize(results: list[Row]) -> Row:
    claims = [claim for result in results for claim in result["claims"]]
    rows = claims + [record for result in results for record in result["records"]]
    accepted = [claim["kind"] for claim in claims if claim.get("verified")]
    # A claim that was refused with no quote never reached the model, so what it would have said is unknown.
    said_yes = accepted + [claim["kind"] for claim in claims for item in claim.get("rejected", ()) if item["quote"]]
    kinds = Counter(claim["kind"] for claim in claims)
    return {
        "pages": dict(Counter(result["vendor"] for result in results)),
        "extract": _extraction(results, checked=True),
        "extract, with what was rejected": _extraction(results, checked=False),
        "verify": _rates(accepted.count("true"), len(accepted), accepted.count("true"), kinds["true"]),
        "verify, with rejected quotes": _rates(
            said_yes.count("true"), len(said_yes), said_yes.count("true"), kinds["true"]
        ),
        "claims accepted": {kind: f"{accepted.count(kind)} of {count}" for kind, count in kinds.items()},
        "rejected": dict(Counter(_reasons(rows))),
        "replies that never fit": sum("error" in row for row in claims)
        + sum(any("error" in record for record in result["records"]) for result in results),
        "seconds": round(sum(result["seconds"] for result in results)),
    }


def _reasons(rows: list[Row]) -> Iterator[str]:
    for item in (item for row in rows for item in row.get("rejected", ())):
        yield f"{item['field']}: {re.sub(r'^[^ ]+ is not', 'a value is not', item['reason'])}"


def _extraction(results: list[Row], checked: bool) -> Row:
    """Precision is of the pairs of CVE and version that were given, and recall of the CVEs."""
    right = given = found = 0
    for result in results:
        pairs: set[tuple[str, str]] = set()
        for record in result["records"]:
            values = record | {item["field"]: item["value"] for item in record.get("rejected", ()) if not checked}
            if values.get("cve") and (fix := values.get("fixed_in")):
                # "Firefox 131" gives 131.
                pairs.update((values["cve"], version) for version in re.findall(r"\d[\w.-]*\w|\d", fix) or [fix])
        good = [cve for cve, version in pairs if version in result["fixes"].get(cve, ())]
        right, given, found = right + len(good), given + len(pairs), found + len(set(good))
    return _rates(right, given, found, sum(len(result["fixes"]) for result in results))


def _rates(right: int, given: int, found: int, wanted: int) -> Row:
    return {"precision": f"{right} of {given}", "recall": f"{found} of {wanted}"}


def measure(cases: list[Case], out: Path, model: Model | None = None) -> Row:
    out.touch()
    done = {result["url"]: result for result in map(json.loads, out.read_text().splitlines())}
    for place, case in enumerate(cases, 1):
        if (url := case.hit["url"]) not in done:
            done[url] = attempt(case, model)
            with out.open("a") as file:
                print(json.dumps(done[url]), file=file)
            print(f"{place} of {len(cases)}, {done[url]['seconds']:.0f} s: {url}", file=sys.stderr)
    return summarize([done[case.hit["url"]] for case in cases])


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="The archive, its folder, or its files.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="One file for each model and sample.")
@click.option("--pages", default=16, show_default=True)
@click.option("--longest", default=2200, show_default=True, help="The most characters that a page may have.")
@click.option("--seed", default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True)
def main(data: Path, out: Path, pages: int, longest: int, seed: int, as_json: bool) -> None:
    with printing_result(as_json, needs_git=False):
        result = measure(sample(read_advisories(data), seed, longest)[:pages], out)
        print(json.dumps(result, indent=2) if as_json else "\n".join(f"{name}: {row}" for name, row in result.items()))


if __name__ == "__main__":
    main()
