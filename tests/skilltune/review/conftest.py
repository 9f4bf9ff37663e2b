import copy
import shutil
from contextlib import closing

import pytest

from tests.skilltune.support.project import Project, copycat
from tests.skilltune.support.server import Server


@pytest.fixture(scope="session")
def _won_once(tmp_path_factory):
    with closing(Server()) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        server.script = copycat
        project = Project(tmp_path_factory.mktemp("won").resolve(), server.url)
        project.configure(sdk={"tune": []})
        project.result = project.commit().json("run")
    return project


@pytest.fixture
def won(_won_once, tmp_path):
    """A workspace after a confirmed run that added examples of `total` and of `spread`, in an edit each."""
    project = copy.deepcopy(_won_once)
    project.root = shutil.copytree(project.root, tmp_path.resolve() / "won")
    project.edit_for = {
        kind: edit["id"] for edit in project.result["edits"] for kind in ("total", "spread") if kind in edit["reason"]
    }
    return project
