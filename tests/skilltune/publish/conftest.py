"""One real run, of which each test gets a copy. Its workspace lies below the top of its repository."""

import shutil
import sys
from contextlib import closing

import pytest

from tests.skilltune.publish.tuned import CRLF_SDK, KEY, Tuned
from tests.skilltune.support.project import copycat, make_tasks
from tests.skilltune.support.server import Server

PROPOSER = """import pathlib
for file, old, new in [
    ("skills/abacus/SKILL.md.j2", b"on lists.", b"on lists. Use spread."),
    ("src/abacus/__init__.py", b"Adds up.", b"Use total to add up."),
    ("src/abacus/__init__.py", b"Highest minus lowest.", b"The range: highest minus lowest."),
]:
    pathlib.Path(file).write_bytes(pathlib.Path(file).read_bytes().replace(old, new))
print("A reason that quotes a task")
"""


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    top = tmp_path_factory.mktemp("original").resolve()
    with closing(Server()) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        patch.setenv("OPENAI_API_KEY", KEY)
        server.script = copycat
        project = Tuned(top / "python", server.url)
        project.write("src/abacus/__init__.py", CRLF_SDK)
        project.write("skills/abacus/scripts/add.sh", "#!/bin/sh\necho 3\n").chmod(0o755)
        project.write("skills/abacus/references/größe.md", "Sizes.\n")
        project.write("propose.py", PROPOSER)
        project.set_tasks([task | {"check": "assert answer != 'an answer key'"} for task in make_tasks(train=2)])
        project.configure(
            proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1}
        )
        project.git("init", "-q", "-b", "main", "..")
        project.git("add", "-A")
        project.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Start")
        project.write("skills/abacus/.env", f"KEY={KEY}\n")
        project.write("../.git/info/exclude", ".env\n")
        project.result = project.json("run")
    assert project.result["outcome"] == "win"
    return project


@pytest.fixture
def tuned(original, tmp_path):
    shutil.copytree(original.root.parent, tmp_path / "repo")
    return original.at(tmp_path.resolve() / "repo" / "python")


@pytest.fixture
def out(tmp_path):
    return tmp_path.resolve() / "pack"
