"""What a release stored is read whole: each command gives what that release printed, and changes nothing."""

import html
import json
import re
import sqlite3
from contextlib import closing

import pytest

import siftkit
import skilltune
from tests.released.scripted import embed
from tests.released.stored import HERE, WORKSPACES, differences, figures, unpack

SQLITES_OWN = (".db-wal", ".db-shm", ".lock")

# By workspace, command and key. The changelog gives the reason for each.
CHANGED_ON_PURPOSE = {("c0233f6/interrupted_in_test", "apply"): {"evidence": "unconfirmed"}}


def contents(project):
    """Of a database, its rows: SQLite moves them from its log to its main file even for a reader."""

    def read(file):
        if file.suffix != ".db":
            return file.read_bytes()
        with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as db:
            return [*db.iterdump(), *db.execute("pragma user_version")]

    files = [file for file in project.root.rglob("*") if file.is_file() and ".git" not in file.parts]
    return project.git("show-ref"), {file: read(file) for file in files if not file.name.endswith(SQLITES_OWN)}


@pytest.mark.parametrize("name", WORKSPACES)
def test_every_command_that_reads_prints_what_the_release_did_and_changes_nothing(name, restore, server):
    project = restore(name)
    before = contents(project)
    for arguments, printed in project.printed.items():
        expected = printed | CHANGED_ON_PURPOSE.get((name, arguments[0]), {})
        assert differences(expected, project.json(*arguments)) == [], arguments
        in_words = project.cli(*arguments)
        assert (in_words.exit_code, bool(in_words.stdout)) == (0, True), arguments
    assert (contents(project), server.requests) == (before, [])


@pytest.mark.parametrize("name", WORKSPACES)
def test_the_terminal_and_the_page_show_each_edit_and_the_verdicts_figures(name, restore):
    project = restore(name)
    for run in project.runs:
        kept, tried = (project.printed[command, run]["edits"] for command in ("diff", "show"))
        page = (project.root / project.json("report", run)["path"]).read_text()
        page = " ".join(html.unescape(re.sub(r"<style>.*?</style>|<.*?>", "", page, flags=re.S)).split())
        status, diff, show = (project.cli(command, run).stdout for command in ("status", "diff", "show"))
        verdict = project.printed["report", run, "--out", "-"]["verdict"]
        assert all(set(figures(verdict)) <= set(figures(text)) for text in (page, status, diff))
        assert all(edit["id"] in show for edit in tried)
        assert all(edit["id"] in diff and edit["id"] in page for edit in kept)


@pytest.mark.parametrize("name", WORKSPACES)
def test_python_reads_each_result(name, restore):
    project = restore(name)
    workspace = skilltune.Workspace(project.root)
    assert workspace.result().run == project.runs[-1]
    for run in project.runs:
        result, printed = workspace.result(run), project.printed["status", run]
        expected = {key: printed[key] for key in printed.keys() & project.printed["diff", run].keys()}
        assert differences(expected, result.json) == []
        for key in ("run", "outcome", "branch", "resumable"):
            assert getattr(result, key) == printed[key]
        for key in ("tasks", "before", "after", "low", "high", "p_value"):
            for comparison, stored in ((result.gate, printed["gate"]), (result.test, printed["test"])):
                assert (comparison and getattr(comparison, key)) == (stored and stored[key])
        if (rendered := project.root / "runs" / run / "skill/SKILL.md").exists():
            assert result.skill == rendered.read_text()


@pytest.mark.parametrize("name", WORKSPACES)
def test_applying_a_run_gives_the_files_of_its_branch(name, restore):
    project = restore(name)
    for run in project.runs:
        printed = project.printed["diff", run]
        written = project.json("apply", run)["written"]
        assert sorted(written) == sorted(file["path"] for file in printed["files"]) != []
        if branch := printed["branch"] or printed["unconfirmed_branch"]:
            project.git("add", "skills", "src")
            assert project.git("diff", "--cached", branch) == ""
        project.git("restore", "--staged", "--worktree", "--source=main", "skills", "src")


def test_part_of_a_run_is_applied_by_the_id_that_the_release_gave(restore):
    project = restore("c0233f6/tuned")
    to_skill, to_docstring = (edit["id"] for edit in project.printed["diff", project.runs[0]]["edits"])
    applied = project.json("apply", project.runs[0], "--skip", to_skill)
    assert (applied["edits"], applied["evidence"]) == ([to_docstring], "unmeasured")
    assert project.git("diff", "--name-only", "--", "skills", "src").split() == ["src/abacus/__init__.py"]


@pytest.mark.parametrize("name", [path.relative_to(HERE).as_posix() for path in sorted(HERE.glob("*/index"))])
def test_a_saved_index_finds_what_it_found(name, tmp_path):
    searches = unpack(name, tmp_path)
    index = siftkit.Index.open(tmp_path / "index", embed=embed)
    for search in searches:
        hits = siftkit.retrieve("parser", index=index, **search["arguments"])
        assert (differences(search["json"], json.loads(json.dumps(hits))), bool(hits)) == ([], True)


def test_an_index_of_the_first_format_says_what_it_cannot_search(tmp_path):
    unpack("c0233f6/index", tmp_path)
    with pytest.warns(UserWarning, match="too old to hold 'parser#' whole; build it again"):
        assert siftkit.retrieve("parser#", index=tmp_path / "index")
    with pytest.raises(ValueError, match="too old to be searched by meta; build it again"):
        siftkit.retrieve("parser", meta=1, index=tmp_path / "index")


def test_facts_are_looked_up_by_path_in_an_index_of_the_first_format(tmp_path):
    unpack("c0233f6/index", tmp_path)
    path = siftkit.grep("parser", index=tmp_path / "index")[-1]["path"]
    for hits in (
        siftkit.read(path, index=tmp_path / "index"),
        siftkit.find("parser", path=path, index=tmp_path / "index"),
    ):
        assert {hit["path"] for hit in hits} == {path}
