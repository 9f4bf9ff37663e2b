"""What a person reads after a command. Text from tasks and models is shown as text, never as markup."""

from skilltune.review.apply import apply_edits, show_applied
from skilltune.review.diff import read_diff, show_diff
from skilltune.review.show import read_item, show_item
from skilltune.review.status import read_status, show_status
from skilltune.review.summaries import show_diagnosis, show_evaluation, show_run
from skilltune.review.text import duration

__all__ = [
    "apply_edits",
    "duration",
    "read_diff",
    "read_item",
    "read_status",
    "show_applied",
    "show_diagnosis",
    "show_diff",
    "show_evaluation",
    "show_item",
    "show_run",
    "show_status",
]
