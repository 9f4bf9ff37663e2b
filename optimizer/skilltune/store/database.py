"""Opens a database under runs/, and writes to it so that nothing is lost or half done."""

import os
import re
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from skilltune.errors import InputError, SkilltuneError

_OF_THE_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def make_runs_folder(runs: Path) -> None:
    """Makes sure that git ignores it, since it holds the tasks' answers and every transcript."""
    runs.mkdir(exist_ok=True)
    # The folder ignores itself, so the user's own .gitignore need not change. A full disk leaves the file empty.
    ignore = runs / ".gitignore"
    rules = ignore.read_bytes() if ignore.exists() else b""
    if not rules:
        ignore.write_text("*\n")
    elif rules.splitlines()[-1] != b"*" and not _exclude(runs):
        _add_rule(ignore, b"*")


def _exclude(runs: Path) -> bool:
    """Has git ignore the folder without a change to the working tree. False if that cannot be done."""

    def git(*arguments: str) -> bytes:
        command = ["git", "-c", "core.fsmonitor=", *arguments]
        return subprocess.run(command, cwd=runs.parent, capture_output=True).stdout.removesuffix(b"\n")

    def is_ignored() -> bool:
        return bool(git("check-ignore", "--no-index", runs.name))

    with suppress(OSError):
        if not is_ignored() and (file := git("rev-parse", "--git-path", "info/exclude")):
            folder = git("rev-parse", "--show-prefix") + os.fsencode(runs.name)
            _add_rule(runs.parent / os.fsdecode(file), b"/" + re.sub(rb"[][*?\\]", rb"\\\g<0>", folder) + b"/")
        return is_ignored()
    return False


def _add_rule(file: Path, rule: bytes) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as rules:
        rules.write(b"\n" + rule + b"\n")


def open_database(path: Path, schema: str, newest: int = 1) -> Database:
    """`newest` is the format that `schema` makes. A file in an older one is opened as it is."""
    with explaining(path, "opened"):
        connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
        try:
            (version,) = connection.execute("pragma user_version").fetchone()
            if version > newest:
                cause = f"written by a newer skilltune, in format {version}; this one reads {newest}"
                raise InputError(f"{cause}, so upgrade it", file=path)
            # What is committed must outlast a power cut. The second is for macOS.
            connection.executescript("pragma synchronous = full; pragma fullfsync = on;")
            if version == 0:
                _create(connection, path, schema, newest)
        except BaseException:
            connection.close()
            raise
    return Database(connection)


@contextmanager
def transaction(db: Database, path: Path) -> Iterator[None]:
    """A transaction that takes the write lock first: SQLite waits for another writer only if nothing has been read."""
    if db.conn.in_transaction:
        yield
        return
    with explaining(path, "written"):
        try:
            db.conn.execute("begin immediate")
            yield
            db.conn.commit()
        finally:
            db.conn.rollback()


@contextmanager
def explaining(path: Path, action: str) -> Iterator[None]:
    """Turns SQLite's errors into one line, also where another library has wrapped them."""
    try:
        yield
    except Exception as wrapper:
        error: BaseException | None = wrapper
        while error and not isinstance(error, sqlite3.DatabaseError | SkilltuneError):
            error = error.__cause__
        if not isinstance(error, sqlite3.DatabaseError):
            raise
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OF_THE_DISK:
            advice = "if the disk is full, make room: what was stored is intact"
            raise SkilltuneError(f"{path}: cannot be {action}: {error}; {advice}") from None
        raise InputError(f"cannot be {action}: {error}", file=path) from None


def _create(connection: sqlite3.Connection, path: Path, schema: str, version: int) -> None:
    # Two processes that change the journal's mode at once do not wait for each other.
    with FileLock(path.with_suffix(".lock")):
        connection.execute("pragma journal_mode = wal")
        connection.executescript(f"begin immediate; {schema} pragma user_version = {version}; commit;")
