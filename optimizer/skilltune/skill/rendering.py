"""Runs a template so that it cannot take the machine's memory or run for ever.

Jinja's sandbox bounds neither, and there are too many ways to make a huge value to check for each. So a template
that computes anything is evaluated in a process of its own, which the kernel limits.
"""

import atexit
import json
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from functools import lru_cache

from jinja2 import TemplateError, TemplateSyntaxError, nodes

from skilltune.errors import InfrastructureError
from skilltune.skill import render_worker
from skilltune.skill.folder import SKILL_MEGABYTES
from skilltune.skill.render_worker import CPU_SECONDS, ENVIRONMENT, ApiText, evaluate, send

MOST_API_CALLS = 2000  # they are answered outside the limits

_MOST_PLAIN_NODES = 2000
_PLAIN = (nodes.Output, nodes.TemplateData, nodes.Const, nodes.Call, nodes.Keyword)


def render(source: str, api: ApiText) -> str:
    """Renders a template. One that is wrong, or that passes a limit, is a TemplateError or a ValueError."""
    return evaluate(source, api, SKILL_MEGABYTES) if _is_plain(source) else _WORKER.render(source, api)


@lru_cache(maxsize=64)
def _is_plain(source: str) -> bool:
    """Whether it has only text and `api`, as most do, and few enough tags to compile quickly."""
    found = list(ENVIRONMENT.parse(source).find_all(nodes.Node))
    return len(found) <= _MOST_PLAIN_NODES and all(
        isinstance(node, _PLAIN) or (isinstance(node, nodes.Name) and node.name == "api") for node in found
    )


def _syntax_error(message: str, line: int) -> TemplateSyntaxError:
    error = TemplateSyntaxError(message, line)
    error.translated = True  # or its text would repeat the line's number, on a line of its own
    return error


class _Worker:
    """The process that renders templates. It is started when first needed, and kept until a template fails."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self._stop)

    def render(self, source: str, api: ApiText) -> str:
        with self._lock, ExitStack() as on_failure:
            on_failure.callback(self._stop)
            text = self._converse(self._running(), source, api)
            on_failure.pop_all()
            return text

    def _running(self) -> subprocess.Popen[str]:
        if not self._process or self._process.poll() is not None:
            self._stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", render_worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,  # out of reach of Ctrl-C, after which a run still builds its result
            )
        return self._process

    def _converse(self, process: subprocess.Popen[str], source: str, api: ApiText) -> str:
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            send(process.stdin, "render", [source, SKILL_MEGABYTES])
            for calls, line in enumerate(process.stdout):
                match json.loads(line) if line.endswith("\n") else None:
                    case ["text", str(text)]:
                        return text
                    case ["error", [message, number]]:
                        raise _syntax_error(message, number) if number else TemplateError(message)
                    case ["api", _] if calls == MOST_API_CALLS:
                        raise TemplateError(f"it calls api more than {MOST_API_CALLS:,} times")
                    case ["api", [names, keywords]]:
                        send(process.stdin, "text", api(names, keywords))
        if process.wait() == -signal.SIGPROF:
            raise TemplateError(f"it takes more than {CPU_SECONDS} seconds of CPU")
        raise InfrastructureError(f"the process that renders the skill's template ended with {process.returncode}")

    def _stop(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None


_WORKER = _Worker()
