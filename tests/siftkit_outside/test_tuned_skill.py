"""siftkit's tuned skill is shipped as it was measured, and must keep working as siftkit changes."""

import os
import subprocess
import sys

import siftkit
from evals.real import PROJECT
from evals.real.pages import advisory_pages
from tests.evals.real.upstream import upstream

PACK = PROJECT / "skills_templates/siftkit-pack"
PACKAGED = PROJECT / "sdk_variants/siftkit/.agents/skills/siftkit"


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def printed_by(code):
    variables = os.environ | {"PYTHONPATH": str(PROJECT / "sdk_variants")}
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=PACKAGED, env=variables, text=True)


def test_the_wheel_has_the_packs_skill_and_evidence():
    evidence = {"evidence.json": (PACK / "evidence/siftkit/evidence.json").read_bytes()}
    assert files_in(PACKAGED) == files_in(PACK / "skills/siftkit") | evidence


def test_its_script_finds_and_cites_a_passage(tmp_path):
    (tmp_path / "keys.md").write_text("# Keys\n\n## Rotation\n\nKeys are rotated every ninety days.\n")
    (tmp_path / "lunch.md").write_text("# Lunch\n\nSoup is served at noon.\n")
    opening = f"import siftkit; from scripts.docs import Docs; d = Docs(siftkit.Index({str(tmp_path)!r}))"
    for call in ("d.find('keys rotated')", "d.grep('ninety')"):
        printed = printed_by(f"{opening}; {call}")
        assert ("keys.md" in printed, "ninety days" in printed, "lunch.md" in printed) == (True, True, False)


def test_its_script_reads_advisories_into_rows(tmp_path):
    siftkit.Index(advisory_pages(upstream()), path=tmp_path / "index", passages=False)
    rows = f"load({str(tmp_path / 'index')!r})"
    printed = printed_by(f"from scripts.advisories import load; print([(r['cve'], r['fix']) for r in {rows}])")
    assert "('CVE-2031-2002', '2.11')" in printed
