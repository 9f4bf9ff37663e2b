"""Runs a program in a sandbox, and reads what it left: its answer, and the Python that it ran."""

from collections.abc import Sequence
from functools import cache
from importlib import resources

from pydantic import ValidationError

from skilltune.agents.base import Attempt, Turn
from skilltune.agents.program.installation import Program
from skilltune.agents.program.presets import OWN_FOLDER
from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.models import Message
from skilltune.sandbox import CodeError, Session
from skilltune.tasks import Task

CANNOT_START = "CannotStart"
HOME = f"{OWN_FOLDER}/home"  # the program's, in the working folder


class _Note(Frozen):
    """One thing that inside/monitor.py saw in a Python process."""

    process: str
    code: str | None = None
    error: CodeError | None = None
    called: str | None = None
    directly: bool = False
    returned: bool = False


class _Report(Frozen):
    """What inside/launch.py says of the program once it has ended."""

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


def monitor_files(watched: Sequence[str]) -> dict[str, bytes]:
    """The files that a sandbox must begin with, so that Python reports what it runs and reaches the task's session."""
    files = {f"_monitor/{name}.py": _source("skilltune.sandbox", name) for name in ("failures", "imports", "tracer")}
    files["_monitor/monitor.py"] = _source(__package__, "monitor")
    files["task_session.py"] = _source(__package__, "task_session")
    # Not in plain text, or a search of the working folder for the library's name would show the call that is wanted.
    names = f"bytes.fromhex({' '.join(watched).encode().hex()!r}).decode().split()"
    files["sitecustomize.py"] = f"from _monitor.monitor import begin\nbegin({names})".encode()
    return {f"{OWN_FOLDER}/python/{path}": body for path, body in files.items()}


def run_program(program: Program, prompt: str, task: Task, sandbox: Session) -> Attempt:
    """Runs it to its end. Its transcript is only what it printed, since the gateway alone knows the rest."""
    preset = program.preset
    _require_needs(program, sandbox)
    # What of its output is the answer, if it writes no answer.json. As text, 3.10 is no number.
    taken = "all" if task.is_in_words else "text" if isinstance(task.expected, str) else "value"
    if preset and preset.prints == "a log":
        taken = "none"
    last_words = [f"{preset.prompt_option}={prompt}"] if preset and preset.prompt_option else []
    arguments = (list(program.command), last_words, preset.env if preset else {}, prompt, OWN_FOLDER, taken)
    # In a module of its own, so that a task's check finds only the names of its setup.
    module = "__import__('sys').modules.setdefault('_launch', type(__import__('sys'))('_launch'))"
    sandbox.setup(f"exec({_source(__package__, 'launch')!r}, vars({module}))")
    sandbox.run("")  # the first turn marks the state that a check must find again
    # It is no turn itself, since it runs those that the program sends to the session.
    launched = sandbox.setup(f"{module}.outcome = {module}.launch(*{arguments!r})")
    submit = "__import__('builtins').submit"
    ending = sandbox.run(f"{submit}({module}.outcome)")
    try:
        report = _Report.model_validate(ending.answer)
    except ValidationError:  # it broke a limit, or spoilt its notes
        report = _Report(status=0)
    answer = sandbox.run(f"{submit}({module}.answer)")
    notes = report.notes
    ending = answer.model_copy(
        update={
            "error": launched.error or ending.error or report.error,
            "answered": report.answered,
            "answer": answer.answer if report.answered else None,
            "printed": (report.in_print,) if report.in_print else (),
            "returned": answer.returned | {note.called for note in notes if note.called and note.returned},
            "called": answer.called | {note.called for note in notes if note.called},
            "called_directly": answer.called_directly | {n.called for n in notes if n.called and n.directly},
        }
    )
    errors = {note.process: note.error for note in notes if note.error}
    ran = [(note.code, errors.get(note.process)) for note in notes if note.code]
    said = Message(role="assistant", content=report.printed or "(no output)")
    return Attempt(
        transcript=(Message(role="system", content=""), Message(role="user", content=prompt), said),
        turns=tuple(Turn(code=code, execution=ending.model_copy(update={"error": error})) for code, error in ran),
        ending=ending,
    )


def _require_needs(program: Program, sandbox: Session) -> None:
    """Asks the sandbox itself, which sees less than the user does, and may be on a worker."""
    for test, lack in program.preset.needs if program.preset else ():
        error = sandbox.setup(f"assert __import__('subprocess').getstatusoutput({test!r})[0] == 0").error
        if error and error.kind == "AssertionError":
            raise InputError(f"agent.preset: {program.name} {lack}")


@cache
def _source(package: str, name: str) -> bytes:
    return resources.files(f"{package}.inside").joinpath(f"{name}.py").read_bytes()
