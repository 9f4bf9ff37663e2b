import pytest

from skilltune.lint import new_problems
from skilltune.models import count_tokens
from skilltune.sdk import Sdk
from tests.skilltune.lint.helpers import GOOD, check, found, skill

FILES = ["references/api.md", "references/two words.md", "scripts/run.py"]


@pytest.mark.parametrize(
    ("body", "rule", "severity", "line"),
    [
        ("One\nand [two](references/gone.md#top)", "broken-link", "error", 7),
        ("![logo](logo.png)", "broken-link", "error", 6),
        ("See [it][1].\n\n[1]: guide.md", "broken-link", "error", 8),
        ('<img src="logo.png">', "broken-link", "error", 6),
        ("[API](references/API.md)", "broken-link", "error", 6),
        ("Write [title](url).", "broken-link", "warning", 6),
        ("[up](../other/SKILL.md)", "outside-link", "error", 6),
        ("[up](references/../../x.md)", "outside-link", "error", 6),
        ("[root](/docs/x.md)", "outside-link", "error", 6),
        ("[mine](/home/me/notes.txt)", "outside-link", "error", 6),
        ("[run](/scripts/run.py)", "outside-link", "error", 6),
        ("[topic](references/gone)", "broken-link", "error", 6),
        ("[plans](en/plans)", "broken-link", "warning", 6),
        ("This skill's `references/gone.md` has more.", "missing-file", "error", 6),
        ("Use the `pdf` skill first. Then read references/gone.md.", "missing-file", "error", 6),
        ("| the pdf skill | x |\n| more | references/gone.md |", "missing-file", "error", 7),
        ("The demo skill has `references/gone.md`.", "missing-file", "error", 6),
        ("Further skill notes are in `references/gone.md`.", "missing-file", "error", 6),
        ("See the `pdf` skill for:\n\n- forms\n\nRead references/gone.md.", "missing-file", "error", 10),
        ("Load `pdf` first. Its `references/forms.md` has more.", "missing-file", "warning", 6),
        ("To write a query, see references/gone.md.", "missing-file", "error", 6),
        ("When you write tests read references/gone.md.", "missing-file", "error", 6),
        ("Save the notes as `references/new.md`.", "missing-file", "warning", 6),
        ("Keep one file a topic, e.g. `references/billing.md`.", "missing-file", "warning", 6),
        ("Run the project's `scripts/build.sh`.", "missing-file", "warning", 6),
        ("Read `references/local.md` if it exists.", "missing-file", "warning", 6),
        ("It costs $1,000.", "substitution", "error", 6),
        ("价格是$5元", "substitution", "error", 6),
        ("It costs $250.", "substitution", "warning", 6),
        ("Read `references/gone.md`.", "missing-file", "error", 6),
        ("请看 scripts/gone.py。", "missing-file", "error", 6),
        ("Save it as assets/logo.png.", "missing-file", "warning", 6),
        ("```sh\npython scripts/gone.py\n```", "missing-file", "warning", 7),
        ("```sh\nawk '{print $1}'\n```", "substitution", "error", 7),
        ("Costs \\\\$5.", "substitution", "error", 6),
        ("Fix $ARGUMENTS.", "substitution", "warning", 6),
        ("Run ${CLAUDE_SKILL_DIR}/scripts/run.py", "substitution", "warning", 6),
        ("```text\nState: !`git status`\n```", "runs-on-load", "error", 7),
        ("Text\n\n```!\ndate\n```", "runs-on-load", "error", 8),
        ("Safe\u202etxt", "invisible", "error", 6),
        ("Hi\U000e0041", "invisible", "error", 6),
        ("im\u200bport", "invisible", "warning", 6),
        ("", "empty", "warning", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_fault_is_one_problem_at_its_line(body, rule, severity, line, newline):
    assert found(skill(body=body).replace("\n", newline), resources=FILES) == [(rule, severity, line)]


@pytest.mark.parametrize(
    "body",
    [
        "[a](references/api.md#x) [b](./references/) [c](references/two%20words.md) [d](#top) [e](SKILL.md)",
        "[a](https://example.com/scripts/x.py) [b](mailto:a@example.com) [c]({baseDir}/scripts/run.py)",
        "`[a](gone.md)` and <!-- <img src='gone.png'> -->\n\n```md\n[a](gone.md)\n```\n\n[^1]: note.",
        "src/assets/logo.png, references/*.md, references/<topic>.md, scripts/tools, scripts/run.py.",
        "Costs \\$5, or $HOME, ${1} or $x. `println!` and `vec!` are macros, as is KEY=!`x`.",
        "In the **pdf** skill:\n\n- `references/forms.md`: forms\n- `references/tables.md`: tables",
        "Budgets of $1M, $20k and $3bn.",
        "The `pdf` skill has `references/forms.md`.\n\nSee references/forms.md in the pdf skill.",
        "The skill `pdf` keeps it\nin references/forms.md, as another skill's scripts/fill.py expects.",
        "[a](/signup) [b](/) [c](/blog/post.html?x=1) ![d](/images/hero.png) <a href='/en/about'>e</a>",
        "[a](example.com/docs/x.md) [b](path/to/file.md) [c](docs/[topic].md)",
        "{{ braces }} {% and tags %}",
        "👩\u200d💻 می\u200cشد \u2067שם\u2069 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_harmless_text_raises_no_alarm(body):
    assert found(skill(body=body), resources=FILES) == []


def test_declared_arguments_are_substituted_on_purpose():
    problems = check(skill(GOOD + "arguments: issue\n", "$issue, $0 and $issues"))
    assert [problem.severity for problem in problems if problem.rule == "substitution"] == ["warning", "warning"]


def test_the_cap_is_the_last_count_that_passes():
    tokens = count_tokens(skill())
    assert found(skill(), max_tokens=tokens) == []
    assert found(skill(), max_tokens=tokens - 1) == [("tokens", "error", None)]


@pytest.mark.parametrize(
    ("added", "rules"),
    [
        ("Plain words. " * 1500, []),
        ("Save assets/logo.png", []),
        ("Another $1", ["substitution"]),
        ("Use $ARGUMENTS", ["substitution"]),
        ("In ${CLAUDE_SESSION_ID}", ["substitution"]),
        ("!`date`", ["runs-on-load"]),
        ("[new](new.md)", ["broken-link"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_edit_answers_only_for_what_it_brings_in(added, rules):
    head, faults = "name: Bad Name\nextra: [x]\n", "Pay $1, see [x](gone.md), !`ls`\n"
    problems = new_problems(skill(head, faults), skill(head, f"{added}\n\n{faults}"), resources=[], sdk=Sdk())
    assert [problem.rule for problem in problems] == rules


def test_swapping_one_command_for_another_is_new():
    assert new_problems(skill(body="!`ls`"), skill(body="!`ls /`"), resources=[], sdk=Sdk())
