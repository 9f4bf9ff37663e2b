"""Copies a version of the skill and the SDK out of the workspace, and decides which files are too private to go."""
