import zipfile

import pytest

from tests.skilltune.lint.helpers import skill, validator_says
from tests.skilltune.support.project import SKILL


def with_key(line):
    return lambda text: text.replace("description:", f"{line}\ndescription:")


def uploaded(out):
    with zipfile.ZipFile(out / "abacus.skill") as archive:
        return {name.removeprefix("abacus/"): archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize("line", ["disable-model-invocation: true", "disallowed-tools: [Bash]", "context: fork"])
def test_a_key_that_binds_is_in_every_copy_and_no_upload_drops_it(tuned, out, line):
    tuned.publish("--out", out)
    tuned.later_run(skill=with_key(f"{line}\nauthor: me"))
    published = tuned.publish("--out", out, "--install", "--into-package")

    homes = (out / "skills", tuned.root.parent / ".claude/skills", tuned.root / "src/abacus/.agents/skills")
    with zipfile.ZipFile(out / ".well-known/agent-skills/abacus.zip") as archive:
        copies = [archive.read("SKILL.md").decode(), *((home / "abacus/SKILL.md").read_text() for home in homes)]
    assert all(f"\n{line}\n" in copy for copy in copies)
    assert (published["upload"], (out / "abacus.skill").exists()) == (False, False)
    assert f"they reject {line.partition(':')[0]}" in " ".join(published["notes"])
    assert published["evidence"]["warnings"] == []
    assert "abacus.skill" not in (out / "README.md").read_text()
    assert "  abacus.skill" not in tuned.cli("publish", "--out", str(out)).stdout


@pytest.mark.parametrize("line", ["argument-hint: [values]", "user-invocable: true"])
def test_a_key_that_the_apps_can_do_without_moves_in_the_upload_alone(tuned, out, line):
    tuned.later_run(skill=with_key(line))
    assert tuned.publish("--out", out)["upload"]
    assert f"\n{line}\n" in (out / "skills/abacus/SKILL.md").read_text()
    assert validator_says(uploaded(out)["SKILL.md"]) == []


def test_a_second_skill_file_is_renamed_in_the_upload_alone(tuned, out):
    tuned.later_run(files={"assets/sample/SKILL.md": skill()})
    notes = tuned.publish("--out", out)["notes"]
    assert (out / "skills/abacus/assets/sample/SKILL.md").read_text() == skill()
    assert [name for name in uploaded(out) if "SKILL" in name] == ["SKILL.md", "assets/sample/SKILL.md.txt"]
    assert "assets/sample/SKILL.md is assets/sample/SKILL.md.txt" in " ".join(notes)


def test_there_is_no_upload_if_the_second_skill_file_is_needed_by_name(tuned, out):
    tuned.later_run(files={"assets/sample/SKILL.md": skill(), "scripts/new.sh": "cp assets/sample/SKILL.md ."})
    assert "may need assets/sample/SKILL.md" in " ".join(tuned.publish("--out", out)["notes"])
    assert not (out / "abacus.skill").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("name: abacus", "name: claudeception", "the reserved word claude"),
        ("name: abacus", "name: sums-for-anthropic", "the reserved word anthropic"),
        ("description: ", "description: For <table> data. ", "an XML tag, such as '<table>'"),
    ],
)
def test_there_is_no_upload_that_the_uploader_would_refuse(tuned, out, old, new, cause):
    tuned.later_run(skill=lambda text: text.replace(old, new))
    published = tuned.publish("--out", out)
    assert cause in " ".join(published["notes"])
    assert (published["upload"], list(out.glob("*.skill"))) == (False, [])
    assert new in (out / "skills" / published["name"] / "SKILL.md").read_text()


def test_doctor_warns_of_the_name_before_a_run_is_paid_for(project):
    project.write("skills/abacus/SKILL.md.j2", SKILL.replace("name: abacus", "name: claude-sums"))
    assert "refuses a name with the reserved word claude" in project.cli("doctor", "--explore").stderr
