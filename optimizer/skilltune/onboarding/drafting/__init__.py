"""Drafts tasks from what a library already has, and keeps those that are sound."""
