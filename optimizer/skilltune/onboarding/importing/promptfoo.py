"""Imports promptfoo's tests: each prompt, filled with each test's variables, under that test's assertions."""

import csv
import glob
import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel, ConfigDict, Field

from skilltune.errors import InputError
from skilltune.onboarding.importing.cases import CannotCarryError, Case, LeftOut, carried
from skilltune.onboarding.importing.conditions import Conditions
from skilltune.onboarding.importing.documents import inside, read_document
from skilltune.onboarding.importing.promptfoo_assertions import add_assertion, as_text, assertion_in_cell
from skilltune.tasks import Task
from skilltune.user_files import note, read_text

_FILE = "file://"
_MOST_VARIANTS = 1000
_PROMPT_SUFFIXES = (".txt", ".md", ".j2")
_NOT_TEXT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".py", ".pdf")  # promptfoo runs these, or extracts from them
_READ = {"prompts", "tests", "defaultTest", "scenarios", "description", "assertionTemplates", "$schema"}
_OPTIONS_READ = {"prefix", "suffix", "disableVarExpansion", "disableDefaultAsserts"}
_OPTIONS_OF_THE_RUN = {"provider", "runSerially", "repeat", "disableConversationVar"}
# Nunjucks is a port of Jinja. What only Nunjucks knows, `env` among it, is an error here.
_TEMPLATES = SandboxedEnvironment(undefined=StrictUndefined, finalize=as_text, keep_trailing_newline=True)


