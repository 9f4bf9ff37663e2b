"""What authors who work at once have in common: the plan of topics, and the tasks that all of them have delivered."""

import math
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from skilltune.onboarding.drafting.drafts import Flaw
from skilltune.onboarding.drafting.examples import short_hash
from skilltune.tasks import SPLITS, Task
from skilltune.tasks.templates import masked

SCENARIOS = 4  # for each topic: one for each split, and one to spare
TOPICS_EACH = 4  # for one author
MOST_TOPICS = 32  # in one plan
ALIKE = 0.8  # the share of two prompts' words, literals aside, from which one is a copy of the other
SHORTEST_OWN_CODE = 30  # names; shorter solutions may be the same by necessity

_QUOTED = re.compile(r"""(["']).*?\1""")


class Share(NamedTuple):
    """The topics that one author is to write about, and how many tasks that makes."""

    topics: dict[str, str]
    tasks: int


class Board:
    """Hands out topics and takes in tasks, until as many as are wanted are in. Any thread may use it."""

    def __init__(
        self, suite: Sequence[Task], wanted: int, start_author: Callable[[Share], None], save: Callable[[Task], None]
    ) -> None:
        self.tasks = list(suite)
        self.topics: dict[str, str] = {}  # of all authors
        self.is_closed = False
        self._size = len(suite) + wanted
        self._start_author = start_author
        self._save = save
        self._lock = threading.Lock()

    @property
    def room(self) -> int:
        return 0 if self.is_closed else self._size - len(self.tasks)

    @property
    def topics_wanted(self) -> int:
        return min(MOST_TOPICS, math.ceil(self.room / SCENARIOS))

    def share_out(self, topics: Mapping[str, str]) -> Share:
        """Deals the topics, starts an author for every share but the first, and gives that one."""
        planned = list(topics.items())[: max(1, self.topics_wanted)]
        self.topics |= planned
        authors = math.ceil(len(planned) / TOPICS_EACH)
        hands = [dict(planned[place::authors]) for place in range(authors)]
        # Fewer topics than were asked for get more scenarios each.
        each = min(self.room, MOST_TOPICS * SCENARIOS) / len(planned)
        first, *others = (Share(hand, math.ceil(each * len(hand))) for hand in hands)
        for share in others:
            self._start_author(share)
        return first

    def copy_flaw(self, task: Task, drafts: Sequence[Task] = ()) -> Flaw | None:
        """Refuses a task that is one of the suite's, or of these drafts, with other names and values.

        In another split, such a copy would confirm a lesson that was only learnt by heart.
        """
        prompt, code = masked(task.prompt), _names_in(task.solution)
        for other in [*self.tasks, *drafts]:
            if other.id == task.id:
                return Flaw("duplicate", "the suite has a task of this name")
            matcher = SequenceMatcher(None, prompt, masked(other.prompt), autojunk=False)
            is_asked = matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE
            if is_asked or (len(code) >= SHORTEST_OWN_CODE and code == _names_in(other.solution)):
                return Flaw("duplicate", f"it is {other.id} with other values; write another scenario")
        return None

    def add(self, task: Task) -> Flaw | None:
        """Saves a sound task, in a split that its topic still lacks, so that a lesson from one can be confirmed."""
        with self._lock:
            if flaw := self.copy_flaw(task):
                return flaw
            if self.room > 0:
                taken = {other.split for other in self.tasks if topic_of(other.id) == topic_of(task.id)}
                # By a hash, since an author's first scenario may well be its easiest.
                split = min(set(SPLITS) - taken, key=lambda split: short_hash(task.id + split), default=None)
                self.tasks.append(task.model_copy(update={"split": split}))
                self._save(self.tasks[-1])
        return None


def topic_of(task_id: str) -> str:
    """An author names each task `topic.scenario`."""
    return task_id.partition(".")[0]


def _names_in(code: str | None) -> list[str]:
    return re.findall(r"\b[A-Za-z_]\w*", _QUOTED.sub("", code or ""))
