import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skilltune.review.report.pull_request import fenced_diff, table_cell
from skilltune.store import Cut, SectionWorth

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OUR_HTML = re.compile(r"<details><summary>[\w :,']+</summary>|</details>")

tricky = st.lists(st.sampled_from([*"`|\\\n\r <>*~[]()!@#a\x85\u2028", "```", "fixes #1"])).map("".join)


def tokens_of(markdown):
    return [inner for token in GITHUB.parse(markdown) for inner in token.children or [token]]


def test_hostile_text_stays_inside_code(hostile_run):
    body = hostile_run.body()
    tokens = tokens_of(body)
    code = [token for token in tokens if token.type in ("code_inline", "fence")]
    assert sum("@planted" in token.content for token in code) >= 7
    assert [token.type for token in code].count("fence") == 1
    for token in tokens:
        assert token.type not in ("link_open", "image", "html_inline")
        assert token.type != "html_block" or OUR_HTML.fullmatch(token.content.strip())
        assert token in code or not re.search("planted|@|#1|WWW", token.content)
    assert not re.search("fixes #1|\x1b|\u202e|\r", body)


def test_every_table_is_whole(run):
    lines = [line for line in run.body().splitlines() if line.startswith("|")]
    kinds = [token.type for token in GITHUB.parse(run.body())]
    assert kinds.count("table_open") == 4
    assert kinds.count("tr_open") == len(lines) - 4
    cells = sum(line.count("|") - 1 for line in lines if "---" not in line)
    assert kinds.count("th_open") + kinds.count("td_open") == cells


@given(tricky)
def test_any_text_is_one_code_span_in_one_cell(text):
    row = [token for token in GITHUB.parse(f"| a | b |\n| - | - |\n| {table_cell(text)} | end |") if token.children]
    (span,), (end,) = (token.children for token in row[2:])
    assert (span.type, end.content) == ("code_inline", "end")
    assert span.content.replace("\N{WORD JOINER}", "").split() == text.split()


@given(tricky)
def test_no_text_ends_a_fence(text):
    assert [token.type for token in tokens_of(f"{fenced_diff(text)}\nend")][::2] == ["fence", "text"]


def test_the_body_holds_no_transcript_and_nothing_of_a_held_out_task(run):
    held_out = [task for task in run.inputs.tasks if task.split != "train"]
    run.add_file("notes.md", None, f"Quoted: {held_out[-1].prompt} is {held_out[-1].expected}".encode())
    body = run.body()
    assert "+Quoted: [hidden] is [hidden]" in body
    assert not [text for task in held_out for text in (task.id, task.prompt, task.expected) if text in body]
    assert "rows = client.query(" not in body
    assert "rows = client.query(" in run.page()


def test_the_body_of_any_run_fits_github_and_says_what_it_leaves_out(run):
    wide = "\N{GRINNING FACE}`" * 400
    section = SectionWorth(title=wide, tokens=1, worth=0, left_out=0, kept=False, moved_to=wide)
    edit = run.result.edits[0].model_copy(update={"reason": wide})
    run.set_result(edits=(edit,) * 300, cut=Cut(rollouts=0, tried=0, passed=0, sections=(section,) * 300))
    run.add_file("wide.md", None, f"{wide}\n".encode() * 200)
    body = run.body()
    assert 20_000 < len(body.encode()) < 65_536
    assert re.search(r"(?s)\d+ more edits.*\d+ more sections.*\d+ more lines are left out.*### The run", body)