class _Test(BaseModel):
    """A test case. Any other key, such as `threshold`, changes what passes."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    description: str | None = None
    vars: dict[str, Any] | str = Field(default_factory=dict)
    assertions: list[dict[str, Any]] = Field(default_factory=list, alias="assert")
    options: dict[str, Any] = Field(default_factory=dict)
    metadata: Any = None
    provider: Any = None
    providers: Any = None


def is_suite(document: Any) -> bool:
    """Whether it is a config, or a list of tests alone."""
    if isinstance(document, list):
        return any(isinstance(test, dict) and test.keys() & {"vars", "assert"} for test in document)
    return isinstance(document, dict) and bool(document.keys() & {"tests", "scenarios"})


def cases(document: Any, path: Path) -> Iterator[Case]:
    config = document if isinstance(document, dict) else {"tests": document}
    if unread := [key for key in config if key not in _READ]:
        note(f"these keys are not carried over: {', '.join(unread):.200}")
    if config.get("scenarios"):
        yield LeftOut("scenarios", "they are not read; list their tests under 'tests'")
    suite, prompts = _Suite(config, path.parent), list[str]()
    written = config.get("prompts", "{{prompt}}")
    for number, prompt in enumerate(_listed(list(written) if isinstance(written, dict) else written), 1):
        try:
            prompts += suite.prompts(prompt)
        except (CannotCarryError, InputError) as error:
            yield LeftOut(f"prompt {number}", str(error))
    numbers = itertools.count(1)
    for entry in _listed(config.get("tests")):
        try:
            tests = list(suite.tests_in(entry)) if isinstance(entry, str) else [entry]
        except (CannotCarryError, InputError) as error:
            yield LeftOut(entry, str(error))
            continue
        for test, number in zip(tests, numbers, strict=False):
            described = f" ({test['description']})" if isinstance(test, dict) and test.get("description") else ""
            yield from carried(f"test {number}{described}", suite.tasks, test, prompts)


class _Suite:
    """A config, with the files that it names."""

    def __init__(self, config: dict[str, Any], folder: Path) -> None:
        self._config = config
        self._folder = folder

    def prompts(self, prompt: Any) -> Iterator[str]:
        text = prompt.get("raw") or prompt.get("id") if isinstance(prompt, dict) else prompt
        if not isinstance(text, str):
            raise CannotCarryError("it is not text")
        if text.lstrip().startswith(("[{", "[\n", '{"')) and '"role"' in text:
            raise CannotCarryError("it is a conversation, and a task has one message")
        if not re.fullmatch(r"\w+://.*|[^\s{]+\.\w{1,5}(:\w+)?", text):
            yield text
            return
        for file in self._files(text):
            if file.suffix not in _PROMPT_SUFFIXES:
                raise CannotCarryError(f"{file.name} is not a file of plain text: {', '.join(_PROMPT_SUFFIXES)}")
            content = read_text(file)
            parts = re.split(r"(?m)^[ \t]*---[ \t]*$", content) if file.suffix == ".txt" else [content]
            yield from filter(None, map(str.strip, parts))

    def tests_in(self, name: str) -> Iterator[Any]:
        for file in self._files(name):
            if file.suffix == ".csv":
                yield from _tests_in_table(file)
            elif file.suffix in (".yaml", ".yml", ".json", ".jsonl"):
                yield from _listed(read_document(file))
            else:
                raise CannotCarryError("tests are read only from YAML, JSON and CSV")

    def tasks(self, written: Any, prompts: list[str]) -> Iterator[Task]:
        default, own = (_Test.model_validate(self._data(each)) for each in (self._config.get("defaultTest"), written))
        options = default.options | own.options
        keys = [*(default.model_extra or {}), *(own.model_extra or {})]
        if keys := keys + sorted(f"options.{key}" for key in options.keys() - _OPTIONS_READ - _OPTIONS_OF_THE_RUN):
            raise CannotCarryError(f"it has {keys[0]!r:.60}, which no task can express")
        if own.provider or own.providers or default.provider or options.keys() & _OPTIONS_OF_THE_RUN:
            note("a test's own providers and run options are not carried over; skilltune.toml names the models")
        if not prompts:
            raise CannotCarryError("no prompt could be read")
        assertions = [*([] if own.options.get("disableDefaultAsserts") else default.assertions), *own.assertions]
        given = self._data(default.vars) | self._data(own.vars)
        title = "-".join(re.findall(r"\w+", (own.description or "").lower()))[:40] or "promptfoo"
        variants = list(self._variants(given, expand=not options.get("disableVarExpansion")))
        # One test under several prompts, or with a list of values, is one piece of evidence.
        group = f"{title}-{_digest(given)}" if len(variants) * len(prompts) > 1 else None
        for variables, template in itertools.product(variants, prompts):
            prompt = f"{options.get('prefix') or ''}{_filled(template, variables)}{options.get('suffix') or ''}"
            conditions = Conditions()
            for assertion in self._flattened(assertions):
                value = self._value(assertion.get("value"), variables)
                add_assertion(conditions, assertion | {"value": value}, {"vars": variables, "prompt": prompt})
            yield conditions.task(prompt, id=f"{title}-{_digest(prompt)}", group=group)

    def _variants(self, given: dict[str, Any], *, expand: bool) -> Iterator[dict[str, Any]]:
        """A list of texts, or a pattern of files, gives a test for each."""

        def choices(value: Any) -> list[Any]:
            if isinstance(value, str) and value.startswith(_FILE):
                return [self._content(file) for file in self._files(value)]
            if expand and isinstance(value, list) and value and isinstance(value[0], str):
                return [choice for item in value for choice in choices(item)]
            return [value.removesuffix("\n") if isinstance(value, str) else value]

        for count, values in enumerate(itertools.product(*map(choices, given.values()))):
            if count == _MOST_VARIANTS:
                raise CannotCarryError(f"its variables combine in over {_MOST_VARIANTS:,} ways")
            variables = dict(zip(given, values, strict=True))
            yield {name: _with_others(value, variables) for name, value in variables.items()}

    def _flattened(self, assertions: Any) -> Iterator[dict[str, Any]]:
        for written in _listed(assertions):
            assertion = written
            if isinstance(written, dict) and (reference := str(written.get("$ref", ""))):
                templates = self._config.get("assertionTemplates")
                name = reference.removeprefix("#/assertionTemplates/")
                assertion = templates.get(name) if isinstance(templates, dict) else None
            if not isinstance(assertion, dict):
                raise CannotCarryError(f"{written!r:.80} is not an assertion")
            if assertion is written and assertion.get("type") == "assert-set" and "threshold" not in assertion:
                yield from self._flattened(assertion.get("assert"))
            else:
                yield assertion

    def _value(self, value: Any, variables: dict[str, Any]) -> Any:
        if isinstance(value, list):
            return [self._value(item, variables) if isinstance(item, str) else item for item in value]
        if isinstance(value, str) and value.startswith(_FILE):
            file = inside(self._folder, value.removeprefix(_FILE).partition(":")[0])
            return read_document(file) if file.suffix in (".json", ".yaml", ".yml") else self._content(file)
        return _filled(value, variables) if isinstance(value, str) else value

    def _data(self, written: Any) -> dict[str, Any]:
        """A table of keys, which may be in a file of its own."""
        data = read_document(inside(self._folder, written.removeprefix(_FILE))) if isinstance(written, str) else written
        if not isinstance(data, dict | None):
            raise CannotCarryError(f"{written!r:.60} is not a table of keys")
        return {key: value for key, value in (data or {}).items() if value is not None}

    def _files(self, name: str) -> list[Path]:
        if "://" in (pattern := name.removeprefix(_FILE)):
            raise CannotCarryError(f"{name:.80} is not fetched; save it as a file")
        path = inside(self._folder, pattern.partition(":")[0])
        found = sorted(glob.glob(pattern, root_dir=self._folder, recursive=True)) if "*" in pattern else []  # noqa: PTH207
        return [inside(self._folder, each) for each in found] or [path]

    @staticmethod
    def _content(file: Path) -> str:
        if file.suffix in _NOT_TEXT:
            raise CannotCarryError(f"promptfoo would run or convert {file.name}")
        if file.suffix in (".yaml", ".yml"):
            return json.dumps(read_document(file), separators=(",", ":"), ensure_ascii=False)
        return read_text(file).strip()


def _tests_in_table(file: Path) -> Iterator[dict[str, Any]]:
    try:
        rows = list(csv.DictReader(StringIO(read_text(file)), restval="", strict=True))
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}", file=file) from None
    if any(None in row for row in rows):
        raise InputError("a row has more cells than the header; quote a cell that holds a comma", file=file)
    for row in rows:
        test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}}
        for column, cell in ((column.strip(), cell) for column, cell in row.items()):
            if not column.startswith("__"):
                test["vars"][column] = cell
            elif not cell.strip() or column.startswith(("__metadata", "__metric")):
                continue
            elif column.startswith("__expected"):
                test["assert"].append(assertion_in_cell(cell.strip()))
            else:
                (test["options"] if column in ("__prefix", "__suffix") else test)[column[2:]] = cell
        yield test


def _filled(template: str, variables: dict[str, Any]) -> str:
    try:
        return _TEMPLATES.from_string(template).render(variables)
    except Exception as error:  # a template's expressions can raise anything
        raise CannotCarryError(f"the template {template!r:.60} cannot be filled: {error}") from None


def _with_others(value: Any, variables: dict[str, Any]) -> Any:
    """A variable may use the others. One that names none of them, such as a sample of code, stays as it is."""
    names = re.findall(r"\{\{\s*(\w+)", value) if isinstance(value, str) else []
    return _filled(value, variables) if names and variables.keys() >= set(names) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
