"""The APIs in which an agent program may call its model."""

from skilltune.gateway.apis.base import Api
from skilltune.gateway.apis.chat import ChatCompletions
from skilltune.gateway.apis.gemini import GenerateContent
from skilltune.gateway.apis.messages import Messages
from skilltune.gateway.apis.responses import Responses

APIS: tuple[Api, ...] = (ChatCompletions(), Messages(), Responses(), GenerateContent())

__all__ = ["APIS", "Api"]
