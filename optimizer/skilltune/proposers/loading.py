"""Tells the failures that only the description could cure from those of an agent that had read the skill."""

from skilltune.proposers.base import Brief, Case


def is_missed(case: Case) -> bool:
    return case.rollout.loaded is False and case.task.should_trigger is not False


def is_falsely_loaded(case: Case) -> bool:
    return bool(case.rollout.loaded) and case.task.should_trigger is False


def where_read(brief: Brief) -> Brief:
    """With only the attempts that an edit to the skill's body could have changed."""
    kept = {
        name: tuple(c for c in getattr(brief, name) if c.rollout.loaded is not False and not c.task.is_request)
        for name in ("failures", "other_failures", "successes")
    }
    return brief.model_copy(update=kept | {"untried": tuple(t for t in brief.untried if not t.is_request)})
