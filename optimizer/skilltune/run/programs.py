"""The agent program that a workspace names, and the tasks that no program can be given."""

import builtins
import symtable
from collections.abc import Iterator, Mapping, Sequence

from skilltune.agents import Onlooker
from skilltune.agents.command import PRESETS, CommandAgent, Program, find_program
from skilltune.errors import InputError
from skilltune.execution.meter import Meter
from skilltune.models import Model, is_local
from skilltune.run.suite import Suite
from skilltune.store import RolloutRow
from skilltune.tasks import Task
from skilltune.workspace import Workspace
from skilltune.workspace.config import AgentSection, Config

_GIVEN = {*dir(builtins), "answer", "submit", "__file__"}


def program_of(workspace: Workspace) -> Program | None:
    config, section = workspace.config, workspace.config.agent
    if not (section.command or section.preset):
        return None
    if config.cluster:
        cause = "an agent program calls its model by way of this machine, so it cannot be run on a cluster"
        raise workspace.problem("cluster.scheduler", cause)
    if section.preset and any(is_local(settings.model) for settings in section.model):
        raise workspace.problem("agent.model", f"{section.preset} needs a hosted model, as a local one calls no tools")
    try:
        preset = PRESETS[section.preset] if section.preset else None
        return find_program(section.command, preset, workspace.root, workspace.sandbox_python)
    except InputError as error:
        raise workspace.problem("agent.command" if section.command else "agent.preset", str(error)) from None


def command_agent(
    section: AgentSection,
    program: Program,
    model: Model,
    name: str,
    *,
    meter: Meter,
    other_skills: Mapping[str, str],
    onlooker: Onlooker | None,
) -> CommandAgent:
    """`other_skills` holds each one's SKILL.md by its name."""
    return CommandAgent(
        program=program,
        model=model,
        model_name=section.models[name].model,
        max_turns=section.max_turns,
        seconds=section.seconds,
        require_time=meter.require_time,
        other_skills={skill: {"SKILL.md": text.encode()} for skill, text in other_skills.items()},
        onlooker=onlooker,
    )


def description_note(program: Program, config: Config) -> str | None:
    """It would otherwise be learnt from a run that paid for descriptions and could keep none."""
    option = program.preset.shows_descriptions_with if program.preset else ""
    if config.triggering and option and option.split()[-1] not in " ".join(program.command):
        advice = f'set agent.command = "{program.name} {option}" to have them shown'
        return f"Note: {program.name} lists skills by name alone, so no description can matter; {advice}."
    return None


def unloaded_note(rows: Sequence[RolloutRow], config: Config) -> str | None:
    """The proposers that edit the skill's body pass over such failures, so the search may end with nothing tried."""
    failed = [
        row.loaded for row in rows if row.phase == "measure" and row.loaded is not None and row.status != "passed"
    ]
    if config.triggering or 2 * failed.count(False) <= len(failed):
        return None
    return (
        f"Note: in {failed.count(False)} of {len(failed)} failures, the agent had not loaded the skill. "
        "Add [triggering] to the config to tune its description."
    )


def refuse_shared_names(suite: Suite) -> None:
    """A program's code runs in processes of its own, so such a task would fail whatever the skill said."""
    for task in suite.tasks:
        for cause in _shared_names(task):
            raise suite.problem(task, f"{cause}; an agent program shares only files and `answer` with a task")


def _shared_names(task: Task) -> Iterator[str]:
    try:
        setup, solution, check = (
            symtable.symtable(code or "", "<task>", "exec") for code in (task.setup, task.solution, task.check)
        )
    except SyntaxError:  # which the checks of the tasks report better
        return
    imported = {symbol.get_name() for symbol in setup.get_symbols() if symbol.is_imported()}
    for name in sorted(_free(solution) & _bound(setup) - imported):
        yield f"its solution uses `{name}` from its setup"
    if "import *" not in f"{task.setup}{task.check}":
        for name in sorted(_free(check) - _bound(setup) - _GIVEN):
            yield f"its check uses the agent's `{name}`"


def _bound(code: symtable.SymbolTable) -> set[str]:
    return {symbol.get_name() for symbol in code.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def _free(code: symtable.SymbolTable) -> set[str]:
    read: set[str] = set()
    scopes = [code]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return read - _bound(code)
