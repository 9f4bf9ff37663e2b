"""The built-in agent: it writes Python, reads the output, and goes on."""

from skilltune.agents.base import Agent, Attempt, Job, Turn
from skilltune.agents.conversation import Conversation
from skilltune.agents.replies import answer_in_words, ends_with_code, extract_code
from skilltune.models import ContextOverflowError, Hints, Message, is_local
from skilltune.sandbox import Execution, Session
from skilltune.sdk import Sdk

INSTRUCTIONS = """\
You solve tasks by writing Python. Reply with one ```python code block. It is run, and you see its output. \
Variables and files last between replies. Print the answer last, or pass it to submit(). \
When the answer has been printed, reply without code."""

# For every model but the small local ones, which can seldom do more than print an answer.
CAPABLE_INSTRUCTIONS = """\
You solve tasks by writing Python. Reply with one ```python code block. It is run, and you see its output, \
of which at most {output_chars:,} characters are kept. Variables and files last between replies. \
What you print is only for you to read. To answer, call the built-in submit(value), which ends the task; \
you may do so in your first reply. You have at most {replies}."""

NO_CODE = "Nothing was run. Reply with a ```python code block that prints the answer."
NOT_SUBMITTED = "Nothing was run, and no answer has been submitted. Reply with a ```python code block."
LAST_TURN = "Your next reply is your last, and you will not see what its code prints."

# A small model often answers in prose. Any example would cure that, and be credited for teaching our protocol.
FIRST_REPLY_OPENS = "```python"


class CodeAgent(Agent):
    """The agent of any workspace that asks for no other."""

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        system = Message(role="system", content=f"{self._instructions}\n\n{job.skill}".strip())
        talk = Conversation(sandbox, system, Message(role="user", content=job.prompt), onlooker=self.setup.onlooker)
        try:
            with talk:
                reply = self._converse(talk, job.task.is_in_words)
        except ContextOverflowError:
            return talk.result(overflowed=True)
        last = talk.turns[-1].execution if talk.turns else None
        return talk.result(words=answer_in_words(reply, last) if job.task.is_in_words else "")

    @property
    def _is_capable(self) -> bool:
        return not is_local(self.setup.model_name)

    @property
    def _instructions(self) -> str:
        if not self._is_capable:
            return INSTRUCTIONS
        turns = self.config.agent.max_turns
        replies = "one reply" if turns == 1 else f"{turns} replies"
        return CAPABLE_INSTRUCTIONS.format(output_chars=self.config.sandbox.output_chars, replies=replies)

    def _converse(self, talk: Conversation, in_words: bool) -> str:
        """Runs the model's code until it is done, and gives its last reply."""
        model, reply, was_reminded = self.setup.model(), "", False
        for turns_left in reversed(range(self.config.agent.max_turns)):
            opening = "" if talk.turns or in_words else FIRST_REPLY_OPENS
            reply = talk.ask(model, Hints(opening=opening, enough=ends_with_code, may_continue=turns_left > 0))
            talk.say("assistant", reply)
            warning = f"\n\n{LAST_TURN}" if self._is_capable and turns_left == 1 else ""
            if code := extract_code(reply):
                execution, was_reminded = talk.run(code), False
                is_over = execution.submitted or not execution.alive or _is_stuck(talk.turns)
                talk.say("user", observation(execution) + ("" if is_over else warning))
                if is_over:
                    break
                continue
            # A capable model may have printed only to explore, so that stands as its answer only if it stops twice.
            has_stopped = was_reminded or not turns_left or not self._is_capable
            if in_words or (has_stopped and talk.turns and talk.turns[-1].execution.answered):
                break
            talk.say("user", (NOT_SUBMITTED if self._is_capable else NO_CODE) + warning)
            was_reminded = True
        return reply


def is_reminder(text: str) -> bool:
    """Whether a message to the model follows a reply without code."""
    return text.startswith((NO_CODE, NOT_SUBMITTED))


def observation(execution: Execution) -> str:
    """What a model is shown of the code that it ran."""
    parts = [f"Output:\n{execution.output.rstrip()}"] if execution.output.strip() else []
    if error := execution.error:
        parts.append(f"Error:\n{error.traceback.strip() or f'{error.kind}: {error.message}'}")
    return "\n\n".join(parts) or "The code ran and printed nothing."


def _is_stuck(turns: list[Turn]) -> bool:
    """Whether the same code gave the same result twice, so that another turn would only cost tokens."""
    return len(turns) > 1 and turns[-1] == turns[-2]
