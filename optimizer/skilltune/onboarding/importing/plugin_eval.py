"""Imports the cases of `claude plugin eval`: folders with a prompt.md or a case.yaml, and graders."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from skilltune.errors import InputError
from skilltune.onboarding.importing.cases import CannotCarryError, Case, carried
from skilltune.onboarding.importing.conditions import Conditions, python_regex
from skilltune.onboarding.importing.documents import inside, read_document, read_yaml
from skilltune.skill.document import split_frontmatter
from skilltune.tasks import Task
from skilltune.tasks.skill_creator import FILES_NOTE, read_inputs
from skilltune.user_files import note, read_text

CASE_FILES = ("case.yaml", "prompt.md")

_FOR_PEOPLE = {"schema_version", "name", "description", "tags", "expected_outcome"}
_OF_THE_RUN = {"plugins", "runs", "model", "max_turns", "timeout_seconds", "allowed_tools"}
# Only what the agent creates counts, and the skill's own files are in its folder too.
_LIST_FILES = "files_before = __import__('glob').glob('**', recursive=True) + ['answer.json']"


class _Case(BaseModel):
    """case.yaml, with the keys of its tables and of prompt.md on one level."""

    model_config = ConfigDict(extra="allow")

    prompt: str
    graders: list[dict[str, Any]] = Field(default_factory=list)
    append_system_prompt: str = ""
    scaffold_script: str = ""
    add_dirs: list[str] = Field(default_factory=list)


class _FileTarget(BaseModel):
    source: Literal["file"]
    path: str


class _Grader(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: str = ""
    type: str
    body: str = ""
    weight: float = 1
    arm: str = ""
    pattern: str = ""
    flags: str = ""
    match: str = Field("contains", pattern=r"^(contains|not_contains|count:\d+)$")
    target: str | _FileTarget = "last_message"
    criteria: str = ""
    focus: str | _FileTarget = "last_message"
    path: str = ""
    exists: bool = True
    tool: str = ""
    input_match: str = ""
    min: int = 1
    max: int | None = None
    before: Any = None
    after: Any = None
    baseline_file: str = ""

    @property
    def watches_the_skill(self) -> bool:
        return (self.type, self.tool) == ("tool_used", "Skill")


def cases(path: Path, skill_name: str) -> Iterator[Case]:
    """The cases in a plugin, in its folder of evals, or in one case's folder."""
    top = path if path.is_dir() else path.parent
    top = top / "evals" if (top / "evals").is_dir() else top
    folders = {file.parent for name in CASE_FILES for file in top.rglob(name)}
    if (top / "mocks").is_dir():
        note("mocks of MCP servers are not carried over; see that no case needs them")
    for folder in sorted(folders):
        if folders.isdisjoint(folder.parents):  # a case's fixtures may have such names too
            name = folder.resolve().name if folder == top else folder.relative_to(top).as_posix()
            yield from carried(name, _tasks, name, folder, skill_name)


def _tasks(name: str, folder: Path, skill_name: str) -> Iterator[Task]:
    case = _read_case(folder)
    graders = [_Grader.model_validate(grader) for grader in case.graders]
    given = {key for key, value in (case.model_extra or {}).items() if value} - _FOR_PEOPLE
    if others := sorted(given - _OF_THE_RUN) or ["mocks"] * (folder / "mocks").is_dir():
        raise CannotCarryError(f"it has {others[0]!r:.60}, which no task can express")
    for key in sorted(given):
        note(f"{key!r} is not carried over; skilltune.toml sets up the agent")
    if len({grader.weight for grader in graders}) > 1:
        note("weights are not carried over: every grader must pass")
    prompt, fields = f"{case.prompt.strip()}\n\n{case.append_system_prompt}".strip(), dict[str, Any](id=name)
    if case.add_dirs:
        fields["files"] = _files(case.add_dirs, folder)
        prompt += f"\n\n{FILES_NOTE} {', '.join(case.add_dirs)}"
    setup = [_scaffold(inside(folder, case.scaffold_script))] if case.scaffold_script else []
    if len(graders) == 1 and graders[0].watches_the_skill:
        yield Task(prompt=prompt, should_trigger=_should_load(graders[0], skill_name), setup="".join(setup), **fields)
        return
    conditions = Conditions()
    for grader in graders:
        _add_grader(conditions, grader)
    setup += [_LIST_FILES] * any(grader.type == "file_exists" for grader in graders)
    yield conditions.task(prompt, setup="\n".join(setup), **fields)


