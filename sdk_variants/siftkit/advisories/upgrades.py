"""Which CVEs an upgrade removes."""

import difflib
import warnings
from collections import defaultdict
from collections.abc import Iterable

from siftkit.advisories.rows import plain_name
from siftkit.advisories.versions import Order, is_within, order
from siftkit.hits import Hit, as_hit_list
from siftkit.tracing import trace

_CVES_SHOWN = 5


def fixed_by_upgrade(rows: Iterable[Hit], product: str, current: str, target: str | None = None) -> list[Hit]:
    """Return a row for each CVE that affects `current` and not `target`, with `fixed_in` the first release to fix it.

    Args:
        rows: From `load`. The maker's own advisories count; for a distribution's package, pass only its rows.
        product: Such as "Firefox ESR" or "Apache Tomcat".
        current: The version in use.
        target: The version to move to. Without it, every CVE that affects `current`.
    """
    now, then = _version("current", current), None if target is None else _version("target", target)
    if then and then < now:
        raise ValueError(f"target {target!r} is before current {current!r}; swap them")
    by_cve = defaultdict[str, list[Hit]](list)
    for row in _rows_of(product, as_hit_list(rows)):
        by_cve[row["cve"]].append(row)
    removed, unknown = [], []
    for cve, own in by_cve.items():
        fixes = [(key, version, row) for row in own for version in _fixes(row) if (key := order(version))]
        if not fixes and not any(row["affected"] for row in own):
            unknown.append(cve)
        elif _affects(own, now) and not (then and _affects(own, then)):
            later = (fix for fix in fixes if now < fix[0] <= (then or fix[0]) and not _affects(own, fix[0]))
            _, version, row = min(later, key=lambda fix: fix[0], default=(None, None, own[0]))
            removed.append(row | {"fixed_in": version})
    if unknown:
        named = ", ".join(unknown[:_CVES_SHOWN]) + (", ..." if unknown[_CVES_SHOWN:] else "")
        warnings.warn(f"left out {len(unknown)} with neither `affected` nor `fixed_versions`: {named}", stacklevel=2)
    trace("advisories.fixed_by_upgrade", [product, current, target], {}, len(by_cve), len(removed))
    return removed


def _fixes(row: Hit) -> list[str]:
    """Return the fixes that a row states, or else the releases that end its ranges."""
    return row["fixed_versions"] or [
        span["fixed"] for span in row["affected"] if span.get("fixed", "*")[-1:] not in "*x"
    ]


def _version(name: str, version: str) -> Order:
    if not isinstance(version, str) or not (key := order(version)):
        raise ValueError(f"{name} must be a version as a string, such as '115.10'; got {version!r:.80}")
    return key


def _rows_of(product: str, rows: list[Hit]) -> list[Hit]:
    if not all("affected" in row and "ecosystem" in row for row in rows):
        raise ValueError("pass the rows that siftkit.advisories.load returns")
    wanted = plain_name(product)
    named = [
        row
        for row in rows
        if plain_name(row["product"]).removeprefix(row["vendor"]) == wanted.removeprefix(row["vendor"])
        and row["product"]
    ]
    if makers := [row for row in named if not row["ecosystem"]]:
        return makers
    # Each distribution numbers its own builds, so one is never taken in the maker's place, nor two together.
    ecosystems, own = sorted({row["ecosystem"] for row in named}), [row for row in rows if not row["ecosystem"]]
    if len(ecosystems) == 1 and not own:
        return named
    known = sorted({row["product"] for row in own or rows})
    near = [name for name in known if wanted in plain_name(name)] or difflib.get_close_matches(product, known, 5, 0)
    if not named:
        raise ValueError(f"no row has the product {product!r}; the nearest are {near[:8]}")
    raise ValueError(
        f"{product!r} is a package in {ecosystems}; choose one, as filter(rows, ecosystem={ecosystems[0]!r})"
        + (f", or a maker's product such as {near[:8]}" if own else "")
    )


def _affects(rows: list[Hit], version: Order) -> bool:
    """Return whether a version has the CVE that these rows are about."""
    spans = [span for row in rows for span in row["affected"]] or [{}]
    if not (around := [span for span in spans if is_within(version, span)]):
        return False
    fixes = [key for row in rows for fix in row["fixed_versions"] if (key := order(fix))]
    # A fix is made once for each release line, and a version goes by the nearest line that has one.
    minor, major = ([fix for fix in fixes if fix[0][:length] == version[0][:length]] for length in (2, 1))
    has_end = any(span.keys() & {"fixed", "last_affected"} for span in around)
    deciding = minor if has_end else minor or major or fixes
    return not deciding or version < max(deciding)
