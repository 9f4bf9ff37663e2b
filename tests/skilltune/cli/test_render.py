import os

import pytest

import skilltune
from tests.skilltune.support.project import SDK


def test_it_prints_the_skill_that_an_agent_gets_and_changes_nothing(project, server):
    shown = project.cli("render").stdout

    assert (project.git("status", "--porcelain", "--ignored"), server.requests) == ("", [])
    assert "Highest minus lowest." in shown
    assert shown == project.json("render")["skill"] == skilltune.Workspace(project.root).render()
    project.cli("ask", "Add up [1].")
    assert server.requests[-1]["messages"][0]["content"].endswith(shown.partition("\n---\n")[2].strip())


def test_it_needs_no_sandbox_and_no_tasks(project):
    project.configure(sandbox={"python": "absent/python"}, skill={"max_tokens": 20})
    project.set_tasks([])
    result = project.cli("render")
    assert (result.exit_code, result.stdout[:4], "over the cap of 20" in result.stderr) == (0, "---\n", True)


def test_the_folder_has_the_skills_files_and_generated_pages_but_no_secret(project, tmp_path):
    more = "".join(f'\n\ndef f{n}(a, b):\n    """Does thing {n} to both."""\n' for n in range(300))
    project.write("src/abacus/__init__.py", SDK.replace("__all__", "_all") + more)
    project.write("skills/abacus/scripts/go.sh", "echo\n").chmod(0o755)
    project.write("skills/abacus/.env", "KEY=1\n")
    out = tmp_path / "abacus"

    rendered = project.json("render", "--out", str(out))

    written = sorted(file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file())
    assert written == rendered["files"]
    assert {name.partition("/")[0] for name in written} == {"SKILL.md", "references", "scripts"}
    assert os.access(out / "scripts/go.sh", os.X_OK)
    assert project.json("lint", str(out))["problems"] == []
    assert project.json("render", "--out", str(out)) == rendered


@pytest.mark.parametrize("out", ["mine", "mine/SKILL.md/below", "skills/abacus", "src/abacus/skill", "linked", ""])
def test_it_writes_over_nothing_and_into_no_source(project, out):
    project.write("skills/abacus/references/a.md", "A\n")
    project.write("mine/SKILL.md", "Mine\n")
    (project.root / "linked").mkdir()
    (project.root / "linked/SKILL.md").symlink_to("../absent")
    project.commit()
    assert (project.cli("render", "--out", out).exit_code, project.git("status", "--porcelain")) == (2, "")
