"""Runs a recorded rollout's code again, to see what an edit to the SDK does to it with no call to a model."""

import itertools
import re

from skilltune.agents.base import Agent, AgentSetup, Attempt, Job
from skilltune.agents.code_agent import is_reminder, observation
from skilltune.agents.conversation import Conversation
from skilltune.models import Message
from skilltune.sandbox import Session
from skilltune.sdk import Sdk
from skilltune.store import Rollout


class Replayer(Agent):
    """Stands in for the agent that made a rollout."""

    chooses_skills = True  # the recorded choice stands

    def __init__(self, setup: AgentSetup, recorded: Rollout) -> None:
        super().__init__(setup)
        observed = [m.content for m in recorded.transcript if m.role == "user" and not is_reminder(m.content)][1:]
        raised = [bool(re.search(r"(?:\A|\n\n)Error:\n", text)) for text in observed]
        self._turns = list(zip(recorded.code, itertools.chain(raised, itertools.repeat(False)), strict=False))

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        talk = Conversation(sandbox, Message(role="user", content=job.prompt))
        for code, had_raised in self._turns:
            talk.say("assistant", f"```python\n{code}\n```")
            execution = talk.run(code)
            talk.say("user", observation(execution))
            # The turns that followed an error were written to mend it.
            if execution.submitted or not execution.alive or (had_raised and not execution.error):
                break
        return talk.result()
