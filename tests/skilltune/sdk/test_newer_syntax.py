import json
import shutil
import subprocess

import pytest

from skilltune.lint import check_docstring
from skilltune.sdk import read_sdk, set_docstring, symbols_used, without_docstrings
from skilltune.sdk import transforms as t
from tests.skilltune.support.project import make_tasks

PYTHON = shutil.which("python3.14")
needs_newer_python = pytest.mark.skipif(
    not PYTHON or subprocess.run([PYTHON, "-V"], capture_output=True).returncode != 0, reason="needs python3.14"
)

SDK = '''\
type Numbers[N] = list[N]


class Tally[N = int]:
    def show(self, counts):
        """Shows the counts."""
        return f"{counts["all"]=}", t"{counts}"


def total[N: (int, float)](values: Numbers[N], start_at=0) -> N:
    """Adds up some numbers.

    >>> total([10, 20, 30])
    60
    """
    try:
        return sum(values, start_at)
    except TypeError, ValueError:
        return start_at
'''
FILE = "src/abacus/__init__.py"


@pytest.fixture
def sdk(project):
    project.write(FILE, SDK)
    return read_sdk(project.root, ["src/abacus"])


def test_its_symbols_are_read_and_traced(sdk):
    assert {name: symbol.signature for name, symbol in sdk.symbols.items()} == {
        "abacus.Tally": "()",
        "abacus.Tally.show": "(counts)",
        "abacus.total": "(values: Numbers[N], start_at=0) -> N",
    }
    assert "Numbers" in sdk.members["abacus"]
    assert sdk.notes == ()
    assert symbols_used(sdk, 'import abacus\nprint(f"{abacus.total(d["a"])}")') == ["abacus.total"]


def test_lint_knows_its_classes(sdk):
    [problem] = check_docstring("```python\nabacus.Tally().show({})\nabacus.Tally().shew({})\n```", sdk)
    assert "shew" in problem.message


@pytest.mark.parametrize("filler", ["", "# and so on\n" * 2000], ids=["short", "long"])
def test_a_docstring_is_edited_and_nothing_else(filler):
    source = (SDK + filler).encode()
    assert set_docstring(source, "Tally.show", "Shows all.") == source.replace(b"Shows the counts.", b"Shows all.")


@pytest.mark.parametrize(("old", "new"), [("N = int", "N = str"), ('"all"]=', '"all"]!r'), ('t"{', 't" {')])
def test_an_edit_to_the_newer_syntax_is_an_edit_to_the_code(sdk, old, new):
    edited = SDK.replace(old, new).encode()
    assert without_docstrings(edited) != without_docstrings(SDK.encode())
    with pytest.raises(t.RefusedChangeError):
        t.infer_changes(sdk, {FILE: edited})


def test_a_signature_is_changed_beside_its_type_parameters(sdk):
    change = t.AliasKeyword(symbol="abacus.total", parameter="start_at", name="start")
    after = t.apply_api_change(sdk, change)
    assert b"def total[N: (int, float)](values: Numbers[N], start_at=0, *, start=" in after.sources[FILE]
    assert t.breaking_changes(sdk, after) == []
    assert t.infer_changes(sdk, after.sources) == [change]
    assert t.rewrite_calls('import abacus\nabacus.total([], start_at=f"{d["a"]}")', sdk, change) is None


def test_a_parameter_that_an_f_string_spells_out_is_not_renamed(project):
    project.write(FILE, 'def show(counts=None):\n    return f"{counts["all"]=}"\n')
    change = t.RenameKeyword(symbol="abacus.show", parameter="counts", name="sums")
    with pytest.raises(t.RefusedChangeError, match="more than the parameter"):
        t.apply_api_change(read_sdk(project.root, ["src/abacus"]), change)


@needs_newer_python
def test_tasks_are_drafted_from_it_and_a_run_tunes_its_docstring(project, sdk):
    project.write(
        "tests/test_abacus.py",
        "from abacus import total\ntype A = int\n\ndef test_total():\n    assert total([5, 47], start_at=4) == 56\n",
    )
    project.configure(sandbox={"python": PYTHON}, proposer={"use": ["examples"]}, skill={"tune": False})
    project.set_tasks([task for task in make_tasks() if "total" in task["id"]])
    project.commit()
    assert project.cli("lint").exit_code == 0
    edits = project.json("run", "--explore")["edits"]
    assert "the docstring of abacus.total" in json.dumps(edits)
    assert project.json("tasks")["kept"] == {"doctest": 1, "test": 1}
