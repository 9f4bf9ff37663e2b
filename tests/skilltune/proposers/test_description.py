import json

import pytest

from skilltune.checks.vetting import EditChecker
from skilltune.errors import UnusableEditError
from skilltune.proposers.base import Brief, Case
from skilltune.proposers.command import CommandProposer
from skilltune.proposers.description import DescriptionProposer
from skilltune.proposers.examples import ExamplesProposer
from skilltune.proposers.reflect import ReflectProposer
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task
from skilltune.workspace import Scope
from tests.skilltune.support.choosing import SKILL_FILE
from tests.skilltune.support.rollouts import runner_of
from tests.skilltune.support.scripted import ScriptedModel

ORDERS = [
    Task(id="a", prompt="Which orders did Ada place in Paris?", expected="paris", solution="submit(1)"),
    Task(id="b", prompt="Count the orders in Paris with code 17.", expected=3, solution="submit(2)"),
]
REFUNDS = [Task(id=f"r{n}", prompt=f"Count refunds over {n}.", should_trigger=True) for n in (1, 2)]
POEM = Task(id="p", prompt="Count this poem's syllables.", should_trigger=False)
PROPOSER = DescriptionProposer([*ORDERS, *REFUNDS, POEM])


def brief(candidate, tasks, *, loaded, tried=()):
    failed = {"candidate": "c", "phase": "measure", "status": "failed", "score": 0, "loaded": loaded}
    return Brief(
        candidate=candidate,
        failures=tuple(Case(task=task, rollout=Rollout(task=task.id, **failed)) for task in tasks),
        successes=(),
        untried=(),
        earlier=tuple(ProposalResult(trial=0, proposer="", edit=edit, outcome="pruned", detail="") for edit in tried),
    )


def test_adds_shared_words_that_are_no_answer_and_not_off_topic(start):
    first = PROPOSER.propose(brief(start.candidate, ORDERS, loaded=False))
    assert first.description == "Does sums. Use it for requests that mention orders."
    assert first.concerns == ("a", "b")
    second = PROPOSER.propose(brief(start.build([first]), REFUNDS, loaded=False))
    assert second.description == "Does sums. Use it for requests that mention orders, refunds or over."
    assert PROPOSER.propose(brief(start.candidate, ORDERS, loaded=False, tried=[first])) is None


def test_a_reference_for_the_judge_takes_no_word_away(start):
    tasks = [Task(id=n, prompt=f"Refunds {n}?", expected="Explains refunds.", match="judge") for n in "ab"]
    edit = DescriptionProposer(tasks).propose(brief(start.candidate, tasks, loaded=False))
    assert edit.description.endswith("mention refunds.")


def test_narrows_the_description_after_a_false_load(start):
    first = PROPOSER.propose(brief(start.candidate, [POEM], loaded=True))
    assert first.description.startswith("Does sums. Use it only for requests that mention refunds, orders")
    second = PROPOSER.propose(brief(start.candidate, [POEM], loaded=True, tried=[first]))
    assert second.description == "Does sums. Do not use it for requests that mention syllables."


@pytest.mark.parametrize("loaded", [True, False, None])
def test_the_description_and_the_body_each_get_their_own_failures(start, loaded):
    failures = brief(start.candidate, ORDERS, loaded=loaded)
    assert bool(PROPOSER.propose(failures)) == (loaded is False)
    assert bool(ExamplesProposer(start).propose(failures)) == (loaded is not False)


def reflect(environment, scope, text):
    model = ScriptedModel(json.dumps({"reason": "Say more", "edits": [{"action": "description", "text": text}]}))
    edit = ReflectProposer(environment.start, lambda: model, scope).propose(
        brief(environment.start.candidate, ORDERS, loaded=False)
    )
    return edit, "\n".join(message.content for message in model.conversations[0])


def command(environment, scope, text):
    told = environment.workspace.root / "told"
    program = ["sh", "-c", f"cat > {told}; sed -i 's/Does sums./{text}/' {SKILL_FILE}"]
    proposer = CommandProposer(
        environment.start, lambda: program, originals=environment.root, scope=scope, seconds=lambda: 600
    )
    return proposer.propose(brief(environment.start.candidate, ORDERS, loaded=False)), told.read_text()


@pytest.mark.parametrize("propose", [reflect, command])
def test_models_and_programs_may_edit_it_only_where_triggering_is_measured(environment, propose):
    def vet(edit):
        EditChecker(runner_of(environment), [*ORDERS, Task(id="v", prompt="Which?", expected="v12.4")]).vet(
            environment.start.build([edit]), edit
        )

    edit, told = propose(environment, Scope(), "Finds orders.")
    assert "description" not in told
    with pytest.raises(UnusableEditError, match="changes the description, which this run does not tune"):
        vet(edit)

    config = environment.workspace.config
    environment.workspace.config = config = type(config).model_validate(dict(config) | {"triggering": {}})
    edit, told = propose(environment, config.scope, "Finds orders.")
    assert "only the description can help" in told
    assert "The agent did not load the skill" in told
    assert edit.description == "Finds orders."
    vet(edit)
    with pytest.raises(UnusableEditError, match="carries a task's answer"):
        vet(propose(environment, config.scope, "It is v12.4.")[0])


@pytest.mark.parametrize(
    ("prompts", "word"),
    [
        (["这份报销单有错", "请打印报销单"], "报销单"),
        (["インボイスを送って", "このインボイスは古い"], "インボイス"),
        (["ขอใบเสร็จหน่อย", "พิมพ์ใบเสร็จ"], "ใบเสร็จ"),
        (["रसीदें भेजो", "पुरानी रसीदें"], "रसीदें"),
    ],
)
def test_finds_whole_words_in_any_script(start, prompts, word):
    tasks = [Task(id=prompt, prompt=prompt, should_trigger=True) for prompt in prompts]
    first = DescriptionProposer(tasks).propose(brief(start.candidate, tasks, loaded=False))
    assert first.description == f"Does sums. Use it for requests that mention {word}."
    second = PROPOSER.propose(brief(start.build([first]), ORDERS, loaded=False))
    assert second.description == f"Does sums. Use it for requests that mention {word} or orders."
