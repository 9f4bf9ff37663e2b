"""A folder with a skilltune.toml, and the git repository around it."""

from skilltune.workspace.checkout import Checkout, CheckoutFile, is_hidden
from skilltune.workspace.config import CONFIG_NAME, Budget, Config, Objective, Scope
from skilltune.workspace.folder import Workspace, find_runs, open_workspace
from skilltune.workspace.repository import Commit, Repository, create_repository
from skilltune.workspace.writing import read_if_there, replace_files, replacing_files

__all__ = [
    "CONFIG_NAME",
    "Budget",
    "Checkout",
    "CheckoutFile",
    "Commit",
    "Config",
    "Objective",
    "Repository",
    "Scope",
    "Workspace",
    "create_repository",
    "find_runs",
    "is_hidden",
    "open_workspace",
    "read_if_there",
    "replace_files",
    "replacing_files",
]
