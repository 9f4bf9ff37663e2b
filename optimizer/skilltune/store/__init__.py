"""Everything under runs/: one SQLite database a run, and one for the workspace."""

from skilltune.store.ledger import Ledger
from skilltune.store.records import Phase, Quality, Rollout, Status
from skilltune.store.run_store import RunStore, create_run, open_run

__all__ = ["Ledger", "Phase", "Quality", "Rollout", "RunStore", "Status", "create_run", "open_run"]
