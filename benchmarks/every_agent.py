"""Shows whether each task of a suite is passed by its own solution under the built-in agent and under real programs.

    python -m benchmarks.every_agent WORKSPACE [claude-code] [codex] [gemini-cli] [opencode]

The programs must be on the PATH. Their model is a script on loopback that knows the solutions, so this costs nothing.
It changes no file of the suite, and exits with 1 if any task fails.
"""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.scripted_server import ScriptedServer
from skilltune.execution.progress import Silent
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.rollout import Job
from skilltune.run.context import RunContext
from skilltune.run.suite import Suite
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.workspace import Budget, Workspace
from skilltune.workspace.config import AgentSection, ProposerSection

BUILT_IN = "built-in"
SHELL_TOOLS = {"claude-code": "Bash", "codex": "exec_command", "gemini-cli": "run_shell_command", "opencode": "bash"}
# A program's answer is a file, so what a solution prints or submits goes there.
_TO_FILE = """\
def print(*values, _file=__import__("os").path.abspath("answer.json"), _all=__import__("io").StringIO(), **how):
    import builtins, json
    builtins.print(*values, **how | dict(file=_all))
    value = values[0] if len(values) == 1 else " ".join(map(str, values))
    if {wants_lines}:
        value = _all.getvalue().strip("\\n")
    if isinstance(value, str) and not {wants_text}:
        with __import__("contextlib").suppress(ValueError):
            value = json.loads(value)
    def plain(other):
        if isinstance(other, (set, frozenset)):
            return sorted(other)
        for method in ("tolist", "isoformat", "model_dump"):
            if hasattr(other, method):
                return getattr(other, method)()
        return list(other) if hasattr(other, "__iter__") else str(other)
    with open(_file, "w") as file:
        json.dump(value, file, default=plain)
def submit(value):
    print(value)
    raise SystemExit
"""


class Solver(ScriptedServer):
    """A model that runs the solution of the task whose number is in its prompt, in the way that the prompt says."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        super().__init__(0)
        self.tasks = [task.model_copy(update={"prompt": f"{task.prompt}\n<task {n}>"}) for n, task in enumerate(tasks)]

    def message(self, request: dict[str, Any]) -> dict[str, Any]:
        messages = request["messages"]
        number = re.search(r"<task (\d+)>", said := json.dumps(messages))
        if not number or any(message["role"] == "assistant" for message in messages):
            return {"content": "Done."}
        task, tools = self.tasks[int(number[1])], [tool["function"]["name"] for tool in request.get("tools", ())]
        if not tools:
            return {"content": f"``````python\n{task.solution}\n``````"}
        is_text = isinstance(task.expected, str)
        to_file = _TO_FILE.format(wants_text=is_text, wants_lines=is_text and "\n" in str(task.expected))
        code = f"{to_file}exec({task.solution!r})"
        command = f"python {'-m task_session' if 'task_session' in said else '-'} <<'END'\n{code}\nEND"
        name = next(name for name in SHELL_TOOLS.values() if name in tools)
        arguments = {"cmd": command, "yield_time_ms": 30_000} if name == "exec_command" else {"command": command}
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def failures_under(root: Path, agent: str) -> tuple[int, dict[str, str]]:
    """How many tasks were run, and the problem of each that did not pass. Those for a judge are left out."""
    workspace, rollouts = Workspace(root), list[Rollout]()
    suite = Suite(workspace)
    with Solver([task for task in suite.tasks if task.solution and not task.is_in_words]) as solver:
        kind = {"max_turns": 1} if agent == BUILT_IN else {"preset": agent}
        section = AgentSection.model_validate({"model": "openai/scripted", "api_base": solver.url, **kind})
        own = {"agent": section, "proposer": ProposerSection(), "triggering": None, "cluster": None}
        workspace.config = workspace.config.model_copy(update=own)
        with RunContext(workspace, suite, Silent(), budget=Budget()) as context:
            pool = RolloutPool(context.runner, context.meter, lambda _, rollout: rollouts.append(rollout), 2)
            with pool.open():
                pool.submit([(Job(context.start.candidate, task), pool.models[0]) for task in solver.tasks], "eval")()
        solver.shutdown()
    return len(rollouts), {rollout.task: rollout.problem for rollout in rollouts if rollout.status != "passed"}


@click.command(help=__doc__)
@click.argument("workspace", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("presets", nargs=-1, type=click.Choice(list(SHELL_TOOLS)))
def main(workspace: Path, presets: tuple[str, ...]) -> None:
    failed = False
    for agent in (BUILT_IN, *presets):
        count, failures = failures_under(workspace, agent)
        click.echo(f"{agent}: {count - len(failures)} of {count} solutions pass")
        for task, problem in failures.items():
            click.echo(f"  {task}: {problem}")
        failed = failed or bool(failures) or not count
    sys.exit(failed)


if __name__ == "__main__":
    main()
