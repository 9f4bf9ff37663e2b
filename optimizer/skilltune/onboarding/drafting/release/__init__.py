"""Finds what changed in an SDK since a git ref, and drafts tasks on it."""
