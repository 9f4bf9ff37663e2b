"""What a person reads after a command. Text from tasks and models is shown as text, never as markup."""

from skilltune.review.diff import RunDiff, read_diff, show_diff
from skilltune.review.summaries import show_diagnosis, show_evaluation, show_run
from skilltune.review.text import duration

__all__ = ["RunDiff", "duration", "read_diff", "show_diagnosis", "show_diff", "show_evaluation", "show_run"]
