"""What a person starts from."""

from skilltune.onboarding.examples import NewWorkspace, example_names, show_new_workspace, write_example

__all__ = ["NewWorkspace", "example_names", "show_new_workspace", "write_example"]
