"""`reflect` with a capable model: a conversation in which it researches, tests and delivers its edits."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

from pydantic import JsonValue

from skilltune.agents.replies import extract_code
from skilltune.errors import SkilltuneError, UnusableEditError
from skilltune.proposers.base import Brief, ProposerSetup
from skilltune.proposers.reflect import ReflectProposer, can_research
from skilltune.proposers.research.deliveries import Deliveries
from skilltune.proposers.research.materials import (
    cases_in,
    earlier_files,
    index_of,
    read_documents,
    study_files,
)
from skilltune.proposers.research.prompt import AS_SEEN, INSTRUCTIONS, opening
from skilltune.proposers.research.requests import TOOLS, ResearchRequests
from skilltune.skill import Edit
from skilltune.workbench.bench import NOTES, Workbench
from skilltune.workbench.conversation import LAST_SHARE_OF_TIME, BenchConversation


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
        bench = Workbench(setup.environment, brief.candidate, TOOLS, materials, setup.checker.runner.paying_meter)
        deliveries = Deliveries(setup, brief, self.name)
        last_reply = ""
        try:
            with bench:
                first = opening(setup, brief, index, self._documents, notes)
                last_reply = _Session(setup, bench, deliveries).converse(INSTRUCTIONS, first)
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


class _Session(BenchConversation[ResearchRequests]):
    """One conversation with the researcher."""

    def __init__(self, setup: ProposerSetup, bench: Workbench[ResearchRequests], deliveries: Deliveries) -> None:
        super().__init__(setup.model, bench, setup.config.proposer, setup.seconds_left)
        self._setup = setup
        self._deliveries = deliveries

    def is_last(self, reply: str) -> bool:
        return _is_short_answer(reply)

    def has_delivered(self) -> bool:
        return bool(self._deliveries.edits) and self._deliveries.is_all_in(self.bench.project)

    def answers(self, requests: ResearchRequests) -> Iterator[str]:
        deliveries, files, trials = self._deliveries, self.bench.project, list[JsonValue]()
        before = deliveries.candidate
        yield from self._tries(requests, trials) if requests.tries else ()
        if requests.review:
            yield deliveries.review(requests.review, files)
        # An edit may be written otherwise than it was typed, and the next one is read against that.
        if deliveries.candidate is not before:
            self.bench.write(self._setup.start.files(deliveries.candidate))
        if trials:
            self.bench.tell_tools("set_trials", trials)

    def _tries(self, requests: ResearchRequests, trials: list[JsonValue]) -> Sequence[str]:
        try:
            draft = self._deliveries.draft(self.bench.project)
        except UnusableEditError as problem:
            return [f"No task was tried, since your files make no usable edit: {problem}"]
        told: list[str] = []
        for asked in requests.tries:
            if self.seconds_left < LAST_SHARE_OF_TIME / 2 * self.seconds:
                return [*told, "No time is left for more tries."]
            words, data = self._deliveries.try_task(asked, draft)
            told.append(words)
            trials += [data] if data else []
        return told


def _is_short_answer(reply: str) -> bool:
    """Whether the reply is in the JSON of `reflect`'s short form, perhaps in a fence that names no language."""
    return '"edits"' in reply and (extract_code(reply) or "{").startswith("{")