def _read_case(folder: Path) -> _Case:
    keys: dict[str, Any] = {}
    if (file := folder / "case.yaml").exists():
        keys = _table(read_document(inside(folder, file.name)), file)
        keys |= _table(keys.pop("execution", None), file) | _table(keys.pop("context", None), file)
    if (folder / "prompt.md").exists():
        front, body = _read_markdown(inside(folder, "prompt.md"))
        keys |= front | ({"prompt": body} if body else {})
    case = _Case.model_validate({key: value for key, value in keys.items() if value is not None})
    for file in sorted(folder.glob("graders/*.md")):
        front, body = _read_markdown(inside(folder, f"graders/{file.name}"))
        case.graders.append({"name": file.stem, "body": body} | front)
    return case


def _read_markdown(file: Path) -> tuple[dict[str, Any], str]:
    front, body = split_frontmatter(read_text(file))
    return _table(read_yaml(front.rstrip().removesuffix("---"), file), file), body.strip()


def _table(value: Any, file: Path) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise InputError(f"{value!r:.60} should be a table of keys", file=file)
    return value or {}


def _files(names: list[str], folder: Path) -> dict[str, object]:
    try:
        return read_inputs({name: inside(folder, name) for name in names}, folder.resolve() / "graders")
    except ValueError as error:
        raise CannotCarryError(f"add_dirs: {error}") from None


def _scaffold(file: Path) -> str:
    """A setup that runs the script in the sandbox, where it fails at the first command that does."""
    if re.search(r"\$\{?0\b|BASH_SOURCE", script := read_text(file)):
        raise CannotCarryError("its scaffold script reads files beside it; put those in add_dirs")
    return f"__import__('subprocess').run(['bash', '-ec', {script!r}], check=True)"


def _should_load(grader: _Grader, skill_name: str) -> bool:
    calls = (json.dumps({"skill": name}, separators=(",", ":")) for name in (skill_name, f"{skill_name}:{skill_name}"))
    if not any(re.search(python_regex(grader.input_match), call) for call in calls):
        raise CannotCarryError(f"its grader {grader.name!r} watches for another skill than {skill_name!r}")
    if (grader.min, grader.max) not in ((1, None), (0, 0)):
        raise CannotCarryError(f"its grader {grader.name!r} counts how often the skill is loaded")
    return grader.min == 1


def _add_grader(conditions: Conditions, grader: _Grader) -> None:
    target = grader.focus if grader.type == "llm" else grader.target
    if grader.watches_the_skill and grader.arm != "both":
        note("a 'tool_used: Skill' grader beside others is dropped; it is no part of the score there either")
    elif grader.type == "llm" and target == "last_message" and (criteria := grader.criteria or grader.body):
        conditions.rubric.append(criteria)
    elif grader.type == "regex" and target == "last_message":
        conditions.on_reply.append(_matching(grader, "output"))
    elif grader.type == "regex" and isinstance(target, _FileTarget):
        conditions.on_files.append(_matching(grader, f"open({target.path!r}, encoding='utf-8', newline='').read()"))
    elif grader.type == "file_exists" and grader.path:
        found = f"glob.glob({grader.path!r}, recursive=True)"
        created = f"any(os.path.isfile(path) and os.path.normpath(path) not in files_before for path in {found})"
        conditions.on_files.append(f"assert {'' if grader.exists else 'not '}{created}")
    else:
        reads = "" if target == "last_message" else f" on {target if isinstance(target, str) else 'a file'}"
        raise CannotCarryError(f"its grader {grader.name!r} is {grader.type!r}{reads}, which no task can express")


def _matching(grader: _Grader, text: str) -> str:
    if not (written := grader.pattern or grader.body):
        raise CannotCarryError(f"its grader {grader.name!r} has no pattern")
    pattern = python_regex(written, grader.flags)
    if count := grader.match.partition(":")[2]:
        return f"assert len(re.findall({pattern!r}, {text})) == {int(count)}"
    return f"assert {'not ' * (grader.match == 'not_contains')}re.search({pattern!r}, {text})"
