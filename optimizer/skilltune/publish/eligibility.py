"""Decides which runs may be published."""

from contextlib import suppress
from pathlib import Path

from skilltune.errors import InputError
from skilltune.store import run_names
from skilltune.store.run_reader import RunRecord, read_run
from skilltune.store.run_records import RunResult
from skilltune.verdict.headline import headline, is_win

_NO_WIN = {
    "cut": "it only cut the skill to fit the cap, and claims no win",
    "unchanged": "it left the skill unchanged, and confirmed nothing",
}


def why_no_win(result: RunResult) -> str | None:
    if is_win(result):
        return None
    return _NO_WIN.get(result.outcome, f'its result is unconfirmed: "{headline(result)}"')


def require_publishable(record: RunRecord, *, force: bool) -> None:
    if record.state != "finished":
        state = "is still going" if record.state == "running" else f"was {record.state} before it finished"
        remedy = f"; `{record.inputs.how_to_resume(record.id)}` finishes it" if record.result.resumable else ""
        cause = f"it {state}, so it has no result, even for --force{remedy}"
    elif not force and (reason := why_no_win(record.result)):
        cause = f"{reason}; --force publishes it with a warning"
    else:
        return
    other = _latest_publishable(record.folder.parent)
    instead = f", and `skilltune publish {other}` takes the latest confirmed win" if other else ""
    raise InputError(f"the run {record.id} is not published: {cause}{instead}")


def _latest_publishable(runs: Path) -> str | None:
    for name in reversed(run_names(runs)):
        with suppress(InputError), read_run(runs, name) as record:
            if record.state == "finished" and not why_no_win(record.result):
                return name
    return None
