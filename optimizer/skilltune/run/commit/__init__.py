"""The last stage of a run: its commits, its branches and its stored result."""
