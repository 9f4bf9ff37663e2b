"""A model in this process that gives set replies."""

from skilltune.models import NO_HINTS, Reply, Usage


class ScriptedModel:
    def __init__(self, *replies):
        self.replies = list(replies)
        self.conversations = []

    def complete(self, messages, hints=NO_HINTS):
        self.conversations.append(list(messages))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return Reply(text=reply, usage=Usage(prompt_tokens=100, reply_tokens=10, dollars=0.01))


def fenced(code):
    return f"```python\n{code}\n```"
