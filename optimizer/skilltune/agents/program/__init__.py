"""The agent that is a program, such as Claude Code or the user's own, run whole in the sandbox."""
