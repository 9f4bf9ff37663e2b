"""What is translated of a program's request: text, and functions that the program itself will run.

It is built anew from those parts. A provider's own tools, and the address of an image or a file, would each have
somebody with a network fetch what the sandbox names.
"""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, JsonValue, field_validator

from skilltune.gateway.chat_completions import ResponseFormat
from skilltune.gateway.transcript import describe_calls
from skilltune.models import Hints, Message


class _Called(BaseModel):
    name: str
    arguments: str = ""


class _Call(BaseModel):
    id: str
    type: Literal["function"] = "function"
    function: _Called


class _ContentPart(BaseModel):
    type: str
    text: str | None = None


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_ContentPart] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(f"[{part.type} left out]" if part.text is None else part.text for part in self.content)
        return self.content or ""


class _Function(BaseModel):
    name: str
    description: str | None = None
    strict: bool | None = None
    parameters: dict[str, JsonValue] = {"type": "object", "properties": {}}


class _Tool(BaseModel):
    type: Literal["function"]
    function: _Function


class ProgramRequest(BaseModel):
    """The parts of a request that are translated. Its settings go beside them, in `Hints.asked`."""

    messages: list[_Message]
    tools: list[_Tool] = []
    tool_choice: JsonValue = None
    response_format: ResponseFormat | None = None
    n: Literal[1] | None = None

    @field_validator("tools", mode="before")
    @classmethod
    def _functions_only(cls, tools: Any) -> Any:
        if not isinstance(tools, list):
            return tools or []
        return [tool for tool in tools if isinstance(tool, dict) and tool.get("type") == "function"]

    def hints(self) -> Hints:
        named = ({"type": "function", "function": {"name": tool.function.name}} for tool in self.tools)
        choices: list[Any] = ["none", "required", *named]
        return Hints(
            tools=tuple(tool.model_dump(exclude_none=True) for tool in self.tools),
            tool_choice=next((choice for choice in choices if choice == self.tool_choice), None),
            may_continue=True,
        )

    def conversation(self, replies: Mapping[str, dict[str, Any]], ids: Mapping[str, str]) -> list[Message]:
        """The messages for the model.

        By the id that the program knows a call by: the reply that made it, and the model's own id for it.
        """
        said: list[Message] = []
        for message in self.messages:
            text = message.text
            if message.role == "tool":
                known_as = message.tool_call_id or ""
                result = {"role": "tool", "tool_call_id": ids.get(known_as, known_as), "content": text or "(nothing)"}
                said.append(Message(role="user", content=result["content"], native=result))
            elif message.role == "assistant" and message.tool_calls:
                calls = [call.model_dump() for call in message.tool_calls]
                reply = {"role": "assistant", "content": text or None, "tool_calls": calls}
                if original := replies.get(calls[0]["id"]):
                    reply = original
                    while said and said[-1].role == "assistant":  # the same reply, which a translation has split
                        said.pop()
                said.append(Message(role="assistant", content=describe_calls(reply), native=reply))
            elif text.strip():
                _add_text(said, message.role, text)
        if self.response_format and self.response_format.type != "text":
            said.append(Message(role="user", content=self.response_format.demand))
        # Some providers refuse a call of a tool that is not on offer.
        return said if self.tools else [_without_calls(each) for each in said]


def _without_calls(message: Message) -> Message:
    return message if (message.native or {}).get("role") == "system" else message.model_copy(update={"native": None})


def _add_text(said: list[Message], role: str, text: str) -> None:
    """Adds a message. The system messages at the start are joined, since many models take only one."""
    if role in ("system", "developer") and all(each.role == "system" for each in said):
        said[:] = [Message(role="system", content="\n\n".join([*(each.content for each in said), text]))]
    elif role in ("system", "developer"):  # only a hosted model can be told which role it really has
        said.append(Message(role="user", content=text, native={"role": "system", "content": text}))
    else:
        said.append(Message(role="assistant" if role == "assistant" else "user", content=text))
