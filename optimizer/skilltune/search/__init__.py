"""Finds the set of edits that does best on the training tasks. An executor does all of its I/O.

Start at `loop`, which has the steps of a search. Each trial belongs to one Optuna `study`: the `sampler` chooses what
it tries, and the `pruner` ends its `screening`. All of them read one `state`, and take their numbers from `settings`.
The `effect_model` estimates scores and the `effort_model` savings, and the `goal` says how the two are weighed.
"""

from skilltune.search.cut import cut_by_words, cut_to_cap
from skilltune.search.loop import SearchObserver, SearchResult, search
from skilltune.search.settings import DEFAULT_SEARCH, SearchSettings
from skilltune.search.state import SearchProblem
from skilltune.search.survivors import LAYOUT_PROPOSER

__all__ = [
    "DEFAULT_SEARCH",
    "LAYOUT_PROPOSER",
    "SearchObserver",
    "SearchProblem",
    "SearchResult",
    "SearchSettings",
    "cut_by_words",
    "cut_to_cap",
    "search",
]
