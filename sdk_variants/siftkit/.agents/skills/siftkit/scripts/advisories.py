"""Security advisories in a siftkit index, as rows. SKILL.md documents every call."""
import json
import re

import siftkit

VENDORS = {"mozilla.org": "mozilla", "security.apache.org": "apache", "nodejs.org": "node", "curl.se": "curl"}
CVE = r"CVE-\d{4}-\d+"
V = r"\d+(?:\.\d+)+(?:[-.](?:M|RC|alpha|beta)-?\d+)?"


def ver(text):
    """A sortable version, in which 1.0-M1 is before 1.0 and 1.0 equals 1.0.0."""
    m = re.search(r"(\d+(?:\.\d+)*)(?:[-.]?(m|rc|alpha|beta|a|b)[-.]?(\d+))?", str(text), re.I)
    if not m:
        return None
    numbers = [int(x) for x in m[1].split(".")]
    return (*(numbers + [0] * 6)[:6], {"": 9, "r": 3, "m": 2, "b": 1, "a": 0}[(m[2] or "")[:1].lower()], int(m[3] or 0))


def _open(index):
    return index if isinstance(index, siftkit.Index) else siftkit.Index.open(index)


def _pages(index, source):
    index = _open(index)
    return index.whole(siftkit.retrieve("", index=index, limit=None, source=source))


def _cvss(metrics):
    return next((v["baseScore"] for m in metrics for k, v in m.items() if k.startswith("cvss")), None)


def _cisa(index):
    out = {}
    for p in _pages(index, "third-party"):
        if "/cisagov/" in p["url"]:
            j = json.loads(p["text"])
            ms = [m for a in j["containers"].get("adp", []) if a["providerMetadata"].get("shortName") == "CISA-ADP" for m in a.get("metrics", [])]
            other = {m["other"]["type"]: m["other"]["content"] for m in ms if "other" in m}
            ssvc = {k: v for o in other.get("ssvc", {}).get("options", []) for k, v in o.items()}
            out[j["cveMetadata"]["cveId"]] = dict(cisa_score=_cvss(ms), kev="kev" in other, ssvc=ssvc, cisa_url=p["url"])
    return out


def _apache(p, row):
    cna = json.loads(p["text"])["containers"]["cna"]
    text = "\n".join(d["value"] for key in ("descriptions", "solutions", "workarounds") for d in cna.get(key, []))
    told = [v for m in re.finditer(rf"(?i)(?:upgrad\w+ (?:the \w+ installations )?to|fixed in)\s+(?:[a-z][a-z\d']*\s+){{0,6}}((?:{V}(?:[\s,]|or|and|onwards|later|version)*)+)", text) for v in re.findall(V, m[1], re.I)]
    row |= dict(project=p["url"].split("/")[4], text=text, title=cna.get("title") or p["title"], cvss=_cvss(cna.get("metrics", [])))
    products = {}
    for a in cna.get("affected") or [{}]:
        products.setdefault(" ".join((a.get("product") or "").split()), []).extend(a.get("versions", []))
    for product, versions in products.items():
        ranges = []
        for v in versions:
            if v.get("status") != "affected":
                continue
            low, below, upto = str(v.get("version", "")), v.get("lessThan"), v.get("lessThanOrEqual")
            below = next((c["at"] for c in v.get("changes", []) if c["status"] == "unaffected"), below)
            if below or upto:
                low = low if re.match(r"v?\d", low) and low != below else "0"
                ranges.append((low, below or upto, not below))
            elif found := re.findall(V, low):
                if len(found) >= 2 and re.search(r" to |through| - ", low):
                    ranges.append((*found[-2:], True))
                elif re.search(r"<|before|prior|up to|earlier", low):
                    ranges.append(("0", found[-1], bool(re.search("<=|up to|earlier", low))))
                else:
                    ranges += [(x, x, True) for x in found]
        own = [f for f in row["fixed"] if any(f == high for _, high, _ in ranges)] if len(products) > 1 else []
        extra = [t for t in told if not any(ver(low) <= ver(t) < ver(high) and ver(t)[:2] == ver(high)[:2] for low, high, _ in ranges if ver(low) and ver(high))]
        fixed = list(dict.fromkeys(own or row["fixed"] + extra))
        # Not a release that is only the start of an affected range, or another product's.
        fixed = [f for f in fixed if not any(ver(low) <= ver(f) < (ver(high) or ver(low)) and (f == low or len(products) > 1) for low, high, _ in ranges if ver(low))]
        yield row | dict(product=product, ranges=ranges, fixed=fixed)


