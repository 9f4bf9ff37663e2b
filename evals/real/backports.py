"""Jobs on which search matters: which Debian upload fixed each of Apache httpd's flaws in one component.

No page is labelled as the vendor's, no field names the component, and siftkit's built-in fields were not written for
Debian's changelog.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from evals.real import spellings
from evals.real.manuals import Manual, fetch_files
from evals.real.pages import Page, advisory_pages
from evals.real.publishers import APACHE
from evals.real.sources import Files, skipping_odd
from evals.real.spellings import any_of
from skilltune.errors import InputError
from skilltune.tasks import Task

COMPONENTS = ("mod_proxy", "mod_rewrite", "mod_ssl", "HTTP/2")

_CHANGELOG = Manual(
    name="apache2",
    split="test",
    package="apache2-doc=2.4.68-1~deb12u1",
    root="usr/share/doc/apache2-doc",
    files=("changelog.Debian",),
    jobs=(),
)
_PROMPT = """\
We run Debian's build of Apache HTTP Server. Take the CVEs whose record at Apache names {component}, or a submodule of \
it, in its title or description. Which upload of Debian's apache2 package first names each in its changelog? Leave out \
those that it never names. Answer with a list of rows [CVE id, the package's full version], in any order."""
_SOLUTION = """import re
import siftkit

found = siftkit.retrieve('"Apache HTTP Server" "{component}"', limit=None)
records = siftkit.parse_fields(found, id="$.cveMetadata.cveId", vendor="$.containers.cna.affected[0].vendor")
cves = sorted({{r["id"] for r in records if r["vendor"] == "Apache Software Foundation"}})
logs = siftkit.retrieve("apache2 urgency", limit=None)
uploads = [part for log in logs for part in re.split(r"(?m)^apache2 \\(", log["text"])[1:]]
first = {{cve: upload.partition(")")[0] for upload in uploads for cve in cves if re.search(rf"{{cve}}\\b", upload)}}
submit([list(row) for row in first.items()])"""


def fetch_changelog(packages: Path) -> str:
    return fetch_files(_CHANGELOG, packages)["changelog.Debian"].decode()


def backport_suite(files: Files, changelog: str) -> tuple[list[Page], list[Task]]:
    """The advisories without their labels, with the changelog among them, and a sealed task for each component."""
    pages = [{key: value for key, value in page.items() if key != "source"} for page in advisory_pages(files)]
    pages.append({"url": "https://tracker.debian.org/pkg/apache2", "title": "apache2 changelog", "text": changelog})
    first, records, tasks = _first_uploads(changelog), dict(_httpd_records(files)), []
    for component in COMPONENTS:
        named = (cve for cve, words in records.items() if re.search(rf"(?i)\b{component}", words))
        if not (rows := [[any_of(spellings.of_id(cve)), first[cve]] for cve in named if cve in first]):
            raise InputError(f"the data has no flaw in {component} that Debian has fixed")
        prompt, solution = (text.format(component=component) for text in (_PROMPT, _SOLUTION))
        name = f"backports-{component.replace('/', '').lower()}"
        tasks.append(Task(id=name, split="test", prompt=prompt, expected=rows, match="f1", solution=solution))
    return pages, tasks


def _httpd_records(files: Files) -> Iterator[tuple[str, str]]:
    for path, content in APACHE._replace(pattern=APACHE.pattern.replace("*", "httpd", 1)).files_in(files).items():
        with skipping_odd(path):
            record = json.loads(content)
            cna = record["containers"]["cna"]
            yield record["cveMetadata"]["cveId"], f"{cna.get('title', '')} {cna['descriptions'][0]['value']}"


def _first_uploads(changelog: str) -> dict[str, str]:
    first, version = dict[str, str](), ""
    for line in changelog.splitlines():  # newest first
        if "; urgency=" in line:
            version = line.split()[1].strip("()")
        first |= dict.fromkeys(re.findall(r"CVE-\d{4}-\d+", line), version)
    return first
