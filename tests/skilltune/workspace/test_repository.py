import pytest

from skilltune.errors import InputError
from skilltune.workspace import Commit, Repository, create_repository
from tests.skilltune.support.project import SDK, Project


def commit_on_snapshot(root, paths, files):
    repository = Repository(root)
    base = repository.commit_tree(repository.snapshot(paths), repository.head(), "Snapshot\n")
    repository.create_branch("tuned", repository.commit(base, Commit(message="Tune $(x)\n", files=files)))


def test_commits_in_a_subfolder_and_disturbs_nothing(project):
    project.write("src/abacus/__init__.py", SDK + "# uncommitted\n")
    project.write("src/abacus/new [1].py", "").chmod(0o755)
    project.write("src/abacus/__pycache__/x.pyc", "")
    project.write("staged.txt", "mine")
    project.git("add", "staged.txt")
    before = (project.git("status", "--porcelain"), project.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"))

    commit_on_snapshot(project.root / "src", ["abacus"], {"abacus/new [1].py": b"tuned\n"})

    assert (
        project.git("status", "--porcelain"),
        project.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
    ) == before
    assert project.git("log", "--format=%s", "main..tuned") == "Tune $(x)\nSnapshot\n"
    assert project.git("diff", "--name-only", "main", "tuned") == "src/abacus/__init__.py\nsrc/abacus/new [1].py\n"
    assert project.git("show", "tuned:src/abacus/new [1].py") == "tuned\n"
    assert "100755" in project.git("ls-tree", "-r", "tuned")


def test_commits_before_the_first_commit(tmp_path):
    project = Project(tmp_path, "")
    project.git("init", "-q")
    commit_on_snapshot(tmp_path, ["src"], {"src/x": b"x"})
    assert project.git("ls-tree", "-r", "--name-only", "tuned") == "src/abacus/__init__.py\nsrc/x\n"


def test_follows_the_repositorys_line_endings(project):
    project.git("config", "core.autocrlf", "true")
    commit_on_snapshot(project.root, ["src"], {"src/x": b"a\r\n"})
    assert project.git("cat-file", "-s", "tuned:src/x") == "2\n"


@pytest.mark.parametrize(("folder", "path"), [("", "src/abacus"), ("src", "abacus")])
def test_lists_the_files_of_a_ref(project, tmp_path, folder, path):
    project.write("src/abacus/__init__.py", "changed")
    files = Repository(project.root / folder).files([path], tmp_path, "main")
    assert {name: file.source.read_text() for name, file in files.items()} == {f"{path}/__init__.py": SDK}


def test_a_bad_ref_is_bad_input(project, tmp_path):
    with pytest.raises(InputError, match="knows no"):
        Repository(project.root).files(["src"], tmp_path, "--all")


def test_a_tracked_file_in_an_ignored_folder_is_part_of_the_snapshot(project):
    project.write(".gitignore", "src/\n")
    project.write("src/abacus/__init__.py", "changed")
    commit_on_snapshot(project.root, ["src/abacus"], {"x": b""})
    assert project.git("show", "tuned:src/abacus/__init__.py") == "changed"


def test_a_nested_repository_is_refused_before_the_run(project):
    project.git("init", "-q", "skills")
    with pytest.raises(InputError, match="repository of its own"):
        Repository(project.root).snapshot(["skills/abacus"])


def test_a_checkout_of_another_user_gets_gits_own_cause_and_no_new_repository(project, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for opening in (Repository, create_repository):
        with pytest.raises(InputError, match=r"dubious ownership.*safe\.directory"):
            opening(project.root / "src")
    assert not (project.root / "src/.git").exists()


def test_a_folder_outside_any_repository_is_told_to_make_one(tmp_path):
    with pytest.raises(InputError, match="git init"):
        Repository(tmp_path)
