"""Sets up a workspace: `skilltune init` and `skilltune tasks`."""
