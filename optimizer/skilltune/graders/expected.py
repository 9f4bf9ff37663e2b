"""Grades a task by comparing the answer with its `expected`."""

from skilltune.agents.base import Attempt
from skilltune.graders.base import Grader
from skilltune.tasks import Task, match_answer


class ExpectedGrader(Grader):
    """Scores the best match among the answer and what was printed, so that code that prints the same scores alike."""

    def takes(self, task: Task) -> bool:
        return task.expected is not None and not task.is_in_words

    def match(self, task: Task, attempt: Attempt) -> float:
        if not (last := attempt.last):
            return 0.0
        last_lines = [text.rstrip("\r\n").rpartition("\n")[2] or text for text in last.printed]
        # A writer such as csv's ends each line in CRLF, where `print` would not.
        rows = [text.replace("\r\n", "\n") for text in last.printed if text.endswith("\r\n")]
        texts = dict.fromkeys(text for text in (*last.printed, *last_lines, *rows) if text.strip())
        best = 0.0
        for answer in (*([last.answer] if last.answered else []), *texts):
            if (best := max(best, match_answer(answer, task.expected, task.match))) == 1:
                break
        return best
