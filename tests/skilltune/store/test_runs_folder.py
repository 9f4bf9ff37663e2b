import pytest

from skilltune.store import make_runs_folder


@pytest.mark.parametrize("rules", ["*.log\n", "*\n!*.db", "# nothing"])
@pytest.mark.parametrize("workspace", [".", "a [b]*"])
def test_runs_is_ignored_and_the_users_own_rules_stay_as_they_are(project, rules, workspace):
    ignore = project.write(f"{workspace}/runs/.gitignore", rules)
    project.git("add", "-f", ".")
    project.commit()
    for _ in range(2):
        make_runs_folder(ignore.parent)
    project.write(f"{workspace}/runs/one/run.db", "")
    assert project.git("status", "--porcelain") == ""
    assert (project.root / ".git/info/exclude").read_text().count("runs/") == 1


def test_runs_is_ignored_where_a_rule_above_takes_it_back_in(project):
    project.write(".gitignore", "!runs/\n")
    ignore = project.write("runs/.gitignore", "*.log")
    make_runs_folder(ignore.parent)
    project.write("runs/workspace.db", "")
    assert "runs" not in project.git("status", "--porcelain")
    assert ignore.read_text().split() == ["*.log", "*"]
