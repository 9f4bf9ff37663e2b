import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilltune.errors import UnusableEditError
from skilltune.lint import new_problems
from skilltune.sdk import Sdk
from skilltune.skill import Edit, Start
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.description import description_change

ABOVE, BELOW = "---\nname: abacus\n", "# a comment\nmetadata:\n  description: kept\n---\n\ndescription: in the body\n"


def start_with(entry="description: Does sums.\n", newline="\n", file="SKILL.md"):
    return Start(skill_file=file, source=(ABOVE + entry + BELOW).replace("\n", newline), sdk=Sdk(), max_tokens=2000)


def edit(candidate, text):
    return Edit(changes=(description_change(candidate.source, text),), proposer="test", reason="")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "entry",
    [
        "description: Does sums.\n",
        "description: Use when: it is not YAML\n",
        "description: >-\n  Does\n\n  sums.\n",
        '"description": "Does\n  sums."\n',
        "description:\n  Does sums.\n",
    ],
)
def test_only_the_description_changes(entry, newline):
    start = start_with(entry, newline)
    changed = start.build([edit(start.candidate, "Adds\n up.")])
    assert changed.source == start_with("description: Adds up.\n", newline).candidate.source


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*"ab:#'\"\\-[]{}&*!|%@`é😀 ", "no", "1.10", "\\1", ": ", " #"]), min_size=1).map("".join)
)
def test_any_text_is_refused_or_reads_back_and_passes_lint(text):
    start = start_with()
    try:
        changed = start.build([edit(start.candidate, text)])
    except UnusableEditError:
        assert "---" in text or not text.strip()
        return
    before = read_frontmatter(start.candidate.skill).values
    assert read_frontmatter(changed.skill).values == before | {"description": " ".join(text.split())}
    assert not new_problems(start.candidate.skill, changed.skill, resources=(), sdk=Sdk())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x" * 1025, "1,024 characters"),
        ("a <b", "hold '<'"),
        ("a> b", "hold '>'"),
        ("a --- b", "hold '---'"),
        ("a\x1b[2J", "hold"),
        ("{{ 7 * 7 }}", "template tags"),
        (" ", "empty"),
    ],
)
def test_refuses_what_a_client_would_not_take(text, cause):
    start = start_with(file="SKILL.md.j2")
    with pytest.raises(UnusableEditError, match=cause):
        start.build([edit(start.candidate, text)])


def test_it_counts_against_the_cap():
    start = start_with()
    start.max_tokens = start.candidate.tokens + 5
    with pytest.raises(UnusableEditError, match="over the cap"):
        start.build([edit(start.candidate, "Does sums. " * 9)])


def test_rivals_never_combine_but_one_may_build_on_another():
    start = start_with()
    one, rival = (edit(start.candidate, text) for text in ("One.", "Rival."))
    further = edit(start.build([one]), "One more.")
    assert read_frontmatter(start.build([one, further]).skill).description == "One more."
    for edits in ([one, rival], [further], [rival, further]):
        with pytest.raises(UnusableEditError, match="another edit changes the description"):
            start.build(edits)
