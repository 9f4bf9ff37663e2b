"""Reads the evals and the trigger queries of skill-creator as tasks."""

import difflib
import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skilltune.errors import InputError
from skilltune.tasks.files import FILES_MEGABYTES, MOST_FILES, TOO_MANY, as_written
from skilltune.tasks.formats.row import Fields, LineError, Row, on_line
from skilltune.tasks.task import CRITERIA_KEYS, EVAL_KEYS, Task, unknown_key
from skilltune.user_files import MEGABYTE, read_bytes

_KNOWN = (*Task.model_fields, *EVAL_KEYS)
FILES_NOTE = "Input files, in your working folder:"


def is_eval(row: Row) -> bool:
    return any(key in row.fields for key in EVAL_KEYS)


def unread_keys(row: Row) -> list[str]:
    """Evals often have names, tags and notes that are for people or for other tools."""
    return [key for key in row.fields if key not in _KNOWN] if is_eval(row) else []


def as_task(row: Row, suite: Path) -> Row:
    def line_of(key: str) -> int:
        return row.key_lines.get(key, row.line)

    for key in unread_keys(row):
        if difflib.get_close_matches(key.lower()[:100], _KNOWN, cutoff=0.85):
            raise LineError(unknown_key(key, "key"), line_of(key))
    given = {key: value for key, value in row.fields.items() if value is not None and value not in ("", [])}
    fields = {key: value for key, value in given.items() if key in Task.model_fields}
    criteria: list[str] = []
    for key in ("rubric", *CRITERIA_KEYS):
        with on_line(line_of(key), key):
            criteria += _criteria(given.get(key, []))
    if (description := given.get("expected_output")) is not None:
        if "expected" in fields:
            raise LineError("it has both 'expected' and 'expected_output'; keep one", line_of("expected_output"))
        fields["expected"] = description
    if criteria or description is not None:
        fields = {"match": "judge"} | fields | {"rubric": list(dict.fromkeys(criteria))}
    elif not fields.keys() & {"expected", "check"}:
        raise LineError("an eval needs 'expected_output' or 'expectations', for the judge to go by", row.line)
    if isinstance(paths := fields.get("files"), list | str) and isinstance(prompt := fields.get("prompt"), str):
        with on_line(line_of("files"), "files"):
            inputs = _inputs([paths] if isinstance(paths, str) else paths, prompt, suite.resolve())
            fields["files"] = read_inputs(inputs, suite.resolve())
        if prompt.strip():
            fields["prompt"] = f"{prompt.rstrip()}\n\n{FILES_NOTE} {', '.join(inputs)}"
    return row._replace(fields=fields)


def _criteria(written: object) -> Iterator[str]:
    for item in written if isinstance(written, list) else [written]:
        text = item.get("text") or item.get("description") if isinstance(item, dict) else item
        if not isinstance(text, str):
            raise ValueError(f"each should be a sentence, or have one as its 'text', not {item!r:.60}")
        yield text


def _inputs(paths: list[object], prompt: str, suite: Path) -> dict[str, Path]:
    """An eval's files, by their names for the agent. A path is kept only if the prompt or a namesake needs it."""
    found = {}
    for path in paths:
        if not isinstance(path, str):
            raise ValueError(f"each should be a path, not {path!r:.60}")
        written = PurePosixPath(path.replace("\\", "/"))
        found[written] = _find(written, suite)
    names = [path.name for path in found]
    return {
        str(path) if str(path) in prompt or names.count(path.name) > 1 else path.name: source
        for path, source in found.items()
    }


def _find(path: PurePosixPath, suite: Path) -> Path:
    """Finds an eval's file from the skill's folder, or else the suite's. A model will read it, so not beyond them."""
    homes = [suite.parent.parent, suite.parent] if suite.parent.name == "evals" else [suite.parent]
    for home in homes:
        try:
            source = (home / path).resolve(strict=True)
        except (OSError, RuntimeError):
            continue
        if not source.is_relative_to(homes[0]):
            raise ValueError(f"{str(path)!r:.80} leads out of the folder {homes[0].name}; copy it there")
        return source
    raise ValueError(f"there is no {str(path)!r:.80} in the folder {' or '.join(home.name for home in homes)}")


def read_inputs(inputs: dict[str, Path], suite: Path) -> dict[str, object]:
    files: dict[str, object] = {}
    size = 0
    for name, source in inputs.items():
        if suite.is_relative_to(source):
            raise ValueError(f"{name!r:.80} would give the agent this suite, with its answers")
        inside = (path for path in sorted(source.rglob("*")) if path.is_file() and not path.is_symlink())
        for file in inside if source.is_dir() else [source]:
            try:
                content = read_bytes(file, FILES_MEGABYTES)
            except InputError as error:
                raise ValueError(str(error)) from None
            files[PurePosixPath(name, file.relative_to(source)).as_posix()] = as_written(content)
            if len(files) > MOST_FILES or (size := size + len(content)) > FILES_MEGABYTES * MEGABYTE:
                raise ValueError(TOO_MANY)
    return files


def as_request(fields: Fields) -> Fields:
    """A trigger query as a task. It has no id, and one made from its text keeps its split in any order."""
    if "should_trigger" not in fields or "query" not in fields or "prompt" in fields:
        return fields
    name = f"request-{hashlib.sha256(str(fields['query']).strip().encode(errors='replace')).hexdigest()[:8]}"
    return {"id": name} | {"prompt" if key == "query" else key: value for key, value in fields.items()}
