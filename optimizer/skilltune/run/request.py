"""The options of a run. They are kept while it makes its checks, when it has no store yet to be resumed from."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.store import CHECKING_LOCK, holding, make_runs_folder

_FILE = "checking.json"


class Request(Frozen):
    """None is an option that was not given."""

    seed: int | None = None
    explore: bool = False
    earlier_run: str | None = None
    own: dict[str, str] = {}  # noqa: RUF012 (as in `RunInputs`)


@contextmanager
def checking(runs: Path, request: Request) -> Iterator[None]:
    make_runs_folder(runs)
    with holding(runs / CHECKING_LOCK):
        (runs / _FILE).write_text(request.model_dump_json())
        try:
            yield
        except InputError:
            drop_request(runs)
            raise


def unmet_request(runs: Path) -> Request | None:
    with suppress(FileNotFoundError, ValidationError):
        return Request.model_validate_json((runs / _FILE).read_bytes())
    return None


def drop_request(runs: Path) -> None:
    (runs / _FILE).unlink(missing_ok=True)
