import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.skilltune.publish.tuned import contents


def rename(text):
    return text.replace("name: abacus", "name: tally")


def test_the_users_files_stay_and_only_our_stale_ones_go(tuned, out):
    for path in ("LICENSE", "README.md", ".git/HEAD", "skills/mine/SKILL.md", "skills/abacus/notes.txt"):
        tuned.write(out / path, "mine")
    mine = contents(out)
    notes = " ".join(tuned.publish("--out", out)["notes"])
    assert "the pack's is PACK.md" in notes
    assert "notes.txt" in notes
    tuned.later_run(files={"references/größe.md": None})
    assert tuned.publish("--out", out)["places"][0]["removed"] == ["skills/abacus/references/größe.md"]
    assert not (out / "skills/abacus/references").exists()
    assert mine.items() <= contents(out).items()


def test_a_file_and_a_folder_can_take_each_others_place(tuned, out):
    as_file, as_folder = tuned.later_run(files={"assets/a": "A"}), tuned.later_run(files={"assets/a/b": "B"})
    for run in (as_file, as_folder, as_file):
        tuned.publish(run, "--out", out)
    assert (out / "skills/abacus/assets/a").read_text() == "A"


def test_a_foreign_or_edited_file_is_replaced_only_when_told(tuned, out):
    tuned.write(out / ".claude-plugin/marketplace.json", "{}")
    assert "marketplace.json: is in the way" in tuned.refusal("--out", out, "--force")
    tuned.publish("--out", out, "--overwrite")
    tuned.write(out / "skills/abacus/references/größe.md", "Edited.")
    assert "was edited after it was published" in tuned.refusal("--out", out, "--install")
    tuned.later_run(files={"references/größe.md": None})
    assert "was edited after it was published" in tuned.refusal("--out", out)
    tuned.write(out / "skills/abacus/references/größe.md", "Sizes.\r\n")  # as git checks it out on Windows
    tuned.publish("--out", out)


def test_nothing_is_written_through_a_link_or_over_a_file(tuned, out, tmp_path):
    assert "is not a folder" in tuned.refusal("--out", tuned.write(tmp_path / "file", ""))
    out.mkdir()
    (out / "skills").symlink_to(tuned.root / "skills")
    assert "is a link" in tuned.refusal("--out", out, "--overwrite")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('{"format": 2}', "a newer skilltune wrote it"),
        ("<<<<<<< HEAD", ".skilltune.json:1: not valid JSON"),
        ('{"shared": {"../repo/python/tasks.jsonl": "x"}}', "is no path in a pack"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(tuned, out, manifest, cause):
    tuned.write(out / ".skilltune.json", manifest)
    assert cause in tuned.refusal("--out", out, "--overwrite")


def test_a_failure_leaves_every_folder_as_it_was(tuned, out):
    tuned.publish("--out", out)
    tuned.later_run(files={"references/größe.md": None, "assets/new.txt": "New."})
    tuned.write("../.git/refs/tags/abacus--v1.1.0.lock", "")
    before = tuned.everything()
    failed = tuned.cli("publish", "--out", str(out), "--install")
    assert (failed.exit_code, "git tag failed" in failed.stderr) == (1, True)
    assert tuned.everything() == before


def test_skills_share_a_folder_until_one_is_deleted(tuned, out):
    def listed():
        marketplace = json.loads((out / ".claude-plugin/marketplace.json").read_text())
        index = json.loads((out / ".well-known/agent-skills/index.json").read_text())
        assert (marketplace["name"], marketplace["owner"]) == ("abacus-pack", {"name": "Acme"})
        assert [entry["name"] for entry in index["skills"]] == [plugin["name"] for plugin in marketplace["plugins"]]
        return {plugin["name"]: plugin["version"] for plugin in marketplace["plugins"]}

    tuned.publish("--out", out, "--owner", "Acme", "--version", "3.0.0")
    tuned.later_run(skill=rename)
    tuned.publish("--out", out)
    assert listed() == {"abacus": "3.0.0", "tally": "1.0.0"}
    both = contents(out)
    tuned.publish(tuned.result["run"], "--out", out)
    assert contents(out) == both
    shutil.rmtree(out / "skills/abacus")
    tuned.publish("--out", out)
    assert listed() == {"tally": "1.0.0"}
    assert [path for path in contents(out) if "abacus" in path] == []


@pytest.mark.parametrize("folder", [".", "..", "skills", "skills/abacus/pack", "src/abacus/pack", "../.git/pack"])
def test_the_pack_keeps_clear_of_what_is_tuned(tuned, folder):
    assert "overlaps" in tuned.refusal("--out", folder, "--overwrite")


def test_installing_reaches_both_folders_of_the_repository(tuned, out):
    notes = tuned.publish("--install")["notes"]
    assert "`skilltune apply" in notes[0]
    tuned.git("merge", "-q", tuned.result["branch"])
    assert tuned.publish("--install", "--out", out)["notes"] == []
    for home in (".agents", ".claude"):
        assert contents(tuned.root.parent / home / "skills/abacus") == contents(out / "skills/abacus")


@pytest.mark.parametrize("link", ["skills", "skills/abacus"])
def test_installing_keeps_a_link_from_one_folder_to_the_other(tuned, link):
    top = tuned.root.parent
    (top / ".claude" / link).parent.mkdir(parents=True)
    (top / ".claude" / link).symlink_to(top / ".agents" / link)
    assert len(tuned.publish("--install")["places"]) == 1
    assert (top / ".claude/skills/abacus/SKILL.md").is_file()


def test_installing_never_overwrites_the_skills_source(tuned):
    home = tuned.root / "src/abacus/.agents/skills/abacus"
    shutil.move(tuned.root / "skills/abacus", home)
    tuned.configure(skill={"path": "src/abacus/.agents/skills/abacus"})
    source = contents(home)
    assert "is the skill's source" in tuned.refusal("--into-package", "--overwrite")
    assert "is the skill's source" in tuned.publish("--into-package", "--install", "--overwrite")["notes"][0]
    assert contents(home) == source


def test_a_wheel_carries_the_skill(tuned, out):
    tuned.publish("--into-package", "--out", out)
    backend = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    tuned.write("pyproject.toml", f'{backend}[project]\nname = "abacus"\nversion = "1"\n')
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tuned.root, check=True)
    with zipfile.ZipFile(next((tuned.root / "dist").glob("*.whl"))) as wheel:
        for path, (content, _) in contents(out / "skills/abacus").items():
            assert wheel.read(f"abacus/.agents/skills/abacus/{path}") == content
