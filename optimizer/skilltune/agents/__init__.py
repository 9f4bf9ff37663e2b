"""The kinds of agent that attempt tasks. To add one, subclass `Agent` and list it in `AGENTS`."""

from skilltune.agents.base import Agent, AgentSetup, Attempt, Job, Onlooker
from skilltune.agents.code_agent import CodeAgent
from skilltune.agents.function_agent import FunctionAgent
from skilltune.agents.program.agent import ProgramAgent
from skilltune.agents.tools.agent import ToolAgent

__all__ = ["AGENTS", "Agent", "AgentSetup", "Attempt", "Job", "Onlooker", "build_agent"]

# A workspace gets the first whose `from_config` gives an agent.
AGENTS: dict[str, type[Agent]] = {
    "function": FunctionAgent,
    "program": ProgramAgent,
    "tools": ToolAgent,
    "code": CodeAgent,
}


def build_agent(setup: AgentSetup) -> Agent:
    """The agent that the workspace asks for. Raises `InputError` if its settings are wrong."""
    return next(agent for kind in AGENTS.values() if (agent := kind.from_config(setup)))
