import pytest

from skilltune.errors import InputError
from skilltune.proposers import TrimProposer, cut_to_fit


def test_drops_the_least_relevant_block_with_its_heading(start, make_brief):
    brief = make_brief()
    edit = TrimProposer(start, [case.task for case in brief.failures]).propose(brief)
    assert start.build([edit]).source.endswith("## API\n\n{{ api }}\n")


def test_cuts_nothing_while_no_harm_could_be_seen(start, make_brief):
    assert TrimProposer(start, []).propose(make_brief().model_copy(update={"successes": ()})) is None


def test_cuts_an_oversized_start_to_any_cap_that_can_be_met(start):
    assert cut_to_fit(start, []) == start.candidate
    for cap in range(start.candidate.tokens - 1, 45, -5):
        start.max_tokens = cap
        assert cut_to_fit(start, []).tokens <= cap
    start.max_tokens = 5
    with pytest.raises(InputError, match="over the cap of 5"):
        cut_to_fit(start, [])
