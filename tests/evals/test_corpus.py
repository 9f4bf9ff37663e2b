import re
from random import Random

import pytest

import siftkit
from evals.build import CORPUS_FILE, ROOT, SEED, build_files
from evals.facts import generate_facts
from evals.vocabulary import CWE_BY_WEAKNESS

FACTS = generate_facts(Random(f"facts {SEED}"))


@pytest.fixture(autouse=True)
def example_index(monkeypatch):
    monkeypatch.setenv("SIFTKIT_INDEX", ":example:")


def test_committed_files_are_what_the_generator_writes():
    for path, content in build_files().items():
        assert path.read_bytes() == content, f"{path.name} is stale: run python -m evals.build"


def test_corpus_is_small_and_plainly_fictional():
    corpus = CORPUS_FILE.read_text()
    assert len(corpus) < 450_000
    assert all(host.endswith(".example") for host in re.findall(r"https?://([^/]+)", corpus))
    assert all(re.fullmatch(r"202[345]-9\d{5}", number) for number in re.findall(r"CVE-([\d-]+)", corpus))


def test_siftkit_reads_every_vendor_page_as_the_facts_have_it():
    hits = siftkit.parse_fields(siftkit.retrieve("", source="vendor", limit=None), "cve", "severity", "fixed_in")
    assert sorted((hit["cve"], hit["severity"], hit["fixed_in"]) for hit in hits) == sorted(
        (advisory.flaw.cve, advisory.severity, advisory.fixed_in) for advisory in FACTS.advisories
    )


def test_every_page_has_one_cve_and_shares_its_year_and_weaknesses():
    flaws = {flaw.cve: flaw for flaw in FACTS.flaws}
    for hit in siftkit.retrieve("", limit=None):
        content = f"{hit['title']} {hit['text']}"
        (cve,) = set(re.findall(r"CVE-\d+-\d+", content))
        assert hit["date"][:4] == cve[4:8] == str(flaws[cve].published.year)
        assert {phrase for phrase in CWE_BY_WEAKNESS if phrase in content.lower()} == {*flaws[cve].weaknesses}


def test_some_pages_are_indexed_under_several_urls():
    hits = siftkit.retrieve("", limit=None)
    assert len({hit["url"] for hit in hits}) == len(hits)
    assert len(siftkit.dedupe(hits)) == len({hit["text"] for hit in hits}) < len(hits)


def test_the_skill_example_finds_something(capsys):
    skill = (ROOT / "skills_templates" / "siftkit" / "SKILL.md.j2").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", skill, re.DOTALL)
    exec(example, {})
    assert "CVE-" in capsys.readouterr().out
