from hypothesis import given
from hypothesis import strategies as st

from skilltune.review.word_diff import hunks, split_lines


def marked(before, after):
    rows = [row for hunk in hunks(before, after) for row in hunk]
    sides = ([row.old for row in rows], [row.new for row in rows])
    return [[s.text.strip() for line in side if line for s in line.spans if s.changed] for side in sides]


def test_marks_only_the_words_that_differ():
    assert marked("Pass limit=10 for all hits.\n", "Pass limit=None for all hits.\n") == [["10"], ["None"]]
    assert marked("検索を実行します。\n", "検索を中止します。\n") == [["実行"], ["中止"]]


def test_wrapping_anew_is_no_change_of_words():
    assert marked("one two three\nfour five\n", "one two\nthree four six\n") == [["five"], ["six"]]


def test_unrelated_lines_are_not_made_a_patchwork():
    assert marked("Search with a few keywords.\n", "Never pass a whole sentence!\n") == [[], []]


texts = st.lists(st.sampled_from(["a", "bb", " ", "\n", "\r\n", "\r", "\f", "語"])).map("".join)


@given(texts, texts)
def test_every_line_is_shown_whole_under_its_number(before, after):
    rows = [row for hunk in hunks(before, after, context=1000) for row in hunk]
    for text, side in ((before, [row.old for row in rows]), (after, [row.new for row in rows])):
        shown = [(line.number, "".join(span.text for span in line.spans)) for line in side if line]
        assert before == after or shown == [(n, line.rstrip("\r\n")) for n, line in enumerate(split_lines(text), 1)]
