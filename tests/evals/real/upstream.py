"""Made-up advisories in the publishers' layouts, with the traps that the real ones have."""

import json

POSTS = "nodejs-blog/apps/site/pages/en/blog/vulnerability"


def mozilla(release, **impacts):
    entries = "".join(
        f"  CVE-2031-{name[1:]}:\n    title: Flaw in the sprocket\n    impact: {impact}\n    reporter: A fuzzer\n"
        for name, impact in impacts.items()
    )
    head = f"announced: March 3rd, 2031\nimpact: high\nfixed_in:\n- {release}\ntitle: Flaws fixed in {release}\n"
    return f"{head}advisories:\n{entries}"


def apache(number, product, rating, prose="A flaw.", **span):
    cvss = {"cvssV3_1": {"baseScore": 8.1, "baseSeverity": rating}}
    metric = cvss if rating.isupper() else {"other": {"content": {"text": rating}}}
    cna = {
        "title": "A flaw",
        "affected": [{"product": f"Apache {product}", "versions": [{"status": "affected", "version": "0"} | span]}],
        "descriptions": [{"value": prose}],
        "metrics": [metric],
        "references": [{"url": f"https://lists.apache.org/thread/{number}", "tags": ["vendor-advisory"]}],
    }
    record = {"containers": {"cna": cna}, "cveMetadata": {"cveId": f"CVE-2031-{number}"}}
    return {f"apache/static/projects/{product.lower()}/CVE-2031-{number}.cve.json": json.dumps(record, indent=2)}


def apache_project(product, *numbers):
    sections = "".join(
        f"\n## A flaw ## {{ #CVE-2031-{number} }}\n\n[json](./CVE-2031-{number}.cve.json)\n\n"
        f"_Last updated: 2031-04-05T00:00:00Z_\n\n### Affected\n\n* Apache {product} before 2.10\n"
        for number in numbers
    )
    return {f"apache/content/projects/{product.lower()}/_index.md": f"---\ntitle: Apache {product}\n---\n{sections}"}


def node(number, post, rating, *, worded, downloads):
    entry = {
        "cve": [f"CVE-2031-{number}"],
        "patched": f"^40.{number}.1",
        "ref": f"https://nodejs.org/en/blog/vulnerability/{post}/",
        "severity": rating,
    }
    text = f"---\ndate: 2031-05-06T00:00:00Z\ntitle: Releases\n---\n\n## A flaw (CVE-2031-{number}) - ({worded})\n\n"
    text += "It has a high impact.\n" + f"\n## Downloads\n\n- [Node.js v40.{number}.1](/blog/release/)\n" * downloads
    return {f"nodejs-security-wg/vuln/core/{number}.json": json.dumps(entry), f"{POSTS}/{post}.md": text}


def upstream():
    copy = {"containers": {"cna": {"metrics": [{"cvssV3_1": {"baseSeverity": "CRITICAL"}}]}}}
    files = {
        "mozilla/announce/2031/mfsa2031-01.yml": mozilla("Firefox 300", c1001="high", c1002="low", c1003="critical"),
        "mozilla/announce/2031/mfsa2031-02.yml": mozilla("Firefox ESR 290.10", c1001="high"),
        "mozilla/announce/2031/mfsa2031-03.yml": mozilla("Firefox 301", c1004="high", c1005="high"),
        **apache(2001, "Anvil", "important", "Please upgrade to 2.10, or 3.0.1 on 3.0.x.", lessThan="2.10"),
        **apache(2002, "Anvil", "important", "Please upgrade to 2.11.", lessThanOrEqual="2.10"),
        **apache_project("Anvil", 2001, 2002),
        **apache(2003, "Bellows", "HIGH", lessThan="2.10, 1.9.9"),
        **apache_project("Bellows", 2003),
        **apache(2004, "Chisel", "critical", lessThan="2.10", status="unknown"),
        **apache(2005, "Dowel", "moderate", lessThan="5.0"),
        **node(3001, "may", "high", worded="High", downloads=True),
        **node(3002, "june", "high", worded="High", downloads=False),
        **node(3003, "july", "high", worded="Medium", downloads=True),
        "curl/docs/CVE-2031-4001.md": "A flaw\n======\n\nProject curl Security Advisory, June 7 2031\n\n"
        "CVE-2031-4001\n\nSeverity: High\n\n A - Upgrade curl to version 12.1.0\n",
        "bitnami/data/firefox/BIT-firefox-2031-1002.json": json.dumps({"id": "BIT-1", "summary": "CVE-2031-1002 high"}),
        "almalinux/advisories/a/ALSA-2031:1.json": json.dumps({"id": "ALSA-2031:1", "summary": "CVE-2031-1001"}),
        "cisa-vulnrichment/2031/1xxx/CVE-2031-1002.json": json.dumps(
            copy | {"cveMetadata": {"cveId": "CVE-2031-1002"}}
        ),
    }
    return {path: text.encode() for path, text in files.items()}


def write(files, folder):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder
