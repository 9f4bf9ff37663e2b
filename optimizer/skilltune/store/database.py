"""Opens a database under runs/."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database

from skilltune.errors import InputError

FORMAT_VERSION = 1


def make_runs_folder(runs: Path) -> None:
    runs.mkdir(exist_ok=True)
    # The folder ignores itself, so the user's own .gitignore need not change.
    if not (runs / ".gitignore").exists():
        (runs / ".gitignore").write_text("*\n")


def open_database(path: Path, schema: str) -> Database:
    connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
    try:
        (version,) = connection.execute("pragma user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError("written by a newer skilltune; upgrade to open it", file=path)
        if version == 0:
            connection.execute("pragma journal_mode = wal")
            connection.executescript(f"begin immediate; {schema} pragma user_version = {FORMAT_VERSION}; commit;")
    except sqlite3.DatabaseError as error:
        connection.close()
        raise InputError(f"cannot be opened: {error}", file=path) from None
    except InputError:
        connection.close()
        raise
    return Database(connection)
