import json
import re
import shutil
from pathlib import Path

import pytest

from skilltune.verdict.headline import describe_verdict
from tests.skilltune.review.report.runs import words_of


def test_a_real_run_is_reported_from_its_verdict_to_its_spend(project):
    result = project.json("run")
    path = Path(project.cli("report").stdout.strip())
    page = path.read_text()
    assert path == project.root / "runs" / result["run"] / "report.html"
    assert project.git("status", "--porcelain") == ""
    assert re.findall('<section id="(.*)">', page) == [
        *("verdict", "effort", "search", "diff", "credit", "tasks", "mistakes", "rejected", "spend")
    ]
    assert words_of(page, "verdict").startswith(
        "Confirmed a win on the suite's 2 templates: the score went from 0.0% to 100.0% on 4 sealed tasks"
    )
    assert "abacus.total([" in words_of(page, "diff")
    assert all(edit["reason"] in words_of(page, "credit") for edit in result["edits"])
    tasks = words_of(page, "tasks")
    assert re.search(
        r"Task Sealed total-8 .*? Start failed .*?abacus\.compute.*? Result passed .*?abacus\.total", tasks
    )
    assert "A library for arithmetic" not in tasks
    assert re.search(r"Not in the SDK abacus\.compute 8 .*?4 → 0", words_of(page, "mistakes"))
    assert "Sealed test Sealed 8 880" in words_of(page, "spend")
    assert "price is unknown" in words_of(page, "spend")
    for command in set(re.findall(r"<code>skilltune ((?:show|diff|apply) [^<]*)", page)):
        assert project.cli(*command.split(), *["--dry-run"] * command.startswith("apply")).exit_code == 0, command


def test_the_suffix_chooses_the_format_even_with_a_broken_config(run):
    assert run.cli("--out", "new/folder/body.MD").stdout == f"{run.root / 'new/folder/body.MD'}\n"
    assert (run.root / "new/folder/body.MD").read_text() == run.cli("--out", "-").stdout == run.body()
    run.cli("--out", "page.html")
    assert (run.root / "page.html").read_text().startswith("<!doctype html>")


def test_json_names_the_file_or_holds_the_body(run):
    written = json.loads(run.cli("--json").stdout)
    assert written == {
        "run": run.store.id,
        "state": "finished",
        "outcome": "win",
        "verdict": describe_verdict(run.result),
        "format": "html",
        "bytes": Path(written["path"]).stat().st_size,
        "path": str(run.store.folder / "report.html"),
        "text": None,
    }
    piped = json.loads(run.cli("--out", "-", "--json").stdout)
    assert (piped["path"], piped["text"]) == (None, run.body())


def test_the_latest_run_is_reported_unless_one_is_named(run):
    shutil.copytree(run.store.folder, run.runs / "99991231-235959")
    assert "99991231-235959" in run.cli().stdout
    assert run.store.id in run.cli(run.store.id).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "report.pdf"], "end it in .html for a page or .md"),
        (["--out", ""], "end it in .html"),
        (["--out", "folder.html"], "folder.html: cannot be written (is a directory)"),
        (["--out", "skilltune.toml/a.md"], "cannot be written (not a directory)"),
        (["yesterday"], "there is no run 'yesterday'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, arguments, cause):
    (run.root / "folder.html").mkdir()
    result = run.cli(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not list(run.root.rglob("report.*"))
