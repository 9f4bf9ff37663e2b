"""Small invented tables, and the plain sqlite3 code that writes and checks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple


class Row(NamedTuple):
    """One row of an invented table."""

    key: int | str
    label: str
    group: str
    number: int


class Subject(NamedTuple):
    """What a table is about. `key`, `label`, `group` and `number` are the names of its columns."""

    files: str
    table: str
    one: str
    key: str
    label: str
    group: str
    number: str
    groups: str
    nouns: str


SUBJECTS = (
    Subject("library reading", "books", "book", "id", "title", "genre", "pages",
            "mystery history poetry travel", "Harbour Letter Orchard Winter Garden"),
    Subject("shop inventory", "products", "product", "sku", "name", "department", "stock",
            "kitchen office outdoor bath", "Basket Lamp Jar Stool Tray"),
    Subject("nursery garden", "plants", "plant", "id", "name", "bed", "height",
            "north south east west", "Fern Maple Aster Sedge Willow"),
    Subject("hiking parks", "trails", "trail", "code", "name", "terrain", "ascent",
            "forest coast moor alpine", "Ridge Loop Pass Creek Gorge"),
    Subject("music radio", "songs", "song", "song_id", "title", "style", "plays",
            "folk jazz soul blues", "Morning Road Waltz River Echo"),
    Subject("kitchen meals", "recipes", "recipe", "id", "dish", "course", "calories",
            "starter main side supper", "Stew Salad Pie Soup Curry"),
    Subject("marina fleet", "boats", "boat", "id", "name", "dock", "fee",
            "inner outer ferry canal", "Gull Tide Heron Breeze Anchor"),
    Subject("club hobby", "games", "game", "game_id", "title", "category", "sales",
            "cards dice puzzle strategy", "Castle Market Voyage Tower Island"),
)  # fmt: skip
_ADJECTIVES = ("Amber", "Little", "Golden", "Wild", "Old", "Silver", "Green", "Quiet", "Red", "Grand", "Dark", "Bright")
_GROUP_SIZES = (3, 6)


@dataclass(frozen=True)
class Table:
    """An invented table in a database file."""

    file: str
    subject: Subject
    rows: tuple[Row, ...]
    spare: tuple[Row, ...]  # like the rows, and not in the table

    @property
    def columns(self) -> list[str]:
        return [self.subject.key, self.subject.label, self.subject.group, self.subject.number]

    def record(self, row: Row) -> dict[str, int | str]:
        return dict(zip(self.columns, row, strict=True))

    def setup(self, *more_sql: str) -> str:
        """The code that writes the table. It runs in the agent's namespace, so it leaves no name behind."""
        about = self.subject
        key_type = "integer" if isinstance(self.rows[0].key, int) else "text"
        columns = f"{about.key} {key_type} primary key, {about.label} text, {about.group} text, {about.number} integer"
        values = ", ".join(repr(tuple(row)) for row in self.rows)
        script = (f"create table {about.table} ({columns})", f"insert into {about.table} values {values}", *more_sql)
        return "\n".join(
            (
                "import sqlite3",
                f"connection = sqlite3.connect({self.file!r})",
                f"connection.executescript({'; '.join(script)!r})",
                "connection.close()",
                "del sqlite3, connection",
            )
        )

    def holds(
        self, rows: Sequence[Sequence[object]], columns: Sequence[str] = (), name: str = "", other_columns: bool = False
    ) -> str:
        """A check of the whole table, as another program would find it in the file."""
        columns, name = columns or self.columns, name or self.subject.table
        select = f"select {', '.join(columns)} from {name} order by 1"
        width = f"select count(*) from pragma_table_info('{name}')"
        lines = [
            "import sqlite3",
            f"saved = sqlite3.connect({self.file!r})",
            f"assert saved.execute({select!r}).fetchall() == {sorted(map(tuple, rows))!r}, 'wrong rows in {name}'",
        ]
        if not other_columns:
            lines.append(f"assert saved.execute({width!r}).fetchone() == ({len(columns)},), 'wrong columns in {name}'")
        return "\n".join(lines)


def generate_table(rng: Random, subject: Subject) -> Table:
    """Invents a table. Keys, labels and numbers are all distinct, so no order has a tie."""
    groups = [group for group in subject.groups.split() for _ in range(rng.randint(*_GROUP_SIZES))]
    rng.shuffle(groups)
    size = len(groups)
    groups += rng.sample(subject.groups.split(), 2)
    ids = rng.sample(range(1, 100), len(groups))
    keys = [number if subject.key.endswith("id") else f"{subject.table[0].upper()}{number:02}" for number in ids]
    labels = rng.sample([f"{first} {noun}" for first in _ADJECTIVES for noun in subject.nouns.split()], len(groups))
    numbers = rng.sample(range(101, 900), len(groups))
    rows = [Row(*values) for values in zip(keys, labels, groups, numbers, strict=True)]
    return Table(f"{rng.choice(subject.files.split())}.db", subject, tuple(sorted(rows[:size])), tuple(rows[size:]))
