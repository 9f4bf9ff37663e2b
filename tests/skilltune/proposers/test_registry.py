"""What every registered proposer must do, and which of them a run gets."""

import json
import sys

import pytest

from skilltune import api_types
from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import UnusableEditError
from skilltune.proposers.base import ProposerSetup, propose_without_secrets
from skilltune.proposers.function import FunctionProposer
from skilltune.proposers.reflect import ReflectProposer
from skilltune.proposers.registry import PROPOSERS, build_proposers
from skilltune.proposers.research.proposer import ResearchProposer
from skilltune.rollout import RolloutRunner
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from skilltune.workspace import Workspace
from tests.skilltune.support.private import EMAIL
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.scripted import ScriptedModel

APPEND = "open('skills/abacus/SKILL.md.j2', 'a').write('\\nUse total.\\n')"
EVERYTHING = {
    "sdk": {"tune": ["docstrings", "signatures"], "tests": "tests"},
    "proposer": {"use": None, "model": "openai/scripted", "command": f"{sys.executable} propose.py"},
    "triggering": {},
}


def adds(text):
    return UserFunction("proposer", lambda brief: api_types.Edit(reason="Tip", skill=f"{brief.skill}\n{text}\n"), [])


@pytest.fixture
def build(project, request):
    def build(function=None, **sections):
        def open_model():
            build.opened += 1
            return ScriptedModel(json.dumps({"reason": "Tip", "edits": [{"action": "add", "text": "Use total."}]}))

        project.write("propose.py", APPEND)
        project.configure(**sections)
        environment = CandidateEnvironment(Workspace(project.root))
        request.addfinalizer(environment.close)
        training = [Task(**task) for task in make_tasks(6, 0, 0)]
        checker = EditChecker(RolloutRunner(environment, None), training)
        return build_proposers(ProposerSetup(environment, checker, training, open_model, lambda: 600, function))

    build.opened = 0
    return build


@pytest.fixture
def brief(make_brief):
    """Failures with a wrong name that `errors` can fix, and one where the skill was not loaded."""
    brief = make_brief()
    changes = {"code": ("import abacus\nabacus.totals([1, 2])",)}
    cases = [
        case.model_copy(update={"rollout": case.rollout.model_copy(update=changes | {"loaded": bool(place)})})
        for place, case in enumerate(brief.failures)
    ]
    return brief.model_copy(update={"failures": tuple(cases), "other_failures": tuple(cases[1:])})


@pytest.mark.parametrize("kind", [FunctionProposer, *PROPOSERS], ids=lambda kind: kind.name)
def test_a_proposer_signs_an_edit_that_builds_and_uses_a_model_only_if_it_says_so(build, brief, start, kind):
    names = [each.name.partition(":")[0] for each in PROPOSERS]
    proposers = build(adds("Use total."), **EVERYTHING | {"proposer": EVERYTHING["proposer"] | {"use": names}})
    (proposer,) = (each for each in proposers if each.name == kind.name)
    assert build.opened == 0
    assert 0 < proposer.prior_success_rate < 1

    edit = proposer.propose(brief)
    assert (edit.proposer, bool(edit.reason)) == (kind.name, True)
    assert start.build([edit]).id != start.candidate.id
    assert {*edit.failures, *edit.concerns, *edit.sources} <= {
        case.task.id for case in brief.failures + brief.successes
    }
    assert bool(build.opened) == proposer.needs_model == proposer.is_concurrent


@pytest.mark.parametrize(
    ("function", "sections", "names"),
    [
        (None, EVERYTHING, "examples examples:docstring errors:api errors trim description reflect command"),
        (None, {"proposer": {"use": None}}, "examples examples:docstring errors trim"),
        (None, {"proposer": {"use": None}, "sdk": None}, "examples trim"),
        (None, {"proposer": {"use": None}, "skill": {"tune": False}}, "examples:docstring errors"),
        (None, {"proposer": {"use": ["trim", "errors", "trim"]}}, "errors trim"),
        (adds("Tip."), {"proposer": {"use": None}}, "own"),
        (adds("Tip."), {"proposer": {"use": "trim"}}, "own trim"),
    ],
)
def test_a_run_gets_those_that_can_work_in_a_fixed_order(build, function, sections, names):
    assert [proposer.name for proposer in build(function, **sections)] == names.split()


@pytest.mark.parametrize(
    ("keys", "researches"),
    [({"model": "openai/any"}, True), ({"model": "local"}, False), ({"model": "openai/any", "max_turns": 1}, False)],
)
def test_reflect_is_a_researcher_with_a_capable_model(build, keys, researches):
    (proposer,) = build(proposer={"use": "reflect", **keys})
    assert (proposer.name, type(proposer)) == ("reflect", ResearchProposer if researches else ReflectProposer)


def test_an_edit_that_holds_something_private_is_refused_without_repeating_it(build, brief):
    with pytest.raises(UnusableEditError, match=r"^it holds an e-mail address$"):
        propose_without_secrets(build(adds(f"Write to {EMAIL}."))[0], brief)
