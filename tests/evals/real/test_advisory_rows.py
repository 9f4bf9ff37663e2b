"""siftkit's rows against the key, which shares no code with it."""

from collections import defaultdict

import pytest

import siftkit
from evals.real.pages import advisory_pages


def test_the_rows_agree_with_the_key_on_the_real_advisories(real_files, real_key):
    pages = [page | {"site": page["url"].split("/")[2]} for page in advisory_pages(real_files)]
    with pytest.warns(UserWarning, match="no known format"):
        loaded = siftkit.advisories.load(siftkit.filter(pages, source="vendor"))
    rows = defaultdict(list)
    for row in loaded:
        rows[row["vendor"], row["cve"]].append(row)
    key = [(found, rows[found.vendor, found.cve]) for found in real_key if found.gradable]
    rated = [found.severity in {row["severity"] for row in own} for found, own in key if not found.disputed]
    fixed = [
        any((row["fixed_in"], row["url"]) == (fix.version, fix.url) for row in own for fix in found.fixes)
        for found, own in key
    ]
    assert sum(rated) > 0.99 * len(rated)
    assert sum(fixed) > 0.99 * len(fixed)
