from contextlib import closing

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.workspace import Workspace


def set_variables(project, lines, **sandbox):
    project.write("data/index/words", "kept")
    project.configure(sandbox={"read": "data", **sandbox})
    config = (project.root / "skilltune.toml").read_text() + f"[sandbox.variables]\n{lines}"
    project.write("skilltune.toml", config)
    return config.count("\n") + 1


def test_text_is_set_as_it_is_and_a_path_follows_the_workspace(project):
    set_variables(project, 'MODE = "$HOME {x}"\nINDEX = { path = "data/index" }')
    root = project.root.rename(project.root.with_name("moved"))
    with (
        closing(CandidateEnvironment(Workspace(root))) as environment,
        environment.session(environment.start.candidate) as session,
    ):
        ran = session.run("from os import environ\nenviron['MODE'], open(environ['INDEX'] + '/words').read()")
    assert ran.answer == ["$HOME {x}", "kept"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('INDEX = { path = "data/none" }', "no such file or folder: data/none"),
        ('INDEX = { path = "src" }', "add it to sandbox.read"),
        ('INDEX = { folder = "data" }', "should be text in quotes or"),
        ("RETRIES = 3", "should be text in quotes or"),
        ('MODE = "\\u0000"', "null character"),
        ('HOME = "/"', "cannot be set"),
        ('a-b = "c"', "cannot be set"),
    ],
)
def test_a_bad_variable_is_named_with_its_line(project, line, cause):
    number = set_variables(project, line)
    with pytest.raises(InputError, match=f"skilltune.toml:{number}: sandbox.variables.*{cause}"):
        CandidateEnvironment(Workspace(project.root))


def test_a_variable_has_one_source(project):
    set_variables(project, 'LANG = "C"', env="LANG")
    with pytest.raises(InputError, match="'LANG' is set twice"):
        Workspace(project.root)
