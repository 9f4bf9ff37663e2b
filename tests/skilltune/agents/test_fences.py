import pytest

from skilltune.agents.fences import ends_with_code, extract_code


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Sure:\n```python\nx = 1\n```\nDone.", "x = 1"),
        ("```Py\na\n```\n```text\noutput\n```\n```python\nb\n```", "a\nb"),
        ("```\na\n```\n```\noutput\n```", "a"),
        ("1. First\n   ```python\n   if a:\n       b\n   ```", "if a:\n    b"),
        ("````python\ns = '''\n```\n'''\n````", "s = '''\n```\n'''"),
        ("```python\ncut short", "cut short"),
        ("Here it is: ```python\nx = 1\n```", "x = 1"),
        ("```python\nx = 1```", "x = 1"),
        ("```bash\nls\n```", None),
        ("It is 3.", None),
    ],
)
def test_extracts_the_python(reply, code):
    assert extract_code(reply) == code


def test_a_reply_may_end_only_after_a_closed_block_of_python():
    replies = ["```python\nx\n```", "```python\nx\n", "Run:\n```", "```bash\nls\n```"]
    assert [ends_with_code(reply) for reply in replies] == [True, False, False, False]
