"""One author's conversation: it explores, drafts tasks, hears what is wrong with them, and delivers the sound ones."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import JsonValue

from skilltune.frozen import Frozen
from skilltune.onboarding.drafting.author.board import Board, Share, topic_of
from skilltune.onboarding.drafting.author.vetting import vetted
from skilltune.onboarding.drafting.drafts import DraftingContext, Flaw
from skilltune.onboarding.drafting.suite_builder import WORKERS
from skilltune.tasks import Task
from skilltune.workbench.bench import Tools, Workbench
from skilltune.workbench.conversation import BenchConversation

SHOWN_ANSWER = 500  # characters

_NAME = re.compile(r"[a-z0-9_-]{1,40}\.[a-z0-9_-]{1,40}")


class _Requests(Frozen):
    topics: dict[str, str]
    drafts: dict[str, JsonValue]
    deliveries: tuple[str, ...]


_TOOLS = Tools(module=Path(__file__).with_name("inside") / "author_tools.py", requests=_Requests)


class AuthorSession(BenchConversation[_Requests]):
    """Writes the tasks of one share. An author without one is the first, and plans the topics for all."""

    def __init__(
        self, context: DraftingContext, board: Board, share: Share | None, materials: Mapping[str, bytes]
    ) -> None:
        environment, model = context.environment, context.model
        assert model
        bench = Workbench(environment, environment.start.candidate, _TOOLS, materials)
        super().__init__(lambda: model, bench, context.workspace.config.proposer)
        self._environment = environment
        self._board = board
        self._share = share
        self._drafts: dict[str, Task | Flaw] = {}  # that are not delivered, as they were last checked
        self._latest: list[str] = []
        self._delivered = Counter[str]()  # by topic

    @property
    def flaws(self) -> list[Flaw]:
        """Of the drafts that were refused and never mended."""
        return [draft for draft in self._drafts.values() if isinstance(draft, Flaw)]

    def has_delivered(self) -> bool:
        return bool(self._delivered) and not self._waiting()

    def is_over(self) -> bool:
        return self._board.room <= 0

    def deliver_latest(self) -> None:
        """Keeps the sound drafts of the last reply, for an author that was stopped before it could deliver them."""
        for name in self._latest:
            self._deliver(name)

    def answers(self, requests: _Requests) -> Iterator[str]:
        if requests.topics:
            yield self._plan(requests.topics)
        self._latest = list(requests.drafts)
        for name in self._latest:
            self._drafts.pop(name, None)
        with ThreadPoolExecutor(WORKERS) as pool:
            checked = list(pool.map(self._vetted, requests.drafts, requests.drafts.values()))
        # Refusals come first, since a long message loses its middle.
        told = [self._note(name, draft) for name, draft in zip(self._latest, checked, strict=True)]
        yield from sorted(told, key=lambda words: not words.startswith("REFUSED"))
        yield from filter(None, map(self._deliver, dict.fromkeys(requests.deliveries)))
        if requests.drafts or requests.deliveries:
            yield self._standing()

    def _plan(self, topics: Mapping[str, str]) -> str:
        if self._share:
            return "The topics are shared out already. If one of yours cannot be done, draft under a new topic's name."
        self._share = self._board.share_out(topics)
        return f"Your topics are {', '.join(self._share.topics)}: write {self._share.tasks} tasks on them in all."

    def _vetted(self, name: str, fields: JsonValue) -> Task | Flaw:
        if not _NAME.fullmatch(name):
            return Flaw("malformed", "a name is topic.scenario, each of up to 40 small letters, digits and hyphens")
        return Flaw("malformed") if self._board.is_closed else vetted(self._environment, name, fields)

    def _note(self, name: str, draft: Task | Flaw) -> str:
        if isinstance(draft, Task):
            draft = self._board.copy_flaw(draft, self._waiting()) or draft
        self._drafts[name] = draft
        if isinstance(draft, Flaw):
            return f"REFUSED {name}: {draft.detail or draft.cause}"
        answer = json.dumps(draft.expected, ensure_ascii=False)
        return f"Sound: {name}" + ("" if draft.check else f", with the answer {answer:.{SHOWN_ANSWER}}")

    def _deliver(self, name: str) -> str:
        """Gives the reason, if the draft is not taken."""
        if not isinstance(task := self._drafts.get(name), Task):
            return f"NOT delivered {name}: there is no sound, undelivered draft of this name"
        if flaw := self._board.add(task):
            self._drafts[name] = flaw
            return f"NOT delivered {name}: {flaw.detail}"
        del self._drafts[name]
        self._delivered[topic_of(name)] += 1
        return ""

    def _waiting(self) -> list[Task]:
        return [draft for draft in self._drafts.values() if isinstance(draft, Task)]

    def _standing(self) -> str:
        done, share = self._delivered.total(), self._share
        owed = min(self._board.room, share.tasks - done) if share else self._board.room
        counts = {**dict.fromkeys(share.topics if share else (), 0), **self._delivered}
        topics = ", ".join(f"{topic} {count}" for topic, count in counts.items())
        waiting = ", ".join(task.id for task in self._waiting())
        lines = [
            f"Delivered: {done}" + (f" ({topics})." if topics else "."),
            waiting and f"Sound, and waiting for deliver(): {waiting}.",
            f"Still to deliver: {owed}." if owed > 0 else "Your share is complete, so reply without code.",
        ]
        return " ".join(filter(None, lines))
