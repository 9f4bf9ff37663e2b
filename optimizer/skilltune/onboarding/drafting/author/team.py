"""Sets several authors to work at once, and passes on their tasks as they come."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue

from skilltune.errors import SkilltuneError
from skilltune.models import ContextOverflowError
from skilltune.onboarding.drafting.author.board import Board, Share
from skilltune.onboarding.drafting.author.prompt import INSTRUCTIONS, opening, reading
from skilltune.onboarding.drafting.author.session import AuthorSession
from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts, DraftSource, Flaw, TaskDraft
from skilltune.workbench.documents import library_documents

MOST_AT_ONCE = 4
SECONDS_TO_LEAVE = 5  # for each author, once the command no longer waits for its tasks


class AuthorTeam:
    """The authors of one command. The first plans the topics, and one more is started for each share of them."""

    def __init__(self, context: DraftingContext, leads: Sequence[str], source: DraftSource) -> None:
        self.written = 0
        self._context = context
        self._leads = leads
        self._documents = library_documents(context.environment, with_examples=True)
        self._news = SimpleQueue[TaskDraft | Flaw | Exception | None]()  # None when an author has ended
        self._seats = threading.Semaphore(min(MOST_AT_ONCE, context.workspace.config.agent.concurrency))
        self._threads: list[threading.Thread] = []
        self._board = Board(
            context.tasks,
            context.room(),
            self._start,
            lambda task: self._news.put(TaskDraft(source, task, checked=True)),
        )

    def drafts(self) -> Drafts:
        """Yields tasks until there are enough, or until a whole team has delivered none."""
        try:
            before = None
            while self._board.room > 0 and self.written != before:
                before = self.written
                yield from self._round()
        finally:
            self._board.is_closed = True
            for thread in self._threads:
                thread.join(SECONDS_TO_LEAVE)

    def _round(self) -> Drafts:
        """One author's failure is raised only when the others have ended, since their work is paid for."""
        errors, ended = [], len(self._threads)
        self._start(None)
        while ended < len(self._threads):
            if (news := self._news.get()) is None:
                ended += 1
            elif isinstance(news, Exception):
                errors.append(news)
            else:
                self.written += isinstance(news, TaskDraft)
                yield news
        if errors and self._board.room > 0:
            raise errors[0]

    def _start(self, share: Share | None) -> None:
        # A daemon, so that Ctrl-C need not wait for a provider or for code in a sandbox.
        thread = threading.Thread(target=self._work, args=(share,), daemon=True)
        thread.start()
        self._threads.append(thread)

    def _work(self, share: Share | None) -> None:
        try:
            with self._seats, suppress(ContextOverflowError):
                if self._board.room > 0:
                    self._converse(share)
        except Exception as error:  # the command's own thread raises it
            self._news.put(error)
        finally:
            self._news.put(None)

    def _converse(self, share: Share | None) -> None:
        context, board = self._context, self._board
        materials = self._documents | reading(board.tasks, self._leads)
        session = AuthorSession(context, board, share, materials)
        try:
            with session.bench:
                session.converse(INSTRUCTIONS, opening(context, board, share, self._leads, self._documents))
        except SkilltuneError:
            session.deliver_latest()
            raise
        finally:
            for flaw in session.flaws:
                self._news.put(flaw)
