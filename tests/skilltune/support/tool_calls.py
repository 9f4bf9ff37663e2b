"""A scripted model that calls tools, as a provider's server would answer for it."""

import json

from tests.skilltune.support.server import completion


def calling(name, /, *, id_="call_1", extra=(), **arguments):
    call = {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    body = completion(None)
    body["choices"][0]["message"] |= {"tool_calls": [call], **dict(extra)}
    body["choices"][0]["finish_reason"] = "tool_calls"
    return 200, body
