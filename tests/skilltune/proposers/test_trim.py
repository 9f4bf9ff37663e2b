from skilltune.proposers.trim import TrimProposer
from skilltune.sdk import Sdk
from skilltune.skill import Start
from skilltune.store.run_records import ProposalResult

FILLER = "The history of the counting frame is long and has many turns. " * 5
SKILL = f"""\
# Abacus

Never shake the frame. {FILLER}

## Sums

Add up numbers with `abacus.compute`.

## History

{FILLER}

## Tips

- Do not lend it.
- {FILLER}
"""


def proposals(brief):
    start = Start(skill_file="SKILL.md", source=SKILL, sdk=Sdk(), max_tokens=2000)
    proposer = TrimProposer(start, [case.task for case in brief.successes])
    brief, found = brief.model_copy(update={"candidate": start.candidate, "failures": ()}), []
    while edit := proposer.propose(brief):
        found.append(start.build([edit]))
        verdict = ProposalResult(trial=len(found), proposer="trim", edit=edit, base=(), outcome="pruned", detail="")
        brief = brief.model_copy(update={"earlier": (*brief.earlier, verdict)})
    return found


def test_for_room_it_moves_what_saves_tokens_and_leaves_warnings(make_brief):
    tips, history = proposals(make_brief().model_copy(update={"wants_shorter": True}))
    assert "## History" not in history.skill
    assert history.skill_files["references/history.md"].decode() == f"## History\n\n{FILLER.strip()}\n"
    assert "## Tips\n\n- Do not lend it.\n\n## More" in tips.skill


def test_with_room_to_spare_it_begins_with_the_block_that_the_failures_follow(make_brief):
    brief = make_brief()
    first, *_ = proposals(brief.model_copy(update={"other_failures": brief.failures}))
    assert "abacus.compute" not in first.skill
    assert first.edits[0].failures == tuple(case.task.id for case in brief.failures)


def test_it_moves_nothing_with_room_to_spare_and_no_failure(make_brief):
    assert proposals(make_brief()) == []


def test_it_makes_no_room_while_no_harm_could_be_seen(make_brief):
    assert proposals(make_brief().model_copy(update={"wants_shorter": True, "successes": ()})) == []
