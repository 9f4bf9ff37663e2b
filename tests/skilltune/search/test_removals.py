"""The real search, on skills whose text may harm, may be in the way, or may only be of no use to the tasks."""

import random

import optuna
import pytest

from benchmarks.simulated.executor import SimulatedExecutor
from skilltune.execution.base import Remaining
from skilltune.proposers.trim import TrimProposer
from skilltune.sdk import Sdk
from skilltune.search import SearchObserver, SearchProblem, search
from skilltune.search.layout import try_layout
from skilltune.search.state import measure_start
from skilltune.skill import AddBlock, DropBlock, Edit, RewriteBlock, RewriteDocstring, Start
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.workspace import Objective

WARNING = "Never purge a production book: it cannot be undone."
RATES = "Foreign amounts take the rate of the day on which they were booked. " + "Rates change often. " * 15
STALE = "Sum the entries with the legacy accumulator. " + "It takes any ledger. " * 10
CURE = "Call total()."
SKILL = f"# Ledger\n\n{WARNING}\n\n## Rates\n\n{RATES.strip()}\n\n## Sums\n\n{STALE.strip()}\n"
TASKS = [Task(id=f"t{n}", prompt=f"Sum the entries, case {n}.", expected=1, split="train") for n in range(12)]


class Agent:
    """A simulated agent and its budget. `chance` takes a candidate and a task's number."""

    def __init__(self, chance, seed=0):
        self.chance, self.rng, self.jobs = chance, random.Random(seed), []

    def evaluate(self, jobs, phase):
        self.jobs += jobs
        return [self._rollout(candidate, task, phase) for candidate, task in jobs]

    def _rollout(self, candidate, task, phase):
        passed = self.rng.random() < self.chance(candidate, TASKS.index(task))
        status = "passed" if passed else "failed"
        usage = {"prompt_tokens": candidate.tokens}
        return Rollout(task=task.id, candidate=candidate.id, phase=phase, status=status, score=passed, usage=usage)

    def vet(self, candidate, edit):
        pass

    def replay(self, jobs):
        return [recorded for _, recorded in jobs]

    def remaining(self, made=0):
        return Remaining(300 - len(self.jobs), "rollouts", 10 - made)


class Once:
    name, prior_success_rate, needs_failures, is_free = "once", 0.99, True, False
    is_thorough = False

    def __init__(self, *changes):
        self.edits = [Edit(changes=changes, proposer=self.name, reason="Cure the sums")]

    def propose(self, brief):
        return self.edits.pop() if self.edits else None


def ledger(cap=2000):
    return Start(skill_file="SKILL.md", source=SKILL, sdk=Sdk(), max_tokens=cap)


def block(text):
    return next(each.id for each in ledger().candidate.blocks if each.text == text.strip())


def problem_of(start, **weights):
    return SearchProblem(start, start.candidate, TASKS, Objective(**weights), is_noisy=True)


def run_search(start, agent, *proposers, storage=None, **weights):
    observer, verdicts = SearchObserver(), []
    observer.on_proposal = verdicts.append
    found = search(
        problem_of(start, **weights), proposers, SimulatedExecutor(agent), observer=observer, storage=storage
    )
    return found.best, verdicts


def saved(candidate):
    return b"".join(text for path, text in candidate.skill_files.items() if "references/" in path).decode()


def cured(candidate, task):
    return CURE in candidate.skill or task < 3


@pytest.mark.parametrize("seed", range(5))
def test_text_that_no_task_needs_stays_while_there_is_room(seed):
    start = ledger()
    agent = Agent(lambda candidate, task: 0.8 if CURE in candidate.skill else 0.3, seed)
    best, verdicts = run_search(start, agent, Once(AddBlock(text=CURE)), TrimProposer(start, TASKS))
    assert any(verdict.proposer == "trim" for verdict in verdicts)
    assert best.skill.startswith(SKILL)


def test_trim_spends_nothing_when_no_move_could_be_kept():
    start, agent = ledger(), Agent(lambda candidate, task: 1)
    assert run_search(start, agent, TrimProposer(start, TASKS))[1] == []
    assert {job.candidate.id for job in agent.jobs} == {start.candidate.id}


def test_trim_moves_the_text_that_harms_and_no_other():
    start = ledger()
    best, _ = run_search(
        start, Agent(lambda candidate, task: "legacy" not in candidate.skill), TrimProposer(start, TASKS)
    )
    assert best.skill.startswith(SKILL.partition("## Sums")[0] + "## More")
    assert "- [Sums](references/sums.md)" in best.skill
    assert saved(best) == f"## Sums\n\n{STALE.strip()}\n"


@pytest.mark.parametrize(
    "changes",
    [
        (AddBlock(text=CURE), DropBlock(block=block(RATES))),
        (AddBlock(text=CURE), DropBlock(block=block(WARNING))),
        (RewriteBlock(block=block(RATES), text=CURE),),
        (RewriteBlock(block=block(WARNING), text=CURE),),
    ],
)
def test_a_removal_does_not_ride_on_the_gain_of_what_comes_with_it(changes):
    best, verdicts = run_search(ledger(), Agent(cured), Once(*changes))
    assert best.skill.replace(f"\n{CURE}\n", "") == SKILL
    assert verdicts[0].edit == best.edits[0]


def test_a_rewrite_replaces_the_text_that_keeps_it_from_working():
    agent = Agent(lambda candidate, task: CURE in candidate.skill and "legacy" not in candidate.skill)
    best, verdicts = run_search(ledger(), agent, Once(RewriteBlock(block=block(STALE), text=CURE)))
    assert f"## Sums\n\n{CURE}\n\n## More" in best.skill
    assert STALE.strip() in saved(best)
    assert [verdict.edit for verdict in verdicts] == list(best.edits)


