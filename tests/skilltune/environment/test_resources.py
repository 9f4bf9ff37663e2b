"""The other files of a skill's folder."""

from contextlib import closing

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError
from skilltune.sandbox import choose_sandbox
from skilltune.skill import Start
from skilltune.tasks import Task
from skilltune.workspace import Workspace
from tests.skilltune.support.project import SKILL


def stage_of(project, **options):
    return closing(CandidateEnvironment(Workspace(project.root), **options))


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_the_agent_reads_and_runs_them_and_cannot_change_them(project, backend):
    try:
        choose_sandbox(backend)
    except SkilltuneError as unavailable:
        pytest.skip(str(unavailable))
    project.configure(sandbox={"backend": backend})
    project.write("skills/abacus/references/a.md", "text")
    project.write("skills/abacus/assets/given.txt", "the skill's")
    project.write("skills/abacus/scripts/go.sh", "#!/bin/sh\necho ran\n").chmod(0o755)
    task = Task(id="t", prompt="p", expected=1, files={"assets/given.txt": "the task's"})
    with stage_of(project) as environment, environment.session(environment.start.candidate, task) as session:
        code = "[open('references/a.md').read(), open('assets/given.txt').read(), os.popen('scripts/go.sh').read()]"
        assert session.run(f"import os\n{code}").answer == ["text", "the task's", "ran\n"]
        assert session.run("open('references/a.md', 'w')").error.kind in ("OSError", "PermissionError")
        assert session.run("open('references/mine.md', 'w')").error is None


def test_secrets_and_answers_stay_behind(project, tmp_path):
    project.write(".gitignore", "*.log\n")
    for name in (
        "references/a.md",
        "LICENSE.txt",
        "assets/.editorconfig",
        ".claude/skills/other/SKILL.md",
        "debug.log",
        "evals/evals.json",
        "scripts/__pycache__/a.pyc",
    ):
        project.write(f"skills/abacus/{name}", "x")
    (tmp_path / "outside").write_text("x")
    links = {"key": tmp_path / "outside", "answers": "../../tasks.jsonl", "shared.py": "../../tests/test_abacus.py"}
    for name, target in links.items():
        (project.root / "skills/abacus" / name).symlink_to(target)
    project.git("add", "-A")
    project.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "More")
    project.write("skills/abacus/.env", "x")
    expected = ("LICENSE.txt", "assets/.editorconfig", "references/a.md", "shared.py")
    for ref in (None, "HEAD"):
        with stage_of(project, ref=ref) as environment:
            assert environment.start.candidate.resources == expected


def test_a_skill_at_the_top_takes_only_the_standard_folders(project):
    project.write("SKILL.md.j2", SKILL)
    project.write("references/a.md", "x")
    project.configure(skill={"path": "."})
    with stage_of(project) as environment:
        assert environment.start.candidate.resources == ("references/a.md",)


def test_the_agent_is_told_of_them_unless_it_has_no_skill(project, server):
    project.write("skills/abacus/references/a.md", "x")
    server.script = lambda messages: "```python\nimport os\nprint(os.listdir())\n```"
    for options, has_them in (([], True), (["--no-skill"], False)):
        result = project.json("eval", "--split", "test", *options)
        assert ("references" in result["results"][0]["problem"]) == has_them
        assert ("in your working folder" in server.requests[-1]["messages"][0]["content"]) == has_them


def test_a_skill_that_was_published_into_the_package_is_neither_seen_nor_an_edit(project):
    project.write("src/abacus/.agents/skills/abacus/SKILL.md", "Published.")
    with stage_of(project) as environment:
        assert [
            path.name for path in (environment.files.sdk_folder(environment.start.candidate) / "abacus").iterdir()
        ] == ["__init__.py"]
    with stage_of(project, ref="HEAD") as environment:
        assert environment.candidate_at(None, "").edits == ()


def test_a_tracked_hidden_file_is_stored_and_linted_as_part_of_the_skill(project):
    project.write("skills/abacus/SKILL.md.j2", f"{SKILL}\nCopy [the settings](assets/.editorconfig).\n")
    project.write("skills/abacus/assets/.editorconfig", "root = true\n")
    project.write("skills/abacus/assets/.cache/x", "x")
    assert project.cli("lint").exit_code != 0
    project.git("add", "skills/abacus/assets/.editorconfig")
    assert project.cli("lint").exit_code == 0
    stored = project.root / "runs" / project.json("run")["run"] / "skill"
    assert [path.name for path in (stored / "assets").iterdir()] == [".editorconfig"]


def test_a_session_looks_at_each_file_a_fixed_number_of_times(project, monkeypatch):
    for number in range(50):
        project.write(f"skills/abacus/references/{number}.md", "x")
    with stage_of(project) as environment:
        environment.files.resources_folder(environment.start.candidate)
        looks, workspace_path = [], Start.workspace_path
        monkeypatch.setattr(Start, "workspace_path", lambda *given: looks.append(1) or workspace_path(*given))
        with environment.session(environment.start.candidate) as session:
            assert session.run("import os\nlen(os.listdir('references'))").answer == 50
    assert len(looks) <= 3 * 50
