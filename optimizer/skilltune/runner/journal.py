"""Writes a run down as it goes, so that it can be read at any moment, and after it is killed."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import datetime

from skilltune.evaluation import Meter
from skilltune.history import Appraisal, KeptEdit, Pulse, Standing, StoredCandidate
from skilltune.runner.progress import Progress
from skilltune.skill import Candidate
from skilltune.skill.edits import DocstringChange
from skilltune.store import Rollout, RunStore


class Journal:
    def __init__(self, store: RunStore, meter: Meter, progress: Progress, expected: Callable[[], float]) -> None:
        """`expected` gives the number of rollouts at which the command will probably end."""
        self.store = store
        self._meter = meter
        self._progress = progress
        self._expected = expected
        self._edits_of: dict[str, tuple[str, ...]] = {}
        self._stored_edits: set[str] = set()
        self.docstrings_seen: Counter[tuple[str, str]] = Counter()  # rollouts, by edit and symbol
        self._rollouts = 0
        self._standings = 0

    @property
    def seconds(self) -> float:
        return round(self._meter.spent()["hours"] * 3600, 1)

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
        self._note_docstrings_seen(candidate, rollout)
        expected = self._expected()
        pulse = Pulse(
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
            self.store.put("pulse", "", pulse)
        self._progress.rollout_done(expected)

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
            self.store.put("appraisal", "", appraisal)
            self.store.put("standing", str(self._standings), standing)

    def _note_docstrings_seen(self, candidate: Candidate, rollout: Rollout) -> None:
        """In the skill, or in output such as help()'s, which indents it anew."""
        changes = [(e.id, c) for e in candidate.edits for c in e.changes if isinstance(c, DocstringChange)]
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
            self.docstrings_seen[edit, change.symbol] += (
                max(new_lines, key=len, default=" ".join(change.text.split())) in read
            )
