"""siftkit's tuned skill is shipped as it was measured, and must keep working as siftkit changes."""

import os
import re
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


def recipe(imports, index):
    """The skill's own code block that begins so, with its made-up index replaced."""
    [code] = re.findall(rf"(?s)```python\n(from {imports} .*?)```", (PACKAGED / "SKILL.md").read_text())
    return code.replace('"path/to/index"', repr(str(index)))


def test_its_recipe_for_documents_finds_and_cites_a_passage(tmp_path):
    folder = tmp_path / "documents"
    folder.mkdir()
    (folder / "keys.md").write_text("# Keys\n\n## Rotation\n\nThe key rotation interval is ninety days.\n")
    (folder / "lunch.md").write_text("# Lunch\n\nSoup is served at noon.\n")
    siftkit.Index(folder, path=tmp_path / "index")
    printed = printed_by(recipe("siftkit", tmp_path / "index"))
    assert ("keys.md" in printed, "ninety days" in printed, "lunch.md" in printed) == (True, True, False)


def test_its_script_reads_advisories_into_rows(tmp_path):
    siftkit.Index(advisory_pages(upstream()), path=tmp_path / "index", passages=False)
    rows = f"cves({str(tmp_path / 'index')!r}, 'CVE-2031-2002')"
    printed = printed_by(f"{recipe('scripts.cves', tmp_path / 'index')}\nprint(table({rows}, 'cve', 'fixed_in'))")
    assert "[['CVE-2031-2002', '2.11']]" in printed
