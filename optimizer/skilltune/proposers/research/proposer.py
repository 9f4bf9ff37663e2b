"""`reflect` with a capable model: a conversation in which it researches, tests and delivers its edits."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from pydantic import JsonValue

from skilltune.agents.code_agent import observation
from skilltune.agents.replies import ends_with_code, extract_code
from skilltune.errors import SkilltuneError, UnusableEditError
from skilltune.models import ContextOverflowError, ConversationMark, Hints, Message, Reply, clock
from skilltune.models.handoff import WorkerGoneError
from skilltune.privacy import hide_private
from skilltune.proposers.base import Brief, ProposerSetup
from skilltune.proposers.reflect import ReflectProposer, can_research
from skilltune.proposers.research.deliveries import Deliveries
from skilltune.proposers.research.materials import (
    cases_in,
    clipped,
    earlier_files,
    index_of,
    read_documents,
    study_files,
)
from skilltune.proposers.research.prompt import AS_SEEN, INSTRUCTIONS, opening
from skilltune.proposers.research.workbench import NOTES, Report, Workbench
from skilltune.skill import Edit

LONGEST_MESSAGE = 23_000  # characters
LAST_TURNS = 4  # in which it is told to deliver
LAST_SHARE_OF_TIME = 0.25
OUTPUT_KEPT = 300  # characters of each old output, once the conversation has outgrown the context

_UNDONE = (
    "The sandbox was restarted. Your variables are gone, and so are this code's changes to files and its requests."
)
_CUT_SHORT = "Your reply reached the limit on its length, and nothing was run. Write less in each, such as one file."
_UNDELIVERED = (
    "Nothing was run, and only what you deliver() is kept. Go on with a ```python block, or reply without code to end."
)


class ResearchProposer(ReflectProposer):
    """Makes few, large edits, from sessions of many turns. It keeps nothing itself that a resumed run would lack."""

    is_thorough = True
    needs_failures = False

    def __init__(self, setup: ProposerSetup) -> None:
        super().__init__(setup.start, setup.model, setup.config.scope)
        self._setup = setup

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup) if can_research(setup.config) else None

    def propose(self, brief: Brief) -> Edit | None:
        own = [result.edit for result in brief.earlier if result.proposer == self.name]
        notes = next((edit.notes for edit in reversed(own) if edit and edit.notes), "")
        if own and own[-1] and (waiting := [edit for edit in own[-1].queued if edit.id not in brief.tried]):
            return waiting[0].model_copy(update={"queued": tuple(waiting[1:]), "notes": notes})
        return None if self._was_refused else self._research(brief, notes)

    def _research(self, brief: Brief, notes: str) -> Edit:
        setup, cases = self._setup, cases_in(brief)
        index = index_of(cases, brief, setup.start.candidate.id)
        materials = study_files(cases, index, setup.training) | earlier_files(brief.earlier) | self._documents
        materials |= {NOTES: notes.encode(), AS_SEEN: brief.candidate.skill.encode()}
        bench, deliveries = Workbench(setup, brief.candidate, materials), Deliveries(setup, brief, self.name)
        last_reply = ""
        try:
            with bench:
                session = _Session(setup, bench, deliveries, opening(setup, brief, index, self._documents, notes))
                last_reply = session.converse()
        except SkilltuneError as error:
            if not deliveries.edits:
                raise self._failure(error) from None
        if deliveries.edits:
            return deliveries.first_edit(bench.notes)
        if _is_short_answer(last_reply):
            return self._edit_in(last_reply, brief)
        raise UnusableEditError(f"it delivered no edit: {' '.join(last_reply.split()):.200}")

    @cached_property
    def _documents(self) -> dict[str, bytes]:
        return read_documents(self._setup)


class _Session:
    """One conversation, bounded by its turns and its time."""

    def __init__(self, setup: ProposerSetup, bench: Workbench, deliveries: Deliveries, first: str) -> None:
        self._setup = setup
        self._bench = bench
        self._deliveries = deliveries
        self._messages = [Message(role="system", content=INSTRUCTIONS), Message(role="user", content=first)]
        self._mark = ConversationMark()
        self._seconds = min(setup.config.proposer.seconds, setup.seconds_left())
        self._deadline = clock.now() + self._seconds

    def converse(self) -> str:
        """Runs the model's code until it is done, and gives its last words, or else why it was stopped."""
        was_reminded = False
        with ExitStack() as ending:
            ending.callback(lambda: self._mark.close())
            for turns_left in reversed(range(self._setup.config.proposer.max_turns)):
                reply = self._ask(Hints(enough=ends_with_code, may_continue=turns_left > 0))
                code = extract_code(reply.text)
                if _is_short_answer(reply.text):
                    return reply.text
                if reply.cut_short:
                    told = _CUT_SHORT
                elif code:
                    told, was_reminded = self._run(code), False
                elif was_reminded or (self._deliveries.edits and self._deliveries.is_all_in(self._bench.project)):
                    return reply.text
                else:
                    told, was_reminded = _UNDELIVERED, True
                if self._seconds_left <= 0:
                    return f"its {self._seconds:.0f} seconds ran out"
                self._messages += [
                    Message(role="assistant", content=reply.text or "(no reply)"),
                    Message(role="user", content=f"{told}\n\n{self._what_is_left(turns_left)}"),
                ]
        return "its turns ran out"

    @property
    def _seconds_left(self) -> float:
        return min(self._deadline - clock.now(), self._setup.seconds_left())

    def _what_is_left(self, turns: int) -> str:
        is_late = turns <= LAST_TURNS or self._seconds_left < LAST_SHARE_OF_TIME * self._seconds
        urging = " Deliver now: work that is not delivered is lost." if is_late else ""
        return f"[Replies left: {turns}. Minutes left: {self._seconds_left / 60:.0f}.{urging}]"

    def _ask(self, hints: Hints) -> Reply:
        messages = self._messages

        def complete() -> Reply:
            return self._setup.model().complete(messages, hints.model_copy(update={"conversation": self._mark}))

        try:
            reply = complete()
        except WorkerGoneError:  # a fresh one is shown the whole conversation, and the sandbox is as it was left
            self._mark.close()
            self._mark = ConversationMark()
            reply = complete()
        except ContextOverflowError:
            outputs = messages[3:-1:2]
            if all(len(output.content) <= OUTPUT_KEPT for output in outputs):
                raise
            messages[3:-1:2] = [Message(role="user", content=clipped(each.content, OUTPUT_KEPT)) for each in outputs]
            reply = complete()
        self._deadline += reply.usage.waited
        return reply

    def _run(self, code: str) -> str:
        """Runs the code and then its requests, and says what came of both."""
        execution, report = self._bench.run(code)
        answers = clipped("\n\n".join(self._answers(report)) if report else _UNDONE, LONGEST_MESSAGE // 2)
        shown = clipped(observation(execution), LONGEST_MESSAGE - len(answers))
        return hide_private(f"{shown}\n\n{answers}".strip())

    def _answers(self, report: Report) -> Iterator[str]:
        deliveries, files, trials = self._deliveries, self._bench.project, list[JsonValue]()
        before = deliveries.candidate
        yield from self._tries(report, trials) if report.tries else ()
        if report.review:
            yield deliveries.review(report.review, files)
        # An edit may be written otherwise than it was typed, and the next one is read against that.
        self._bench.settle(
            {} if deliveries.candidate is before else self._setup.start.files(deliveries.candidate), trials
        )

    def _tries(self, report: Report, trials: list[JsonValue]) -> Sequence[str]:
        try:
            draft = self._deliveries.draft(self._bench.project)
        except UnusableEditError as problem:
            return [f"No task was tried, since your files make no usable edit: {problem}"]
        told: list[str] = []
        for asked in report.tries:
            if self._seconds_left < LAST_SHARE_OF_TIME / 2 * self._seconds:
                return [*told, "No time is left for more tries."]
            words, data = self._deliveries.try_task(asked, draft)
            told.append(words)
            trials += [data] if data else []
        return told


def _is_short_answer(reply: str) -> bool:
    """Whether the reply is in the JSON of `reflect`'s short form, perhaps in a fence that names no language."""
    return '"edits"' in reply and (extract_code(reply) or "{").startswith("{")
