import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.review.merge import ConflictError, merge
from skilltune.store.run_records import ChangedFile

BASE = "---\nname: a\n---\n\n# A\n\nFirst.\n\nLast.\n"


def merged(ours, theirs, base=BASE, path="SKILL.md"):
    ours = ours.encode() if isinstance(ours, str) else ours
    return merge(ChangedFile(path=path, before=base.encode(), after=theirs.encode()), ours)


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("Last.\n\nMine.\n", "Last.\n\nRun's.\n", "Last.\n\nMine.\n\nRun's.\n"),
        ("Last.\n\n## Mine\n\nText.\n", "Last.\n\nRun's.\n", "Last.\n\nRun's.\n\n## Mine\n\nText.\n"),
        ("Final.\n", "Last.\n\nRun's.\n", "Final.\n\nRun's.\n"),
        ("Last.\nMore.", "Last.\n\nRun's.\n", "Last.\nMore.\n\nRun's."),
        ("Last.\n\n## E\n\nB.\n", "Last.\n\n## E\n\nA.\n\nB.\n", "Last.\n\n## E\n\nA.\n\nB.\n"),
    ],
)
def test_additions_to_a_skill_combine(ours, theirs, both):
    ours, theirs, both = (BASE.replace("Last.\n", ending) for ending in (ours, theirs, both))
    assert merged(ours, theirs).decode() == both


@pytest.mark.parametrize("theirs", [BASE.replace("First.", "Theirs."), BASE.replace("First.\n\n", "")])
def test_a_block_that_both_change_is_a_conflict_at_the_users_line(theirs):
    with pytest.raises(ConflictError, match=r"^SKILL\.md:8: "):
        merged(BASE.replace("name: a", "name: a\nlicense: MIT").replace("First.", "Mine."), theirs)


@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-8"), ("\r", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_file_that_was_saved_another_way_stays_that_way(newline, encoding):
    ours = BASE.replace("First", "Première").replace("\n", newline)
    assert merged(ours.encode(encoding), BASE + "\nNew.\n") == (ours + f"{newline}New.{newline}").encode(encoding)


def test_versions_whose_encodings_are_guessed_differently_keep_their_bytes():
    base = BASE.replace("First.", "A naïve search is slow.")
    ours = base.replace("# A", "# Crée une requête et renvoie les éléments trouvés à côté")
    before, after, current = (text.encode("cp1252") for text in (base, base + "\nStill naïve.\n", ours))
    assert merge(ChangedFile(path="SKILL.md", before=before, after=after), current) == current + b"\nStill na\xefve.\n"


def test_python_is_not_merged_by_block():
    base = "def f():\n    pass\n"
    with pytest.raises(ConflictError, match=r"a\.py:2: "):
        merged(base.replace(":\n", ':\n    "Mine."\n'), base.replace(":\n", ':\n    "Theirs."\n'), base, "a.py")


@pytest.mark.parametrize(
    ("before", "after", "current", "cause"),
    [
        (b"a", b"b", None, "removed or renamed"),
        (None, b"b", b"c", "another file"),
        (b"a", None, b"c", "the run removes it"),
        (b"\0\0\1\xff\0", b"\0\0\2\xff\0", b"\0\0\3\xff\0", "cannot be merged as text"),
    ],
)
def test_whole_files_conflict_too(before, after, current, cause):
    with pytest.raises(ConflictError, match=cause):
        merge(ChangedFile(path="x", before=before, after=after), current)


additions = st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["{}.", "## {}", "```\n{}\n```"])), max_size=3)


@given(additions, additions)
def test_no_addition_is_lost_or_doubled(mine, runs):
    def with_added(side, added):
        blocks = [[f"Block {number}."] for number in range(4)]
        for number, (place, form) in enumerate(added):
            blocks[place].append(form.format(f"{side}{number}"))
        return "\n\n".join(block for group in blocks for block in group) + "\n"

    try:
        text = merged(with_added("mine", mine), with_added("run", runs), with_added("", [])).decode()
    except ConflictError:  # a fence belongs to the paragraph above it, which both then change
        assert any("```" in form for _, form in mine)
        return
    names = [*(f"mine{n}" for n in range(len(mine))), *(f"run{n}" for n in range(len(runs))), "Block 0", "Block 3"]
    assert [text.count(name) for name in names] == [1] * len(names)


def test_a_paragraph_is_not_left_behind_by_its_section():
    base = BASE + "\n## B\n\nb\n"
    with pytest.raises(ConflictError):
        merged(base + "\nNever do the above.\n", BASE + "\n## More\n\nA list.\n", base)
