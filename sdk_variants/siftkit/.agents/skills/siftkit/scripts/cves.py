"""Select rows of siftkit.advisories.load, and raise where the advisories leave the answer open."""

import functools
import re
import warnings

import siftkit
from siftkit import advisories
from siftkit.advisories.versions import is_within, order

_WORDS = {"important": "high", "medium": "moderate"}


@functools.cache
def _load(index):
    with warnings.catch_warnings():
        # Unparsed pages are reported by `cves`, where they name a CVE that was asked for.
        warnings.filterwarnings("ignore", "pages in no known format")
        rows = advisories.load(index)
    for row in rows:
        row["ssvc"] = {key: str(value).lower() for key, value in row["ssvc"].items()}
        project = re.search(r"security\.apache\.org/projects/([^/]+)", row.get("url") or "")
        row["project"] = project and project[1]
    return rows


def _listed(value):
    return value.replace(",", " ").split() if isinstance(value, str) else list(value)


def _note(rows, why):
    if ids := list(dict.fromkeys(row["cve"] for row in rows)):
        print(f"Note: left out {len(ids)} {why}: {', '.join(ids[:3])}{', ...' if ids[3:] else ''}")


def _scope(index, fields):
    rows = _load(index)
    for name in ("vendor", "ecosystem", "project"):
        if fields.get(name):
            known = {row[name] for row in rows if row[name]}
            if unknown := set([fields[name]] if isinstance(fields[name], str) else fields[name]) - known:
                raise ValueError(f"no {name} {sorted(unknown)}; there are {sorted(known)}")
    if not (fields.get("vendor") or fields.get("ecosystem")):
        rows = [row for row in rows if not row["ecosystem"] and row.get("url") != row["cisa_url"]]
    return rows


def _keep(rows, fields):
    fields = {name: value for name, value in fields.items() if value is not None}
    severity = fields.pop("severity", None)
    if rows and fields:
        rows = siftkit.filter(rows, **fields)
    if severity:
        wanted = {_WORDS.get(word.lower(), word.lower()) for word in _listed(severity)}
        _note([row for row in rows if not row["severity"]], "that the publisher does not rate")
        rows = [row for row in rows if row["severity"] in wanted]
    return rows


def cves(index, ids=None, *, product=None, since=None, until=None, unique=True, strict=True, **fields):
    """Return the matching rows, oldest first: the makers' own, unless `vendor` or `ecosystem` says otherwise."""
    rows = _scope(index, fields)
    if ids is not None:
        ids = {each.upper() for each in _listed(ids)}
        rows = [row for row in rows if row["cve"] in ids]
        if (missing := ids - {row["cve"] for row in rows}) and not (fields.get("vendor") or fields.get("ecosystem")):
            pages, elsewhere = advisories.unparsed(index), {}
            for cve in sorted(missing):
                others = {(row["vendor"], row["severity"]): row.get("url") for row in _load(index) if row["cve"] == cve}
                unread = [page.get("url") for page in pages if re.search(rf"{cve}\b", page["text"])]
                if others or unread:
                    elsewhere[cve] = [(*key, url) for key, url in others.items()] + unread
            if elsewhere and strict:
                raise ValueError(f"no maker's advisory, only these pages (strict=False leaves them out): {elsewhere}")
        if missing:
            print("Note: no advisory for", *sorted(missing))
    if product:
        named = [row for row in rows if re.search(product, row["product"], re.I)]
        if not named and ids is None:
            raise ValueError(f"no product matches {product!r}; a distribution's package needs vendor= or ecosystem=")
        rows = named
    rows = _keep(rows, fields)
    if since or until:
        _note([row for row in rows if not row["date"]], "with no date")
        since, until = str(since or ""), str(until or "")
        rows = [row for row in rows if row["date"] and row["date"] >= since and row["date"][: len(until)] <= until]
    if not unique:
        return rows
    first = {}
    for row in rows:
        if row["cve"] not in first or (row["fixed_in"] and not first[row["cve"]]["fixed_in"]):
            first[row["cve"]] = row
    return list(first.values())


def upgrade(index, product, current, target=None, *, strict=True, **fields):
    """Return a row for each CVE that affects `current` and not `target`."""
    where = {name: fields.pop(name) for name in ("vendor", "ecosystem") if name in fields}
    rows = _keep(_scope(index, where), where)
    fixed = advisories.fixed_by_upgrade(rows, product, current, target)
    if target and strict:
        # Such as "affects 20.x", in an advisory that names no fixed release.
        last, done = max((row["date"] or "" for row in fixed), default=""), {row["cve"] for row in fixed}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            affecting = advisories.fixed_by_upgrade(rows, product, current)
        unsure = [
            row
            for row in affecting
            if row["cve"] not in done and not row["fixed_versions"] and row["date"] and row["date"] <= last
            and any(s.get("last_affected", "").endswith("x") and is_within(order(target), s) for s in row["affected"])
        ]
        if unsure := _keep(unsure, fields):
            found = [(row["cve"], row["severity"], row["date"]) for row in unsure]
            raise ValueError(f"the advisory names a release line but no fix (strict=False leaves them out): {found}")
    return _keep(fixed, fields)


def table(rows, *fields, strict=True):
    """Return a list of these fields for each row. Raise, with the advisory's words, if a fix version is missing."""
    if strict and "fixed_in" in fields and (gaps := [row for row in rows if not row["fixed_in"]]):
        lines = []
        for row in gaps[:20]:
            said = re.findall(r"(?i)(?:upgrad|updat(?:e|ing) to|fixed|released)[^\"<\n]{0,80}\d\.\d[^\"<\n]{0,40}", row["text"])
            lines.append(f"{row['cve']} affected {row['affected']} {list(dict.fromkeys(said))[:2]}")
        raise ValueError(f"{len(gaps)} rows have no fixed_in; set it, drop them or pass strict=False:\n" + "\n".join(lines))
    return [[row[name] for name in fields] for row in rows]
