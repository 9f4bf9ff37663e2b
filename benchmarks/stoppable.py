"""Runs a skilltune command that sends itself a signal at a chosen event, for kills.py.

python -P benchmarks/stoppable.py EVENT SIGNAL DELAY ARGUMENT...

An event is a connection to a model, a commit to SQLite, a git command or the opening of the study's file. Each is
printed on stderr, and EVENT counts them from 1. With a DELAY in seconds, the signal lands in whatever follows.
"""

import functools
import itertools
import os
import signal
import sqlite3
import sys
import threading
from pathlib import Path
from typing import Any

from skilltune.cli import main


def stop_at(number: int, by: signal.Signals, delay: float) -> None:
    numbers, has_begun = itertools.count(1), threading.Event()

    def happen(event: str) -> None:
        has_begun.set()
        os.write(2, f"event: {event}\n".encode())
        if next(numbers) != number:
            return
        if delay:
            timer = threading.Timer(delay, os.kill, (os.getpid(), by))
            timer.daemon = True
            timer.start()
        else:
            os.kill(os.getpid(), by)

    class WatchedConnection(sqlite3.Connection):
        def commit(self) -> None:
            happen("commit")
            super().commit()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect":
            happen("connect")
        elif event == "open" and str(arguments[0]).endswith("study.log"):
            happen("study")
        # The checks' many git commands come again after every stop, and would draw most of the signals.
        elif event == "subprocess.Popen" and Path(arguments[0]).name == "git" and has_begun.is_set():
            happen("git")

    sqlite3.connect = functools.partial(sqlite3.connect, factory=WatchedConnection)  # type: ignore[assignment]
    sys.addaudithook(audit)


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # a shell may start a job with these two ignored
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stop_at(int(sys.argv[1]), signal.Signals[sys.argv[2]], float(sys.argv[3]))
    main(sys.argv[4:])
