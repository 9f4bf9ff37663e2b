import sys

import pytest

from skilltune.checks.vetting import EditChecker
from skilltune.errors import UnusableEditError
from skilltune.sdk.transforms import AliasKeyword, AliasName
from skilltune.skill import AddBlock, AddFile, Edit, ExtendDocstring, SetApiDetail
from skilltune.tasks import Task
from skilltune.workspace import Workspace
from tests.skilltune.support.private import CARD, EMAIL, PHONE, TOKEN
from tests.skilltune.support.project import SKILL, make_tasks
from tests.skilltune.support.rollouts import runner_of


@pytest.fixture
def vet(project, environment):
    def vet(*changes, beneath=(), **sdk):
        project.configure(sdk={"tune": ["docstrings", "signatures"]} | sdk)
        edit = Edit(changes=changes, proposer="", reason="")
        environment.workspace = Workspace(project.root)
        checker = EditChecker(runner_of(environment), [Task(**task) for task in make_tasks(1, 0, 0)])
        checker.vet(environment.start.build([*beneath, edit]), edit)

    return vet


@pytest.mark.parametrize(
    "change",
    [
        AddBlock(text="Run !`date` first."),
        AddBlock(text="It costs $1."),
        AddBlock(text="See [more](references/none.md)."),
        AddBlock(text="Call `abacus.compute(values)`."),
        ExtendDocstring(symbol="abacus.total", text="Like `abacus.compute(values)`."),
    ],
)
def test_an_edit_that_fails_lint_is_rejected(vet, change):
    with pytest.raises(UnusableEditError, match="fails lint"):
        vet(change)


def test_a_fault_that_was_there_before_is_not_the_edits(vet):
    faulty = Edit(changes=(AddBlock(text="It costs $1."), SetApiDetail(detail="summaries")), proposer="", reason="")
    vet(AddBlock(text="Fine."), beneath=[faulty])
    with pytest.raises(UnusableEditError, match="fails lint"):
        vet(AddBlock(text="And $2."), beneath=[faulty])


def test_it_costs_no_rollout_and_cannot_be_applied(project):
    project.write("propose.py", f"open('skills/abacus/SKILL.md.j2', 'w').write({SKILL + 'Use total: !`date`'!r})")
    project.configure(proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1})
    result = project.json("run")
    assert {rollout["phase"] for rollout in project.rollouts(result["run"])} == {"measure"}
    (edit,) = project.json("show")["edits"]
    assert (edit["fate"], edit["detail"][:13]) == ("rejected", "it fails lint")
    assert "+Use total: !`date`" in project.cli("show", edit["id"]).stdout
    assert "rejected before any rollout" in project.cli("apply", "--edit", edit["id"]).stderr


def test_the_users_checks_see_the_edit_and_the_projects_settings(project, vet):
    project.write("ruff.toml", 'lint.select = ["N", "A"]\n')
    vet(AliasName(symbol="abacus.total", name="add"), checks="ruff check .")
    with pytest.raises(UnusableEditError, match=r"`ruff check \.` fails"):
        vet(AliasName(symbol="abacus.total", name="addUp"), checks="ruff check .")


def test_only_what_is_tuned_may_change(vet):
    with pytest.raises(UnusableEditError, match="it changes signatures, which this run does not tune"):
        vet(AliasName(symbol="abacus.total", name="add"), tune=["docstrings"])


def test_tests_that_cannot_be_collected_are_named_with_the_cause(project):
    project.write("tests/test_abacus.py", "import no_such_plugin\n")
    project.configure(sdk={"tests": "tests"})
    assert (
        "tests/test_abacus.py - ModuleNotFoundError: No module named 'no_such_plugin'" in project.cli("doctor").stderr
    )


def test_a_change_may_build_on_an_earlier_one_of_the_same_edit(vet):
    vet(AliasName(symbol="abacus.total", name="add"), AliasKeyword(symbol="abacus.add", parameter="values", name="xs"))


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (AddBlock(text=f"Run !`login {TOKEN}`."), "a key or password"),
        (AddBlock(text="Fine.", heading=f"## For {EMAIL}"), "an e-mail address"),
        (AddFile(path="references/cards.md", text=CARD), "a card number"),
        (ExtendDocstring(symbol="abacus.total", text=f"Ring {PHONE}."), "a phone number"),
    ],
    ids=["block", "heading", "file", "docstring"],
)
def test_an_edit_with_something_private_is_rejected_without_repeating_it(vet, change, what):
    with pytest.raises(UnusableEditError, match=rf"^it holds {what}( \([a-z-]+\))?$"):
        vet(change)
