import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilltune.lint import make_portable, read_frontmatter
from skilltune.lint.mending import mend
from tests.skilltune.lint.helpers import GOOD, check, skill, validator_says


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name: demo\ndescription: When: now\n", 'name: demo\ndescription: "When: now"\n'),
        ("name: demo\ndescription: a --- b\n", 'name: demo\ndescription: "a --\\x2d b"\n'),
        ("Name: Demo  # mine\ndescription: D\n", "name: demo  # mine\ndescription: D\n"),
        ("# top\ndescription: D\n", "name: demo\n# top\ndescription: D\n"),
        (GOOD + "name: demo\n", GOOD),
        (GOOD + "compatibility: =\n", GOOD + 'compatibility: "="\n'),
        (GOOD + "allowed-tools: [Read, Grep]\n", GOOD + "allowed-tools:\n  - Read\n  - Grep\n"),
        (GOOD + "metadata: {a: b}\n", GOOD + "metadata:\n  a: b\n"),
        (GOOD + "metadata:\n\ta: b\n", GOOD + "metadata:\n  a: b\n"),
        (
            GOOD + "version: 1.10  # new\n\n# legal\nlicense:   'MIT'\ntags:\n  # why\n  - a\n  - b, c\n",
            GOOD + 'metadata:\n  version: "1.10"  # new\n  tags: "[\\"a\\", \\"b, c\\"]"  # why\n'
            "\n# legal\nlicense:   'MIT'\n",
        ),
        (
            "notes: |\n  one\n\n  # two\nmetadata:\n    a: b\n" + GOOD,
            "metadata:\n    a: b\n    notes: |\n      one\n\n      # two\n" + GOOD,
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_fix_changes_only_what_it_must(before, after, newline):
    body = "Mixed \r\nendings  \n\n---\nkey: [x]"
    mended = mend("\ufeff\n" + skill(before, "").replace("\n", newline) + body, "demo")
    assert mended == skill(after, "").replace("\n", newline) + body
    assert validator_says(mended) == []


@pytest.mark.parametrize(
    "head",
    [
        GOOD + "disable-model-invocation: true\n",
        GOOD + "allowed_tools: Bash\n",
        GOOD + "author: me\nmetadata:\n  author: you\n",
        GOOD + "author: me\nauthor: you\n",
        GOOD + "author: &who me\nlicense: *who\n",
        "name: Something Else\ndescription: D\n",
    ],
)
def test_what_needs_a_decision_is_left_by_a_fix_and_settled_in_a_portable_copy(head):
    assert mend(skill(head), "demo") == skill(head)
    portable = make_portable(skill(head), folder_name="demo")
    assert validator_says(portable) == []
    assert portable.endswith("---\n\nText.\n")


def test_a_portable_copy_keeps_every_value():
    text = skill("name: My Skill\ndescription: D\nauthor: me\nmodel: opus\nmetadata:\n  author: you\n")
    assert read_frontmatter(make_portable(text, folder_name="demo")).values == {
        "name": "my-skill",
        "description": "D",
        "metadata": {"author": "you", "author_": "me", "model": "opus"},
    }


def test_a_portable_copy_of_what_passes_is_the_same_text():
    text = skill("name: other  # kept\ndescription: a <b>\nmetadata:\n  version: 1.0\n")
    assert make_portable(text, folder_name="demo") == text


def test_a_portable_copy_takes_its_name_from_the_folder_and_invents_no_description():
    portable = make_portable("# Title\r\n", folder_name="My Demo")
    assert portable == "---\r\nname: my-demo\r\n---\r\n\r\n# Title\r\n"
    assert [problem.rule for problem in check(portable, folder_name="my-demo")] == ["description"]


KEYS = [
    "name",
    "description",
    "license",
    "metadata",
    "allowed-tools",
    "compatibility",
    "tags",
    "model",
    "Name",
    "'a b'",
]
PIECES = [
    *("demo", "word", "é", "1.0", "true", "~", " ", " ", ": ", ":", " # c", "---", '"', "'", "[", "]", "[a, b]", "[]"),
    *("{", "}", "{k: v}", "{}", "&x ", "*x", "!", "@", "|", ">", "\\", "\t", "\n", "\n  ", "\n  k: ", "\n    j: "),
    *("\n  - ", "\n- ", "\n\tk: ", "\n# c", "\x85", "\u2028", "\x07", "? ", "<<", "=", "%", "\n...", "\xa0", "\ufeff"),
]
ENTRY = st.builds(
    lambda key, value: f"{key}: {''.join(value)}\n",
    st.sampled_from(KEYS),
    st.lists(st.sampled_from(PIECES), max_size=4),
)
SPECIFICATION = {"byte-order-mark", "frontmatter", "yaml", "duplicate-key", "dashes", "extra-key", "client-key", "name"}


@settings(max_examples=150)
@given(st.sampled_from(["", "name: demo\n", GOOD]), st.lists(ENTRY, max_size=3), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_frontmatter_is_read_judged_no_more_kindly_than_by_the_validator_and_fixed_once(start, entries, newline):
    text = skill(start + "".join(entries)).replace("\n", newline)
    mended, portable = mend(text, "demo"), make_portable(text, folder_name="demo")
    assert mend(mended, "demo") == mended
    assert not any(problem.fixable for problem in check(mended))
    assert (mended != text) == any(problem.fixable for problem in check(text))
    assert not SPECIFICATION & {problem.rule for problem in check(portable)}
    for version in (text, mended, portable):
        assert version.endswith(f"---{newline}{newline}Text.{newline}")
        if all(problem.severity != "error" for problem in check(version)):
            assert validator_says(version) == []
    if description := read_frontmatter(text).description:
        assert read_frontmatter(mended).description == read_frontmatter(portable).description == description
