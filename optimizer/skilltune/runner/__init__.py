"""What the commands do: one run from its checks to its commits, and the parts of it that stand alone."""

from skilltune.runner.doctor import Diagnosis, diagnose
from skilltune.runner.evaluate import Evaluation, evaluate
from skilltune.runner.progress import Progress
from skilltune.runner.run import run

__all__ = ["Diagnosis", "Evaluation", "Progress", "diagnose", "evaluate", "run"]
