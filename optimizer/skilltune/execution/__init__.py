"""Carries out a run's rollouts and proposals: in parallel, within the budget, and never twice."""
