"""Versions and commits agree with `git status`, however the checkout is set up."""

import shutil
from contextlib import closing

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.workspace import Commit, Repository, Workspace
from tests.skilltune.support.project import SDK, SKILL, Project

SKILL_FILE, SDK_FILE = "skills/abacus/SKILL.md.j2", "src/abacus/__init__.py"


def commit(project, *inside):
    project.git(*inside, "add", "-A")
    project.git(*inside, "-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qm", "More")


def stage_of(project, ref=None):
    return closing(CandidateEnvironment(Workspace(project.root), ref=ref))


def edits(project, against="HEAD"):
    with stage_of(project, against) as environment:
        return environment.candidate_at(None, "").files


def snapshot_changes(project):
    with stage_of(project) as environment:
        return project.git("diff", "--name-status", "--no-renames", "HEAD", environment.copier.snapshot()).split()


def add_submodule(project, folder, files):
    library = Project(project.root.parent / "library", "")
    shutil.rmtree(library.root)
    for name, text in files.items():
        library.write(name, text)
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), folder)
    commit(project)


def sparse(project, *options):
    project.git("sparse-checkout", "set", *options, "skills", "src/abacus/core")


def unwatched(flag):
    def set_up(project):
        project.git("update-index", flag, "src/abacus/cloud/settings.py")
        project.write("src/abacus/cloud/settings.py", "KEY = 'mine'\n")

    return set_up


def without_file_modes(project):
    project.git("config", "core.fileMode", "false")
    for file in (SKILL_FILE, SDK_FILE):
        (project.root / file).chmod(0o777)


def with_crlf(project):
    project.git("config", "core.autocrlf", "true")
    (project.root / SDK_FILE).unlink()
    project.git("checkout", SDK_FILE)


CLEAN = {
    "sparse": sparse,
    "sparse index": lambda project: sparse(project, "--sparse-index"),
    "skip-worktree": unwatched("--skip-worktree"),
    "assume-unchanged": unwatched("--assume-unchanged"),
    "fileMode": without_file_modes,
    "autocrlf": with_crlf,
    "eol": lambda project: project.write(".git/info/attributes", "* text eol=crlf\n"),
    "split index": lambda project: project.git("update-index", "--split-index"),
}


@pytest.mark.parametrize("set_up", CLEAN.values(), ids=CLEAN)
def test_what_git_calls_clean_has_no_edit_and_one_edit_is_just_that(project, set_up):
    project.write("src/abacus/core/__init__.py", "")
    project.write("src/abacus/cloud/settings.py", "KEY = ''\n")
    commit(project)
    set_up(project)
    assert project.git("status", "--porcelain") == ""
    assert (edits(project), snapshot_changes(project)) == ({}, [])
    with stage_of(project) as environment:
        assert environment.original("src/abacus/cloud/settings.py") == b"KEY = ''\n"
    project.write(SKILL_FILE, SKILL + "More.\n")
    assert (list(edits(project)), snapshot_changes(project)) == ([SKILL_FILE], ["M", SKILL_FILE])


def test_autocrlf_does_not_turn_one_edited_line_into_all(project):
    project.git("config", "core.autocrlf", "true")
    project.write(SKILL_FILE, SKILL + "More.\n")
    with stage_of(project, "HEAD") as environment:
        assert environment.original(SKILL_FILE) == SKILL.encode()


def test_staged_removed_and_swapped_files_are_as_git_has_them(project):
    for name in ("gone.py", "forgotten.txt", "folder/a.py", "file"):
        project.write(f"src/abacus/{name}", name)
    commit(project)
    package = project.root / "src/abacus"
    shutil.rmtree(package / "folder")
    for name in ("gone.py", "file"):
        (package / name).unlink()
    for name in ("folder", "file/a.py", ".staged", ".intended", "forgotten.txt"):
        project.write(f"src/abacus/{name}", "new")
    project.write(".gitignore", "forgotten.txt\n")
    project.git("rm", "-q", "--cached", "src/abacus/forgotten.txt")
    project.git("add", "src/abacus/.staged")
    project.git("add", "--intent-to-add", "src/abacus/.intended")
    expected = dict.fromkeys(["folder", "file/a.py", ".staged", ".intended"], b"new")
    expected |= dict.fromkeys(["gone.py", "forgotten.txt", "folder/a.py", "file"])
    assert edits(project) == {f"src/abacus/{name}": content for name, content in expected.items()}
    with stage_of(project, "HEAD") as environment:
        rival, repository = environment.candidate_at(None, ""), Repository(project.root)
        tried = repository.commit(repository.head(), Commit(message="Try\n", files=rival.files))
        snapshot = environment.copier.snapshot()
        assert {p.name for p in (environment.files.sdk_folder(rival) / "abacus").rglob("*") if p.is_file()} == {
            "__init__.py",
            *(name.rpartition("/")[2] for name, content in expected.items() if content),
        }
    project.git("add", "-A", "src")
    assert project.git("write-tree").strip() == snapshot == project.git("rev-parse", f"{tried}^{{tree}}").strip()


