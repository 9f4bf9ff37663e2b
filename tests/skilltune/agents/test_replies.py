import pytest

from skilltune.agents.replies import ends_with_code, extract_code, without_code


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
        ("Here: ```python\ns = '''\n```\n'''\n```", "s = '''\n```\n'''"),
        ("```python\nx = 1```", "x = 1"),
        ("```bash\nls\n```", None),
        ("It is 3.", None),
    ],
)
def test_extracts_the_python(reply, code):
    assert extract_code(reply) == code


@pytest.mark.parametrize(
    "code",
    [
        'page = """\n```\nabc\n```\n"""\nprint(7)',
        "a = '''\n```python\nx\n```\n~~~\n'''\nb = f\"\"\"\n```\n  \n\"\"\"",
        '# a """ in a comment\nquotes = \'"""\'',
    ],
)
def test_what_is_in_a_string_is_code(code):
    reply = f"Here:\n```python\n{code}\n```"
    assert extract_code(f'{reply}\nStrings open with """.') == code
    assert without_code(f"{reply}\nSee `it`.") == "Here:\nSee `it`."
    assert [end for end in range(len(reply) + 1) if ends_with_code(reply[:end])] == [len(reply)]


def test_a_string_that_is_never_closed_ends_with_its_block():
    assert extract_code('```python\na = """\n```\nDone.') == 'a = """'


def test_a_reply_may_end_only_after_a_closed_block_of_python():
    replies = ["```python\nx\n```", "```python\nx\n", "Run:\n```", "```bash\nls\n```"]
    assert [ends_with_code(reply) for reply in replies] == [True, False, False, False]
