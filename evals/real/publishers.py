"""Who publishes the advisories, and where."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from evals.real.sources import GITHUB, Files, Source, clone, read_data

MOZILLA = Source("mozilla", "mozilla/foundation-security-advisories", "announce/{year}/*.yml")
APACHE = Source("apache", "apache/security-site", "static/projects/*/CVE-{year}-*.cve.json")
APACHE_PROJECTS = APACHE._replace(pattern="content/projects/*/_index.md")
NODE = Source("nodejs-blog", "nodejs/nodejs.org", "apps/site/pages/en/blog/vulnerability/*.md")
CURL = Source("curl", "curl/curl-www", "docs/CVE-{year}-*.md")
BITNAMI = Source("bitnami", "bitnami/vulndb", "data/*/BIT-*-{year}-*.json")
ALMALINUX = Source("almalinux", "AlmaLinux/osv-database", "advisories/*/AL*-{year}:*.json")
CISA = Source("cisa-vulnrichment", "cisagov/vulnrichment", "{year}/*/CVE-*.json")
# Node.js's answers. It is never indexed.
NODE_KEY = Source("nodejs-security-wg", "nodejs/security-wg", "vuln/core/[0-9]*.json")

VENDORS = (MOZILLA, APACHE, APACHE_PROJECTS, NODE, CURL)
THIRD_PARTIES = (BITNAMI, ALMALINUX, CISA)


def read_advisories(data: Path) -> Files:
    return read_data(data, "advisories", (*VENDORS, *THIRD_PARTIES, NODE_KEY))


def clone_advisories(years: Sequence[int], say: Callable[[str], None], host: str = GITHUB) -> Files:
    """Downloads the advisories of these years and of the year before, whose pages a search has to tell apart."""
    years, files = range(min(years) - 1, max(years) + 1), Files()
    for source in (*VENDORS, NODE_KEY, *THIRD_PARTIES):
        say(f"Cloning {source.repository}: {source.pattern.format(year='*')}")
        patterns = {source.pattern.format(year=year) for year in years}
        if source == CISA:
            # It has a file for nearly every CVE there is.
            text = b" ".join(content for vendor in VENDORS for content in vendor.files_in(files).values())
            named = re.findall(r"CVE-(\d{4})-(\d+)(\d{3})", text.decode(errors="replace"))
            patterns = {f"{y}/{int(k)}xxx/CVE-{y}-{k}{rest}.json" for y, k, rest in named if int(y) in years}
        files |= clone(source, sorted(patterns), host)
    return files


def url_of(source: Source, path: str) -> str:
    """Where the file is published: on its vendor's site, or else in its repository."""
    file = Path(path)
    return {
        MOZILLA: f"https://www.mozilla.org/en-US/security/advisories/{file.stem}/",
        APACHE: f"https://security.apache.org/projects/{file.parent.name}/{file.name}",
        APACHE_PROJECTS: f"https://security.apache.org/projects/{file.parent.name}/",
        NODE: f"https://nodejs.org/en/blog/vulnerability/{file.stem}",
        CURL: f"https://curl.se/docs/{file.stem}.html",
    }.get(source, f"{GITHUB}/{source.repository}/blob/HEAD/{path.partition('/')[2]}")
