import pytest

from skilltune.errors import InputError
from skilltune.sdk import read_sdk
from skilltune.skill import read_start, template
from skilltune.skill.document import split_blocks


@pytest.fixture
def start_with(tmp_path):
    (tmp_path / "sums.py").write_text(f'def total(values):\n    """{"Adds them. " * 300}"""\n')

    def start(body):
        (tmp_path / "SKILL.md.j2").write_text(body)
        return read_start(tmp_path, ".", read_sdk(tmp_path, ["sums.py"]), 2000)

    return start


DOUBLING = "{% set n = namespace(s='x') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{{ 'x' * 10**10 }}", "memory"),
        ("{{ 'x' | center(10**10) }}", "memory"),
        ("{{ '%9999999999s' % 1 }}", "memory"),
        ("{{ range(99999) | join('x' * 99999) }}", "memory"),
        ("{% set unseen = api() * 10**6 %}", "memory"),
        (DOUBLING, "memory"),
        ("{{ 9 ** (9 ** 9) }}", "seconds of CPU"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "seconds of CPU"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        ("{% for a in range(99999) %}{{ 'x' * 99 }}{% endfor %}", "more than the limit"),
        ("{% for a in range(99999) %}{{ api }}{% endfor %}", "calls api more than"),
        ("{{ api }}" * 900, "more than the limit"),
    ],
    ids=lambda text: text[:40],
)
def test_a_template_that_explodes_is_refused_and_the_next_one_renders(start_with, body, cause):
    with pytest.raises(InputError, match=f"SKILL.md.j2: the template does not render: .*{cause}"):
        start_with(body)
    assert start_with("{{ 6 * 7 }}").candidate.skill == "42"


def test_statements_and_filters_work_on_the_api(start_with):
    body = "{% for d in ['signatures'] %}é\r\n{{ api('sums.total', detail=d) | upper }}{% endfor %}\n"
    assert start_with(body).candidate.skill == "é\n`SUMS.TOTAL(VALUES)`\n"


@pytest.mark.parametrize(
    ("tag", "message"),
    [
        ("{{ 1 | nope }}", ":2: .*No filter named 'nope'.$"),
        ("{# never closed", ":2: .*Missing end of comment tag$"),
        ("{% endif %}", ":2: .*unknown tag 'endif'.$"),
        ("{{ api('sums.none') | trim }}", ":2: .*no public symbol"),
        ("{{ api(depth=1 + 1) }}", ":2: .*not depth="),
        ("{{ missing }}", "'missing' is undefined"),
        ("{{ api.__class__ }}", "unsafe"),
        ("{{ [].pop() }}", "pop from empty list"),
    ],
)
def test_a_mistake_is_named(start_with, tag, message):
    with pytest.raises(InputError, match=message):
        start_with(f"Text\n{tag}")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("opening", "closing", "encloses"),
    [
        ("{% if 1 -%}", "{%- endif -%}", True),
        ("{% for a in b %}{% if a %}{% endif %}", "{% endfor %}", True),
        ("{#", "-#}", True),
        ("{% raw %}{% if", "{% endraw %}", True),
        ("{% set a | indent(width=2) %}", "{% endset %}", True),
        ("{% set a = 1 -%}", "{{ a -}}", False),
    ],
)
def test_blocks_between_a_tag_and_its_end_are_enclosed(opening, closing, encloses, newline):
    blocks = split_blocks(f"above\n\n{opening}\n\nwithin\n\n{closing}\n\nbelow\n".replace("\n", newline))
    enclosed = template.enclosed("---\nname: a\n---\n", blocks)
    assert [block.text for block in blocks if block.id in enclosed] == (["within", closing] if encloses else [])
