"""What a person starts from."""

from skilltune.onboarding.drafting.commands import check_suite, draft_tasks
from skilltune.onboarding.drafting.results import show_drafting, show_suite_check
from skilltune.onboarding.examples import NewWorkspace, example_names, show_new_workspace, write_example
from skilltune.onboarding.starting.init import show_library_workspace, start_workspace

__all__ = [
    "NewWorkspace",
    "check_suite",
    "draft_tasks",
    "example_names",
    "show_drafting",
    "show_library_workspace",
    "show_new_workspace",
    "show_suite_check",
    "start_workspace",
    "write_example",
]
