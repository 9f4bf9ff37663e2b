"""What to try next, and what won. It is handed an evaluator and proposers, and does no I/O of its own."""

from skilltune.search.credit import Effect
from skilltune.search.gate import Comparison, compare
from skilltune.search.loop import ROLLOUTS_PER_PROPOSAL, Found, Search
from skilltune.search.state import State, tasks_to_measure
from skilltune.search.statistics import ALPHA, FEWEST_UNITS, confirmable_gain

__all__ = [
    "ALPHA",
    "FEWEST_UNITS",
    "ROLLOUTS_PER_PROPOSAL",
    "Comparison",
    "Effect",
    "Found",
    "Search",
    "State",
    "compare",
    "confirmable_gain",
    "tasks_to_measure",
]
