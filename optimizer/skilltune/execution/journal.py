"""Writes a run down as it goes, so that it can be read at any moment, and after it is killed."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from skilltune.errors import SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.skill import Candidate
from skilltune.store import Rollout, RunStore
from skilltune.store.run_records import Appraisal, Heartbeat, KeptEdit, Standing, StoredCandidate

SECONDS_BETWEEN_COUNTS = 10
ESTIMATES_A_STEP = 64


class _Spending(Frozen):
    """With the rollouts and the calls in flight, which are paid for even if the run is killed."""

    rollouts: int = 0
    usage: Usage = Usage()
    seconds: float = 0


class _Sightings(Frozen):
    edit: str
    symbol: str
    rollouts: int


class Journal:
    def __init__(self, store: RunStore, meter: Meter, progress: Progress, expected: Callable[[], float]) -> None:
        """`expected` gives the number of rollouts at which the command will probably end."""
        self.store = store
        self._meter = meter
        self._progress = progress
        self._expected = expected
        self._edits_of: dict[str, tuple[str, ...]] = {}
        self._stored_edits: set[str] = set()
        self.docstrings_seen = Counter({(s.edit, s.symbol): s.rollouts for s in store.get("seen", _Sightings)})
        self._rollouts = heartbeat.rollouts if (heartbeat := store.latest("pulse", Heartbeat)) else 0
        self._standings = store.count("standing")
        self._appraised_at = 0
        self._spent_before = store.latest("spending", _Spending) or _Spending()

    @property
    def seconds(self) -> float:
        return round(self._meter.spent()["hours"] * 3600, 1)

    @contextmanager
    def keeping_count(self) -> Iterator[None]:
        """Takes up what the run has spent before, and writes down the sum ahead of each call and by the clock."""
        self._meter.carry_over(**dict(self._spent_before))
        self._meter.before_call = self.note_spending
        is_over = threading.Event()

        def count() -> None:
            while not is_over.wait(SECONDS_BETWEEN_COUNTS):
                with suppress(SkilltuneError):  # the run's next write will meet it too
                    self.note_spending()

        threading.Thread(target=count, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            with suppress(SkilltuneError):
                self.note_spending()

    def note_spending(self) -> None:
        with self.store.together():
            spending = _Spending(rollouts=self._meter.rollouts, usage=self._meter.at_most(), seconds=self.seconds)
            self.store.put("spending", "", spending)

    def remember(self, candidate: Candidate, *, with_edits: bool = True) -> None:
        edits = tuple(edit.id for edit in candidate.edits)
        # Different edits can make the same candidate, and the result must name its own.
        if self._edits_of.get(candidate.id) != edits:
            self._edits_of[candidate.id] = edits
            record = StoredCandidate(id=candidate.id, edits=edits, tokens=candidate.tokens, skill=candidate.skill)
            self.store.put("candidate", candidate.id, record)
        for edit in candidate.edits if with_edits else ():
            if edit.id not in self._stored_edits:
                self._stored_edits.add(edit.id)
                self.store.put("edit", edit.id, edit)

    def add_rollout(self, candidate: Candidate, rollout: Rollout) -> None:
        if rollout.phase == "replay":
            with self.store.together():
                self.remember(candidate)
                self.store.add_rollout(rollout)
            return
        self._rollouts += 1
        expected = self._expected()
        heartbeat = Heartbeat(
            at=datetime.now().astimezone(),
            phase=rollout.phase,
            rollouts=self._rollouts,
            expected_rollouts=round(expected) if math.isfinite(expected) else None,
            usage=self._meter.usage,
            seconds=self.seconds,
        )
        with self.store.together():
            # Each of the many cuts that are weighed holds a copy of the text that it moves.
            self.remember(candidate, with_edits=rollout.phase != "weigh")
            self.store.add_rollout(rollout)
            self.store.put("pulse", "", heartbeat)
            self._note_docstrings_seen(candidate, rollout)
            self.note_spending()
        self._progress.rollout_done(expected - self._spent_before.rollouts)

    def add_standing(self, best: Candidate, edits: tuple[KeptEdit, ...], appraisal: Appraisal) -> None:
        self._standings += 1
        standing = Standing(
            rollouts=self._rollouts,
            estimate=appraisal.estimates.get(best.id),
            candidate=best.id,
            tokens=best.tokens,
            edits=edits,
        )
        with self.store.together():
            self.remember(best)
            # It grows with the run, so it is written ever more rarely, and once more at the end.
            if (self._standings - self._appraised_at) * ESTIMATES_A_STEP >= len(appraisal.estimates):
                self._appraised_at = self._standings
                self.store.put("appraisal", "", appraisal)
            self.store.put("standing", str(self._standings), standing)

    def _note_docstrings_seen(self, candidate: Candidate, rollout: Rollout) -> None:
        """In the skill, or in output such as help()'s, which indents it anew."""
        changes = [(e.id, c) for e in candidate.edits for c in e.docstring_changes]
        read = " ".join(
            word
            for m in rollout.transcript
            if changes and m.role != "assistant"
            for word in m.content.split()
            if word != "|"
        )
        for edit, change in changes:
            before = getattr(change, "before", "")
            new_lines = [" ".join(line.split()) for line in change.text.splitlines() if line.strip() not in before]
            if max(new_lines, key=len, default=" ".join(change.text.split())) in read:
                self.docstrings_seen[edit, change.symbol] += 1
                seen = _Sightings(edit=edit, symbol=change.symbol, rollouts=self.docstrings_seen[edit, change.symbol])
                self.store.put("seen", f"{edit} {change.symbol}", seen)
