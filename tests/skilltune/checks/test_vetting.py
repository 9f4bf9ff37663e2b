import sys
from contextlib import nullcontext

import pytest

from skilltune.checks.vetting import EditChecker
from skilltune.errors import UnusableEditError
from skilltune.sdk.transforms import AliasKeyword, AliasName, Annotate
from skilltune.skill import (
    AddBlock,
    AddFile,
    Edit,
    ExtendDocstring,
    ReplaceBody,
    RewriteDocstring,
    SetApiDetail,
    WriteFile,
)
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
        WriteFile(path="references/a.md", text="Call `abacus.compute(values)`."),
        WriteFile(path="scripts/a.py", text="import abacus\nabacus.compute([])"),
        WriteFile(path="scripts/a.sh", text="ls # \u202e"),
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


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (WriteFile(path="scripts/a.py", text="def ("), "not valid Python"),
        (WriteFile(path="scripts/a.txt", text="Add up [1, 8]: 9"), "a task's answer"),
        (WriteFile(path="scripts/linked/a.txt", text="x"), "is a link"),
        (WriteFile(path="scripts/ignored.cfg", text="x"), "no part of the skill"),
        (WriteFile(path="assets/a.txt", text="x"), "is not a path"),
        (WriteFile(path="scripts/../../a.txt", text="x"), "is not a path"),
        (WriteFile(path="scripts/.env", text="x"), "is not a path"),
        (WriteFile(path="References/care.md/a", text="x"), "is not a path"),
        (WriteFile(path="references/Care.md/a", text="x"), "has references/care.md already"),
        (WriteFile(path="references/care.md", before="Other.", text="x"), "is not in references/care.md"),
        (WriteFile(path="references/care.md", before="Never guess.", text="Guess."), "removes or rewords a warning"),
    ],
)
def test_a_file_that_would_do_harm_is_rejected(project, vet, change, cause):
    project.write("skills/abacus/scripts/ignored.cfg", "mine")
    (project.root / "skills/abacus/scripts/linked").symlink_to(project.root / "src")
    beneath = Edit(changes=(WriteFile(path="references/care.md", text="Never guess."),), proposer="", reason="")
    with pytest.raises(UnusableEditError, match=cause):
        vet(change, beneath=[beneath])


def test_a_rewrite_keeps_the_warnings_of_the_docstrings_that_it_stops_showing(vet):
    warns = Edit(changes=(ExtendDocstring(symbol="abacus.total", text="Never pass a set."),), proposer="", reason="")
    vet(ReplaceBody(text="Use total. Never pass a set."), beneath=[warns])
    with pytest.raises(UnusableEditError, match=r"word for word: 'Never pass a set\.'"):
        vet(ReplaceBody(text="Use total."), beneath=[warns])


def test_a_rewrite_takes_no_docstring_with_it(vet):
    shortened = RewriteDocstring(symbol="abacus.spread", before="Highest minus lowest.", text="Gap.")
    with pytest.raises(UnusableEditError, match="none of a docstring"):
        vet(ReplaceBody(text="Use total."), shortened)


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
        (WriteFile(path="scripts/a.sh", text=f"login {TOKEN}"), "a key or password"),
        (ExtendDocstring(symbol="abacus.total", text=f"Ring {PHONE}."), "a phone number"),
    ],
    ids=["block", "heading", "file", "script", "docstring"],
)
def test_an_edit_with_something_private_is_rejected_without_repeating_it(vet, change, what):
    with pytest.raises(UnusableEditError, match=rf"^it holds {what}( \([a-z-]+\))?$"):
        vet(change)


@pytest.mark.parametrize(
    ("symbol", "parameter", "annotation", "why"),
    [
        ("total", "values", "list[int]", None),
        ("total", "return", "float", None),
        ("total", "values", "list[str]", "one has a list that does not fit"),
        ("spread", "values", "list[int]", "none shows its type"),
    ],
)
def test_an_annotation_must_be_true_of_the_calls_that_the_sdks_tests_make(vet, symbol, parameter, annotation, why):
    with pytest.raises(UnusableEditError, match=why) if why else nullcontext():
        vet(Annotate(symbol=f"abacus.{symbol}", parameter=parameter, annotation=annotation))


def test_an_edit_that_only_repeats_the_skill_is_rejected(vet):
    repeated = AddBlock(text="A library for arithmetic on lists.")
    vet(repeated, AddBlock(text="It has two functions."))
    with pytest.raises(UnusableEditError, match="only repeats"):
        vet(repeated)
