"""How every command ends: its result on stdout, or one line on stderr and an exit code."""

import io
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import click

from skilltune.errors import SkilltuneError
from skilltune.printable import printable

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console


@contextmanager
def printing_result(
    as_json: bool, *, needs_git: bool = True
) -> Iterator[Callable[[Any, Callable[["Console", Any], None]], None]]:
    """Wraps a command: turns its errors into exit codes, and yields `print_result(result, view)`.

    That prints the result as JSON, or else has `view` show it to a person.
    """

    def print_result(result: "BaseModel", view: Callable[["Console", Any], None]) -> None:
        if as_json:
            click.echo(json.dumps(result.model_dump(mode="json"), indent=2))
        else:
            view(plain_console(), result)

    def fail(cause: str, exit_code: int, leave: Callable[[int], NoReturn] = sys.exit) -> NoReturn:
        line = printable(" ".join(cause.split()).replace(f"{os.getcwd()}{os.sep}", ""))  # noqa: PTH109
        click.echo(f"error: {line}", err=True)
        if as_json:
            click.echo(json.dumps({"error": line}))
        leave(exit_code)

    # A job that is told to end, or loses its terminal, keeps its work as after Ctrl-C. nohup is respected.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [ending for ending in endings if signal.getsignal(ending) == signal.SIG_DFL]
    for ending in handled:
        signal.signal(ending, signal.default_int_handler)
    try:
        if needs_git and not shutil.which("git"):
            raise SkilltuneError("git is needed, and is not on the PATH")
        yield print_result
    except SkilltuneError as error:
        fail(str(error), error.exit_code)
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except KeyboardInterrupt:
        fail("interrupted", 1, os._exit)  # an ordinary exit would wait for calls to a stalled provider
    finally:
        for ending in handled:
            signal.signal(ending, signal.SIG_DFL)


def plain_console(*, stderr: bool = False) -> "Console":
    """A console that prints text as it is, with no markup, and leaves wrapping to the terminal."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # an ASCII terminal must not cost a run its summary
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 160
    return console
