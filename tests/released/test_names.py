"""Every name in a release's manual still exists."""

import inspect
import re
import tomllib
from operator import attrgetter

import pytest

import skilltune
from tests.released.scripted import model
from tests.released.stored import HERE
from tests.skilltune.support.project import SKILL, Project


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/names.toml")))
def names(request):
    return tomllib.loads((HERE / request.param / "names.toml").read_text())


@pytest.fixture
def project(tmp_path, server):
    server.script = model
    return Project(tmp_path.resolve() / "project", server.url).commit()


def keys(printed):
    """Dotted, and through lists."""
    if isinstance(printed, dict):
        return {*printed, *(f"{key}.{inner}" for key, value in printed.items() for inner in keys(value))}
    return set().union(*map(keys, printed)) if isinstance(printed, list) else set()


def test_commands_and_options(names, project):
    for command, options in names["commands"].items():
        offered = re.findall(r"(?m)(?:^  |, | / )(--?[\w-]+)", project.cli(command, "--help").stdout)
        assert {*options, "--json"} - set(offered) == set(), command


def test_json_keys(names, project):
    project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total.\n")
    for command, promised in names["json"].items():
        assert set(promised) - keys(project.json(*command.split())) == set(), command


def test_python_names(names):
    for name, parts in names["python"].items():
        found = attrgetter(name)(skilltune)
        if inspect.isclass(found):
            present = {*dir(found), *(field for base in found.__mro__ for field in inspect.get_annotations(base))}
            assert name in skilltune.__all__
        else:
            present = inspect.signature(found).parameters.keys()
        assert set(parts) - present == set(), name


def test_config_keys(names, project):
    project.write(".venv/bin/python", "").chmod(0o755)
    for config in names["configs"]:
        project.sections = config
        project.configure()
        assert project.json("lint")["passed"]
        project.configure(agent={"misspelt": 1})
        assert "misspelt" in project.cli("lint").stderr, "lint no longer reads the whole config, so use another command"
