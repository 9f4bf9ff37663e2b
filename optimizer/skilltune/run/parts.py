"""The parts of a run that a caller of the Python API has brought, in place of those that the config names."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, NoReturn

from skilltune.models import NO_HINTS, Hints, Message, PreparedCall, Usage
from skilltune.user_function import UserFunction


class Parts(NamedTuple):
    names: Mapping[str, str] = MappingProxyType({})  # of the functions, by their roles
    functions: Mapping[str, UserFunction] = MappingProxyType({})


NO_PARTS = Parts()


class Unquoted:
    """What an agent of the user's will spend is unknown until it has made some rollouts."""

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall:
        def send(hints: Hints) -> NoReturn:
            raise AssertionError("only its cost is asked for")

        return PreparedCall(Usage(), Usage(), send)
