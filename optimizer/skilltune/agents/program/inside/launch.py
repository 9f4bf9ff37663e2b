"""Runs the program from the sandbox's worker, and gathers what it left."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

_LONGEST = 1_000_000  # bytes that are read of an answer
_LONGEST_WORDS = 50_000
_LONGEST_NOTES = 300_000

answer: object = None


def launch(
    command: list[str], last_words: list[str], env: dict[str, str], stdin: str, own_folder: str, printed_answer: str
) -> dict[str, object]:
    """Runs the program to its end, and reports its status, its output and the monitor's notes.

    `command` and `env` may name the gateway's variables. Nothing in `last_words` is expanded.
    Without answer.json, `printed_answer` says what is taken: "all", a last line's "text" or "value", or "none".
    """
    global answer
    work = Path(os.environ["HOME"])
    own = work / own_folder
    folders = {"HOME": own / "home", "TMPDIR": own / "tmp"}
    for folder in folders.values():
        folder.mkdir()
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
        status = program.wait()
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
