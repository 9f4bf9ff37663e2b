import random

import pytest

from skilltune.models import Usage
from skilltune.skill import AddBlock, Edit
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.verdict import passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.pairs import Kinds, Matchup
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


def gate(start, table, group=lambda number: None, rounds=1, **weights):
    tasks = [Task(id=str(n), prompt="p", expected=1, group=group(n)) for n in range(len(table.pairs))]
    challenger = start.build([Edit(changes=(AddBlock(text="New."),), proposer="test", reason="test")])
    matchup = Matchup(table, start.candidate, challenger, Kinds({}), Objective(**weights), random.Random(0))
    return run_gate(matchup, tasks, rounds).comparison


def test_pairs_are_interleaved_and_either_side_may_go_first(start):
    table = Table([(0, 1)] * 20)
    assert passes_gate(gate(start, table))
    firsts, seconds = table.jobs[::2], table.jobs[1::2]
    assert [job.task for job in firsts] == [job.task for job in seconds]
    assert len({job.candidate.id for job in firsts}) == 2


def test_a_group_is_one_piece_of_evidence(start):
    assert gate(start, Table([(0, 1)] * 20), group=lambda number: str(number % 4)).p_value == 1 / 16


def test_a_group_weighs_as_much_in_the_test_as_in_the_score(start):
    result = gate(start, Table([(1, 0)] * 12 + [(0, 1)] * 8), group=lambda number: "paging" if number < 12 else None)
    assert (result.before, result.after, passes_gate(result)) == (0.6, 0.4, False)
    assert result.p_value > 0.5


def test_a_fault_of_the_start_drops_its_pair_and_one_of_the_challenger_alone_scores_zero(start):
    result = gate(start, Table([(None, 1)] * 6 + [(None, None), (1, None), (1, 1)]))
    assert (result.tasks, result.dropped, result.forfeited, result.before, result.after) == (2, 7, 1, 1, 0.5)


def test_faults_cannot_turn_losses_into_a_win(start):
    assert passes_gate(gate(start, Table([(0, 1)] * 5 + [(1, 1)] * 4)))
    assert not passes_gate(gate(start, Table([(0, 1)] * 5 + [(1, None)] * 4)))
    assert not passes_gate(gate(start, Table([(0, 1)] * 5 + [(None, 0)] * 5)))


def test_a_fault_saves_no_tokens(start):
    assert gate(start, Table([(0, None)] * 8, tokens=(2000, 0)), per_1000_tokens=0.01).p_value == 1


def test_fewer_tokens_win_only_where_a_weight_is_declared(start):
    cheaper = Table([(1, 1)] * 6, tokens=(2000, 1000))
    assert not passes_gate(gate(start, cheaper))
    assert passes_gate(gate(start, cheaper, per_1000_tokens=0.01))


class Rounds(Table):
    """Has another table for each round."""

    def __init__(self, *tables):
        super().__init__(tables[0])
        self.tables = list(tables)

    def evaluate(self, jobs, phase):
        self.pairs = self.tables.pop(0)
        return super().evaluate(jobs, phase)


WON, TIED, LOST = [(0, 1)], [(0, 0)], [(1, 0)]


def test_a_task_counts_once_by_its_mean_however_many_rounds_it_wins(start):
    result = gate(start, Rounds(WON * 3 + TIED, TIED + WON * 3, WON * 4), rounds=3)
    assert (result.rounds, result.tasks, result.better, result.p_value) == (3, 4, 4, 1 / 16)
    assert result.after == pytest.approx(10 / 12)


def test_a_clear_win_ends_after_one_round_and_pays_for_the_look(start):
    result = gate(start, Table(WON * 8 + TIED * 4), rounds=4)
    assert (result.rounds, result.p_value, passes_gate(result)) == (1, pytest.approx(10 / 256), True)


def test_a_narrow_win_must_hold_up_and_has_less_than_the_whole_five_percent(start):
    narrow = WON * 5 + TIED * 5
    assert not passes_gate(gate(start, Rounds(narrow, LOST * 5 + TIED * 5), rounds=2))
    assert gate(start, Table(narrow), rounds=2).p_value == pytest.approx(1 / 32 / 0.9)


@pytest.mark.parametrize(("pairs", "played"), [(WON * 3 + TIED * 3, 2), (WON * 3 + LOST * 4 + TIED * 23, 1)])
def test_no_more_rounds_are_paid_for_when_they_repeat_or_there_is_no_hope(start, pairs, played):
    table = Table(pairs)
    assert gate(start, table, rounds=8).rounds == played
    assert len(table.jobs) == 2 * played * len(pairs)
