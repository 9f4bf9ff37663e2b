"""Runs a library's tests with its own pytest settings, less those that only measure, report or spread the work."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilltune.errors import InputError
from skilltune.sdk import Sdk
from skilltune.user_files import read_text

# In the order in which pytest looks for them, each with the place of its settings.
_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
PYTEST_FILES = ("conftest.py", *_SECTIONS)

# They need plugins that may be absent, write outside the scratch folder, or fail a run whose tests all pass.
_DROPPED_WITH_VALUE = re.compile(
    r"-n|--(numprocesses|maxprocesses|max-worker-restart|dist|cov|cov-(report|config|fail-under|context)"
    r"|junit-?xml|html|report-log|log-file|basetemp)"
)
_DROPPED_ALONE = re.compile(r"-n(\d+|auto|logical)|--(cov-[\w-]+|no-cov[\w-]*|self-contained-html|pdb)")

_IMPORT = re.compile(rb"(?m)^[ \t]*(?:import|from) +(\w+)")

# Paths in the settings are meant from the project's root, and we start in the scratch folder.
_RUN = """
import os, re, pytest

class Paths:
    def pytest_configure(self, config):
        config.args[:] = [{tests!r}]
        for paths in (config.option.ignore, config.option.ignore_glob):
            if paths:
                paths[:] = [os.path.join(config.inipath.parent, path) for path in paths]

class Extras:
    lacking, passed = None, False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        report = (yield).get_result()
        missing = report.failed and re.search(r"(?m)^E .*No module named '(\\w+)'", report.longreprtext)
        if missing and missing[1] in {optional!r}:
            self.lacking = missing[0]
            report.outcome, report.longrepr = "skipped", (report.nodeid, 0, missing[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        yield from self.pytest_make_collect_report()

    def pytest_runtest_logreport(self, report):
        self.passed |= report.when == "call" and report.passed

extras = Extras()
status = int(pytest.main({arguments!r}, plugins=[Paths(), extras]))
if extras.lacking and not extras.passed:
    print(extras.lacking)
    status = status or 1
submit(status)
"""


def pytest_code(tests: Path, root: Path, sdk: Sdk) -> str:
    """Submits pytest's exit status. `root` is a copy that holds `tests` and the `PYTEST_FILES` above them.

    The SDK is known to import. So a package that it names and the sandbox lacks is an extra, and tests that need one
    are skipped, as long as some other test passes.
    """
    named = {name.decode() for source in sdk.sources.values() for name in _IMPORT.findall(source)}
    optional = sorted(named - set(sdk.import_names))
    return _RUN.format(tests=str(tests), arguments=_arguments(tests, root), optional=optional)


def _arguments(tests: Path, root: Path) -> list[str]:
    # The cache goes to the scratch folder. Turning it off would break `--ff` and the `cache` fixture.
    arguments = [str(tests), f"--rootdir={root}", f"--confcutdir={root}", "-o", "cache_dir=$HOME/.pytest_cache"]
    folders = [folder for folder in (tests, *tests.parents) if folder.is_relative_to(root)]
    for file in (folder / name for folder in folders for name in _SECTIONS):
        try:
            if file.is_file() and (settings := _settings_in(file)) is not None:
                options = settings.get("addopts", [])
                kept = _kept(shlex.split(options) if isinstance(options, str) else list(map(str, options)))
                arguments += ["-c", str(file), "-o", "addopts=", *kept]
                break
        except (InputError, ValueError, TypeError, AttributeError, configparser.Error):
            break  # pytest reads the file too, and says what is wrong with it
    return [*arguments, "-x", "--verbosity=-1", "-rfE", "--color=no"]


def _settings_in(file: Path) -> dict[str, Any] | None:
    section, text = _SECTIONS[file.name], read_text(file)
    settings: Any
    if file.suffix == ".toml":
        settings = tomllib.loads(text)
        for key in section.split("."):
            settings = settings.get(key, {})
        settings = settings.get("ini_options", settings or None)
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
        parser.read_string(text)
        settings = dict(parser[section]) if section in parser else None
    # A file with pytest in its name counts even when it is empty.
    return {} if settings is None and "pytest" in file.name else settings


def _kept(options: list[str]) -> Iterator[str]:
    awaits_value = False
    for option in options:
        is_value, awaits_value = awaits_value and not option.startswith("-"), False
        name, equals, _ = option.partition("=")
        if _DROPPED_WITH_VALUE.fullmatch(name):
            awaits_value = not equals
        elif not is_value and not _DROPPED_ALONE.fullmatch(name):
            yield option
