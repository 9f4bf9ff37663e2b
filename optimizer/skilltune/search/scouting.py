"""Which tasks to run when it is failures that the search lacks, since a proposer can aim only at those."""

from skilltune.search.screen import BATCH
from skilltune.search.state import State
from skilltune.skill import Candidate

CONVINCING_PASSES = 24  # rollouts of a set, before it is believed to leave no failure


def of_quiet_groups(state: State) -> list[int]:
    """A few more tasks of each group in which the start's sample met no failure."""
    evidence = state.evidence
    group_of = evidence.clusters.group_of
    failing = evidence.failing_groups(state.trimmed_start)
    tasks = [task for task in evidence.never_run(state.trimmed_start) if group_of[task] not in failing]
    return tasks[: BATCH * len(set(group_of[tasks]))]


def where_failures_may_hide(state: State, best: Candidate) -> list[int]:
    """Among the tasks that were never run, or else those that passed by luck or under fewer edits."""
    evidence = state.evidence
    if never_run := evidence.never_run(best):
        return never_run
    tries = evidence.tries(best)
    if evidence.failing_groups(best) or sum(tries) >= CONVINCING_PASSES:
        return []
    worth_a_try = set(evidence.worth_a_try(best))
    return sorted((task for task in evidence.by_prospect(best) if task in worth_a_try), key=tries.__getitem__)[:BATCH]
