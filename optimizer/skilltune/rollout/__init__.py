"""A rollout: one attempt of an agent at a task, in a sandbox of its own, with its grade."""

from skilltune.agents import Job
from skilltune.rollout.runner import RolloutRunner

__all__ = ["Job", "RolloutRunner"]
