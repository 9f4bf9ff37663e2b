import pytest

from skilltune.sdk import Sdk, read_sdk
from skilltune.skill import (
    AddBlock,
    DropBlock,
    Edit,
    ReplaceBody,
    RewriteBlock,
    RewriteDocstring,
    SkillSections,
    Start,
    api_detail_changes,
    find_removal,
    move_block,
    read_start,
)
from skilltune.skill.targets.description import description_change

RATES = "Foreign amounts need the day's rate, as [the notes](references/rates.md) explain."
TIPS = "- Amounts are in cents.\n- Never purge a book.\n- Dates are in UTC."
SKILL = f"""\
---
name: ledger
description: 'Keeps a firm''s books. Use it for invoices.'
---

# Ledger

## Rates

{RATES}

## Tips

{TIPS}

## Sums

Sum the entries with `ledger.compute`, which takes any list of them.
"""
START = Start(skill_file="SKILL.md", source=SKILL, sdk=Sdk(), max_tokens=2000, resources=["references/rates.md"])
_, _, RATES_BLOCK, _, TIPS_BLOCK, SUMS_HEADING, SUMS_BLOCK = START.candidate.blocks


def edit(*changes):
    return Edit(changes=changes, proposer="", reason="")


def removal(*changes, start=START, beneath=()):
    return find_removal(start, start.build(beneath), edit(*changes))


def rewrite(block, text):
    return RewriteBlock(block=block.id, text=text)


def move(block, start=START):
    return edit(*move_block(start, start.candidate, block))


@pytest.mark.parametrize(
    "changes",
    [
        [AddBlock(text="New.")],
        [rewrite(SUMS_BLOCK, SUMS_BLOCK.text.replace("compute", "total"))],
        [rewrite(TIPS_BLOCK, f"{TIPS}\n- Books have names.")],
        [rewrite(SUMS_HEADING, "## Totals")],
        [DropBlock(block=RATES_BLOCK.id), AddBlock(text=RATES)],
        [description_change(SKILL, "Keeps a firm's books. Use it for invoices and receipts.")],
        [description_change(SKILL, "Reckons what a company owes. Use it for invoices.")],
    ],
)
def test_adding_correcting_and_reordering_remove_nothing(changes):
    assert removal(*changes) is None


@pytest.mark.parametrize(
    "text",
    ["Sum the entries with `ledger.compute`.", "Every book has a name, which is the key of its file on the disk."],
)
def test_a_rewrite_that_says_less_or_something_else_is_a_removal(text):
    whole = START.build([removal(rewrite(SUMS_BLOCK, text)).whole])
    assert whole.skill.endswith(f"{text}\n\n## More\n\nRead when needed:\n\n- [Sums](references/sums.md)\n")
    assert whole.skill_files["references/sums.md"].decode() == f"## Sums\n\n{SUMS_BLOCK.text}\n"


def test_the_additions_of_a_rewritten_list_are_its_new_items():
    found = removal(rewrite(TIPS_BLOCK, TIPS.replace("Dates are in UTC", "Books have names")))
    assert START.build([found.additions]).skill == SKILL.replace(TIPS, f"{TIPS}\n\n- Books have names.")


@pytest.mark.parametrize("text", ["- Amounts are in cents.\n- Dates are in UTC.", TIPS.replace("Never", "Always")])
def test_no_edit_removes_or_rewords_a_warning(text):
    assert removal(rewrite(TIPS_BLOCK, text)).whole is None


def test_text_is_still_the_users_after_an_edit_has_reworded_it():
    first = edit(
        rewrite(SUMS_BLOCK, SUMS_BLOCK.text.replace("compute", "total")), AddBlock(text="An edit's own words.")
    )
    *_, reworded, added = START.build([first]).blocks
    assert removal(DropBlock(block=reworded.id), beneath=[first]).whole
    assert removal(DropBlock(block=added.id), beneath=[first]) is None


def test_a_file_that_moved_text_names_stays_within_reach():
    for moved in (START.build([move(RATES_BLOCK)]), SkillSections(START).build({0})):
        assert "- [rates.md](references/rates.md)" in moved.skill
        (text,) = (content.decode() for path, content in moved.skill_files.items() if path != "SKILL.md")
        assert RATES in text
        assert text.endswith("- [references/rates.md](rates.md)\n")
        assert "references/rates.md" not in moved.skill_files
    assert removal(
        rewrite(RATES_BLOCK, "Foreign amounts need the rate of the day, as the notes on the rates explain it.")
    )