def test_an_edit_to_the_target_of_a_link_leaves_the_link(project):
    project.write("skills/abacus/references/a.md", "old")
    (project.root / "skills/abacus/b.md").symlink_to("references/a.md")
    (project.root / "skills/abacus/docs").symlink_to("references")
    (project.root / "skills/abacus/references/loop").symlink_to("..")
    commit(project)
    project.write("skills/abacus/references/a.md", "new")
    repository, files = Repository(project.root), edits(project)
    assert files == {f"skills/abacus/{name}": b"new" for name in ("b.md", "docs/a.md", "references/a.md")}
    tried = repository.commit(repository.head(), Commit(message="Try\n", files=files))
    assert project.git("diff", "--name-only", "HEAD", tried) == "skills/abacus/references/a.md\n"


def test_a_ref_has_its_submodules_files_at_the_commit_that_it_records(project, server):
    add_submodule(project, "src/abacus/vendor", {"__init__.py": "V = 1\n"})
    assert edits(project) == {}
    project.write("src/abacus/vendor/__init__.py", "V = 2\n")
    assert edits(project) == {"src/abacus/vendor/__init__.py": b"V = 2\n"}
    refused = project.cli("try")
    assert (refused.exit_code, "src/abacus/vendor: this submodule has changed" in refused.stderr) == (2, True)
    assert server.requests == []
    commit(project, "-C", "src/abacus/vendor")
    assert snapshot_changes(project) == ["M", "src/abacus/vendor"]
    commit(project)
    assert edits(project) == {}
    with stage_of(project, "HEAD~") as environment:
        assert environment.original("src/abacus/vendor/__init__.py") == b"V = 1\n"


def test_a_submodule_whose_changes_git_is_told_to_ignore_has_no_edit(project):
    add_submodule(project, "src/abacus/vendor", {"__init__.py": "V = 1\n"})
    project.git("config", "submodule.src/abacus/vendor.ignore", "dirty")
    project.write("src/abacus/vendor/__init__.py", "V = 2\n")
    assert edits(project) == {}


def test_only_what_a_submodule_tracks_is_part_of_the_skill(project, monkeypatch):
    add_submodule(project, "skills/abacus/scripts", {"go.sh": "", "local.cfg": "", ".gitignore": "keys.json\n"})
    project.git("-C", "skills/abacus/scripts", "update-index", "--skip-worktree", "local.cfg")
    for name in ("keys.json", ".env", "notes.txt", "local.cfg"):
        project.write(f"skills/abacus/scripts/{name}", "mine")
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))  # as in a hook
    for ref in (None, "HEAD"):
        with stage_of(project, ref) as environment:
            assert environment.start.candidate.resources == (
                "scripts/.gitignore",
                "scripts/go.sh",
                "scripts/local.cfg",
            )
            assert environment.original("skills/abacus/scripts/local.cfg") == b""


def test_a_submodule_that_is_not_checked_out_is_absent_on_both_sides_or_an_error(project):
    add_submodule(project, "src/abacus/vendor", {"__init__.py": ""})
    project.git("submodule", "deinit", "-q", "src/abacus/vendor")
    assert (edits(project), snapshot_changes(project)) == ({}, [])
    project.git("rm", "-q", "src/abacus/vendor")
    with pytest.raises(InputError, match="not checked out"):
        edits(project)


def test_an_sdk_inside_a_submodule_is_compared_with_a_ref(project):
    add_submodule(project, "libs", {"src/abacus/__init__.py": SDK})
    project.configure(sdk={"path": "libs/src/abacus"})
    project.write("libs/src/abacus/new.py", "")
    assert edits(project) == {"libs/src/abacus/new.py": b""}


def test_a_run_starts_no_hook_and_leaves_the_index_as_it_is(project, tmp_path):
    project.write(SKILL_FILE, SKILL + "\nUncommitted.\n")
    project.write(SDK_FILE, SDK)  # the same, but git would want to note its new time
    for hook in ("reference-transaction", "post-index-change", "pre-commit", "post-commit", "monitor"):
        project.write(f".git/hooks/{hook}", f"#!/bin/sh\necho {hook} >> {tmp_path}/ran\n").chmod(0o755)
    project.git("config", "core.fsmonitor", str(project.root / ".git/hooks/monitor"))
    index = (project.root / ".git/index").read_bytes()
    assert project.json("run")["outcome"] == "win"
    assert project.json("publish", "--out", str(tmp_path / "pack"))["new_tag"]
    assert not (tmp_path / "ran").exists()
    assert (project.root / ".git/index").read_bytes() == index
