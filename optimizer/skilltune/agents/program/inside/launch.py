"""Runs the program from the sandbox's worker, runs what it sends to the task's session, and gathers what it left."""

from __future__ import annotations

import builtins
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skilltune.sandbox.inside.repl import Repl

_LONGEST = 1_000_000  # bytes that are read of an answer
_LONGEST_WORDS = 50_000
_LONGEST_NOTES = 300_000

_repl: Repl = vars(builtins)["submit"].__self__
answer: object = None
outcome: object = None  # where the host keeps what `launch` returns


def launch(
    command: list[str], last_words: list[str], env: dict[str, str], stdin: str, own_folder: str, printed_answer: str
) -> dict[str, object]:
    """Runs the program to its end, and reports its status, its output and the monitor's notes.

    `command` and `env` may name the gateway's variables. Nothing in `last_words` is expanded.
    The answer is answer.json, or else what was submitted in the task's session. Without either, `printed_answer` says
    what is taken: "all", a last line's "text" or "value", or "none".
    """
    global answer
    work = Path(os.environ["HOME"])
    own = work / own_folder
    folders = {"HOME": own / "home", "TMPDIR": own / "tmp"}
    for folder in (*folders.values(), own / "session"):
        folder.mkdir(exist_ok=True)
    base = {**os.environ, **{name: str(folder) for name, folder in folders.items()}, "PWD": str(work)}
    base["PYTHONPATH"] = os.pathsep.join(filter(None, [str(own / "python"), base.get("PYTHONPATH")]))

    def expand(text: str) -> str:
        return re.sub(r"\$(SKILLTUNE_(?:GATEWAY_KEY|GATEWAY|MODEL)|TMPDIR)\b", lambda name: base[name[1]], text)

    (own / "stdin").write_text(stdin, encoding="utf-8")
    # Files, since a child that outlived the program would keep a pipe open.
    with (own / "stdin").open("rb") as given, (own / "out").open("w+b") as out, (own / "err").open("w+b") as err:
        try:
            program = subprocess.Popen(
                [*map(expand, command), *last_words],
                env={**base, **{name: expand(value) for name, value in env.items()}},
                cwd=work,
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        except OSError as error:
            return {"status": 127, "complaint": str(error)}
        status = _serve(program, own)
        with suppress(OSError):
            os.killpg(program.pid, signal.SIGKILL)
        output, complaint = _tail(out.fileno()), _tail(err.fileno()).strip()
    printed = output.strip()
    report: dict[str, object] = {"status": status, "printed": printed[-2000:], "complaint": complaint[-2000:]}
    report["notes"] = _notes(own / "notes")
    shutil.rmtree(own, ignore_errors=True)
    if (work / "answer.json").is_file():
        try:
            with (work / "answer.json").open("rb") as file:
                answer = json.loads(file.read(_LONGEST))
        except (OSError, ValueError, RecursionError) as error:
            return {**report, "bad_answer": str(error)}
    elif _repl.final_answer:
        [answer] = _repl.final_answer
    elif printed and printed_answer == "all":
        answer = printed[-_LONGEST_WORDS:]
    elif printed and printed_answer != "none":
        report["in_print"] = output[-_LONGEST_WORDS:]
        answer = line = printed.rpartition("\n")[2].strip()
        with suppress(ValueError, RecursionError):
            value = json.loads(line)
            answer = line if printed_answer == "text" and not isinstance(value, str) else value
    else:
        return report
    return {**report, "answered": True}


def _serve(program: subprocess.Popen[bytes], own: Path) -> int:
    """Runs the code that task_session.py leaves, until the program ends. This thread made the setup's objects."""
    while True:
        for request in sorted(own.glob("session/*.py")):
            _run_in_session(request, own / "notes")
        with suppress(subprocess.TimeoutExpired):
            return program.wait(0.02)


def _run_in_session(request: Path, notes: Path) -> None:
    """Runs it as a turn of the built-in agent is run, with the output sent to a file."""
    code, worker, streams = request.read_text(encoding="utf-8"), os.getpid(), (os.dup(1), os.dup(2))
    request.unlink()
    with request.with_suffix(".out").open("ab", buffering=0) as out:
        for descriptor in (1, 2):
            os.dup2(out.fileno(), descriptor)
        error: Any = _repl.run(code)["error"]
        if os.getpid() != worker:  # a fork of the code returns here too
            os._exit(0)
        for descriptor, stream in enumerate(streams, 1):
            os.dup2(stream, descriptor)
            os.close(stream)
        out.write(f"{error['traceback']}\n".encode() if error else b"")
    with notes.open("ab", buffering=0) as file:
        file.write(f"{json.dumps({'process': request.stem, 'code': code.strip(), 'error': error})}\n".encode())
    request.with_suffix(".status").write_text("1" if error else "0")


def _tail(descriptor: int) -> str:
    start = max(0, os.fstat(descriptor).st_size - _LONGEST)
    return os.pread(descriptor, _LONGEST, start).decode(errors="replace")


def _notes(path: Path) -> list[object]:
    """The monitor's notes about calls, and as many of the latest others as fit in a reply."""
    kept: list[object] = []
    room = _LONGEST_NOTES
    for line in reversed(path.read_bytes().splitlines() if path.is_file() else []):
        with suppress(ValueError, TypeError):
            note = json.loads(line)
            room -= len(line)
            if room > 0 or "called" in note:
                kept.append(note)
    return kept[::-1]
