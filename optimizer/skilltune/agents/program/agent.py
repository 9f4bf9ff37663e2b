"""Gives an agent program a sandbox with the skill installed, and a line to its model through the gateway."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from skilltune.agents.base import Agent, AgentSession, AgentSetup, Attempt, Job
from skilltune.agents.choosing import in_fair_order
from skilltune.agents.program.installation import Program, as_program, find_program
from skilltune.agents.program.presets import PRESETS
from skilltune.agents.program.process import CANNOT_START, HOME, monitor_files, run_program
from skilltune.agents.program.shared_names import shares_names
from skilltune.cluster import ConnectedSession, ProgramRequirement
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InfrastructureError, InputError
from skilltune.gateway import SessionMeter
from skilltune.gateway.program_gateway import ProgramGateway
from skilltune.gateway.session_meter import OVERFLOWED, QUOTA_SPENT
from skilltune.gateway.transcript import Transcript
from skilltune.models import is_local
from skilltune.sandbox import CodeError, Limits, Policy
from skilltune.skill import Candidate, Edit
from skilltune.skill.document import split_frontmatter
from skilltune.skill.frontmatter import pointer_to, read_frontmatter
from skilltune.store import RolloutRow

SKILL_HOMES = (".agents/skills", ".claude/skills")
# What a program takes for itself, on top of what [sandbox] allows the agent's code.
ROOM = {"memory_mb": 1024, "processes": 64, "disk_mb": 256}
# Under Landlock this is seen but refused, which bash complains of.
_SYSTEM_FILES = (Path("/etc/bash.bashrc"),)
_HOW_TO_WORK = "Work with `python` in the current folder, which alone can be written to. There is no network."
_HOW_TO_ANSWER = "If the task asks for an answer, write that value alone, as JSON, to answer.json."
_HOW_TO_SHARE = """\
This task has a live Python session. Variables that the task mentions exist only there, and whatever it asks you to \
define or change in Python must be defined or changed there. Send it code with `python -m task_session FILE`, or on \
standard input. Names last between calls."""
_SKILLS_ON_OFFER = "These skills are installed. If one fits the task, read its file before you begin."


class ProgramAgent(Agent):
    """The agent of `agent.preset` or `agent.command`. Its `max_turns` counts calls to the model."""

    chooses_skills = True
    is_replayable = False
    uses_gateway = True

    def __init__(self, setup: AgentSetup, program: Program) -> None:
        super().__init__(setup)
        self._program = program

    @classmethod
    def from_config(cls, setup: AgentSetup) -> Self | None:
        workspace, section = setup.workspace, setup.workspace.config.agent
        if not (section.command or section.preset):
            return None
        if section.preset and any(is_local(settings.model) for settings in section.model):
            cause = f"{section.preset} needs a hosted model, as a local one calls no tools"
            raise workspace.problem("agent.model", cause)
        if "agent" in workspace.config.handed_off:
            cause = "the hand-off cannot serve an agent program, which calls tools and does not mark its conversations"
            raise workspace.problem("agent.model", f"{cause}; name a hosted model, or use the built-in agent")
        preset = PRESETS[section.preset] if section.preset else None
        if section.pointer and preset and not preset.instructions_file:
            raise workspace.problem("agent.pointer", f"{section.preset} reads no such file; its prompt lists the skill")
        try:
            return cls(setup, find_program(section.command, preset, workspace.root, workspace.sandbox_python))
        except InputError as error:
            raise workspace.problem("agent.command" if section.command else "agent.preset", str(error)) from None

    @contextmanager
    def open(self, environment: CandidateEnvironment, job: Job, session_meter: SessionMeter) -> Iterator[AgentSession]:
        (candidate, task), setup, section = job, self.setup, self.config.agent
        skills = {**setup.other_skills, **({self._folder_name(candidate): candidate.skill} if candidate.skill else {})}
        files, links = self._installed(environment, candidate, skills)
        if preset := self._program.preset:
            files |= {
                f"{HOME}/{path}": text.encode() for path, text in preset.home(section.models[setup.model_name]).items()
            }
            files |= {path: text.encode() for path, text in preset.files.items() if path not in task.contents}
        prompt, policy = self._prompt(job, skills), self._policy(environment, candidate)
        on_message = setup.onlooker.said if setup.onlooker else None
        transcript = Transcript(prompt, candidate.body, policy.limits.output_chars, on_message)
        name = section.models[setup.model_name].model
        gateway = ProgramGateway(setup.model(), name, section.max_turns, transcript, self.config.budget)

        def clock() -> float:
            """The program's own time, which stands still while either meter waits for its model."""
            setup.require_time()
            return gateway.meter.clock() + session_meter.clock() - time.monotonic()

        def attempt() -> Attempt:
            program = self._program
            if isinstance(sandbox, ConnectedSession):
                program = as_program(sandbox.program(), program.preset)
            return self._completed(run_program(program, prompt, task, sandbox), gateway, transcript)

        files = task.contents | self._pointed(job) | files | monitor_files((*task.uses, *task.forbid))
        with (
            gateway.connected(policy) as policy,
            environment.gateway.connected(policy, session_meter) as policy,
            environment.session(
                candidate, task, policy=policy, files=files, links=links, clock=clock, on_cluster=True
            ) as sandbox,
        ):
            yield AgentSession(sandbox, attempt)

    def describe(self, models: Sequence[str]) -> str:
        return f"{super().describe(models)} in {self.config.agent.program}"

    def program_requirement(self) -> ProgramRequirement:
        preset = self._program.preset
        cure = f"`{preset.install}` installs it" if preset else "install it"
        return ProgramRequirement(
            command=self.config.agent.command or self._program.name,
            root=self.setup.workspace.root,
            on_host=self._program.found,
            system_files=_SYSTEM_FILES,
            needs=preset.needs if preset else (),
            advice=f"; {cure} there, on the PATH of `dask worker`",
        )

    def edit_problem(self, edit: Edit) -> str | None:
        for ours in ("answer.json", "task_session"):
            if ours in edit.new_text:
                return f"it mentions {ours}, which the skill's users will not be asked for"
        return None

    def note_before(self) -> str | None:
        """Says if no description can matter, which a run would otherwise find out by paying for some."""
        program = self._program
        option = program.preset.shows_descriptions_with if program.preset else ""
        is_unseen = option and option.split()[-1] not in " ".join(program.command) and not self.config.agent.pointer
        if self.config.triggering and is_unseen:
            advice = f'set agent.command = "{program.name} {option}" to have them shown'
            return f"Note: {program.name} lists skills by name alone, so no description can matter; {advice}."
        return None

    def note_after(self, rollouts: Sequence[RolloutRow]) -> str | None:
        """Says if it mostly failed with the skill unread, since edits to the body pass over such failures."""
        measured = (row for row in rollouts if row.phase == "measure" and row.loaded is not None)
        failed = [row.loaded for row in measured if row.status != "passed"]
        if self.config.triggering or 2 * failed.count(False) <= len(failed):
            return None
        return (
            f"Note: in {failed.count(False)} of {len(failed)} failures, the agent had not loaded the skill. "
            "Add [triggering] to the config to tune its description."
        )

    def _folder_name(self, candidate: Candidate) -> str:
        """The name that the skill is published under, unless that could be no folder's."""
        workspace, name = self.setup.workspace, read_frontmatter(candidate.skill).name or ""
        is_plain = name.replace("-", "").replace("_", "").isalnum()
        return name if is_plain else Path(workspace.root, workspace.skill_folder).name

    def _installed(
        self, environment: CandidateEnvironment, candidate: Candidate, skills: Mapping[str, str]
    ) -> tuple[dict[str, bytes], dict[str, Path]]:
        """The files and the links that put the skills where programs look for them."""
        folder = self._folder_name(candidate)
        ours = {f"{folder}/{path}": file for path, file in environment.files.resource_files(candidate).items()}
        # Copies, since searches pass over links; but only a link can keep a script executable.
        links = {path: file for path, file in ours.items() if file.stat().st_mode & 0o100}
        files = {path: file.read_bytes() for path, file in ours.items() if path not in links and candidate.skill}
        files |= {f"{name}/SKILL.md": text.encode() for name, text in skills.items()}
        return (
            {f"{home}/{path}": body for home in SKILL_HOMES for path, body in files.items()},
            {f"{home}/{path}": file for home in SKILL_HOMES for path, file in links.items()},
        )

    def _pointed(self, job: Job) -> dict[str, bytes]:
        """The program's instructions file with the candidate's pointer, after whatever the task has there."""
        skill = job.candidate.skill
        line = pointer_to(skill) if skill and self.config.agent.pointer else job.candidate.pointer
        if not (line and (preset := self._program.preset)):
            return {}
        own = job.task.contents.get(preset.instructions_file)
        return {preset.instructions_file: (own + b"\n\n" if own else b"") + f"{line}\n".encode()}

    def _policy(self, environment: CandidateEnvironment, candidate: Candidate) -> Policy:
        policy = environment.policy(candidate)
        limits = policy.limits.model_dump()
        limits |= {name: limits[name] + room for name, room in ROOM.items()} | {"seconds": self.config.agent.seconds}
        read = () if environment.workers else (*_SYSTEM_FILES, *self._program.read)  # a worker adds its own
        env = {"OPENSSL_CONF": os.devnull}  # Node cannot start under Landlock with the system's
        own = {"read": (*policy.read, *read), "env": env | policy.env, "limits": Limits(**limits)}
        return policy.model_copy(update=own)

    def _prompt(self, job: Job, skills: Mapping[str, str]) -> str:
        """The task, with how to work and answer here for a preset's program, which knows nothing of us."""
        preset = self._program.preset
        # A setup may also leave state that has no name, such as a patch.
        sharing = [_HOW_TO_SHARE] if shares_names(job.task) or (preset and job.task.setup) else []
        if not preset:
            return "\n\n".join([job.prompt, *sharing])
        listed = [
            f"{SKILL_HOMES[0]}/{name}/SKILL.md\n{split_frontmatter(skills[name])[0].strip()}"
            for name in in_fair_order(skills, job.prompt)
            if not preset.finds_skills
        ]
        answering = [] if job.task.is_in_words and preset.prints == "its last reply" else [_HOW_TO_ANSWER]
        offering = [_SKILLS_ON_OFFER, *listed] if listed else []
        return "\n\n".join([job.prompt, _HOW_TO_WORK, *sharing, *answering, *offering])

    def _completed(self, attempt: Attempt, gateway: ProgramGateway, transcript: Transcript) -> Attempt:
        """Adds what only the gateway knows: the conversation, its cost, and whether a call was refused."""
        gateway.settle()
        assert attempt.ending
        error, was_answered = attempt.ending.error, bool(transcript.messages)
        began = was_answered or gateway.refused == OVERFLOWED
        # The user's own program may need no model, and fail for the candidate's sake.
        if error and not began and (self._program.preset or error.kind == CANNOT_START):
            raise InfrastructureError(f"{self._program.name} did not get as far as its model: {error.summary}")
        if error and gateway.refused == QUOTA_SPENT:
            calls = self.config.agent.max_turns
            error = CodeError(kind="TurnLimit", message=f"it wanted more than {calls} calls to the model")
        return attempt.model_copy(
            update={
                "transcript": tuple(transcript.messages) or attempt.transcript,
                "usage": gateway.meter.usage.model_copy(update={"waited": gateway.meter.delay}),
                "overflowed": bool(error) and gateway.refused == OVERFLOWED,
                "side_calls": transcript.side_calls,
                "loaded": transcript.loaded if was_answered else None,
                "ending": attempt.ending.model_copy(update={"error": error}),
            }
        )
