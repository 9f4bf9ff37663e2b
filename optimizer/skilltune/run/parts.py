"""The parts of a run that a caller of the Python API has brought, in place of those that the config names."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, NoReturn

from skilltune.agents import Agent
from skilltune.models import NO_HINTS, Hints, Message, Model, Quote, Usage
from skilltune.proposers.base import Proposer
from skilltune.rollout.scoring import Assessor
from skilltune.skill import Start
from skilltune.workspace.config import ProposerName, ProposerSection, Scope


class Parts(NamedTuple):
    names: Mapping[str, str] = MappingProxyType({})  # of the functions, by their roles
    agent: Callable[[Callable[[], Model]], Agent] | None = None  # it may never ask for the model
    proposer: Callable[[Start, Scope], Proposer] | None = None
    scorer: Assessor | None = None

    def beside(self, section: ProposerSection) -> tuple[ProposerName, ...]:
        """The config's proposers that are to be used."""
        return () if self.proposer and not section.use else section.names


NO_PARTS = Parts()


class Unquoted:
    """What an agent of the user's will spend is unknown until it has made some rollouts."""

    def quote(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Quote:
        def send(hints: Hints) -> NoReturn:
            raise AssertionError("only its cost is asked for")

        return Quote(Usage(), Usage(), send)
