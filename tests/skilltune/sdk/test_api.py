import pytest

from skilltune.errors import InputError
from skilltune.sdk import missing_names, read_sdk, render_entry, symbols_used

CORE = '''
import os
raise SystemExit("the host must never import this")

class Table:
    """Rows."""
    def __init__(self, name: str): ...
    async def insert(self, row: dict, /, *, replace: bool = False) -> int:
        """Adds a row.

        At length.
        """
    def _hidden(self): ...

def connect(path, *args, timeout=1.5, **options): ...
'''


@pytest.fixture
def sdk(tmp_path):
    (tmp_path / "src/pkg").mkdir(parents=True)
    (tmp_path / "src/pkg/__init__.py").write_text("from json import loads\nfrom pkg.core import Table, connect\n")
    (tmp_path / "src/pkg/core.py").write_text(CORE)
    return read_sdk(tmp_path, ["src/pkg"])


def render_api(sdk, docstrings, detail):
    listed = (symbol for symbol in sdk.symbols.values() if symbol.reach != "unlisted")
    return "\n\n".join(render_entry(s, s.signature, docstrings[s.name], detail) for s in listed)


def test_follows_re_exports_and_lists_each_symbol_once(sdk):
    assert {name: (s.file, s.qualified_name) for name, s in sdk.symbols.items()} == {
        "pkg.Table": ("src/pkg/core.py", "Table"),
        "pkg.Table.insert": ("src/pkg/core.py", "Table.insert"),
        "pkg.connect": ("src/pkg/core.py", "connect"),
    }


def test_renders_each_detail(sdk):
    docstrings = {name: symbol.docstring for name, symbol in sdk.symbols.items()}
    assert render_api(sdk, docstrings, "signatures").split("\n\n") == [
        "`pkg.Table(name: str)`",
        "`pkg.Table.insert(row: dict, /, *, replace: bool = False) -> int  # async`",
        "`pkg.connect(path, *args, timeout=1.5, **options)`",
    ]
    assert "Adds a row.\n\n`pkg.connect" in render_api(sdk, docstrings, "summaries")
    assert "Adds a row.\n\nAt length." in render_api(sdk, docstrings, "full")


def test_finds_what_code_uses_and_what_it_only_wishes_for(sdk):
    code = "import pkg as p, os\nfrom pkg import open_db\n"
    code += "p.connect(os.nope)\np.Table(1).insert({})\np.core.drop(p.__file__)"
    assert symbols_used(sdk, code) == ["pkg.connect", "pkg.Table", "pkg.Table.insert"]
    assert missing_names(sdk, code) == ["pkg.open_db", "pkg.core.drop"]
    assert missing_names(sdk, "(", "'Table' object has no attribute 'add'") == ["pkg.Table.add"]
    assert missing_names(sdk, "", "'list' object has no attribute 'add'") == []


def test_a_broken_package_is_bad_input(tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/__init__.py").write_text("def (")
    with pytest.raises(InputError, match="pkg: cannot be read"):
        read_sdk(tmp_path, ["pkg"])
