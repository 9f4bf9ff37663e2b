"""An agent that is a program. What it says to its model is known only to the gateway, a layer above."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from skilltune.agents.base import Attempt, Turn
from skilltune.agents.choosing import in_fair_order
from skilltune.agents.command.program import Program
from skilltune.agents.conversation import Onlooker
from skilltune.agents.prose import wants_words
from skilltune.frozen import Frozen
from skilltune.models import Message, Model, Usage
from skilltune.sandbox import CodeError, Execution, Limits, Policy, Session
from skilltune.sdk import Sdk
from skilltune.skill.document import split_frontmatter

SkillFolders = Mapping[str, Mapping[str, bytes]]
"""By each skill's name, its files by their paths in its folder."""

Printed = Literal["value", "text", "all"]
"""The answer if there is no answer.json: the last line of output, the same where 3.10 is no number, or all of it."""

SKILL_HOMES = (".agents/skills", ".claude/skills")
CANNOT_START = "CannotStart"
# What a program takes for itself, on top of what [sandbox] allows the agent's code.
ROOM = {"memory_mb": 1024, "processes": 64, "disk_mb": 256}
_HOW_TO_WORK = "Work with `python` in the current folder, which alone can be written to. There is no network."
_HOW_TO_ANSWER = "If the task asks for an answer, write that value alone, as JSON, to answer.json."
_SKILLS_ON_OFFER = "These skills are installed. If one fits the task, read its file before you begin."
_OWN_FOLDER = ".skilltune"


class _Note(Frozen):
    process: str
    code: str | None = None
    error: CodeError | None = None
    called: str | None = None
    directly: bool = False
    returned: bool = False


class _Report(Frozen):
    status: int
    printed: str = ""
    complaint: str = ""
    answered: bool = False
    in_print: str = ""  # the end of its output, if the answer is taken from there
    bad_answer: str = ""
    notes: tuple[_Note, ...] = ()

    @property
    def error(self) -> CodeError | None:
        if self.bad_answer:
            return CodeError(kind="BadAnswer", message=f"answer.json is not JSON: {self.bad_answer}")
        last_words = (self.complaint or self.printed)[-250:]
        kind = CANNOT_START if self.status in (126, 127) else "Exit"
        return CodeError(kind=kind, message=f"status {self.status}: {last_words}") if self.status else None


@dataclass(frozen=True, kw_only=True)
class CommandAgent:
    program: Program
    model: Model
    model_name: str
    max_turns: int  # calls to the model
    seconds: float
    require_time: Callable[[], None] = lambda: None  # raises once the command is to end, which ends the program
    other_skills: SkillFolders = field(default_factory=dict)  # installed beside the candidate's
    onlooker: Onlooker | None = None

    def policy(self, policy: Policy) -> Policy:
        limits = policy.limits.model_dump()
        limits |= {name: limits[name] + room for name, room in ROOM.items()} | {"seconds": self.seconds}
        # Under Landlock these two files are seen but refused, which bash complains of and Node cannot start with.
        read, env = (Path("/etc/bash.bashrc"), *self.program.read), {"OPENSSL_CONF": os.devnull}
        own = {"read": (*policy.read, *read), "env": env | policy.env, "limits": Limits(**limits)}
        return policy.model_copy(update=own)

    def files(self, skills: SkillFolders, watched: Sequence[str]) -> dict[str, bytes]:
        """What the session must begin with."""
        installed = {f"{name}/{path}": body for name, folder in skills.items() for path, body in folder.items()}
        witness = {
            f"_witness/{name}.py": _source("skilltune.sandbox", name) for name in ("failures", "imports", "tracer")
        }
        witness["_witness/witness.py"] = _source(__package__, "witness")
        witness["sitecustomize.py"] = f"from _witness.witness import begin\nbegin({list(watched)!r})".encode()
        files = {f"{home}/{path}": body for home in SKILL_HOMES for path, body in installed.items()}
        return files | {f"{_OWN_FOLDER}/python/{path}": body for path, body in witness.items()}

    def prompt(self, task: str, skills: SkillFolders) -> str:
        """A preset's program knows nothing of us. The user's own gets the task as it is."""
        if not (preset := self.program.preset):
            return task
        listed = [
            f"{SKILL_HOMES[0]}/{name}/SKILL.md\n{split_frontmatter(skills[name]['SKILL.md'].decode())[0].strip()}"
            for name in in_fair_order(skills, task)
            if not preset.finds_skills
        ]
        answering = [] if wants_words(task) and preset.prints_last_reply else [_HOW_TO_ANSWER]
        return "\n\n".join([task, _HOW_TO_WORK, *answering, *([_SKILLS_ON_OFFER, *listed] if listed else [])])

    def attempt(self, skill: str, prompt: str, session: Session, sdk: Sdk, printed: Printed = "value") -> Attempt:
        """The session must have this agent's `policy` and `files`."""
        preset = self.program.preset
        taken = "none" if preset and not preset.prints_last_reply else printed
        last_words = [f"{preset.prompt_option}={prompt}"] if preset and preset.prompt_option else []
        arguments = (list(self.program.command), last_words, preset.env if preset else {}, prompt, _OWN_FOLDER, taken)
        # In a module of its own, so that a task's check finds only the names of its setup.
        module = "__import__('sys').modules.setdefault('_launch', type(__import__('sys'))('_launch'))"
        session.setup(f"exec({_source(__package__, 'launch')!r}, vars({module}))")
        ending = session.run(f"submit({module}.launch(*{arguments!r}))")
        try:
            report = _Report.model_validate(ending.answer)
        except ValidationError:  # it broke a limit, or spoilt its notes
            report = _Report(status=0)
        answer = session.run(f"submit({module}.answer)")
        notes = report.notes
        ending = answer.model_copy(
            update={
                "error": ending.error or report.error,
                "answered": report.answered,
                "answer": answer.answer if report.answered else None,
                "printed": (report.in_print,) if report.in_print else (),
                "returned": frozenset(note.called for note in notes if note.called and note.returned),
                "called": frozenset(note.called for note in notes if note.called),
                "called_directly": frozenset(note.called for note in notes if note.called and note.directly),
            }
        )
        errors = {note.process: note.error for note in notes if note.error}
        said = Message(role="assistant", content=report.printed or "(no output)")
        return Attempt(
            transcript=(Message(role="system", content=""), Message(role="user", content=prompt), said),
            turns=tuple(_turn(note.code, errors.get(note.process), ending) for note in notes if note.code),
            usage=Usage(),
            ending=ending,
        )


def _turn(code: str, error: CodeError | None, ending: Execution) -> Turn:
    return Turn(code=code, execution=ending.model_copy(update={"error": error}))


@cache
def _source(package: str, name: str) -> bytes:
    return resources.files(f"{package}.inside").joinpath(f"{name}.py").read_bytes()
