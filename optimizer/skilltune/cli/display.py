"""Live progress on stderr: a bar in a terminal, and a line now and then in a log."""

import math
import time
from typing import Self

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
from rich.text import Text

from skilltune.cli.output import plain_console
from skilltune.printable import printable
from skilltune.review.text import duration, time_left
from skilltune.store.run_records import ProposalResult

LOG_EVERY_SECONDS = 60

_OUTCOME_STYLES = {"survived": "green", "suggested": "yellow", "pruned": "dim", "rejected": "dim"}


class Display:
    """Shows the progress of a command, with an estimate of the time left."""

    def __init__(self) -> None:
        self._console = plain_console(stderr=True)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}"),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[status]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,  # drawing takes time from a local model
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", status="")
        self._step = ""
        self._done = 0
        self._total: int | None = None
        self._rollouts = 0
        self._expected = math.inf
        self._rollouts_began = self._last_logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def begin(self, step: str, total: int | None = None) -> None:
        self._step, self._done, self._total = step, 0, total
        self._last_logged = time.monotonic()
        if not self._rollouts:
            self._rollouts_began = time.monotonic()
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(step, total=total, status=self._status())
        self._bar.start()

    def advance(self) -> None:
        self._done += 1
        self._bar.update(self._task, completed=self._done, status=self._status())
        if not self._console.is_terminal and time.monotonic() - self._last_logged >= LOG_EVERY_SECONDS:
            self._last_logged = time.monotonic()
            self.say(f"{self._step}: {self._status()}")

    def rollout_done(self, expected: float) -> None:
        self._rollouts += 1
        self._expected = expected
        self.advance()

    def say(self, text: str) -> None:
        self._console.print(printable(text))

    def proposal_judged(self, proposal: ProposalResult) -> None:
        what = f"{proposal.edit.reason:.100}; " if proposal.edit else ""
        line = f"{proposal.trial:>4} {proposal.outcome:<8} {proposal.proposer}: {what}{proposal.detail}"
        self._console.print(Text(printable(" ".join(line.splitlines())), style=_OUTCOME_STYLES[proposal.outcome]))

    def pause(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _status(self) -> str:
        parts = [f"{self._done}/{self._total}"] if self._total else []
        if self._rollouts and not self._total:
            parts.append(f"{self._rollouts} rollouts so far")
        if (left := time_left(time.monotonic() - self._rollouts_began, self._rollouts, self._expected)) is not None:
            parts.append(f"about {duration(left)} left in all")
        return ", ".join(parts)
