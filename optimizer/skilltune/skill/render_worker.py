"""Evaluates Jinja templates. Run as a program, it does so for another process, within limits on memory and CPU.

It imports nothing of skilltune, so that it starts quickly. Each message is a line of JSON: a kind and a value.
"""

import json
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

CPU_SECONDS = 2  # for one rendering; a template that means well takes milliseconds
MEMORY_MEGABYTES = 256

# Gives the text of `api`, called with these names and keywords.
ApiText = Callable[[Sequence[object], Mapping[str, object]], str]

ENVIRONMENT = SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)


class _Api:
    """The variable `api`, which can be shown as it is or called."""

    def __init__(self, text: ApiText) -> None:
        self._text = text

    def __call__(self, /, *names: object, **keywords: object) -> str:
        return self._text(names, keywords)

    def __str__(self) -> str:
        return self()


def evaluate(source: str, api: ApiText, megabytes: int) -> str:
    """Renders a template, and raises ValueError as soon as the text is longer than `megabytes`."""
    pieces, length = [], 0
    for piece in _compile(source).generate(api=_Api(api)):
        if (length := length + len(piece)) > megabytes << 20:
            raise ValueError(f"it gives more than the limit of {megabytes} MB")
        pieces.append(piece)
    return "".join(pieces)


@lru_cache(maxsize=64)
def _compile(source: str) -> Template:
    return ENVIRONMENT.from_string(source)


def send(pipe: IO[str], kind: str, value: object) -> None:
    print(json.dumps([kind, value], default=str), file=pipe, flush=True)


def _ask(names: Sequence[object], keywords: Mapping[str, object]) -> Any:
    send(sys.stdout, "api", [names, keywords])
    return json.loads(sys.stdin.readline())[1]


def _serve() -> None:
    import resource  # Windows lacks it, and the host imports this module

    with suppress(ValueError):  # macOS has no such limit, and a lower one may be set already
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MEGABYTES << 20,) * 2)
    for line in sys.stdin:
        source, megabytes = json.loads(line)[1]
        # The signal has no handler, so it also ends a single long operation, such as a power.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            send(sys.stdout, "text", evaluate(source, _ask, megabytes))
        except MemoryError:
            send(sys.stdout, "error", [f"it needs more than {MEMORY_MEGABYTES} MB of memory", None])
        except Exception as error:
            send(sys.stdout, "error", [f"{getattr(error, 'message', error)!s:.500}", getattr(error, "lineno", None)])


if __name__ == "__main__":
    _serve()
