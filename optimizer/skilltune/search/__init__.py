"""What to try next. It is handed an evaluator and proposers, and does no I/O of its own."""

from skilltune.search.loop import ROLLOUTS_PER_PROPOSAL, Found, Search, gate_rounds
from skilltune.search.state import State, tasks_to_measure
from skilltune.search.weigh import cut_by_words, weigh

__all__ = [
    "ROLLOUTS_PER_PROPOSAL",
    "Found",
    "Search",
    "State",
    "cut_by_words",
    "gate_rounds",
    "tasks_to_measure",
    "weigh",
]