def load(index):
    """One row for each CVE, vendor advisory and product, oldest first."""
    index = _open(index)
    cisa, rows = _cisa(index), []
    for p in _pages(index, "vendor"):
        vendor, page = VENDORS.get(p["site"], p["site"]), p["text"]
        if vendor == "apache" and not p["url"].endswith(".json"):
            continue  # a project's list repeats its records
        if vendor == "curl" and (re.search(r"(?m)^RETRACTED", page) or "Affected version" not in page):
            continue
        for r in siftkit.parse_fields([p], "cve", "severity", "fixed_versions", "product", "cwe", per="cve"):
            if not r["cve"]:
                continue
            text = r["text"]
            row = dict(cve=r["cve"], vendor=vendor, project=vendor, product=r["product"], severity=r["severity"], fixed=r["fixed_versions"],
                       date=p["date"] or "", url=p["url"], title=p["title"], cwe=r["cwe"], text=text, cvss=None, ranges=None, reporter=None)
            if vendor == "apache":
                rows += _apache(p, row)
            elif vendor == "mozilla":
                for key in ("title", "reporter"):
                    if m := re.search(rf"(?m)^ +{key}: *(.*)", text):
                        row[key] = m[1].strip("'\" ")
                products = {}
                for name, v in re.findall(r"(?m)^ *- +(.*?) (\d[\d.]*)", re.search(r"(?m)^fixed_in:\s*\n((?: *- .*\n)+)", page)[1]):
                    products.setdefault(name, []).append(v)
                rows += [row | dict(product=name, fixed=vs) for name, vs in products.items()]
            elif vendor == "curl":
                span = re.findall(V, re.search(r"Affected versions?:(.*)", page)[1])
                fix = re.search(rf"Not affected versions?:.*>= *({V})", page)[1]
                rows.append(row | dict(cve=re.search(CVE, p["url"])[0], product="curl", fixed=[fix], ranges=[(span[0], fix, False)]))
            elif vendor == "node":
                title = text.partition("\n")[0].strip("# ")
                if re.search(r"(?i)Node\.js (is|was) not (affected|impacted)", text) and not re.search(r"\d\d\.x", text):
                    continue
                fixed = [v for v in row["fixed"] if f"release/v{v}" in page]
                if (impacts := re.search(r"Impacts?:\s+(- .*)", text)) and (lines := re.findall(r"(\d+)\.x", impacts[1])):
                    fixed = [v for v in dict.fromkeys(re.findall(r"release/v([\d.]+)", page)) if v.split(".")[0] in lines]
                pair = re.search(rf"\(({CVE}), {CVE}\)", title)
                rows.append(row | dict(cve=pair[1] if pair else row["cve"], product="Node.js", title=title, fixed=fixed))
            else:
                rows.append(row)
    for row in rows:
        row["fix"] = next(iter(row["fixed"]), None)
        row |= cisa.get(row["cve"], dict(cisa_score=None, kev=False, ssvc={}, cisa_url=None))
    return sorted(rows, key=lambda r: (r["date"], r["url"]))


def unique(rows):
    """The first row of each CVE, or its first with a fix."""
    out = {}
    for r in rows:
        if r["cve"] not in out or (r["fix"] and not out[r["cve"]]["fix"]):
            out[r["cve"]] = r
    return list(out.values())


def _inside(row, v):
    if any(ver(f)[:2] == v[:2] and ver(f) <= v for f in row["fixed"]) and not any(ver(f)[:2] == v[:2] and ver(f) > v for f in row["fixed"]):
        return False
    for low, high, inclusive in row["ranges"]:
        top = ver(high)
        if top and re.search(r"[*x]$", high):
            top, inclusive = ver(re.search(r"\d+(\.\d+)*", high)[0] + ".99999"), True
        if top is None:
            top, inclusive = min((ver(f) for f in row["fixed"] if ver(f) > ver(low)), default=(1e9,)), False
        if ver(low) <= v and (v < top or (inclusive and v == top)):
            return True
    return False


def upgrade(rows, product, current, target=None):
    """One row a CVE that affects `current` and is gone in `target`. `fix` is the first fixed release after `current`."""
    def name(text):
        return re.sub(r"^apache | \(incubating\)", "", (text or "").lower())

    mine = [r for r in rows if name(r["product"]) == name(product)]
    if not mine:
        near = sorted({r["product"] for r in rows if name(product).split()[0][:4] in name(r["product"])})
        raise ValueError(f"no product {product!r}; choose from {near}")
    now, then, out = ver(current), target and ver(target), []
    had = {r["cve"] for r in mine if r["vendor"] == "mozilla" for f in r["fixed"] if ver(f)[0] == now[0] and ver(f) <= now}
    for r in mine:
        later = sorted((f for f in r["fixed"] if ver(f) > now), key=ver)
        if r["ranges"] is not None:
            if not _inside(r, now) or (then and _inside(r, then)):
                continue
            if not later:
                print(f"Check {r['cve']} ({r['severity']}): included with fix None, as its advisory names no later fix. Affected: {r['ranges']}")
        else:
            if r["vendor"] == "node":
                if not r["fixed"] and f"{now[0]}.x" in r["text"] and any(x["date"] < r["date"] for x in mine) and not any(
                    x["date"] > r["date"] and ver(f)[0] == now[0] and ver(f) <= now or then and x["date"] < r["date"] and ver(f)[0] == then[0] and ver(f) >= then
                    for x in mine for f in x["fixed"]
                ):
                    print(f"Left out {r['cve']} ({r['severity']}, {r['date']}): its advisory names no fixed release.")
                later = [f for f in later if ver(f)[0] == now[0]]
            if not later or r["cve"] in had or (then and ver(later[0]) > then):
                continue
        out.append(r | {"fix": next(iter(later), None)})
    return unique(sorted(out, key=lambda r: ver(r["fix"] or "99999")))


def third_party(index):
    """One row for each CVE in each Bitnami or AlmaLinux (OSV) record."""
    rows = []
    for p in _pages(index, "third-party"):
        if "/cisagov/" not in p["url"]:
            for r in siftkit.parse_fields([p], "cve", "severity", "fixed_versions", "product", per="cve"):
                rows.append(dict(cve=r["cve"], vendor=p["url"].split("/")[3].lower(), product=r["product"], severity=r["severity"],
                                 fixed=r["fixed_versions"], fix=next(iter(r["fixed_versions"]), None), date=p["date"] or "",
                                 url=p["url"], title=p["title"], text=p["text"]))
    return rows
