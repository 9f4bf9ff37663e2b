import sys

import pytest

from tests.skilltune.support.private import EMAIL, TOKEN
from tests.skilltune.support.project import SKILL

SKILL_FILE = "skills/abacus/SKILL.md.j2"


def propose(project, text, reason):
    project.write("propose.py", f"open({SKILL_FILE!r}, 'w').write({text!r})\nprint({reason!r})")
    project.configure(proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1})
    return project.cli("run", "--explore").output


def history(project):
    return project.git("log", "--all", "--patch")


def test_an_edit_with_a_key_is_neither_run_nor_stored_nor_shown(project):
    said = propose(project, f"{SKILL}\nUse total with {TOKEN}.\n", "Log in")
    assert "it holds a key or password" in said
    assert TOKEN not in said + history(project)
    assert not any(TOKEN.encode() in file.read_bytes() for file in project.root.glob("runs/*/run.db*"))


def test_a_reason_reaches_the_commit_with_what_is_private_hidden(project):
    said = propose(project, SKILL.replace("on lists.", "on lists. Use total. Use spread."), f"It failed for {EMAIL}")
    assert "It failed for (hidden)" in history(project)
    assert EMAIL.partition("@")[0] not in said + history(project)


def test_an_edit_may_keep_an_address_that_the_skill_already_has(project):
    project.write(SKILL_FILE, SKILL.replace("on lists.", f"on lists. Ask {EMAIL}."))
    project.commit()
    propose(project, SKILL.replace("on lists.", f"on lists. Use total. Use spread. Or ask {EMAIL}."), "Name them")
    assert f"Or ask {EMAIL}" in history(project)


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("skills/abacus/scripts/login.py", f"\nkey = {TOKEN!r}\n", "login.py:2: holds a key or password"),
        ("src/abacus/größe.py", f"key = {TOKEN!r}\n", "größe.py:1: holds a key or password"),
        (SKILL_FILE, f"{SKILL}\nRun !`mail {EMAIL}`.\n", "holds an e-mail address"),
    ],
    ids=["script", "sdk", "skill"],
)
@pytest.mark.parametrize("command", ["run", "try"])
def test_nothing_private_is_committed_from_the_working_tree(project, command, path, text, cause):
    project.write(path, text)
    result = project.cli(command)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
    assert not any(value in result.output + history(project) for value in (TOKEN, EMAIL))


def test_the_reason_of_a_try_is_scanned(project):
    project.write(SKILL_FILE, f"{SKILL}\nUse total.\n")
    assert "the reason holds an e-mail address" in project.cli("try", "--reason", f"For {EMAIL}").stderr


def test_what_is_committed_or_marked_stops_no_run_and_a_key_is_warned_of(project):
    project.write("skills/abacus/scripts/login.py", f"key = {TOKEN!r}\n")
    project.commit().configure(budget={"proposals": 1})
    project.write("skills/abacus/scripts/login.py", f"key = {TOKEN!r}\nauthor = {EMAIL!r}  # skilltune:allow\n")
    result = project.cli("run", "--explore")
    assert result.exit_code == 0
    assert "`publish` will refuse this skill: scripts/login.py holds a key" in result.stderr
