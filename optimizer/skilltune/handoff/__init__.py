"""The hand-off: a command queues its model calls, and the user's own coding agent answers them.

The command's side is `models/handoff.py`. The coding agent gets prompts from `dispatch`, and gives each to a fresh
worker, who is shown one conversation by `worker`. They all meet in the plain files of `queue`.
"""
