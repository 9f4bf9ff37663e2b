"""The agent that calls the SDK's functions as tools, reads their results, and then answers.

Calls are text in the tags that SmolLM2 was trained on, and that Qwen and Hermes use too, so any chat model can be run.
"""

import json
import re
from contextlib import suppress
from typing import Self

from skilltune.agents.base import Agent, AgentSetup, Attempt, Job
from skilltune.agents.conversation import Conversation
from skilltune.agents.tools.answers import StatedAnswer, find_answer
from skilltune.agents.tools.calls import ToolCall, find_calls
from skilltune.agents.tools.tool import Tool, tools_problem
from skilltune.models import ContextOverflowError, Hints, Message
from skilltune.sandbox import Session
from skilltune.sandbox.execution import CappedOutput
from skilltune.sdk import Sdk

INSTRUCTIONS = """\
You answer questions by calling functions and reading their results. These are your tools:
<tools>{tools}</tools>

To make one or more function calls, reply in this format and add nothing:
<tool_call>[{{"name": "function_name", "arguments": {{"parameter": "value"}}}}]</tool_call>

Each result comes back in <tool_response> tags. When you know the answer, reply with this JSON and add nothing:
{{"answer": ...}}"""

AS_JSON = 'Reply with {"answer": ...}, holding only what the question asks for.'

ANSWER_OPENS = '{"answer":'
_ANSWERING_NAMES = ("answer", "final_answer", "submit", "finish")


class ToolAgent(Agent):
    """The agent of `agent.tools`. It gets a reply beyond `max_turns` to answer in, since the code agent needs none."""

    @classmethod
    def from_config(cls, setup: AgentSetup) -> Self | None:
        tools = setup.workspace.config.agent.tools
        if problem := tools_problem(tools, setup.sdk):
            raise setup.workspace.problem("agent.tools", problem)
        return cls(setup) if tools else None

    def require_tunable(self) -> None:
        cause = "a run proposes edits for an agent that writes code; `eval`, `try` and `ask` work with this one"
        raise self.setup.workspace.problem("agent.tools", cause)

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        tools = [Tool(path, sdk) for path in self.config.agent.tools]
        instructions = INSTRUCTIONS.format(tools=json.dumps([tool.schema() for tool in tools], ensure_ascii=False))
        system = Message(role="system", content=f"{instructions}\n\n{job.skill}".strip())
        talk = Conversation(sandbox, system, Message(role="user", content=job.prompt), onlooker=self.setup.onlooker)
        try:
            with talk:
                answer = self._converse(talk, job, tools)
        except ContextOverflowError:
            return talk.result(overflowed=True)
        # Without one the last result stands, as the coding agent's last output does.
        if answer:
            execution = talk.run(f"import json\nsubmit(json.loads({json.dumps(answer.value)!r}))")
            if answer.numeral:  # as text it matches an expected number too, while a check sees the number
                as_written = execution.model_copy(update={"answer": answer.numeral})
                talk.turns[-1] = talk.turns[-1].model_copy(update={"execution": as_written})
        return talk.result()

    def _converse(self, talk: Conversation, job: Job, tools: list[Tool]) -> StatedAnswer | None:
        earlier: list[ToolCall] = []
        last_call = f"Make no more calls. {AS_JSON}\nThe question: {job.prompt}"
        for turns_left in reversed(range(self.config.agent.max_turns)):
            opening = "" if earlier else _first_reply_opens(tools)
            reply = talk.ask(self.setup.model(), Hints(opening=opening, enough=_ends_with_calls, may_continue=True))
            # A model that is not stopped may go on to invent the results.
            reply = re.split(r"(?<=</tool_call>)\s*<tool_response>", reply)[0]
            talk.say("assistant", reply)
            calls = find_calls(reply, tools)
            if not calls and reply.strip() and not re.search("<tool_(call|response)>", reply):
                return find_answer(reply) or self._pick_out(talk, job, reply)
            if len(calls) == 1 and calls[0].tool is None and calls[0].name in _ANSWERING_NAMES:
                given = list(calls[0].arguments.values())
                return StatedAnswer(given[0] if len(given) == 1 else calls[0].arguments)
            if calls == earlier or not calls:
                # An empty list of calls is how a trained model says that it needs none.
                if earlier or not turns_left:
                    talk.say("user", last_call)
                    break
                talk.say("user", "No call could be read. Write it in the format that you were shown.")
                continue
            earlier = calls
            results = [f"<tool_response>\n{self._result(talk, call, tools)}\n</tool_response>" for call in calls]
            talk.say("user", "\n".join(results if turns_left else [*results, last_call]))
            if talk.turns and not talk.turns[-1].execution.alive:
                return None
        reply = talk.ask(self.setup.model(), _ANSWER_HINTS)
        talk.say("assistant", reply)
        if not reply.strip() or "<tool_call>" in reply:
            return None
        return find_answer(reply) or self._pick_out(talk, job, reply)

    def _result(self, talk: Conversation, call: ToolCall, tools: list[Tool]) -> str:
        tool = call.tool or (tools[0] if len(tools) == 1 else None)
        if tool is None:
            return f"There is no tool {call.name!r:.80}. The tools are {', '.join(tool.name for tool in tools)}."
        execution = talk.run(tool.code(call.arguments))
        if execution.error:
            return f"{execution.error.kind}: {execution.error.message}"
        result, shown = execution.answer, CappedOutput(self.config.sandbox.output_chars)
        shown.add((result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)).encode())
        return shown.text()

    def _pick_out(self, talk: Conversation, job: Job, prose: str) -> StatedAnswer:
        """Has the model pick the answer out of its own sentence. It is not sent the results, so this costs little."""
        if job.task.is_in_words:
            return StatedAnswer(prose.strip())
        talk.say("user", AS_JSON)
        reply = talk.ask(
            self.setup.model(), _ANSWER_HINTS, [Message(role="user", content=job.prompt), *talk.messages[-2:]]
        )
        talk.say("assistant", reply)
        return find_answer(reply) or StatedAnswer(prose.strip())


def _first_reply_opens(tools: list[Tool]) -> str:
    """The help that the coding agent's first reply gets: all that any right reply could begin with."""
    opening = '<tool_call>[{"name": "'
    if len(tools) > 1:
        return opening
    [tool] = tools
    return f'{opening}{tool.name}", "arguments":' + (f' {{"{tool.required[0]}":' if tool.required else "")


def _ends_with_calls(reply: str) -> bool:
    """Whether the reply so far has just closed its calls, or goes on to make up a result."""
    return reply.rstrip().endswith(("</tool_call>", "<tool_response>"))


def _is_json(reply: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(reply), dict)
    return False


_ANSWER_HINTS = Hints(opening=ANSWER_OPENS, enough=_is_json)
