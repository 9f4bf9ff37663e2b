"""Everything under runs/: one SQLite database a run, and one for the workspace."""

from skilltune.store.database import explaining, make_runs_folder
from skilltune.store.estimates import (
    ALPHA,
    Comparison,
    Cut,
    Difference,
    Effect,
    Loss,
    Movement,
    NoSkill,
    Reuse,
    SectionWorth,
)
from skilltune.store.ledger import Ledger, peek_splits
from skilltune.store.liveness import holding, is_held
from skilltune.store.records import HELD_OUT_PHASES, Finding, Judgement, Phase, Quality, Rollout, RolloutRow, Status
from skilltune.store.run_store import CHECKING_LOCK, RunStore, create_run, open_run, run_names
from skilltune.store.triggering import Triggering, TriggeringChange, measure_triggering

__all__ = [
    "ALPHA",
    "CHECKING_LOCK",
    "HELD_OUT_PHASES",
    "Comparison",
    "Cut",
    "Difference",
    "Effect",
    "Finding",
    "Judgement",
    "Ledger",
    "Loss",
    "Movement",
    "NoSkill",
    "Phase",
    "Quality",
    "Reuse",
    "Rollout",
    "RolloutRow",
    "RunStore",
    "SectionWorth",
    "Status",
    "Triggering",
    "TriggeringChange",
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
