import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skilltune.lint import make_portable
from skilltune.lint.fixes import fix_frontmatter
from skilltune.skill.frontmatter import read_frontmatter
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
    mended = fix_frontmatter("\ufeff\n" + skill(before, "").replace("\n", newline) + body, "demo")
    assert mended == skill(after, "").replace("\n", newline) + body
    assert validator_says(mended) == []


@pytest.mark.parametrize(
    "head",
    [
        GOOD + "allowed_tools: Bash\n",
        GOOD + "author: me\nmetadata:\n  author: you\n",
        GOOD + "author: me\nauthor: you\n",
        GOOD + "author: &who me\nlicense: *who\n",
        "name: Something Else\ndescription: D\n",
    ],
)
def test_what_needs_a_decision_is_left_by_a_fix_and_settled_in_a_portable_copy(head):
    assert fix_frontmatter(skill(head), "demo") == skill(head)
    portable = make_portable(skill(head), folder_name="demo")
    assert validator_says(portable) == []
    assert portable.endswith("---\n\nText.\n")


def test_a_portable_copy_keeps_every_value():
    text = skill("name: My Skill\ndescription: D\nauthor: me\nmodel: opus\nmetadata:\n  author: you\n")
    assert read_frontmatter(make_portable(text, folder_name="demo")).values == {
        "name": "my-skill",
        "description": "D",
        "model": "opus",
        "metadata": {"author": "you", "author_": "me"},
    }


def as_clients_read(text):
    return yaml.safe_load(text.split("---")[1])


@pytest.mark.parametrize(
    "setting",
    [
        "disable-model-invocation: true\n",
        "user-invocable: false  # background\n",
        "disableModelInvocation: true\n",
        "a-new-switch: false\n",
        "argument-hint: [issue]\n",
        'paths: ["src/**", "*.py"]\n',
        "platforms: []\n",
        "hooks:\n  Stop:\n    - {once: true, hooks: [{type: command, command: ./check, timeout: 5}]}\n",
    ],
)
@pytest.mark.parametrize("rest", ["", "author: me\n", "allowed_tools: Bash\n", "by: &me x\nlicense: *me\n"])
def test_a_clients_key_keeps_its_effect_whatever_else_is_mended(setting, rest):
    text = skill(GOOD + setting + rest)
    assert setting in fix_frontmatter(text, "demo")
    portable = make_portable(text, folder_name="demo")
    assert as_clients_read(portable).items() >= yaml.safe_load(setting).items()
    assert "error" not in {problem.severity for problem in check(portable)}
    assert validator_says(make_portable(text, folder_name="demo", keep_client_keys=False)) == []


def test_a_switch_that_was_no_yaml_is_mended_into_a_switch():
    assert fix_frontmatter(skill(GOOD + "user-invocable:false\n"), "demo") == skill(GOOD + "user-invocable: false\n")


def test_settings_under_metadata_keep_their_types_in_a_portable_copy():
    metadata = "metadata:\n  internal: true\n  client:\n    needs:\n      - git\n"
    portable = make_portable(skill(GOOD + metadata + "allowed_tools: Bash\n"), folder_name="demo")
    assert as_clients_read(portable)["metadata"].items() >= yaml.safe_load(metadata)["metadata"].items()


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
SPECIFICATION = {"byte-order-mark", "frontmatter", "yaml", "duplicate-key", "dashes", "extra-key", "name"}


@settings(max_examples=150)
@given(st.sampled_from(["", "name: demo\n", GOOD]), st.lists(ENTRY, max_size=3), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_frontmatter_is_read_judged_no_more_kindly_than_by_the_validator_and_fixed_once(start, entries, newline):
    text = skill(start + "".join(entries)).replace("\n", newline)
    mended, portable = fix_frontmatter(text, "demo"), make_portable(text, folder_name="demo")
    assert fix_frontmatter(mended, "demo") == mended
    assert not any(problem.fixable for problem in check(mended))
    assert (mended != text) == any(problem.fixable for problem in check(text))
    assert not SPECIFICATION & {problem.rule for problem in check(portable)}
    for version in (text, mended, portable):
        assert version.endswith(f"---{newline}{newline}Text.{newline}")
        if all(problem.severity != "error" and problem.rule != "client-key" for problem in check(version)):
            assert validator_says(version) == []
    if description := read_frontmatter(text).description:
        assert read_frontmatter(mended).description == read_frontmatter(portable).description == description
