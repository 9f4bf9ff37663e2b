"""Each fictional vendor's own page for an advisory, laid out as a real vendor lays out its pages."""

import json
from typing import NamedTuple

from evals.facts import Advisory
from evals.page import Page
from evals.vocabulary import FETCHET, QUILLFEN, TARNWICK, ZEPHRUN


class _Layout(NamedTuple):
    path: str
    title: str
    text: str


def vendor_page(advisory: Advisory) -> Page:
    path, title, text = _LAYOUTS[advisory.vendor](advisory)
    return Page(
        url=f"https://{advisory.vendor.site}/{path}",
        title=title,
        site=advisory.vendor.site,
        date=advisory.flaw.published.isoformat(),
        source="vendor",
        text=text,
    )


def _mozilla_yaml(advisory: Advisory) -> _Layout:
    flaw, rating = advisory.flaw, advisory.vendor.rating(advisory.severity)
    name = f"tfsa{flaw.published.year}-{advisory.number:02}"
    title = f"Security fix in {flaw.product} {advisory.fixed_in}"
    text = f"""\
## {name}.yml
announced: {flaw.published:%B} {flaw.published.day}, {flaw.published.year}
impact: {rating}
fixed_in:
- {flaw.product} {advisory.fixed_in}
title: {title}
advisories:
  {flaw.cve}:
    title: {flaw.headline}
    impact: {rating}
    description: |
      {flaw.description}
"""
    return _Layout(f"security/advisories/{name}/", title, text)


def _apache_cve_json(advisory: Advisory) -> _Layout:
    flaw, rating = advisory.flaw, advisory.vendor.rating(advisory.severity)
    versions = {"status": "affected", "version": advisory.introduced_in, "lessThan": advisory.fixed_in}
    record = {
        "cveMetadata": {"cveId": flaw.cve, "state": "PUBLISHED"},
        "containers": {
            "cna": {
                "title": flaw.headline,
                "problemTypes": [{"descriptions": [{"cweId": flaw.cwe, "type": "CWE"}]}],
                "affected": [{"vendor": advisory.vendor.name, "product": flaw.product, "versions": [versions]}],
                "descriptions": [{"lang": "en", "value": flaw.description}],
                "metrics": [{"other": {"type": "Textual severity", "content": {"text": rating}}}],
            }
        },
        "dataVersion": "5.1",
    }
    title = f"{advisory.vendor.name} {flaw.product}: {flaw.headline}"
    return _Layout(f"projects/{flaw.product.lower()}/{flaw.cve}.cve.json", title, json.dumps(record))


def _curl_markdown(advisory: Advisory) -> _Layout:
    flaw = advisory.flaw
    text = f"""\
{flaw.headline}
===

{flaw.product} Security Advisory, {flaw.published:%B} {flaw.published.day} {flaw.published.year}

VULNERABILITY
---

{flaw.description}

INFO
---

This issue is tracked as {flaw.cve}.

{flaw.cwe}: {flaw.weaknesses[0].title()}

Severity: {advisory.vendor.rating(advisory.severity)}

AFFECTED VERSIONS
---

- Affected versions: {flaw.product} {advisory.introduced_in} through {advisory.last_affected}

RECOMMENDATIONS
---

 A - Upgrade {flaw.product} to version {advisory.fixed_in}
"""
    return _Layout(f"docs/{flaw.cve}.html", flaw.headline, text)


def _nodejs_post(advisory: Advisory) -> _Layout:
    flaw, version = advisory.flaw, f"v{advisory.fixed_in}"
    title = f"{flaw.published:%A %B} {flaw.published.day} {flaw.published.year} Security Release"
    text = f"""\
---
date: '{flaw.published}'
category: vulnerability
---

## {flaw.headline} ({flaw.cve}) - ({advisory.vendor.rating(advisory.severity)})

{flaw.description}

Impact:

- Every release since v{advisory.introduced_in} has this problem.

## Downloads

- [{flaw.product} {version}](/blog/release/{version}/)
"""
    slug = f"{flaw.published:%B-%Y}-security-release-{advisory.number}".lower()
    return _Layout(f"blog/vulnerability/{slug}", title, text)


_LAYOUTS = {
    TARNWICK: _mozilla_yaml,
    QUILLFEN: _apache_cve_json,
    FETCHET: _curl_markdown,
    ZEPHRUN: _nodejs_post,
}
