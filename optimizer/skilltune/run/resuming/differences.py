"""What has changed in the config and the suite since a run began, and whether it can go on."""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from skilltune.errors import InputError
from skilltune.printable import listed
from skilltune.proposers.registry import proposer_names
from skilltune.store.run_records import RunInputs
from skilltune.tasks import Task
from skilltune.workspace import Config, Workspace

# None of these changes what a rollout means. Past proposals are recorded, so later ones may come from elsewhere.
_HARMLESS = (
    "budget.*",
    "agent.concurrency",
    "agent.api_base",
    "agent.price.*",
    "agent.model.*.api_base",
    "agent.model.*.price.*",
    "cluster.*",
    "evals.*",
    "judge.api_base",
    "judge.price.*",
    "proposer.*",
    "sandbox.backend",
)


def compare_configs(run: str, inputs: RunInputs, workspace: Workspace) -> list[str]:
    """Gives the keys whose change does no harm, and refuses any other."""
    then, now = _settings(inputs.config, inputs.models), _settings(workspace.config)
    changed = [key for key in then | now if then.get(key) != now.get(key)]
    if "agent.model" in changed:  # what came or went with a model needs no mention
        changed = [key for key in changed if not key.startswith("agent.model.")]
    harmless = [key for key in changed if key != "proposer.use" and any(fnmatchcase(key, form) for form in _HARMLESS)]
    if harmful := [key for key in changed if key not in harmless]:
        others = "".join(f"; {key} {_was(then, key)}" for key in harmful[1:])
        cause = f"{_was(then, harmful[0])} when the run {run} began{others}; change it back, or start a new run"
        raise workspace.problem(harmful[0], cause)
    return harmless


def compare_suites(run: str, inputs: RunInputs, tasks: Sequence[Task], workspace: Workspace) -> list[str]:
    """Gives the ids of the new tasks, which the run leaves out, and refuses any other change."""
    then, now = ({task.id: task.model_dump() for task in suite} for suite in (inputs.tasks, tasks))
    changes = {
        "changed": [
            f"{task} ({', '.join(fields)})"
            for task in then
            if task in now and (fields := [f for f, old in then[task].items() if _text(old) != _text(now[task][f])])
        ],
        "removed": [task for task in then if task not in now],
    }
    if named := [f"{how}: {listed(ids)}" for how, ids in changes.items() if ids]:
        cause = f"since the run {run} began, tasks were {'; '.join(named)}; put them back, or start a new run"
        raise InputError(cause, file=workspace.tasks_file)
    return [task for task in now if task not in then]


def _settings(config: Config, models: Sequence[str] = ()) -> dict[str, Any]:
    """The config's values by dotted key, with what the defaults stand for."""
    tables, names = config.model_dump(mode="json"), list(models or config.agent.models)
    own = zip(names, tables["agent"]["model"], strict=True)
    tables["agent"]["model"] = {name: table | {"model": None} for name, table in own}
    meant = {"agent.model": names if names[1:] else names[0], "proposer.use": proposer_names(config)}
    return dict(_flattened(tables)) | meant


def _flattened(table: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{above}{key}.")
        elif value is not None:
            yield above + key, value


def _was(settings: dict[str, Any], key: str) -> str:
    if key not in settings:
        return "was not set"
    return "had another value" if ".variables." in key else f"was {json.dumps(settings[key], ensure_ascii=False)}"


def _text(value: object) -> str:
    """The value in a form to compare. As JSON, 1 differs from true."""
    return json.dumps(value, sort_keys=True)
