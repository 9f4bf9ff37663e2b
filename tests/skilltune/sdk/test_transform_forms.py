"""Signature changes on the other forms that real code takes."""

import inspect
import subprocess
import sys

import pytest

from skilltune.lint import check_docstring
from skilltune.sdk import read_sdk
from skilltune.sdk import transforms as t
from skilltune.skill import RewriteDocstring, Start

SOURCE = '''"""Shapes."""

from typing import final, overload


@final
class Grid:
    @classmethod
    def of(cls, size: int = 1) -> int:
        """Make one.

        Parameters
        ----------
        size : int
            How large.
        """
        return size

    @staticmethod
    def area(side: int = 1) -> int:
        """Work it out.

        :param side: How long.
        :type side: int
        """
        return side * side


@overload
def scale(value: int, times: int = ...) -> int: ...
@overload
def scale(value: str, times: int = ...) -> str: ...
def scale(value: "int | str", times: int = 2) -> "int | str":
    """Repeat it."""
    return value * times
'''

CHANGES = [
    t.RenameKeyword(symbol="shapes.Grid.of", parameter="size", name="width"),
    t.RenameKeyword(symbol="shapes.Grid.area", parameter="side", name="edge"),
    t.AliasKeyword(symbol="shapes.scale", parameter="times", name="factor"),
    t.AliasName(symbol="shapes.Grid.of", name="make"),
    t.AliasName(symbol="shapes.Grid.area", name="surface"),
    t.Rename(symbol="shapes.scale", name="multiply"),
]
USE = """import shapes

assert shapes.Grid.make(width=3) == shapes.Grid().of(size=3) == shapes.Grid.of(3) == 3
assert shapes.Grid().surface(edge=3) == shapes.Grid.area(side=3) == 9
number: int = shapes.multiply(2, times=3)
assert shapes.scale(2, factor=3) == number  # type: ignore[call-overload]
text: str = shapes.scale("a", times=3)
assert (number, text, shapes.scale(1)) == (6, "aaa", 2)
"""


@pytest.fixture(scope="module")
def revised(tmp_path_factory):
    root = tmp_path_factory.mktemp("forms")
    (root / "shapes.py").write_text(SOURCE)
    sdk = before = read_sdk(root, ["shapes.py"])
    for change in CHANGES:
        sdk = t.apply_api_change(sdk, change)
    (root / "shapes.py").write_bytes(sdk.sources["shapes.py"])
    (root / "use.py").write_text(USE)
    return root, before, sdk


@pytest.mark.parametrize(
    "command",
    [
        ["use.py"],
        ["-m", "mypy", "--strict", "--no-site-packages", "use.py"],
        ["-m", "ruff", "check", "--isolated", "--target-version=py39", "--ignore=FA"],
    ],
)
def test_old_and_new_spellings_run_and_pass_the_usual_checkers(revised, command):
    done = subprocess.run([sys.executable, *command], cwd=revised[0], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_numpy_and_sphinx_docstrings_follow_a_renamed_keyword(revised):
    symbols = revised[2].symbols
    assert "\nwidth : int\n    How large." in inspect.cleandoc(symbols["shapes.Grid.of"].docstring)
    assert ":param edge: How long. Also accepted as ``side``.\n:type edge: int" in symbols["shapes.Grid.area"].docstring


def test_lint_accepts_a_new_name_only_once_it_exists(revised):
    _, before, after = revised
    text = "Call `shapes.Grid.make(3)` or `shapes.multiply(1)`, or still `shapes.scale(1)`."
    assert (len(check_docstring(text, before)), check_docstring(text, after)) == (2, [])


HAZARDS = """from collections.abc import Iterable


def strip(text: str, chars: Iterable[str] = "xy") -> str:
    return "".join(c for c in text if c not in set(chars))


class Client:
    def send(self) -> int:
        return 1


class Dynamic:
    def __getattr__(self, name: str) -> str:
        return name


class Both(Client, Dynamic):
    pass
"""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (t.AcceptOneOrMany(symbol="risky.strip", parameter="chars", takes="many"), "as its characters"),
        (t.PointTo(symbol="risky.Client.send", guess="risky.Client.post"), "Dynamic"),
        (t.AliasName(symbol="risky.strip", name="filter"), "hide the built-in"),
    ],
)
def test_what_would_change_the_result_for_todays_callers_is_refused(tmp_path, change, reason):
    (tmp_path / "risky.py").write_text(HAZARDS)
    with pytest.raises(t.RefusedChangeError, match=reason):
        t.apply_api_change(read_sdk(tmp_path, ["risky.py"]), change)


def test_a_rewritten_docstring_does_not_block_a_later_keyword(revised):
    sdk = revised[1]
    rewrite = RewriteDocstring(symbol="shapes.Grid.area", before=sdk.symbols["shapes.Grid.area"].docstring, text="New.")
    start = Start(skill_file="SKILL.md", source="", sdk=sdk, max_tokens=100)
    built = start.preview(start.candidate, rewrite, CHANGES[1])
    assert (built.docstrings["shapes.Grid.area"], b"edge: int" in built.sdk_files["shapes.py"]) == ("New.", True)
