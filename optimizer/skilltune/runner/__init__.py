"""What the commands do: one run from its checks to its commits, and the parts of it that stand alone."""

from skilltune.runner.commits import describe_gate, describe_test
from skilltune.runner.doctor import Diagnosis, diagnose
from skilltune.runner.evaluate import Evaluation, evaluate
from skilltune.runner.progress import Progress
from skilltune.runner.result import ChangedFile, KeptEdit, RunResult
from skilltune.runner.run import run

__all__ = [
    "ChangedFile",
    "Diagnosis",
    "Evaluation",
    "KeptEdit",
    "Progress",
    "RunResult",
    "describe_gate",
    "describe_test",
    "diagnose",
    "evaluate",
    "run",
]
