import ast
import inspect

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skilltune.sdk import DocstringError, set_docstring, without_docstrings


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        (
            "def f( a ):  # why\n  'Old.'  # kept\n  return a",
            "f",
            'def f( a ):  # why\n  """A.\n\n  B.\n  """  # kept\n  return a',
        ),
        (
            "class C:\r\n\tdef m(s):\r\n\t\tpass\r\n",
            "C.m",
            'class C:\r\n\tdef m(s):\r\n\t\t"""A.\r\n\r\n\t\tB.\r\n\t\t"""\r\n\t\tpass\r\n',
        ),
        ("def f(): return 1\n", "f", 'def f():\n    """A.\n\n    B.\n    """\n    return 1\n'),
        (
            "@overload\ndef f(): ...\ndef f():\n    pass\n",
            "f",
            '@overload\ndef f(): ...\ndef f():\n    """A.\n\n    B.\n    """\n    pass\n',
        ),
        (
            "if x:\n    def f():\n        pass\n",
            "f",
            'if x:\n    def f():\n        """A.\n\n        B.\n        """\n        pass\n',
        ),
    ],
)
def test_changes_only_the_docstring(before, name, after):
    assert set_docstring(before.encode(), name, "A.\n\nB.").decode() == after


@given(st.text(st.sampled_from("ab\"\\'{}é\0\r\n\u2028 "), max_size=20).map(lambda text: f"x{text}x"))
@example('"""\nimport os\n"""')
@example('ends with a quote"')
@example('four """"')
def test_any_text_stays_text(text):
    source = b"def f():\n    return 1\n"
    edited = set_docstring(source, "f", text)
    assert without_docstrings(edited) == without_docstrings(source)
    assert ast.get_docstring(ast.parse(edited).body[0]).split() == inspect.cleandoc(text).split()


def test_a_missing_definition_is_refused():
    with pytest.raises(DocstringError, match="no definition"):
        set_docstring(b"f = print\n", "f", "Text.")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("name", ["A", "A.size", "A.B.f"])
def test_a_long_file_is_edited_as_a_short_one_is(name, newline):
    source = (
        b"class A(\n  Base,\n):\n  @property\n  def size(self):\n    'Old.'\n  @size.setter\n  def size(self, n): ...\n"
        b"  class B:\n    def f(\n      self,\n    ):  # why\n      # note\n      if self:\n        return 1\n"
    ).replace(b"\n", newline)
    padding = (b"x = 1" + newline) * 4000
    edited = set_docstring(source, name, "New.\n\nMore.")
    assert set_docstring(padding + source + padding, name, "New.\n\nMore.") == padding + edited + padding
    assert b"def size(self, n): ..." in edited


def test_keeps_the_quotes_the_prefix_and_where_the_summary_starts():
    source = b"def f():\n    r'''\n    Old.\n    '''\ndef g():\n    pass\n"
    assert b"r'''\n    Matches \\d.\n    '''" in set_docstring(source, "f", "Matches \\d.")
    assert b"g():\n    '''\n    A.\n\n    B.\n    '''" in set_docstring(source, "g", "A.\n\nB.")
