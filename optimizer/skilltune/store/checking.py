"""Marks a run that is making its checks. It has no store yet, so its options are kept for `--resume` to begin again."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.liveness import holding, is_held
from skilltune.store.database import make_runs_folder

_OPTIONS = "checking.json"
_LOCK = "checking.lock"


class RunOptions(Frozen):
    """The options of `skilltune run`. None is an option that was not given."""

    seed: int | None = None
    explore: bool = False
    earlier_run: str | None = None
    own: dict[str, str] = {}  # noqa: RUF012 (as in `RunInputs`)


@contextmanager
def checking(runs: Path, options: RunOptions | None) -> Iterator[Callable[[], None]]:
    """Yields the call that ends the checks, once the run has a store. A `try` has no options to keep."""
    make_runs_folder(runs)
    is_under_way = True

    def end_checks() -> None:
        nonlocal is_under_way
        is_under_way = False
        forget_options(runs)
        lock.close()

    with ExitStack() as lock:
        lock.enter_context(holding(runs / _LOCK))
        if options:
            (runs / _OPTIONS).write_text(options.model_dump_json())
        try:
            yield end_checks
        except InputError:
            if options and is_under_way:  # beginning again would only meet the same error
                forget_options(runs)
            raise


def is_checking(runs: Path) -> bool:
    return is_held(runs / _LOCK)


def unfinished_options(runs: Path) -> RunOptions | None:
    """The options of a run that was stopped during its checks."""
    with suppress(FileNotFoundError, ValidationError):
        return RunOptions.model_validate_json((runs / _OPTIONS).read_bytes())
    return None


def forget_options(runs: Path) -> None:
    (runs / _OPTIONS).unlink(missing_ok=True)
