"""What a run stores, and how it is read back. Nothing here needs a model, a sandbox or the search's libraries."""

from skilltune.history.changes import changed_files
from skilltune.history.evaluation import Against, Diagnosis, Estimate, Evaluation, TaskResult
from skilltune.history.record import SKILL_FOLDER, Pair, RunRecord, RunState, read_run
from skilltune.history.result import (
    Appraisal,
    ChangedFile,
    Ending,
    KeptEdit,
    Pulse,
    RunInputs,
    RunOutcome,
    RunResult,
    SkillTokens,
    Standing,
    StoredCandidate,
)
from skilltune.history.wording import (
    describe_cut,
    describe_difference,
    describe_gate,describe_docstrings_seen,
    describe_movement,
    describe_stop,
    describe_test,
    describe_verdict,
    describe_wear,
    is_contradicted,
)

__all__ = [
    "SKILL_FOLDER",
    "Against",
    "Appraisal",
    "ChangedFile",
    "Diagnosis",
    "Ending",
    "Estimate",
    "Evaluation",
    "KeptEdit",
    "Pair",
    "Pulse",
    "RunInputs",
    "RunOutcome",
    "RunRecord",
    "RunResult",
    "RunState",
    "SkillTokens",
    "Standing",
    "StoredCandidate",
    "TaskResult",
    "changed_files",
    "describe_cut",
    "describe_difference",
    "describe_gate","describe_docstrings_seen",
    "describe_movement",
    "describe_stop",
    "describe_test",
    "describe_verdict",
    "describe_wear",
    "is_contradicted",
    "read_run",
]
