"""An SDK that is too large for a skill's cap."""

FILLER = "Checks the books and files what it finds. " * 4
INIT = 'from shop._store import Store, connect\nfrom shop import extras\n\n__all__ = ["Store", "connect", "extras"]\n'
STORE = '''
from typing import Self

LOW, HIGH = 1, 9

class _Rows:
    def count(self) -> int:
        """Counts the rows."""

class Table(_Rows):
    def insert(self, row: dict[str, object], a: int = 1, b: int = 2, c: int = 3, d: int = 4, e: int = 5,
               *, upsert: bool = False, rarely: bool = False) -> Self:
        """Adds a row.

        It is checked first.
        """
        self.last = row
    def close(self): ...

class View(_Rows): ...

class Store:
    """Holds tables."""
    def __init__(self):
        self.log = Table()
    def __getitem__(self, name: str) -> "Table | View": ...
    @property
    def main(self) -> Table:
        """The first table."""
    def close(self): ...

def connect(path):
    """Opens a store."""
    return Store()
'''
EXTRAS = "".join(f'def audit_{n}(year: int):\n    """Audit {n}.\n\n    {FILLER}\n    """\n\n' for n in range(120))
FILES = {"shop/__init__.py": INIT, "shop/_store.py": STORE, "shop/extras.py": EXTRAS}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root
