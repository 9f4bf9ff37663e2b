import pytest

from skilltune.models.reasoning import without_reasoning

IN_A_STRING = '```python\ntext = """a\n</think>\nb"""\n```'


@pytest.mark.parametrize(
    "reply",
    [
        IN_A_STRING,
        '```python\ntext = """\n```\n</think>\n"""\n```',
        "```python\n# Cut at </think>\nprint(1)\n```",
        "Here: ```python\ntext = '''\n</think>\n'''",
    ],
)
@pytest.mark.parametrize(
    "reasoning",
    [
        "",
        "<think>No.</think>",
        "No.\n</think>\n\n",
        "Try\n```python\nno\n</think>\n",
        f"<think>\n{IN_A_STRING}\n</think>",
    ],
)
def test_a_tag_in_code_is_code(reasoning, reply):
    assert without_reasoning(reasoning + reply) == reply
