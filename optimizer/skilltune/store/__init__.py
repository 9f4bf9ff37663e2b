"""Everything under runs/: one SQLite database a run, and one for the workspace."""

from skilltune.store.database import explaining, make_runs_folder
from skilltune.store.estimates import (
    ALPHA,
    Comparison,
    Cut,
    Difference,
    Effect,
    Loss,
    NoSkill,
    Pair,
    Reuse,
    ScoreShift,
    SectionWorth,
)
from skilltune.store.liveness import holding, is_held
from skilltune.store.records import (
    HELD_OUT_PHASES,
    CriterionResult,
    Judgement,
    Phase,
    Quality,
    Rollout,
    RolloutRow,
    Status,
)
from skilltune.store.run_store import RunStore, create_run, open_run, run_names
from skilltune.store.triggering import Triggering, TriggeringChange, measure_triggering
from skilltune.store.workspace_store import WorkspaceStore, peek_splits

__all__ = [
    "ALPHA",
    "HELD_OUT_PHASES",
    "Comparison",
    "CriterionResult",
    "Cut",
    "Difference",
    "Effect",
    "Judgement",
    "Loss",
    "NoSkill",
    "Pair",
    "Phase",
    "Quality",
    "Reuse",
    "Rollout",
    "RolloutRow",
    "RunStore",
    "ScoreShift",
    "SectionWorth",
    "Status",
    "Triggering",
    "TriggeringChange",
    "WorkspaceStore",
    "create_run",
    "explaining",
    "holding",
    "is_held",
    "make_runs_folder",
    "measure_triggering",
    "open_run",
    "peek_splits",
    "run_names",
]
