import pytest

from skilltune.proposers.base import Brief, Case
from skilltune.store import Rollout
from skilltune.tasks import Task
from tests.skilltune.support.project import make_tasks


@pytest.fixture
def make_brief(start):
    """Three failures and three successes of one kind."""

    def case(fields, status, code):
        rollout = Rollout(
            task=fields["id"],
            candidate="c",
            phase="measure",
            status=status,
            score=0,
            code=(code,),
            problem="NameError: x",
        )
        return Case(task=Task(**fields), rollout=rollout)

    def make(*, solutions=True, verdicts=(), candidate=None):
        tasks = [task if solutions else task | {"solution": None} for task in make_tasks(6, 0, 0)[:6]]
        return Brief(
            candidate=candidate or start.candidate,
            failures=tuple(case(task, "failed", "abacus.compute(x)") for task in tasks[:3]),
            successes=tuple(
                case(task, "passed", "import abacus\nsubmit(abacus.total(x))  # submit") for task in tasks[3:]
            ),
            untried=(),
            earlier=tuple(verdicts),
        )

    return make
