"""Finds where Claude Code and Codex struggled with a library, in transcripts of their real use."""
