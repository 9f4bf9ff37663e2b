"""SDKs of every shape reach the sandbox, with the candidate's edits."""

import os
import venv
from contextlib import closing

import pytest

from skilltune.checks.sdk_checks import import_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError
from skilltune.sandbox import choose_sandbox
from skilltune.skill import Edit, RewriteDocstring
from skilltune.workspace import Workspace
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.shop import EXTRAS, FILES, write_files

FUNCTION = 'def f():\n    """Old."""\n'
# As meson-python and scikit-build-core install a project for editing: ahead of Python's own finders.
REDIRECT = """
import importlib.util, sys
class Finder:
    def find_spec(name, path, target=None):
        if name == "solo":
            return importlib.util.spec_from_file_location(name, __file__.replace("redirect", "solo"))
sys.meta_path.insert(0, Finder)
"""


def stage_of(project, **options):
    return closing(CandidateEnvironment(Workspace(project.root), **options))


def edited(environment, *symbols):
    changes = tuple(RewriteDocstring(symbol=symbol, before="Old.", text="New.") for symbol in symbols)
    return environment.start.build([Edit(changes=changes, proposer="test", reason="test")])


def test_a_monorepo_with_a_namespace_a_module_a_built_file_and_installed_copies(project, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    installed = {
        "acme/cloud/store/__init__.py": FUNCTION,
        "acme/cloud/auth.py": "TOKEN = 7",
        "solo.py": FUNCTION,
        "solo-1.2.dist-info/METADATA": "Name: solo\nVersion: 1.2\n",
        "redirect.py": REDIRECT,
        "redirect.pth": "import redirect\n",
    }
    write_files(next(tmp_path.glob("env/lib/*/site-packages")), installed)
    files = {
        "one/src/acme/cloud/store/__init__.py": f"from acme.cloud.store._version import V\nimport solo\n{FUNCTION}",
        "one/src/acme/cloud/store/_version.py": "V = 3",
        "one/src/store.egg-info/PKG-INFO": "Name: store\nVersion: 3\n",
        "two/solo.py": FUNCTION,
        ".gitignore": "_version.py\n*.egg-info\n",
    }
    write_files(project.root, files)
    paths = ["one/src/acme/cloud/store", "two/solo.py"]
    project.configure(sdk={"path": paths}, sandbox={"python": str(tmp_path / "env/bin/python")})
    (project.root / ".git").rename(tmp_path / ".git")  # the workspace is now below the top
    project.git("add", ".")
    project.git("-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qam", "Move")
    with stage_of(project, ref="HEAD") as environment:
        candidate = edited(environment, "acme.cloud.store.f", "solo.f")
        assert import_problem(environment, candidate) is None
        with environment.session(candidate) as session:
            session.run("import solo\nfrom acme.cloud import auth, store\nfrom importlib.metadata import version")
            seen = session.run(
                "[store.f.__doc__, solo.f.__doc__, store.V, auth.TOKEN, version('solo'), version('store')]"
            )
        assert seen.answer == ["New.", "New.", 3, 7, "1.2", "3"]
        project.write("two/solo.py", FUNCTION.replace("Old", "Mine"))
        assert list(environment.candidate_at(None, "test").files) == ["two/solo.py"]


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_a_large_package_is_compiled_once_and_not_linked_file_by_file(project, backend, tmp_path):
    try:
        choose_sandbox(backend)
    except SkilltuneError as unavailable:
        pytest.skip(str(unavailable))
    files = {f"big/data/{n}.txt": str(n) for n in range(250)} | {"big/_a.py": EXTRAS, "big/_b.py": EXTRAS}
    files |= {"big/__init__.py": "", "big/deep/__init__.py": FUNCTION, "big/other/__init__.py": FUNCTION}
    write_files(project.root, files | {"big/trap.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    project.configure(sdk={"path": "big"}, sandbox={"backend": backend})
    code = """
import importlib.resources, pathlib, sys
compiled = []
sys.addaudithook(lambda event, args: compiled.append(str(args[1])) if event == "compile" else None)
import big._a, big.deep, big.other
[big.deep.f.__doc__, [name.split("/big/")[1] for name in compiled if "/big/" in name],
 (importlib.resources.files(big) / "data/7.txt").read_text(),
 (pathlib.Path(big.other.__file__).parent.parent / "data/8.txt").read_text()]
"""
    with stage_of(project) as environment:
        candidate = edited(environment, "big.deep.f")  # of the same size, which fools a check by time and size
        assert sum(len(files) for _, _, files in os.walk(environment.files.sdk_folder(candidate))) < 10
        with environment.session(candidate) as session:
            assert session.run(code).answer == ["New.", ["deep/__init__.py"], "7", "8"]
        with environment.session(environment.start.candidate) as session:
            assert session.run(code).answer == ["Old.", [], "7", "8"]
    assert not (tmp_path / "ran").exists()


def test_references_reach_the_agent_and_the_pack_and_never_the_repository(project, tmp_path):
    write_files(project.root / "src", FILES)
    tasks = make_tasks()
    for task in tasks:
        task["setup"] = f"import shop\nshop.extras.audit_{77 if task['split'] == 'train' else 78}(1)"
    project.set_tasks(tasks)
    project.configure(sdk={"path": ["src/abacus", "src/shop"]}, skill={"max_tokens": 900})
    project.commit()
    linted = project.json("lint")
    assert linted["passed"]
    assert not (project.root / "runs").exists()
    training = [task for task in Workspace(project.root).load_tasks().values() if task.split == "train"]
    with (
        stage_of(project, training=training) as environment,
        environment.session(environment.start.candidate) as session,
    ):
        start = environment.start.candidate
        assert (start.tokens, "audit_77" in start.skill, "audit_78" in start.skill) == (linted["tokens"], True, False)
        assert "audit_78" in session.run("import os\nos.popen('grep -R audit_78 references/api').read()").answer
        project.write("src/shop/extras.py", EXTRAS.replace("Audit 78.", "Audit 78. " + "Call audit_79(1). " * 50))
        assert environment.candidate_at(None, "test").shown == start.shown
        project.git("checkout", ".")
    assert project.cli("run").exit_code == 0
    assert project.cli("apply").exit_code == 0
    assert "references" not in project.git("log", "--all", "--name-only") + project.git("status", "--short")
    published = project.cli("publish", "--out", str(tmp_path / "pack"))
    assert published.exit_code == 0, published.output
    (index,) = (tmp_path / "pack").rglob("references/api/index.md")
    assert project.cli("lint", str(index.parents[2])).exit_code == 0


def test_a_glob_that_matches_nothing_is_bad_input(project):
    project.configure(sdk={"exclude": ["abacus.totl"]})
    assert "sdk.exclude: no public symbol of the SDK matches 'abacus.totl'" in project.cli("lint").stderr
