import sys

import pytest

from skilltune.evaluation import Vetter
from skilltune.skill import AddBlock, Edit, ExtendDocstring, SetApiDetail, UnusableEditError
from tests.skilltune.support.project import SKILL


def vet(stage, *changes, beneath=()):
    edit = Edit(changes=changes, proposer="", reason="")
    Vetter(stage, []).vet(stage.start.build([*beneath, edit]), edit)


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
def test_an_edit_that_fails_lint_is_rejected(stage, change):
    with pytest.raises(UnusableEditError, match="fails lint"):
        vet(stage, change)


def test_a_fault_that_was_there_before_is_not_the_edits(stage):
    faulty = Edit(changes=(AddBlock(text="It costs $1."), SetApiDetail(detail="summaries")), proposer="", reason="")
    vet(stage, AddBlock(text="Fine."), beneath=[faulty])
    with pytest.raises(UnusableEditError, match="fails lint"):
        vet(stage, AddBlock(text="And $2."), beneath=[faulty])


def test_it_costs_no_rollout_and_cannot_be_applied(project):
    project.write("propose.py", f"open('skills/abacus/SKILL.md.j2', 'w').write({SKILL + 'Use total: !`date`'!r})")
    project.configure(proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1})
    result = project.json("run")
    assert {rollout["phase"] for rollout in project.rollouts(result["run"])} == {"measure"}
    (edit,) = project.json("show")["edits"]
    assert (edit["fate"], edit["detail"][:13]) == ("rejected", "it fails lint")
    assert "+Use total: !`date`" in project.cli("show", edit["id"]).stdout
    assert "rejected before any rollout" in project.cli("apply", "--edit", edit["id"]).stderr
