"""What holds of any skill, and of any set of edits."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skilltune.errors import InputError, UnusableEditError
from skilltune.sdk import Sdk
from skilltune.skill import AddBlock, DropBlock, Edit, RewriteBlock, Start, read_start, split_frontmatter

FORMS = ["# {}", "## {}", "{}", "{}\nmore", "> {}", "```\n# {}\n\n```", "{}:\n\n```\ncode\n```", "| {} |\n| - |"]
PIECES = [*"\n\n\r \t\x0c\u2028\ufeffé", "# T", "a", "```", "- a", "---", "{{", "}}", "{% if 1 %}", "{% endif %}", "{#"]
HEAD = "---\nname: x\n---\n"


def edit(change):
    return Edit(changes=(change,), proposer="", reason="")


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(PIECES), max_size=15).map("".join),
    st.sampled_from(["SKILL.md", "SKILL.md.j2"]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_file_is_bad_input_or_keeps_its_bytes_and_takes_an_edit(tmp_path_factory, source, name, encoding):
    folder = tmp_path_factory.mktemp("skill")
    (folder / name).write_bytes(source.encode(encoding))
    try:
        start = read_start(folder, ".", Sdk(), 2000)
    except InputError:
        assume(not name.endswith(".j2"))
        raise
    blocks = start.candidate.blocks
    assert start.original(name) == source.encode(encoding)
    assert start.candidate.skill_files == {}
    assert len({block.id for block in blocks}) == len(blocks)
    built = start.build([edit(AddBlock(text="New."))])
    assert built.body.endswith("New.")
    assert all(block.text in built.source for block in blocks)


@st.composite
def starts_and_edits(draw):
    """Each edit has a block of its own, and each text a word of its own."""
    forms = draw(st.lists(st.sampled_from(FORMS), min_size=1, max_size=6))
    source = HEAD + "\n\n".join(form.format(f"old{n}") for n, form in enumerate(forms)) + "\n"
    source = source.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    start = Start(skill_file=draw(st.sampled_from(["a.md", "a.md.j2"])), source=source, sdk=Sdk(), max_tokens=2000)
    changes = []
    for n, block in enumerate(start.candidate.blocks):
        text = draw(st.sampled_from(FORMS)).format(f"new{n}")
        changes += draw(st.sampled_from([[], [DropBlock(block=block.id)], [RewriteBlock(block=block.id, text=text)]]))
        changes += draw(st.sampled_from([[], [AddBlock(text=text.replace("new", "added"), after=block.id)]]))
    return start, list(map(edit, changes))


@settings(max_examples=80)
@given(starts_and_edits(), st.data())
def test_edits_to_different_blocks_combine_in_any_order(drawn, data):
    start, edits = drawn
    built = start.build(edits)
    assert start.build(data.draw(st.permutations(edits))).id == built.id
    changes = [one.changes[0] for one in edits]
    wanted = []
    for block in start.candidate.blocks:
        own = [getattr(change, "text", "") for change in changes if getattr(change, "block", None) == block.id]
        wanted += [*(own or [block.text]), *(c.text for c in changes if getattr(c, "after", None) == block.id)]
    assert built.body.split() == " ".join(wanted).split()
    assert split_frontmatter(built.source)[0] == split_frontmatter(start.candidate.source)[0]
    assert set(re.findall(r"\r\n?|\n", built.source)) == set(re.findall(r"\r\n?|\n", start.candidate.source))


@settings(max_examples=40)
@given(starts_and_edits())
def test_two_edits_of_one_block_exclude_each_other(drawn):
    start, edits = drawn
    for one in edits:
        if block := getattr(one.changes[0], "block", None):
            with pytest.raises(UnusableEditError, match="not in the skill"):
                start.build([*edits, edit(RewriteBlock(block=block, text="Rival."))])
