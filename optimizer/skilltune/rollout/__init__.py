"""One attempt of an agent at a task, and its score."""
