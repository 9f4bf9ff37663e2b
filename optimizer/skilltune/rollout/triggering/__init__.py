"""Whether an agent loads the skill when it should, among other skills, and leaves it when it should not."""

from skilltune.rollout.triggering.change import compare_triggering
from skilltune.rollout.triggering.other_skills import other_skills
from skilltune.rollout.triggering.requests import added_requests, without_requests
from skilltune.rollout.triggering.rollout import with_triggering

__all__ = ["added_requests", "compare_triggering", "other_skills", "with_triggering", "without_requests"]
