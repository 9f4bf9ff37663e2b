import pytest

from skilltune.skill.frontmatter import read_frontmatter
from tests.skilltune.lint.helpers import GOOD, check, found, skill


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("description: Use when: it rains", "Use when: it rains"),
        ("description: @Observable 状態管理", "@Observable 状態管理"),
        ("description: *Bold* claims", "*Bold* claims"),
        ('description: "Say "hi" twice"', 'Say "hi" twice'),
        ('description: "This" or "that"', '"This" or "that"'),
        ("description: 'It's here'", "It's here"),
        ("description: [WIP] Soon", "[WIP] Soon"),
        ("description:Tight", "Tight"),
        ("description\uff1a全角", "全角"),
        ("Description: Capital", "Capital"),
        ("description: One\n  two: three", "One two: three"),
        ("description: One\ntwo", "One two"),
        ("description: >\n  Folded\n  text", "Folded text"),
        ("description: >\nNot indented", "Not indented"),
        ('description: "One\nkey: two"', "One key: two"),
        ("description: no", "no"),
        ("description: a --- b", "a --- b"),
        ("description:", None),
        ("description: [a, b]", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_description_is_read_as_its_author_meant_it(written, read, newline):
    frontmatter = read_frontmatter("\ufeff" + skill(f"{written}\nname: demo\n").replace("\n", newline))
    assert (frontmatter.name, frontmatter.description) == ("demo", read)


def test_other_keys_are_kept_as_text():
    values = read_frontmatter(skill(GOOD + "version: 1.10\ntags: [a, b]\nbad: x: y\n")).values
    assert (values["version"], values["tags"], values["bad"]) == ("1.10", ["a", "b"], "x: y")


def test_a_frontmatter_that_is_never_closed_is_still_read():
    text = f"---\n{GOOD}\n# Title\n"
    assert read_frontmatter(text).description == "Does things."
    assert found(text) == [("frontmatter", "error", 1)]


@pytest.mark.parametrize(
    ("head", "rule", "severity", "line", "fixable"),
    [
        ("description: D\n", "name", "error", 1, True),
        ("name: Demo\ndescription: D\n", "name", "error", 2, True),
        ("name: other\ndescription: D\n", "name-folder", "error", 2, False),
        ("name: demo\n", "description", "error", 1, False),
        (f"name: demo\ndescription: {'x' * 1025}\n", "too-long", "error", 3, False),
        ("name: demo\ndescription: a --- b\n", "dashes", "error", 3, True),
        ("name: demo\ndescription: a <b>\n", "angle-brackets", "warning", 3, False),
        ("name: demo\ndescription: See issue #12\n", "cut-description", "warning", 3, False),
        ("name: demo\ndescription: 404\n", "not-text", "warning", 3, True),
        ("name: demo\ndescription:\n  - a\n", "not-text", "error", 3, False),
        (GOOD + f"compatibility: {'x' * 501}\n", "too-long", "error", 4, False),
        (GOOD + "# ---\n", "dashes", "error", 4, False),
        (GOOD + "description: Again.\n", "duplicate-key", "error", 4, False),
        (GOOD + "author: me\n", "extra-key", "error", 4, True),
        (GOOD + "allowed_tools: Bash\n", "extra-key", "error", 4, False),
        (GOOD + "disable-model-invocation: true\n", "client-key", "warning", 4, False),
        (GOOD + "disallowed-tools: Bash\n", "client-key", "warning", 4, False),
        (GOOD + "disable_model_invocation: true\n", "client-key", "warning", 4, False),
        (GOOD + "a-new-switch: false\n", "client-key", "warning", 4, False),
        (GOOD + "argument-hint: [issue]\n", "client-key", "warning", 4, False),
        (GOOD + "license: &a MIT\n", "yaml", "error", 4, False),
        (GOOD + "metadata: text\n", "metadata", "error", 4, False),
        (GOOD + "metadata:\n  version: 1.10\n", "metadata", "warning", 5, True),
        (GOOD + "metadata:\n  internal: true\n", "metadata", "warning", 5, False),
    ],
)
def test_each_fault_is_one_problem_at_its_line(head, rule, severity, line, fixable):
    assert [(p.rule, p.severity, p.line, p.fixable) for p in check(skill(head))] == [(rule, severity, line, fixable)]


def test_what_is_just_within_the_specification_passes():
    head = f"name: 数据-2\ndescription: {'é' * 1024}\ncompatibility: {'x' * 500}\nmetadata:\n  a: b\n"
    assert found(skill(head), folder_name="数据-2") == []
