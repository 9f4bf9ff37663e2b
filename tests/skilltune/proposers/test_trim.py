from skilltune.proposers import TrimProposer


def test_drops_the_least_relevant_block_with_its_heading(start, make_brief):
    brief = make_brief()
    edit = TrimProposer(start, [case.task for case in brief.failures]).propose(brief)
    assert start.build([edit]).source.endswith("## API\n\n{{ api }}\n")


def test_cuts_nothing_while_no_harm_could_be_seen(start, make_brief):
    assert TrimProposer(start, []).propose(make_brief().model_copy(update={"successes": ()})) is None
