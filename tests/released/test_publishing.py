"""A release's runs are published as they were, and its pack takes the next version."""

import json

import pytest

from tests.released.stored import differences

EVIDENCE = "evidence/abacus/evidence.json"


@pytest.fixture
def project(restore):
    return restore("c0233f6/tuned")


def files(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_pack_passes_lint(project, tmp_path):
    linted = project.json("lint", str(tmp_path / "pack/skills/abacus"))
    evidence = json.loads((tmp_path / "pack" / EVIDENCE).read_text())
    assert (linted["passed"], linted["name"], linted["tokens"]) == (True, "abacus", evidence["skill"]["tokens"])


def test_publishing_the_run_again_changes_only_the_form_of_its_evidence(project, tmp_path):
    before = files(tmp_path / "pack")
    published = project.json("publish", project.runs[0], "--out", "../pack")
    after = files(tmp_path / "pack")

    assert (published["version"], published["tag"]) == ("1.0.1", "abacus--v1.0.1")
    expected = json.loads(before[EVIDENCE]) | {"format": 3, "version": "1.0.1"}
    assert differences(expected, json.loads(after[EVIDENCE])) == []
    assert after.keys() == before.keys()
    for path in ("skills/abacus/references/notes.md", "evidence/abacus/sdk.patch", "skills/abacus/SKILL.md"):
        assert after[path] == before[path]
    assert json.loads(after[".claude-plugin/marketplace.json"])["owner"]["name"] == "Abacus makers"
    assert len(set(project.git("rev-parse", "abacus--v1.0.0^{commit}", "abacus--v1.0.1^{commit}").split())) == 1
    assert project.json("publish", project.runs[0], "--out", "../pack")["version"] == "1.0.1"


@pytest.mark.parametrize("known_from", ["the folder", "the tag"])
def test_another_run_is_the_next_version(project, tmp_path, known_from):
    out = tmp_path / ("pack" if known_from == "the folder" else "empty")
    if known_from == "the folder":
        project.git("tag", "-d", "abacus--v1.0.0")
    published = project.json("publish", project.runs[1], "--out", str(out))
    assert (published["version"], published["evidence"]["confirmed"]) == ("1.1.0", True)
    assert "Use total. Use spread." in (out / "skills/abacus/SKILL.md").read_text()
    assert not (out / "evidence/abacus/sdk.patch").exists()


def test_a_file_that_was_edited_in_the_pack_is_not_overwritten(project, tmp_path):
    (tmp_path / "pack/skills/abacus/SKILL.md").write_text("Mine.")
    before = files(tmp_path / "pack")
    refused = project.cli("publish", "--out", "../pack")
    assert (refused.exit_code, "--overwrite" in refused.stderr, files(tmp_path / "pack")) == (2, True, before)


@pytest.mark.parametrize("name", ["not_borne_out", "cut", "explored"])
def test_what_is_no_confirmed_win_is_published_only_by_force(restore, tmp_path, name):
    project = restore(f"c0233f6/{name}")
    for run in project.runs:
        refused = project.cli("publish", run, "--out", f"../{run}")
        assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
        assert not project.json("publish", run, "--out", f"../{run}", "--force")["evidence"]["confirmed"]
        assert files(tmp_path / run / "skills/abacus") == files(project.root / "runs" / run / "skill")


@pytest.mark.parametrize("name", ["killed_in_gate", "interrupted_in_test"])
def test_an_unfinished_run_is_not_published_even_if_the_release_committed_its_win(restore, tmp_path, name):
    refused = restore(f"c0233f6/{name}").cli("publish", "--out", "../pack", "--force")
    assert (refused.exit_code, (tmp_path / "pack").exists()) == (2, False)
