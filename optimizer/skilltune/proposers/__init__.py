"""Proposers read what the agent did on training tasks, and suggest edits. `registry` lists them."""
