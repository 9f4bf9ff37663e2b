"""The workspace's tasks in their splits, and whether they and the budget are enough for a run."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing

from skilltune.agents.program.presets import PRESETS
from skilltune.errors import InputError
from skilltune.models.local import is_local
from skilltune.proposers.reflect import can_research
from skilltune.proposers.registry import proposer_names
from skilltune.rollout.requests import added_requests, without_requests
from skilltune.search import DEFAULT_SEARCH
from skilltune.store import NO_SKILL, Rollout, RolloutRow, WorkspaceStore, measure_triggering
from skilltune.store.run_records import SET_POINTER
from skilltune.tasks import Split, Task, assign_splits, tasks_needed_for
from skilltune.verdict import needed_p_value
from skilltune.verdict.headline import FRESH_TASKS
from skilltune.verdict.statistics import FEWEST_UNITS, confirmable_gain, confirmable_saving
from skilltune.workspace import Workspace

FEWEST_SEARCH_ROLLOUTS = 6  # to screen one edit
WORN_AFTER = 3  # gates
MOSTLY = 0.5


class Suite:
    """A workspace's tasks in their splits, and what a gate and a sealed test on them would cost and show."""

    def __init__(self, workspace: Workspace, *, has_own_agent: bool = False) -> None:
        self._workspace = workspace
        self._has_own_agent = has_own_agent
        self._models = len(workspace.config.agent.model)
        by_place = workspace.load_tasks()
        self._line_of = {task.id: place.line for place, task in by_place.items()}
        self._splits_are_given = all(task.split for task in by_place.values())
        own, bundled = added_requests(workspace, list(by_place.values()))
        self._bundled = {task.id for task in bundled}
        with closing(WorkspaceStore(workspace.runs)) as shared:
            remembered = shared.splits()
        try:
            tasks = assign_splits([*by_place.values(), *own, *bundled], remembered)
        except InputError as error:
            raise InputError(str(error), file=workspace.tasks_file) from None
        self.tasks = tasks if workspace.config.triggering else without_requests(tasks, workspace.tasks_file)

    def split(self, name: Split) -> list[Task]:
        return [task for task in self.tasks if task.split == name]

    def units(self, name: Split) -> int:
        """How many independent tasks or groups a split has. Bundled requests seldom move, so they do not count."""
        return len({task.unit for task in self.split(name) if task.id not in self._bundled})

    def held_out(self, name: Split, *, no_skill: bool = False) -> list[Task]:
        """Against no skill the requests are left out, since that side would have nothing to load."""
        return [task for task in self.split(name) if not (task.is_request and no_skill)]

    def final_rollouts(self, *, no_skill: bool = False) -> int:
        """What the gate and the sealed test cost. `no_skill` says that no skill is their baseline."""
        validation, sealed = self.held_out("val", no_skill=no_skill), self.held_out("test", no_skill=no_skill)
        return 2 * self._models * len(validation) + self.sealed_rollouts(sealed, no_skill=no_skill)

    def sealed_rollouts(self, tasks: Sequence[Task], *, no_skill: bool = False) -> int:
        """What a sealed test costs: on each task a pair and any pointer, and no skill on each that is attempted.

        With `no_skill` as the baseline, the pair has that one already.
        """
        return self._models * sum(2 + bool(self.pointer_file) + (not (task.is_request or no_skill)) for task in tasks)

    @property
    def pointer_file(self) -> str:
        """The instructions file in which the sealed test tries a pointer to the skill, unless it always has one."""
        return "" if self._workspace.config.agent.pointer else self._instructions_file

    @property
    def _instructions_file(self) -> str:
        preset = self._workspace.config.agent.preset
        return PRESETS[preset].instructions_file if preset and not self._has_own_agent else ""

    def pointer_note(self, rollouts: Iterable[Rollout | RolloutRow]) -> str | None:
        """Says that the figures need a pointer, or how to get one if these rollouts mostly passed over the skill."""
        if not (file := self._instructions_file):
            return None
        if self._workspace.config.agent.pointer:
            return f"The skill was measured with a line in {file} that points to it, and its figures need that line."
        found = measure_triggering(
            self.tasks, (r for r in rollouts if r.candidate != NO_SKILL and r.phase != "pointer")
        )
        rate, count = (found.load_rate.mean, found.load_rate.rollouts) if found else (None, 0)
        if rate is None or rate >= MOSTLY:
            return None
        return (
            f"The agent loaded the skill in only {round(rate * count)} of {count} rollouts. {SET_POINTER} "
            f"to measure and publish it with a line in {file} that points to it."
        )

    def earlier_gates(self, run: str = "") -> int:
        """How many gates of other runs the held-out tasks have judged."""
        with closing(WorkspaceStore(self._workspace.runs)) as shared:
            return shared.earlier_gates([*self.split("val"), *self.split("test")], run)

    @property
    def wear_note(self) -> str:
        """What a user should know before paying for another run on the same held-out tasks."""
        if not (gates := self.earlier_gates()):
            return ""
        said = (
            f"The held-out tasks have judged {gates} gate{'s' * (gates > 1)} before, so a win also needs "
            f"p ≤ {needed_p_value(gates):.2g} on the validation and sealed tasks together."
        )
        return f"{said} {FRESH_TASKS}" if gates >= WORN_AFTER else said

    @property
    def is_noisy(self) -> bool:
        """Whether a second try at a task can end otherwise than the first.

        Only a local model is sure to get the temperature in the config: a provider or a proxy may refuse it, or ignore
        it without a word. A program or a user's function may sample as it likes.
        """
        config = self._workspace.config
        models = filter(None, [*config.agent.models.values(), config.sandbox.model, config.judge])
        is_greedy = all(is_local(each.model) and not each.temperature for each in models)
        return self._has_own_agent or bool(config.agent.program) or not is_greedy

    @property
    def gate_round(self) -> int:
        """The jobs of one more round of the gate, or none where the agent would only repeat itself."""
        return 2 * len(self.split("val")) if self.is_noisy else 0

    @property
    def likely_gate_rounds(self) -> int:
        """How many rounds the gate will probably get. One, under a limit whose worth in rollouts is not known yet."""
        rollouts = self._workspace.config.budget.rollouts or math.inf
        return 1 if self._has_other_limits else self.gate_rounds_within(rollouts)

    @property
    def _has_other_limits(self) -> bool:
        budget = self._workspace.config.budget
        return bool(budget.hours or budget.tokens or budget.dollars)

    def gate_rounds_within(self, rollouts: float) -> int:
        """How many rounds the gate will probably get in a run of that many rollouts."""
        config = self._workspace.config
        budget = config.budget
        if not self.gate_round:
            return 1
        left = (rollouts - self.final_rollouts()) / len(config.agent.model)
        measured = DEFAULT_SEARCH.tasks_to_measure(len(self.split("train")), left)
        has_researcher = "reflect" in proposer_names(config) and can_research(config)
        if has_researcher and left - measured <= DEFAULT_SEARCH.few_rollouts:  # its edits get them all
            return 1
        return DEFAULT_SEARCH.gate_rounds(
            measured, left - measured, budget.proposals or math.inf, a_round=self.gate_round
        )

    @property
    def confirmable_gain(self) -> float | None:
        return confirmable_gain(self.units("val"), self.likely_gate_rounds)

    @property
    def gate_power(self) -> str:
        """The confirmable gain in words, with what it rests on, since another budget or agent changes it."""
        if not (gain := self.confirmable_gain):
            return ""
        rounds, said = self.likely_gate_rounds, f"The gate will confirm a true gain of {gain * 100:.0f} points"
        if self.gate_round and self._has_other_limits:
            return f"{said} four times in five in one round, and a smaller one if the budget pays for more rounds."
        if rounds == 1:
            return f"{said} four times in five, in the one round that this agent and budget give it."
        once = confirmable_gain(self.units("val"))
        fewer = f"; with one round it needs {once * 100:.0f}" if once else ""
        return f"{said} four times in five, in the {rounds} rounds that this agent and budget give it{fewer}."

    @property
    def confirmable_saving(self) -> float | None:
        """The share of effort whose saving the gate would confirm four times in five. None if it would confirm none."""
        is_goal = self._workspace.config.objective.is_default
        return confirmable_saving(self._attempted_units("val"), self.likely_gate_rounds) if is_goal else None

    def _attempted_units(self, name: Split) -> int:
        return len({task.unit for task in self.split(name) if not task.is_request})

    def remember_splits(self) -> None:
        with closing(WorkspaceStore(self._workspace.runs)) as shared:
            shared.remember_splits(self.tasks)

    def problem(self, task: Task, cause: str) -> InputError:
        return InputError(
            f"task {task.id!r}: {cause}", file=self._workspace.tasks_file, line=self._line_of.get(task.id)
        )

    def require_enough(self, *, explore: bool) -> None:
        if shortage := self._shortage(explore):
            raise InputError(shortage, file=self._workspace.tasks_file)
        finals = 0 if explore else self.final_rollouts()
        measured = self._models * DEFAULT_SEARCH.tasks_to_measure(len(self.split("train")), 0)
        searching = self._models * FEWEST_SEARCH_ROLLOUTS
        needed = measured + searching + finals
        if (allowed := self._workspace.config.budget.rollouts) and allowed < needed:
            raise self._workspace.problem(
                "budget.rollouts",
                f"{allowed} is too few; this suite needs at least {needed}{self._with_models}: {measured} to measure "
                f"the start, {searching} to search, and {finals} for the gate and the sealed test",
            )

    def require_enough_to_confirm(self, *, no_skill: bool = False) -> None:
        """`no_skill` says that no skill is the baseline, against which only the attempted tasks are run."""
        if no_skill and (self._attempted_units("val") < FEWEST_UNITS or not self._attempted_units("test")):
            cause = f"a gate against no skill needs {FEWEST_UNITS} validation tasks and a sealed one, besides requests"
            raise InputError(f"{cause}; add tasks", file=self._workspace.tasks_file)
        if shortage := self._held_out_shortage("add tasks, or compare without a gate by `eval --against`"):
            raise InputError(shortage, file=self._workspace.tasks_file)
        needed = self.final_rollouts(no_skill=no_skill)
        if (allowed := self._workspace.config.budget.rollouts) and allowed < needed:
            cause = f"{allowed} is too few; the gate and the sealed test need {needed}{self._with_models}"
            raise self._workspace.problem("budget.rollouts", cause)

    @property
    def _with_models(self) -> str:
        return f" with {self._models} models" if self._models > 1 else ""

    def _shortage(self, explore: bool) -> str | None:
        if not self.units("train"):
            return "there are no training tasks"
        return None if explore else self._held_out_shortage("add tasks, or pass --explore to search without confirming")

    def _held_out_shortage(self, advice: str) -> str | None:
        if self.units("val") < FEWEST_UNITS:
            kind = "groups" if any(task.group for task in self.tasks) else "tasks"
            in_all = "" if self._splits_are_given else f", so about {tasks_needed_for(FEWEST_UNITS)} {kind} in all"
            advice = advice if self._splits_are_given else f"give tasks a 'split' of your own, or {advice}"
            return (
                f"too small ever to pass the gate, which needs at least {FEWEST_UNITS} validation {kind}{in_all}; "
                f"this suite has {self.units('val')} among {len(self.tasks) - len(self._bundled)} tasks: {advice}"
            )
        if not self.units("test"):
            return f"there are no tasks in the sealed split, 'test': {advice}"
        held_out, gates = len({task.unit for task in self.tasks if task.split != "train"}), self.earlier_gates()
        if 2.0**-held_out > needed_p_value(gates):
            return (
                f"its {held_out} held-out tasks have judged {gates} gate{'s' * (gates > 1)}, and are too few to "
                f"confirm another win; they count as fresh once over half of them are new: {advice}"
            )
        return None
