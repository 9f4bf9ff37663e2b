"""The ways to write a right value. skilltune compares text exactly but for the spaces around it, so a task lists them.

The first spelling of each value is the key's own.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from evals.real.key import RATING_WORDS, Finding

Cells = dict[str, Any]  # one right row: what each column accepts

_OTHER_NAMES = {"Node.js": ("Node", "NodeJS"), "curl": ("cURL",)}


def any_of(values: Iterable[Any]) -> Any:
    """What accepts each of the values, anywhere in a task's `expected`."""
    distinct = list({json.dumps(value): value for value in values}.values())
    return {"$any": distinct} if len(distinct) > 1 else distinct[0]


def fix_cells(found: Finding) -> Iterator[Cells]:
    """A row for each release that fixes the CVE, which may cite only the pages that state that release."""
    pages = defaultdict[tuple[str, str], list[str]](list)
    for fix in found.fixes:
        pages[fix.product, fix.version].append(fix.url)
    for (product, version), urls in pages.items():
        yield {
            "cve": any_of(of_id(found.cve)),
            "product": any_of(of_product(product, found.vendor)),
            "version": any_of(of_version(version)),
            "url": any_of(of_urls(found, urls)),
        }


def of_id(name: str) -> list[str]:
    return [name, name.lower()]


def of_rating(rating: str) -> list[str]:
    return [case for word in RATING_WORDS[rating] for case in (word, word.title(), word.upper())]


def of_version(version: str) -> list[str | int]:
    """With or without a leading v and trailing zeros. Never a float, since 115.10 is not 115.1."""
    if re.fullmatch(r"[\d.]+", version):
        forms = [version, re.sub(r"(\.0)+$", "", version), re.sub(r"\.0$", "", version)]
        forms += [version + ".0" * zeros for zeros in (1, 2) if version.count(".") + zeros <= 2]
    else:
        forms = [version, version.lower(), version.upper()]
    return [*forms, *(f"v{form}" for form in forms), f"V{version}", *(int(form) for form in forms if form.isdigit())]


def of_product(product: str, vendor: str) -> list[str]:
    """With or without its maker's name and a remark in brackets. Firefox ESR is not Firefox."""
    spaced, maker = " ".join(product.split()), vendor.title()
    names = [product, spaced, re.sub(r" \(.*\)$", "", spaced), *_OTHER_NAMES.get(product, ())]
    if vendor in ("apache", "mozilla"):
        bare = [name.removeprefix(f"{maker} ") for name in names[1:]]
        names += [*bare, *(f"{maker} {name}" for name in bare)]
    return [*names, *(name.lower() for name in names), spaced.upper(), spaced.title()]


def of_urls(found: Finding, urls: Iterable[str]) -> Iterator[str]:
    """With or without a trailing slash and the CVE's anchor, and at the vendor's other addresses for the advisory."""
    for url in urls:
        bare = url.removesuffix("/")
        yield from (page + anchor for anchor in ("", f"#{found.cve}") for page in (url, bare, f"{bare}/"))
        yield url.replace("/en-US/", "/")  # as Mozilla's own CVE records cite it
    yield from found.announcements
