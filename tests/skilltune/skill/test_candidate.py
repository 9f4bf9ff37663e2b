import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skilltune.errors import InputError, UnusableEditError
from skilltune.sdk import Sdk
from skilltune.skill import (
    AddBlock,
    DropBlock,
    Edit,
    ExtendDocstring,
    ReverseAdditions,
    RewriteBlock,
    RewriteDocstring,
    SetApiDetail,
    Start,
    read_start,
)

PIECES = ["# T", "text", "```", "- a", "---", "\n", "\n", "\r\n", " ", "\ufeff", "[x]: y", "    "]


def edits(*changes):
    return [Edit(changes=(change,), proposer="test", reason="test") for change in changes]


def plain(source, name="SKILL.md"):
    return Start(skill_file=name, source=source, sdk=Sdk(), max_tokens=2000)


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_the_start_is_the_file_byte_for_byte(source):
    assert plain(source).candidate.source == source


def test_edits_leave_other_bytes_and_line_endings_alone():
    start = plain("\ufeff---\r\nname: x\r\n---\r\n# T\r\nOne.  \r\n\r\n\r\nTwo.\r\n## U\r\nThree.")
    title, _, two, _, _ = start.candidate.blocks
    built = start.build(edits(RewriteBlock(block=two.id, text="2a\n2b"), AddBlock(text="New.", after=title.id)))
    assert (
        built.source
        == "\ufeff---\r\nname: x\r\n---\r\n# T\r\n\r\nNew.\r\n\r\nOne.  \r\n\r\n\r\n2a\r\n2b\r\n## U\r\nThree."
    )


def test_blocks_do_not_run_together_when_the_one_between_goes():
    start = plain("One.\n# T\nTwo.\n")
    assert start.build(edits(DropBlock(block=start.candidate.blocks[1].id))).source == "One.\n\nTwo.\n"


def test_a_block_can_follow_bare_frontmatter():
    assert plain("---\nname: x\n---").build(edits(AddBlock(text="A"))).body == "A"


def test_additions_to_one_section_combine_in_either_order():
    start = plain("## Examples\n\nOld.\n\n## End\n")
    added = edits(*(AddBlock(text=text, heading="## Examples") for text in "AB"))
    assert start.build(added).source == "## Examples\n\nOld.\n\nA\n\nB\n\n## End\n"
    assert start.build(added + edits(ReverseAdditions())).source == "## Examples\n\nOld.\n\nB\n\nA\n\n## End\n"
    assert plain("Intro.\n").build(added).source == "Intro.\n\n## Examples\n\nA\n\nB\n"


def test_an_edit_requires_the_text_it_replaces():
    start = plain("One.\n\nTwo.\n")
    one = start.candidate.blocks[0].id
    first, rival = edits(RewriteBlock(block=one, text="Uno."), DropBlock(block=one))
    (later,) = edits(RewriteBlock(block=start.build([first]).blocks[0].id, text="Eins."))
    assert start.build([first, later]).source == "Eins.\n\nTwo.\n"
    assert start.build([rival, *edits(AddBlock(text="After.", after=one))]).source == "After.\n\nTwo.\n"
    for clash in ([first, rival], [later]):
        with pytest.raises(UnusableEditError, match="not in the skill"):
            start.build(clash)


@given(st.text(st.sampled_from("{}%#' 7*"), max_size=12).map(lambda text: f"a{text}z"))
@example("{{ 7 * 7 }} {% endraw %} {# x #} {{ api }}")
def test_added_text_is_never_a_template(text):
    assert plain("Intro.\n", "SKILL.md.j2").build(edits(AddBlock(text=text))).skill == f"Intro.\n\n{text}\n"


def test_only_a_j2_file_is_a_template():
    assert plain("{{ 7 * 7 }}").candidate.skill == "{{ 7 * 7 }}"


def test_the_cap_is_hard_and_counts_the_rendered_skill(start):
    addition = edits(ExtendDocstring(symbol="abacus.total", text="word " * 50))
    start.max_tokens = start.build(addition).tokens
    assert start.build(addition).tokens > start.candidate.tokens + 49
    start.max_tokens -= 1
    with pytest.raises(UnusableEditError, match="over the cap"):
        start.build(addition)


def test_docstring_edits_reach_the_source_and_the_skill_as_text(start):
    built = start.build(
        edits(
            RewriteDocstring(symbol="abacus.total", before="Adds up.", text="Sums {{ 7 * 7 }}."),
            ExtendDocstring(symbol="abacus.spread", text="More."),
        )
    )
    assert "Sums {{ 7 * 7 }}." in built.skill
    assert built.source == start.candidate.source
    assert built.id != start.candidate.id
    (source,) = built.sdk_files.values()
    assert b'"""Sums {{ 7 * 7 }}."""' in source
    assert b'"""Highest minus lowest.\n\n    More.\n    """' in source


def test_the_api_detail_is_an_edit_to_the_template(start):
    built = start.build(edits(SetApiDetail(detail="signatures")))
    assert '{{ api("signatures") }}' in built.source
    assert "abacus.total(values)" in built.skill
    assert "Adds up." not in built.skill


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([AddBlock(text="```python\nopen")], "fence open"),
        ([AddBlock(text=" \n")], "empty"),
        ([ExtendDocstring(symbol="abacus.nope", text="x")], "no public symbol"),
        ([RewriteDocstring(symbol="abacus.total", before="Other.", text="x")], "another edit"),
        ([ExtendDocstring(symbol="abacus.total", text="Unseen."), SetApiDetail(detail="summaries")], "would not show"),
    ],
)
def test_unusable_edits_say_why(start, changes, cause):
    with pytest.raises(UnusableEditError, match=cause):
        start.build(edits(*changes))


@pytest.mark.parametrize(
    ("source", "cause"),
    [(b"a\n{% if %}", r"j2:2: the template"), (b"{{ apl }}", "'apl' is undefined"), (b"\x89PNG\0\0\1\xff\0", "UTF-8")],
)
def test_a_bad_skill_is_bad_input(tmp_path, source, cause):
    (tmp_path / "SKILL.md.j2").write_bytes(source)
    with pytest.raises(InputError, match=cause):
        read_start(tmp_path, ".", Sdk(), 2000)
