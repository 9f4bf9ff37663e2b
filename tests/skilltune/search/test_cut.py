from statistics import fmean

import pytest

from benchmarks.cut_quality import CAP, Manual, Reader
from benchmarks.simulated.executor import SimulatedExecutor
from skilltune.search import cut_by_words, cut_to_cap
from skilltune.store.records import DECLINED_BY


def cut_for(reader):
    return cut_to_cap(reader.start, reader.tasks, SimulatedExecutor(reader), seed=0)


def test_measuring_finds_what_misleading_words_would_lose():
    readers = [Reader(Manual(sections=24, words="decoys", with_them=1, without=0), seed) for seed in range(2)]
    assert fmean(reader.true_score(cut_by_words(reader.start, reader.tasks)) for reader in readers) < 0.2
    assert [reader.true_score(cut_for(reader).trimmed_start) for reader in readers] == [1, 1]


def test_a_section_without_which_a_task_is_refused_is_kept():
    class Filtered(Reader):
        def evaluate(self, jobs, phase):
            refusal = {"status": "fault", "score": None, "problem": f"{DECLINED_BY}a filter"}
            return [each if each.score else each.model_copy(update=refusal) for each in super().evaluate(jobs, phase)]

    reader = Filtered(Manual(sections=24, words="decoys", with_them=1, without=0), 0)
    assert reader.true_score(cut_for(reader).trimmed_start) == 1


def test_a_first_guess_that_holds_costs_little():
    reader = Reader(Manual(sections=24, words="needed", with_them=1), 0)
    cut = cut_for(reader).cut
    assert cut.rollouts == reader.spent < cut.tried + 20


@pytest.mark.parametrize("rollouts", [24, 36, 60])
def test_leaves_the_search_its_share_of_a_small_budget(rollouts):
    reader = Reader(Manual(sections=24), 0, rollouts)
    assert cut_for(reader).trimmed_start.tokens <= CAP
    assert reader.spent <= min(rollouts / 2, rollouts - 24)


def test_with_no_passing_task_the_words_decide():
    reader = Reader(Manual(sections=24, with_them=0, without=0), 0)
    trimmed_start, cut, _ = cut_for(reader)
    assert trimmed_start == cut_by_words(reader.start, reader.tasks)
    assert (cut.passed, {section.worth for section in cut.sections}) == (0, {0})


def test_the_cut_fills_the_cap_and_holds_further_moves_ready_for_an_edit_that_needs_the_room():
    reader = Reader(Manual(sections=24, words="needed", with_them=1), 0)
    trimmed_start, _, moves = cut_for(reader)
    roomy = reader.start.build([*trimmed_start.edits, *moves])
    assert roomy.tokens < 0.87 * CAP < 0.92 * CAP < trimmed_start.tokens <= CAP
    assert reader.true_score(roomy) == 1
    files = "".join(text.decode() for text in roomy.skill_files.values())
    assert all(block.text in files for block in reader.start.candidate.blocks)
