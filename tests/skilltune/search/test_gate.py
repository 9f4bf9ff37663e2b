import random

from skilltune.models import Usage
from skilltune.search import compare
from skilltune.skill import AddBlock, Edit
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.workspace import Objective


class Table:
    """Scores the start and the challenger on each task as it is told to."""

    def __init__(self, pairs, tokens=(0, 0)):
        self.pairs, self.tokens, self.jobs = pairs, tokens, []

    def evaluate(self, jobs, phase):
        self.jobs += jobs
        return [
            Rollout(
                task=task.id,
                candidate=candidate.id,
                phase=phase,
                status="passed",
                score=self.pairs[int(task.id)][len(candidate.edits)],
                usage=Usage(prompt_tokens=self.tokens[len(candidate.edits)]),
            )
            for candidate, task in jobs
        ]


def gate(start, table, group=lambda number: None, **weights):
    tasks = [Task(id=str(n), prompt="p", expected=1, group=group(n)) for n in range(len(table.pairs))]
    challenger = start.build([Edit(changes=(AddBlock(text="New."),), proposer="test", reason="test")])
    objective, rng = Objective(**weights), random.Random(0)
    return compare(table, start.candidate, challenger, tasks, phase="gate", objective=objective, rng=rng)


def test_pairs_are_interleaved_and_either_side_may_go_first(start):
    table = Table([(0, 1)] * 20)
    assert gate(start, table).confirms
    firsts, seconds = table.jobs[::2], table.jobs[1::2]
    assert [job.task for job in firsts] == [job.task for job in seconds]
    assert len({job.candidate.id for job in firsts}) == 2


def test_a_group_is_one_piece_of_evidence(start):
    assert gate(start, Table([(0, 1)] * 20), group=lambda number: str(number % 4)).p_value == 1 / 16


def test_a_fault_drops_its_pair_and_favours_neither_side(start):
    result = gate(start, Table([(None, 1)] * 6 + [(1, None), (1, 1)]))
    assert (result.tasks, result.dropped, result.before, result.after, result.confirms) == (1, 7, 1, 1, False)


def test_fewer_tokens_win_only_where_a_weight_is_declared(start):
    cheaper = Table([(1, 1)] * 6, tokens=(2000, 1000))
    assert not gate(start, cheaper).confirms
    assert gate(start, cheaper, per_1000_tokens=0.01).confirms
