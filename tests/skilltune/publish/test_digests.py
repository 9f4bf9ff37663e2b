import zipfile
from contextlib import closing

import pytest

from skilltune.store import RunStore
from tests.skilltune.publish.tuned import contents
from tests.skilltune.support.project import SDK


def forget_digests(folder):
    """As the first release stored a run."""
    with closing(RunStore(folder)) as store:
        assert store.digests.count() == 1
        store.digests.delete()


@pytest.fixture(params=["with digests", "without"])
def stored(request, tuned):
    folder = tuned.root / "runs" / tuned.result["run"]
    if request.param == "without":
        forget_digests(folder)
    return folder / "skill"


@pytest.mark.parametrize(
    ("path", "change", "cause"),
    [
        ("scripts/add.sh", lambda file: file.write_text("echo 4\n"), "no longer the file that the run measured;"),
        ("scripts/add.sh", lambda file: file.chmod(0o644), "executable bit"),
        ("references/größe.md", lambda file: file.unlink(), "is missing"),
        ("scripts/more.sh", lambda file: file.write_text("echo 4\n"), "no part of the skill"),
        (".hidden", lambda file: file.write_text("x"), "no part of the skill"),
        ("SKILL.md.j2", lambda file: file.write_text("x"), "no part of the skill"),
    ],
)
def test_a_file_that_is_not_as_measured_is_refused(tuned, stored, out, path, change, cause):
    change(stored / path)
    refusal = tuned.refusal("--out", out, "--install", "--force", "--overwrite")
    assert f"{path}: " in refusal
    assert cause in refusal


def test_an_untouched_run_is_published_whatever_the_working_tree_has_become(tuned, stored, out):
    measured = contents(stored)
    tuned.write("skills/abacus/scripts/add.sh", "echo 4\n")
    tuned.write(stored / "scripts/__pycache__/add.pyc", "left by running it")
    assert not any("digests" in note for note in tuned.publish("--out", out)["notes"])
    assert contents(out / "skills/abacus") == measured


def test_without_digests_the_starts_commit_vouches_once_the_results_is_gone(tuned, out):
    folder = tuned.root / "runs" / tuned.result["run"]
    forget_digests(folder)
    tuned.git("branch", "-D", tuned.result["branch"])
    tuned.git("gc", "--quiet", "--prune=now")
    tuned.write(folder / "skill/references/größe.md", "Other.\n")
    assert "no longer the file" in tuned.refusal("--out", out)


def test_without_digests_converted_line_ends_and_links_are_no_change(project, out):
    project.write(".gitattributes", "*.md text eol=crlf\n")
    project.write("skills/abacus/references/sizes.md", "Sizes.\r\n")
    (project.root / "skills/abacus/references/linked.txt").symlink_to(project.write("notes.txt", "Notes.\n"))
    project.commit().configure(budget={"proposals": 1})
    forget_digests(project.root / "runs" / project.json("run", "--explore")["run"])
    assert not any("digests" in note for note in project.json("publish", "--out", str(out), "--force")["notes"])

    project.write("notes.txt", "Changed since.\n")
    notes = project.json("publish", "--out", str(out), "--force")["notes"]
    assert any(note.endswith("check these against: references/linked.txt.") for note in notes)


def test_without_digests_generated_pages_are_built_again_to_check_them(project, out):
    functions = "".join(f'def step_{n}(first, second):\n    """Takes step number {n}."""\n' for n in range(80))
    project.write("src/abacus/__init__.py", SDK.replace('__all__ = ["total", "spread"]', functions))
    project.commit().configure(skill={"max_tokens": 400}, budget={"proposals": 1})
    folder = project.root / "runs" / project.json("run", "--explore")["run"]
    forget_digests(folder)
    assert not any("digests" in note for note in project.json("publish", "--out", str(out), "--force")["notes"])

    (folder / "skill/references/api/index.md").write_text("Other.\n")
    assert "index.md: is no longer the file" in project.cli("publish", "--out", str(out), "--force").stderr


def test_tracked_hidden_files_are_in_every_form_and_untracked_ones_in_none(project, out):
    tracked = [".editorconfig", "assets/template/_rels/.rels", "assets/template/.github/ci.yml"]
    for path in tracked:
        project.write(f"skills/abacus/{path}", "Tracked.\n")
    project.commit().configure(budget={"proposals": 1})
    project.write("skills/abacus/assets/.env", "Untracked.\n")
    project.json("run", "--explore")
    project.json("publish", "--out", str(out), "--force")

    expected = sorted(["SKILL.md", *tracked])
    assert sorted(contents(out / "skills/abacus")) == expected
    for archive in (out / "abacus.skill", out / ".well-known/agent-skills/abacus.zip"):
        with zipfile.ZipFile(archive) as opened:
            assert sorted(name.removeprefix("abacus/") for name in opened.namelist()) == expected