@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize("order", [(WARNING, RATES, STALE), (STALE, RATES, WARNING)])
def test_text_that_harms_takes_no_other_with_it(order, adds):
    drops = [DropBlock(block=block(text)) for text in (*order, "## Rates", "## Sums")]
    agent = Agent(lambda candidate, task: "legacy" not in candidate.skill)
    best, _ = run_search(ledger(), agent, Once(*drops, *[AddBlock(text=CURE)] * adds))
    assert best.skill.startswith(SKILL.partition("## Sums")[0])
    assert ("Sums\n" in best.skill, saved(best)) == (False, f"## Sums\n\n{STALE.strip()}\n")


def test_texts_that_each_harm_go_together():
    agent = Agent(lambda candidate, task: "legacy" not in candidate.skill and "Foreign" not in candidate.skill)
    best, _ = run_search(ledger(), agent, Once(DropBlock(block=block(RATES)), DropBlock(block=block(STALE))))
    assert all(text.strip() in saved(best) for text in (RATES, STALE))


def test_a_warning_stays_though_the_tasks_do_better_without_it():
    agent = Agent(lambda candidate, task: WARNING not in candidate.skill)
    start = ledger()
    best, verdicts = run_search(start, agent, Once(DropBlock(block=block(WARNING))), TrimProposer(start, TASKS))
    assert best.skill == SKILL
    assert "it removes a warning" in next(verdict.detail for verdict in verdicts if verdict.proposer == "once")


def test_only_as_much_moves_as_an_edit_needs_to_fit():
    start = ledger(cap=ledger().candidate.tokens + 2)
    changes = AddBlock(text=CURE), DropBlock(block=block(RATES)), DropBlock(block=block(STALE))
    best, _ = run_search(start, Agent(cured), Once(*changes))
    assert CURE in best.skill
    assert sorted((text.strip() in best.skill, text.strip() in saved(best)) for text in (RATES, STALE)) == [
        (False, True),
        (True, False),
    ]


def test_nothing_moves_for_an_edit_that_does_not_help():
    start = ledger(cap=ledger().candidate.tokens + 2)
    proposers = Once(AddBlock(text=CURE), DropBlock(block=block(RATES))), TrimProposer(start, TASKS)
    assert run_search(start, Agent(lambda candidate, task: task < 6), *proposers)[0].skill == SKILL


def test_an_edit_gets_the_room_of_as_many_blocks_as_it_needs():
    class AfterTheMoves(Once):
        is_free = True  # so it is asked after every step

        def propose(self, brief):
            return super().propose(brief) if sum(each.outcome == "survived" for each in brief.earlier) == 2 else None

    start = ledger(cap=ledger().candidate.tokens + 2)
    long_cure = AfterTheMoves(AddBlock(text=CURE + " word" * 80))
    best, _ = run_search(start, Agent(cured), TrimProposer(start, TASKS), long_cure)
    assert CURE in best.skill
    assert WARNING in best.skill
    assert all(text.strip() in saved(best) for text in (RATES, STALE))


def test_a_weight_on_tokens_pays_for_a_shorter_skill():
    start = ledger()
    best, _ = run_search(start, Agent(lambda candidate, task: 1), TrimProposer(start, TASKS), per_1000_tokens=2)
    assert WARNING in best.skill
    assert RATES.strip() in saved(best)
    assert best.tokens < start.candidate.tokens


@pytest.mark.parametrize("does_harm", [False, True])
def test_a_docstring_is_replaced_only_if_it_harms(start, does_harm):
    old = start.candidate.docstrings["abacus.spread"]
    agent = Agent(lambda candidate, task: CURE in candidate.skill and not (does_harm and old in candidate.skill))
    best, _ = run_search(start, agent, Once(RewriteDocstring(symbol="abacus.spread", before=old, text=CURE)))
    assert best.docstrings["abacus.spread"] == (CURE if does_harm else f"{old}\n\n{CURE}")
    assert (old in saved(best)) == does_harm


@pytest.mark.parametrize("does_harm", [False, True])
def test_a_layout_shows_less_of_the_api_only_if_more_of_it_harms(start, does_harm):
    def chance(candidate, task):
        is_lucky = len(agent.jobs) <= 24 or does_harm
        return candidate.id != start.candidate.id and is_lucky

    agent = Agent(chance)
    state, study = measure_start(problem_of(start), SimulatedExecutor(agent)), optuna.create_study()
    study.enqueue_trial({"api_detail": "signatures"})
    list(try_layout(state, study.ask()))
    assert state.survivors.edits
    assert bool(state.best()) == does_harm


@pytest.mark.parametrize(("does_harm", "state"), [(False, "PRUNED"), (True, "COMPLETE")])
def test_the_studys_pruner_decides_on_a_removal(does_harm, state):
    agent = Agent(lambda candidate, task: task < 6 or (does_harm and "legacy" not in candidate.skill))
    storage, drops = optuna.storages.InMemoryStorage(), [DropBlock(block=block(text)) for text in (RATES, STALE)]
    _, (verdict,) = run_search(ledger(), agent, Once(*drops), storage=storage)
    trial = optuna.load_study(study_name=None, storage=storage).trials[verdict.trial]
    assert (trial.state.name, trial.user_attrs["screening"]["rule"]) == (state, "removal")
