"""What every kind of agent is built from, takes and gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol, Self

from pydantic import Field, JsonValue

from skilltune.cluster import ProgramRequirement
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.frozen import Frozen
from skilltune.gateway import SessionMeter
from skilltune.models import Message, Model, Usage
from skilltune.sandbox import Execution, Session
from skilltune.sdk import Sdk
from skilltune.skill import Candidate, Edit
from skilltune.store import RolloutRow
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from skilltune.workspace import Workspace

_IN_WORDS = "Answer in words. Run code first only if you need to, and put the whole answer in your last reply."
_FILES_NOTE = "The files that this skill names are in your working folder."


class Job(NamedTuple):
    """A task, to be attempted with one candidate's skill and SDK."""

    candidate: Candidate
    task: Task

    @property
    def prompt(self) -> str:
        """What the agent is asked. A request for words goes at its end, where it upsets no cache."""
        return f"{self.task.prompt.rstrip()}\n\n{_IN_WORDS}" if self.task.is_in_words else self.task.prompt

    @property
    def skill(self) -> str:
        """The skill's body as an agent reads it. Like a client, we say where its other files are."""
        return f"{self.candidate.body}\n\n{_FILES_NOTE}" if self.candidate.resources else self.candidate.body


class Turn(Frozen):
    """One piece of code that an agent ran, and what came of it."""

    code: str
    execution: Execution


class Attempt(Frozen):
    """What an agent did on one task, before it is graded."""

    transcript: tuple[Message, ...] = ()
    turns: tuple[Turn, ...] = ()
    side_calls: int = 0  # to its model, outside the conversation: they are paid for, but are no turns
    usage: Usage = Usage()
    trace: dict[int, tuple[str, ...]] = Field(default_factory=dict)  # by the place of the reply in the transcript
    overflowed: bool = False  # the conversation outgrew the model's context
    words: str = ""  # its answer, if the prompt asks for one in words; without code that it ran
    loaded: bool | None = None  # whether it chose to load the skill; None if it was given no choice
    ending: Execution | None = None  # where no turn carries the answer, as with a program or a user's function

    @property
    def last(self) -> Execution | None:
        """The execution that carries the answer, and the calls of all turns."""
        return self.ending or (self.turns[-1].execution if self.turns else None)

    @property
    def answer(self) -> JsonValue:
        return self.words or (self.last.answer if self.last else None)


class Onlooker(Protocol):
    """Shows an attempt to a person as it happens."""

    def said(self, message: Message) -> None: ...

    def traced(self, lines: tuple[str, ...]) -> None: ...


class AgentSetup(NamedTuple):
    """What an agent is built from. A workspace with several models has one agent for each."""

    workspace: Workspace
    sdk: Sdk  # the start's
    model_name: str  # a key of `config.agent.models`
    model: Callable[[], Model]  # opens it at the first call
    function: UserFunction | None  # the agent that a caller of the Python API has brought
    other_skills: Mapping[str, str]  # each one's SKILL.md by its name, if triggering is measured
    require_time: Callable[[], None]  # raises once the command is to end
    onlooker: Onlooker | None = None


class AgentSession(NamedTuple):
    """An agent that is ready for one job: the task is set up and checked in `sandbox`, around one `attempt`."""

    sandbox: Session
    attempt: Callable[[], Attempt]


class Agent:
    """A kind of agent. Most override only `from_config` and `attempt`; one that needs a special sandbox, `open`.

    An agent is used by several threads at once, and must show its model no more of a job than `prompt` and `skill`.
    """

    calls_our_model = True  # so its model is checked, and its cost guessed, before a run
    chooses_skills = False  # by itself; otherwise, to measure triggering, its model is asked first
    is_replayable = True  # running its turns' code again repeats an attempt
    uses_gateway = False  # it reaches its model from inside the sandbox

    def __init__(self, setup: AgentSetup) -> None:
        self.setup = setup
        self.config = setup.workspace.config

    @classmethod
    def from_config(cls, setup: AgentSetup) -> Self | None:
        """The agent, or None if the workspace asks for another kind. It opens no model."""
        return cls(setup)

    @contextmanager
    def open(self, environment: CandidateEnvironment, job: Job, session_meter: SessionMeter) -> Iterator[AgentSession]:
        """Starts the sandbox for a job. `session_meter` pays for the calls that the agent's code makes to a model."""
        with environment.session(*job, session_meter=session_meter, on_cluster=True) as sandbox:
            yield AgentSession(sandbox, lambda: self.attempt(job, sandbox, environment.sdk_of(job.candidate)))

    def attempt(self, job: Job, sandbox: Session, sdk: Sdk) -> Attempt:
        """Works on the job in the sandbox, which has that SDK."""
        raise NotImplementedError

    def describe(self, models: Sequence[str]) -> str:
        """What a commit calls the agent."""
        return ", ".join(models)

    def program_requirement(self) -> ProgramRequirement | None:
        """The program that a cluster's worker must have for it."""
        return None

    def require_tunable(self) -> None:
        """Raises `InputError` if a run could propose no edits for it."""

    def edit_problem(self, edit: Edit) -> str | None:
        """Why an edit would help it only because of how it is run here."""
        return None

    def note_before(self) -> str | None:
        """What the user should know before paying for rollouts."""
        return None

    def note_after(self, rollouts: Sequence[RolloutRow]) -> str | None:
        """What the user should know once a run has ended."""
        return None
