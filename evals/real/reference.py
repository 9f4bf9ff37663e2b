"""Every CVE that its vendor rates high or critical, with the fix and the vendor's advisory."""

import re

import siftkit
from siftkit.hits import Hit


def survey(years: list[int], sites: list[str]) -> list[Hit]:
    # 1. Fan out over the vendors' sites.
    hits = siftkit.fanout(["high", "critical"], each={"site": sites}, limit=None)

    # 2. Refine: where that found under half of a site's pages of a year, try the other word for high.
    pages = siftkit.aggregate(siftkit.retrieve("", source="vendor", limit=None), "site", "year")
    found = {(c["site"], c["year"]): c["count"] for c in siftkit.aggregate(hits, "site", "year", distinct="url")}
    thin = {c["site"] for c in pages if found.get((c["site"], c["year"]), 0) < c["count"] / 2} & set(sites)
    more = siftkit.fanout("important", each={"site": sorted(thin)}, limit=None) if thin else []
    hits = siftkit.dedupe(hits + more)
    print(f"{len(hits)} pages; refined {sorted(thin)}")

    # 3. Verify: the page is the vendor's, and it states the fix.
    records = siftkit.parse_fields(
        hits, "cve", "severity", "product", "fixed_in", affected="$.containers.cna.affected[*]", per="cve"
    )
    verified = []
    for r in siftkit.filter(records, source="vendor"):
        fixes = [(r["product"], r["fixed_in"])]
        if r["site"].endswith("apache.org"):  # the end of an affected range, or else the release advised in words
            ranges = [(a.get("product"), v) for a in r["affected"] or [] for v in a.get("versions", [])]
            fixes = [(p, v.get("lessThan", "").split(",")[0]) for p, v in ranges if v["status"] == "affected"]
            fixes += [(p, r["fixed_in"]) for p, v in ranges if v["status"] == "affected"]
        fixes = [(p, v) for p, v in fixes if re.fullmatch(r"\d+(\.\d+)*(-\w+)*", v or "")]
        if fixes and r["cve"] and int(r["cve"][4:8]) in years:
            verified.append(r | {"product": fixes[0][0], "fix": fixes[0][1]})
    return verified


def report(verified: list[Hit]) -> list[Hit]:
    rows = siftkit.dedupe(siftkit.filter(verified, severity=["high", "critical"]), "cve")
    table: dict[str, list[str]] = {}
    for r in rows:
        table.setdefault(f"{r['url']} | {r['product']} | {r['fix']} |", []).append(r["cve"])
    for advisory, cves in table.items():
        print(advisory, *cves)
    return rows
