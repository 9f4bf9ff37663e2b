"""Compares triggering before and after."""

from skilltune.rollout.triggering.change import compare_triggering

__all__ = ["compare_triggering"]
