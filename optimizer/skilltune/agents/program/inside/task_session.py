"""Runs Python in the task's own session, where its variables are. Names last from one call to the next."""

import argparse
import os
import sys
import time
from pathlib import Path

# The worker, in launch.py, runs each NAME.py that appears here, and leaves NAME.out and then NAME.status.
_REQUESTS = Path(__file__).parents[1] / "session"


def main() -> int:
    parser = argparse.ArgumentParser("python -m task_session", description=__doc__)
    parser.add_argument("file", nargs="?", type=argparse.FileType(encoding="utf-8"), default=sys.stdin)
    parser.add_argument("-c", dest="code")
    given = parser.parse_args()
    request = _REQUESTS / f"{time.time_ns()}-{os.getpid()}"
    request.write_text(given.file.read() if given.code is None else given.code, encoding="utf-8")
    request.rename(request.with_suffix(".py"))
    status = request.with_suffix(".status")
    while not (status.exists() and status.read_text()):
        time.sleep(0.02)
    sys.stdout.buffer.write(request.with_suffix(".out").read_bytes())
    return int(status.read_text())


if __name__ == "__main__":
    sys.exit(main())
