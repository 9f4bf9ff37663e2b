"""The built-in agent: it writes Python, reads the output, and goes on."""

from skilltune.agents.base import Agent, Attempt, Job, Turn
from skilltune.agents.conversation import Conversation
from skilltune.agents.replies import answer_in_words, ends_with_code, extract_code
from skilltune.models import ContextOverflowError, Hints, Message
from skilltune.sandbox import Execution, Session
from skilltune.sdk import Sdk

INSTRUCTIONS = """\
You solve tasks by writing Python. Reply with one ```python code block. It is run, and you see its output. \
Variables and files last between replies. Print the answer last, or pass it to submit(). \
When the answer has been printed, reply without code."""

NO_CODE = "Nothing was run. Reply with a ```python code block that prints the answer."

# A small model often answers in prose. Any example would cure that, and be credited for teaching our protocol.
FIRST_REPLY_OPENS = "```python"


class CodeAgent(Agent):
    """The agent of any workspace that asks for no other."""

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        system = Message(role="system", content=f"{INSTRUCTIONS}\n\n{job.skill}".strip())
        talk = Conversation(sandbox, system, Message(role="user", content=job.prompt), onlooker=self.setup.onlooker)
        model, reply, in_words = self.setup.model(), "", job.task.is_in_words
        for turns_left in reversed(range(self.config.agent.max_turns)):
            opening = "" if talk.turns or in_words else FIRST_REPLY_OPENS
            try:
                reply = talk.ask(model, Hints(opening=opening, enough=ends_with_code, may_continue=turns_left > 0))
            except ContextOverflowError:
                return talk.result(overflowed=True)
            talk.say("assistant", reply)
            code = extract_code(reply)
            if code is None:
                if in_words or (talk.turns and talk.turns[-1].execution.answered):
                    break
                talk.say("user", NO_CODE)
                continue
            execution = talk.run(code)
            talk.say("user", observation(execution))
            if execution.submitted or not execution.alive or _is_stuck(talk.turns):
                break
        words = answer_in_words(reply, talk.turns[-1].execution if talk.turns else None) if in_words else ""
        return talk.result(words=words)


def observation(execution: Execution) -> str:
    """What a model is shown of the code that it ran."""
    parts = [f"Output:\n{execution.output.rstrip()}"] if execution.output.strip() else []
    if error := execution.error:
        parts.append(f"Error:\n{error.traceback.strip() or f'{error.kind}: {error.message}'}")
    return "\n\n".join(parts) or "The code ran and printed nothing."


def _is_stuck(turns: list[Turn]) -> bool:
    """Whether the same code gave the same result twice, so that another turn would only cost tokens."""
    return len(turns) > 1 and turns[-1] == turns[-2]
