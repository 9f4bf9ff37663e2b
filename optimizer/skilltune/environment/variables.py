"""The values of [sandbox.variables] on this machine."""

from pathlib import Path

from skilltune.workspace import Workspace


def variables_of(workspace: Workspace) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else _readable(workspace, f"sandbox.variables.{name}", value.path)
        for name, value in workspace.config.sandbox.variables.items()
    }


def _readable(workspace: Workspace, key: str, path: str) -> str:
    resolved = (workspace.root / Path(path).expanduser()).resolve()
    if not resolved.exists():
        raise workspace.problem(key, f"no such file or folder: {path}")
    if not any(map(resolved.is_relative_to, workspace.sandbox_read)):
        raise workspace.problem(key, f"the sandbox cannot read {path}; add it to sandbox.read")
    return str(resolved)
