import sys

import pytest

from tests.skilltune.support.project import SDK, SKILL

SKILL_FILE = "skills/abacus/SKILL.md.j2"
SDK_FILE = "src/abacus/__init__.py"


def skill_of(project):
    return (project.root / SKILL_FILE).read_bytes().decode()


def measured(project):
    return project.git("show", f"{project.result['branch']}:{SKILL_FILE}")


def test_applies_everything_without_the_branch_and_commits_nothing(won):
    expected, head = measured(won), won.git("rev-parse", "HEAD")
    won.git("branch", "-D", won.result["branch"])
    assert won.json("apply", "--dry-run")["written"] == [SKILL_FILE]
    assert skill_of(won) == SKILL
    applied = won.json("apply")
    assert (applied["evidence"], applied["merged"], skill_of(won)) == ("confirmed", [], expected)
    assert (won.git("rev-parse", "HEAD"), won.git("status", "--porcelain")) == (head, f" M {SKILL_FILE}\n")
    assert "already has" in won.cli("apply").stdout
    assert skill_of(won) == expected


@pytest.mark.parametrize(("first", "second"), [("total", "spread"), ("spread", "total")])
def test_a_part_is_unmeasured_until_the_rest_joins_it(won, first, second):
    shown = won.cli("apply", "--edit", won.edit_for[first][:6]).stdout
    assert "This set is unmeasured" in shown
    assert f"abacus.{first}([" in skill_of(won)
    assert f"abacus.{second}([" not in skill_of(won)
    assert won.json("apply", "--skip", won.edit_for[first])["evidence"] == "confirmed"
    assert skill_of(won) == measured(won)


def test_merges_with_the_users_changes_and_says_that_they_are_unmeasured(won):
    mine = SKILL.replace("rainy day.", "sunny day.") + "\n## Mine\n\n" + "Words. " * 2000
    won.write(SKILL_FILE, mine)
    shown = won.cli("apply").stdout
    assert skill_of(won).startswith(mine.rstrip())
    assert "## Examples" + measured(won).partition("## Examples")[2].rstrip() in skill_of(won)
    assert "Your own changes since the run are unmeasured" in shown
    assert "over its cap" in shown


def test_a_conflict_changes_no_file_and_says_where(project):
    project.write(
        "propose.py",
        "import pathlib\n"
        f"for file, old, new in [({SKILL_FILE!r}, 'on lists.', 'on lists. Use spread.'),\n"
        f"        ({SDK_FILE!r}, 'Adds up.', 'Use total to add up.')]:\n"
        "    path = pathlib.Path(file); path.write_text(path.read_text().replace(old, new))\n",
    )
    project.configure(proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1})
    project.json("run", "--explore")
    mine = "# Mine.\n" + SDK.replace("Adds up.", "Sums up.")
    project.write(SDK_FILE, mine)
    refused = project.cli("apply")
    assert refused.exit_code == 1
    assert f"conflict at {SDK_FILE}:8: you and the run changed the same lines" in refused.stderr
    assert (skill_of(project), (project.root / SDK_FILE).read_text()) == (SKILL, mine)

    project.write(SDK_FILE, "# Mine.\n" + SDK)
    applied = project.json("apply")
    assert (applied["evidence"], applied["merged"]) == ("unconfirmed", [SDK_FILE])
    assert (project.root / SDK_FILE).read_text() == "# Mine.\n" + SDK.replace("Adds up.", "Use total to add up.")


@pytest.mark.parametrize("name", ["nope", "", "a"])
def test_an_unknown_edit_is_bad_input(won, name):
    refused = won.cli("apply", "--edit", name)
    assert (refused.exit_code, skill_of(won)) == (2, SKILL)
    assert won.edit_for["total"] in refused.stderr


def test_an_edit_that_was_applied_and_reworded_does_not_come_in_twice_but_one_that_was_undone_does(won):
    won.json("apply", "--edit", won.edit_for["total"])
    won.write(SKILL_FILE, skill_of(won).replace("# Add up", "# Sum"))
    for _ in range(2):
        assert won.json("apply")["merged"] == [SKILL_FILE]
        assert skill_of(won) == measured(won).replace("# Add up", "# Sum")
    won.git("checkout", "--", ".")
    won.json("apply")
    assert skill_of(won) == measured(won)
