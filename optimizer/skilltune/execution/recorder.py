"""Writes a run down as it goes, so that it can be read at any moment, and after it is killed."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from skilltune.errors import SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import Usage
from skilltune.skill import Candidate
from skilltune.store import Rollout, RunStore
from skilltune.store.resume_records import DocstringReads, Spending
from skilltune.store.run_records import BestSoFar, Heartbeat, KeptEdit, SearchEstimates, StoredCandidate

SECONDS_BETWEEN_COUNTS = 10
ESTIMATES_A_STEP = 64


class Recorder:
    """Stores a command's rollouts, spending and progress as they happen.

    What the store says was spent before is counted against the budget.
    """

    def __init__(self, store: RunStore, meter: Meter, progress: Progress) -> None:
        self.store = store
        self.meter = meter
        self.progress = progress
        self.expected_rollouts: float = math.inf  # at which the command will probably end
        self.docstrings_seen = Counter({(s.edit, s.symbol): s.rollouts for s in store.docstring_reads.all()})
        self.usage_of: defaultdict[str, Usage] = defaultdict(Usage)  # by candidate; the store lacks its cached tokens
        self._edits_of: dict[str, tuple[str, ...]] = {}
        self._stored_edits: set[str] = set()
        self._rollouts = heartbeat.rollouts if (heartbeat := store.heartbeat.get()) else 0
        self._bests = store.best_so_far.count()
        self._estimated_at = 0
        meter.carry_over(**dict(store.spending.get() or Spending()))
        self._spent_before = meter.rollouts

    @property
    def seconds(self) -> float:
        return round(self.meter.spent()["hours"] * 3600, 1)

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Stores the spending ahead of each call to a model, and by the clock."""
        self.meter.before_call = self.note_spending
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
            self.meter.before_call = lambda: None
            with suppress(SkilltuneError):
                self.note_spending()

    def note_spending(self) -> None:
        with self.store.together():
            spending = Spending(rollouts=self.meter.rollouts, usage=self.meter.at_most(), seconds=self.seconds)
            self.store.spending.put(spending)

    def add_candidate(self, candidate: Candidate, *, with_edits: bool = True) -> None:
        edits = tuple(edit.id for edit in candidate.edits)
        # Different edits can make the same candidate, and the result must name its own.
        if self._edits_of.get(candidate.id) != edits:
            self._edits_of[candidate.id] = edits
            record = StoredCandidate(id=candidate.id, edits=edits, tokens=candidate.tokens, skill=candidate.skill)
            self.store.candidates.put(record, candidate.id)
        for edit in candidate.edits if with_edits else ():
            if edit.id not in self._stored_edits:
                self._stored_edits.add(edit.id)
                self.store.edits.put(edit, edit.id)

    def add_rollout(self, candidate: Candidate, rollout: Rollout) -> None:
        if rollout.phase == "replay":
            with self.store.together():
                self.add_candidate(candidate)
                self.store.add_rollout(rollout)
            return
        self._rollouts += 1
        self.usage_of[candidate.id] += rollout.usage
        expected = self.expected_rollouts
        heartbeat = Heartbeat(
            at=datetime.now().astimezone(),
            phase=rollout.phase,
            rollouts=self._rollouts,
            expected_rollouts=round(expected) if math.isfinite(expected) else None,
            usage=self.meter.usage,
            seconds=self.seconds,
        )
        with self.store.together():
            # Each of the many cuts that are weighed holds a copy of the text that it moves.
            self.add_candidate(candidate, with_edits=rollout.phase != "weigh")
            self.store.add_rollout(rollout)
            self.store.heartbeat.put(heartbeat)
            self._note_docstrings_seen(candidate, rollout)
            self.note_spending()
        self.progress.rollout_done(expected - self._spent_before)

    def continue_count(self, predecessor: RunStore) -> None:
        """Counts on from the rollouts of the run that this one takes over."""
        if heartbeat := predecessor.heartbeat.get():
            self._rollouts = heartbeat.rollouts
            self.store.heartbeat.put(heartbeat)

    def add_best(self, best: Candidate, edits: tuple[KeptEdit, ...], estimates: SearchEstimates) -> None:
        self._bests += 1
        record = BestSoFar(
            rollouts=self._rollouts,
            estimate=estimates.estimates.get(best.id),
            effort=estimates.efforts.get(best.id),
            candidate=best.id,
            tokens=best.tokens,
            edits=edits,
        )
        with self.store.together():
            self.add_candidate(best)
            # It grows with the run, so it is written ever more rarely, and once more at the end.
            if (self._bests - self._estimated_at) * ESTIMATES_A_STEP >= len(estimates.estimates):
                self._estimated_at = self._bests
                self.store.estimates.put(estimates)
            self.store.best_so_far.put(record, str(self._bests))

    def _note_docstrings_seen(self, candidate: Candidate, rollout: Rollout) -> None:
        """Counts the edited docstrings that the agent met: in the skill, or in output such as help()'s."""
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
                seen = DocstringReads(
                    edit=edit, symbol=change.symbol, rollouts=self.docstrings_seen[edit, change.symbol]
                )
                self.store.docstring_reads.put(seen, f"{edit} {change.symbol}")