def test_moves_combine_with_each_other_and_with_a_cut():
    cut = SkillSections(START).build({0})
    moves = [move(TIPS_BLOCK), move(SUMS_BLOCK)]
    for edits in (moves, moves[::-1], [*cut.edits, *moves]):
        built = START.build(edits)
        assert built.skill.count("Read when needed") == 1
        assert "## Tips\n\n- Never purge a book.\n\n## More" in built.skill
        assert built.skill_files["references/tips.md"].decode() == f"## Tips\n\n{TIPS}\n"
        assert all(f"]({path})" in built.skill for path in built.skill_files if path != "SKILL.md")


def test_the_list_of_moved_files_stays():
    moved = move(SUMS_BLOCK)
    for block in START.build([moved]).blocks[-3:]:
        assert removal(DropBlock(block=block.id), beneath=[moved]).whole is None


def test_template_tags_and_the_targets_of_links_stay():
    source = "# T\n\nSee [it].\n\nA note.\n\n[it]: https://example.com\n\n{# Private. #}\n"
    start = Start(skill_file="SKILL.md.j2", source=source, sdk=Sdk(), max_tokens=2000)
    assert [removal(DropBlock(block=b.id), start=start).whole for b in start.candidate.blocks[2:]] == [None, None]


def test_a_rewrite_that_only_speaks_of_the_api_does_not_replace_its_tag(start):
    (tag,) = (block for block in start.candidate.blocks if block.text == "{{ api }}")
    assert removal(rewrite(tag, "See the API."), start=start).whole is None


def test_a_like_item_that_stays_does_not_stand_for_one_that_goes():
    items = [f"- Pass the currency code for {place}." for place in "ABCDEFG"]
    start = Start(skill_file="SKILL.md", source="\n".join(items), sdk=Sdk(), max_tokens=2000)
    assert removal(rewrite(start.candidate.blocks[0], "\n".join(items[1:])), start=start).whole


def test_moved_text_keeps_the_skills_line_ends():
    start = Start(skill_file="SKILL.md", source=SKILL.replace("\n", "\r\n"), sdk=Sdk(), max_tokens=2000)
    built = start.build([move(start.candidate.blocks[4], start)])
    assert built.skill_files["references/tips.md"].decode() == f"## Tips\n\n{TIPS}\n".replace("\n", "\r\n")


def test_a_new_description_is_tried_beside_the_old():
    additions = removal(description_change(SKILL, "Sums numbers.")).additions
    assert additions.description == "Keeps a firm's books. Use it for invoices. Sums numbers."


def test_one_sentence_of_a_docstring_may_give_way_to_one_as_long(start):
    change = RewriteDocstring(symbol="abacus.total", before="Adds up.", text="Pass the list itself.")
    assert removal(change, start=start) is None
    assert removal(change.model_copy(update={"text": "Sum."}), start=start)


def test_a_docstrings_warning_survives_a_rewrite_and_less_detail(project):
    sdk = project.root / "src/abacus/__init__.py"
    sdk.write_text(sdk.read_text().replace("Adds up.", "Adds up.\n\n    It is fast. Never pass it a secret.\n    "))
    start = read_start(project.root, "skills/abacus", read_sdk(project.root, ["src/abacus"]), 2000)
    old = start.candidate.docstrings["abacus.total"]
    found = removal(RewriteDocstring(symbol="abacus.total", before=old, text="Adds up."), start=start)
    assert (found.additions, found.whole) == (None, None)

    knob = start.build([edit(*api_detail_changes(start, start.candidate, "signatures"))])
    for shorter in (knob, SkillSections(start).build({0, 1})):
        assert "It is fast." not in shorter.skill
        assert "## Warnings\n\n- `abacus.total`: Never pass it a secret." in shorter.skill


def test_a_warning_that_a_rewrite_has_moved_is_still_protected():
    start = Start(skill_file="SKILL.md", source="# A\n\nNever divide by zero.\n", sdk=Sdk(), max_tokens=2000)
    rewrite = Edit(changes=(ReplaceBody(text="# B\n\nAdd first. Never divide by zero."),), proposer="", reason="")
    candidate = start.build([rewrite])
    drop = Edit(changes=(DropBlock(block=candidate.blocks[-1].id),), proposer="", reason="")
    assert find_removal(start, candidate, drop).whole is None
