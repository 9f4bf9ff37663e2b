"""The kinds of agent that attempt tasks. To add one, subclass `Agent` and list it in `AGENTS`."""

from collections.abc import Callable

from skilltune.agents.base import Agent, AgentSetup, Attempt, Job, Onlooker
from skilltune.agents.code_agent import CodeAgent
from skilltune.agents.function_agent import FunctionAgent
from skilltune.agents.program.agent import ProgramAgent
from skilltune.agents.tools.agent import ToolAgent

__all__ = ["AGENTS", "Agent", "AgentSetup", "Attempt", "Job", "Onlooker", "build_agent"]

# Each gives None unless the workspace asks for its kind. The first that gives an agent is used.
AGENTS: dict[str, Callable[[AgentSetup], Agent | None]] = {
    "function": FunctionAgent.from_config,
    "program": ProgramAgent.from_config,
    "tools": ToolAgent.from_config,
    "code": CodeAgent.from_config,
}


def build_agent(setup: AgentSetup) -> Agent:
    """The agent that the workspace asks for. Raises `InputError` if its settings are wrong."""
    return next(agent for from_config in AGENTS.values() if (agent := from_config(setup)))
