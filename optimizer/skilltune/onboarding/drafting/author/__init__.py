"""The task author: a capable model that explores a library in a sandbox, and delivers tested tasks."""
