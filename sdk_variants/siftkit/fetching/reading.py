"""Reading a download within a time. A parser that hangs or crashes can only be stopped in a process of its own."""

import json
import os
import subprocess
import sys

from siftkit.hits import Hit
from siftkit.readers import read

# Text of up to this many bytes is read in less time than a process takes to start.
_SHORT = 100_000
# PDF, Word and gzip, whose size says nothing of the work.
_PACKED = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b")


def read_download(body: bytes, name: str, kind: str | None, most_bytes: int, seconds: float) -> Hit:
    """Return a page's text, with its title, date and error if it has them."""
    if len(body) <= _SHORT and not any(mark in body for mark in _PACKED):
        return _read(body, name, kind, most_bytes)
    command = [sys.executable, "-P", "-m", __name__, json.dumps([name, kind, most_bytes])]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    try:
        done = subprocess.run(command, input=body, env=variables, timeout=seconds, capture_output=True, check=False)
    except subprocess.TimeoutExpired:
        raise TimeoutError("reading the page took too long; to wait longer, raise timeout") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(said or "its reader crashed")
    return dict(json.loads(done.stdout))


def _read(body: bytes, name: str, kind: str | None, most_bytes: int) -> Hit:
    document = read(body, name, kind, most_bytes=most_bytes)
    if not document.text.strip():
        raise ValueError("the page has no text; it may need JavaScript")
    page = {key: str(document.fields[key]) for key in ("title", "date") if document.fields.get(key)}
    return page | ({"error": f"read in part: {document.fault}"} if document.fault else {}) | {"text": document.text}


if __name__ == "__main__":
    try:
        print(json.dumps(_read(sys.stdin.buffer.read(), *json.loads(sys.argv[1]))))
    except ValueError as error:
        sys.exit(" ".join(str(error).split()))
