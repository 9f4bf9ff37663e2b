"""Collects what a report says of a run, for the templates."""

from functools import cached_property

from skilltune.review.report import verdict
from skilltune.review.report.changes import MOST_ROWS_OF_AN_EDIT, FileChange, changes_by_edit, read_changes
from skilltune.review.report.effort import held_out_points, training_points
from skilltune.review.report.mistakes import find_mistakes
from skilltune.review.report.moves import Moves, find_moves
from skilltune.review.report.redaction import Redactor
from skilltune.review.report.rejections import find_rejections
from skilltune.review.report.spend import read_spend
from skilltune.review.report.training import read_training
from skilltune.review.report.triggering import read_triggering
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ChangedFile, ProposalResult
from skilltune.tasks import Split
from skilltune.verdict.headline import is_about_saving
from skilltune.verdict.wording import describe_docstrings_seen, versions_of
from skilltune.workspace import Objective


class ReportData:
    """The templates' `run`. What only the page needs is worked out when it is first used."""

    def __init__(self, record: RunRecord, redact: Redactor) -> None:
        self.record = record
        self.result = record.result
        self.inputs = record.inputs
        self.config = record.inputs.config
        self.is_try = record.inputs.command == "try"
        self.is_weighted = self.config.objective != Objective()
        self.tone = verdict.tone(record)
        self.held_out = [verdict.held_out(record, "test"), verdict.held_out(record, "val")]
        self.latest = self.held_out[0] if self.result.test else self.held_out[1]
        self.versions = versions_of(self.result)
        self.is_about_saving = is_about_saving(self.result)
        self.cautions = verdict.cautions(record)
        self.steps = verdict.next_steps(record)
        self.training = read_training(record)
        self.training_points = training_points(self.training)
        self.held_out_points = held_out_points(self.latest.comparison, self.versions) if self.latest.comparison else []
        self.triggering = read_triggering(record)
        self.mistakes = find_mistakes(record, redact)
        self.rejections = find_rejections(record, redact)
        self.spend = read_spend(record, redact)
        self.docstrings_seen = [line for edit in self.result.edits for line in describe_docstrings_seen(edit)]
        self._redact = redact

    @cached_property
    def suggestions(self) -> list[tuple[ProposalResult, list[FileChange]]]:
        suggested = [(v, v.edit.id) for v in self.record.proposals if v.outcome == "suggested" and v.edit]
        return [
            (v, read_changes(self.record.files_of(edit), self._redact, MOST_ROWS_OF_AN_EDIT)) for v, edit in suggested
        ]

    @cached_property
    def moves(self) -> list[Moves]:
        splits: list[Split] = [*(side.split for side in self.held_out if side.comparison), "train"]
        models: list[str | None] = [*self.result.models] or [None]
        found = [find_moves(self.record, split, model) for split in splits for model in models]
        return [split for split in found if split.tasks]

    @cached_property
    def scripts(self) -> list[ChangedFile]:
        return [file for file in self.record.files if file.is_script]

    @cached_property
    def files(self) -> list[FileChange]:
        return read_changes(self.record.files, self._redact)

    @cached_property
    def files_by_edit(self) -> dict[str, list[FileChange]]:
        return changes_by_edit(self.record, self._redact)
