"""What must stay on the user's disk: untracked hidden files, ignored secrets, local keys, and the SDK's tests."""

import tarfile
import venv
from contextlib import closing

import pytest

from skilltune.checks import sdk_checks
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError
from skilltune.run import start_copy
from skilltune.sandbox import choose_sandbox
from skilltune.workspace import Workspace
from tests.skilltune.support.project import SDK, SDK_TEST, SKILL
from tests.skilltune.support.shop import write_files

PRIVATE = "not for anybody's eyes"
KEY = "ghp_" + "Zq7Lw2Xv9Rt4Bn6Km1Pc8Yd3Hs5Fj0Ga2Ue7"
TEST = f"def test_it():\n    assert True, {PRIVATE!r}\n"
FIND = """
import os
found = []
for top in {tops!r}:
    for folder, _, names in os.walk(top):
        for name in names:
            try:
                found += [name] * ({private!r} in open(os.path.join(folder, name)).read())
            except (OSError, ValueError):
                pass
sorted(found)
"""


def commit(project):
    project.git("add", "-A")
    project.git("-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qm", "More")


def stage_of(project, ref=None):
    return closing(CandidateEnvironment(Workspace(project.root), ref=ref))


def holding_it(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if PRIVATE.encode() in file.read_bytes()]


def package_files(environment):
    package = environment.files.sdk_folder(environment.start.candidate) / "abacus"
    return {file.relative_to(package).as_posix() for file in package.rglob("*") if file.is_file()}


@pytest.fixture
def littered(project):
    project.write(".gitignore", "*.json\nlocal_*.py\n")
    project.write("src/abacus/defaults.py", "KEY = ''\n")
    project.write("src/abacus/__init__.py", SDK + "FILE = 'credentials.json'\n")
    for folder in ("skills/abacus", "src/abacus"):
        (project.root / folder / "to-hidden").symlink_to("../../.env")
        (project.root / folder / "to-ignored").symlink_to("../../dump.json")
    (project.root / "skills/abacus/to-local.py").symlink_to("../../src/abacus/defaults.py")
    commit(project)
    project.git("update-index", "--skip-worktree", "src/abacus/defaults.py")
    names = (".env", ".aws/config", "deep/.netrc", "credentials.json", "dump.json", "local_settings.py")
    paths = [f"{folder}/{name}" for folder in (".", "skills/abacus", "src/abacus", "tests") for name in names]
    write_files(project.root, dict.fromkeys([*paths, "src/abacus/defaults.py"], f"# {PRIVATE}"))
    write_files(project.root, {"src/abacus/tests/test_it.py": TEST, "skills/abacus/evals/key.txt": PRIVATE})
    return project


@pytest.mark.parametrize("command", ["run", "try"])
def test_none_reaches_the_store_git_or_the_pack(littered, command, tmp_path, monkeypatch):
    project, archived, add = littered, [], tarfile.TarFile.addfile

    def noting(archive, member, content=None):
        archived.append(content and PRIVATE.encode() in content.read() and member.name)
        add(archive, member, content and (content.seek(0) or content))

    monkeypatch.setattr(start_copy.tarfile.TarFile, "addfile", noting)
    if command == "try":
        project.write("skills/abacus/SKILL.md.j2", SKILL + "\nUse total. Use spread.\n")
    assert project.json(command)["outcome"] == "win"
    project.json("publish", "--out", str(tmp_path / "pack"))
    assert archived
    assert not any(archived)
    assert holding_it(project.root / "runs", tmp_path / "pack") == []
    objects = project.git("cat-file", "--batch-all-objects", "--batch-check").splitlines()
    blobs = [line.split()[0] for line in objects if " blob " in line]
    assert PRIVATE not in project.git("show", *blobs)


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_none_is_in_the_copy_that_the_agent_the_proposer_and_a_cluster_get(littered, ref):
    littered.configure(sdk={"tests": "tests"})
    with stage_of(littered, ref) as environment:
        assert holding_it(environment.root) == []
        assert holding_it(environment.tests_root) == ["test_it.py"]
        assert "src/abacus/.env" in environment.copier.left_out


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_none_is_read_in_place_unless_it_is_named(littered, backend, tmp_path):
    try:
        choose_sandbox(backend)
    except SkilltuneError as unavailable:
        pytest.skip(str(unavailable))
    project, dot_venv = littered, littered.root / ".venv"
    venv.create(dot_venv, symlinks=True)
    write_files(next(dot_venv.glob("lib/*/site-packages")), {"abacus/tests/test_it.py": TEST})
    for folder in (".", "tests"):  # ignored files elsewhere are data that the user has chosen to show
        for name in ("credentials.json", "dump.json", "local_settings.py"):
            (project.root / folder / name).unlink()
    write_files(project.root, {"tests/test_more.py": TEST, "tests/data.txt": PRIVATE, ".named": PRIVATE})
    project.git("update-index", "--assume-unchanged", ".gitignore")
    project.write(".gitignore", f"*.json\nlocal_*.py\n# {PRIVATE}")
    project.configure(sandbox={"backend": backend, "read": [".", ".named"], "python": ".venv/bin/python"})
    with stage_of(project) as environment, environment.session(environment.start.candidate) as session:
        found = session.run(FIND.format(tops=[str(project.root)], private=PRIVATE))
    assert found.answer == [".named", "data.txt"]


@pytest.mark.parametrize("read", ["index", "."])
def test_a_data_folder_keeps_its_hidden_metadata_and_no_more(project, read):
    metadata = {"index/.managed.json": '["a.idx"]', "index/.meta.lock": "", "index/grid/.zarray": '{"shape": [2]}'}
    private = {
        "index/.env": "A=1",
        "index/.netrc": "login me",
        "index/.mcp.json": f'{{"token": "{KEY}"}}',
        ".own.json": "{}",
    }
    write_files(project.root, metadata | private)
    project.configure(sandbox={"read": [read]})
    code = f"""
def readable(name):
    try:
        return open({str(project.root)!r} + "/" + name).read() == files[name]
    except OSError:
        return False
files = {metadata | private}
submit([name for name in files if readable(name)])"""
    with stage_of(project) as environment, environment.session(environment.start.candidate) as session:
        assert session.run(code).answer == list(metadata)


def test_what_a_build_left_comes_with_every_version_and_is_no_edit(project):
    built = dict.fromkeys(["_version.py", "_config.py", "parser.py", "fast.so.1", "fast.pyi", "VERSION"], "")
    built |= {"tables/a/b.bin": "", "lexer.py": "from . import parser", "auth_pb2.py": "# Generated code. DO NOT EDIT!"}
    built |= {"client/auth.py": ""}
    private = dict.fromkeys(["config.py", "secrets/a.py", "mine/a.py", "token.txt", "unnamed.csv", "scratch.py"], "")
    private |= {"_mine.py": f"token = {KEY!r}", "tables/a/c.csv": "Maria Lindqvist,maria.lindqvist@gmail.com"}
    source = (
        SDK + "import abacus.lexer, abacus.config, abacus.client, abacus.secrets\nFILES = ['tables', 'token.txt']\n"
    )
    write_files(project.root, {".gitignore": "\n".join(f"**/{name}" for name in built | private)})
    project.write("src/abacus/__init__.py", source)
    commit(project)
    write_files(project.root / "src/abacus", built | private | {"__init__.py": source + "FILES += ['VERSION']\n"})
    with stage_of(project, "HEAD") as environment:
        assert package_files(environment) == {"__init__.py", *built}
        assert list(environment.candidate_at(None, "").files) == ["src/abacus/__init__.py"]


def test_an_sdk_that_needs_a_file_that_was_left_out_is_told_how_to_get_it(project):
    write_files(project.root, {".gitignore": "config.py\n", "src/abacus/config.py": ""})
    project.write("src/abacus/__init__.py", SDK + "import abacus.config\n")
    assert "name that in sandbox.read: src/abacus/config.py" in project.cli("eval").stderr
    project.configure(sandbox={"read": "src/abacus/config.py"})
    with stage_of(project) as environment:
        assert sdk_checks.import_problem(environment, environment.start.candidate) is None


@pytest.mark.parametrize("configured", ["src/abacus/tests", "tests", None])
def test_the_tests_in_a_package_still_run_and_the_agent_cannot_read_them(project, configured):
    uses_helper = "from abacus.tests.helper import X\n\ndef test_it():\n    assert X\n"
    tests = {"tests/__init__.py": "", "tests/helper.py": "X = 1", "tests/test_a.py": uses_helper, "b_test.py": TEST}
    code = {
        "testing/__init__.py": "from abacus.testing import (\n    test_client,\n)\n",
        "testing/test_client.py": "def test_connection(): assert True\n",
        "testclient.py": "def test_client():\n    assert True\n",
        "testing/testcases.py": "class Case: ...\n",
    }
    write_files(project.root / "src/abacus", tests | code | {"testing/test_c.py": TEST})
    project.write("tests/test_helper.py", uses_helper)
    project.configure(sdk={"tests": configured})
    with stage_of(project) as environment:
        assert package_files(environment) == {"__init__.py", *code}
        assert sdk_checks.tests_problem(environment, environment.start.candidate) is None


def test_a_skill_in_a_hidden_folder_is_taken_before_it_is_tracked(project):
    write_files(project.root / ".claude/skills/abacus", {"SKILL.md": SKILL, "a.md": "", ".env": ""})
    project.configure(skill={"path": ".claude/skills/abacus"})
    with stage_of(project) as environment:
        assert environment.start.candidate.resources == ("a.md",)
        added = project.git("diff", "--name-only", "HEAD", environment.copier.snapshot()).split()
    assert added == [".claude/skills/abacus/SKILL.md", ".claude/skills/abacus/a.md"]


def test_a_stored_start_loses_an_untracked_hidden_file(project):
    copy = project.root.parent / "copy"
    write_files(copy, {"skills/abacus/SKILL.md.j2": SKILL, "src/abacus/__init__.py": SDK})
    for root in (copy, project.root):
        write_files(root, dict.fromkeys(["skills/abacus/.env", "src/abacus/.env"], PRIVATE))
    with stage_of(project, copy) as environment:
        assert holding_it(environment.root) == []


def test_a_folder_that_is_named_comes_whole_and_is_still_no_edit(project):
    write_files(project.root, {".gitignore": "data/", "src/abacus/data/keys.bin": "", "src/abacus/.libs/a.so": ""})
    project.configure(sandbox={"read": ["src/abacus/data", "src/abacus/.libs"]})
    with stage_of(project, "HEAD") as environment:
        assert package_files(environment) == {"__init__.py", "data/keys.bin", ".libs/a.so"}
        assert environment.policy(environment.start.candidate).hide == environment.private_paths
        assert environment.candidate_at(None, "").edits == ()


def test_tasks_are_drafted_from_the_tests_as_git_has_them(project):
    project.git("update-index", "--assume-unchanged", "tests/test_abacus.py")
    project.write("tests/test_abacus.py", SDK_TEST.replace("[1, 2]) == 3", "[4711, 1]) == 4712"))
    project.write("tests/test_new.py", SDK_TEST.replace("[1, 2]) == 3", "[815, 1]) == 816"))
    project.write("src/abacus/__init__.py", SDK.replace("Adds up.", "Compute the sum of a list of numbers."))
    project.write("tasks.jsonl", "")
    project.cli("tasks")
    drafted = (project.root / "tasks.jsonl").read_text()
    assert ("815" in drafted, "4711" in drafted) == (True, False)


def test_a_workspace_that_git_ignores_whole_can_still_be_measured(project):
    project.git("rm", "-rq", "--cached", ".")
    write_files(project.root, {".gitignore": "*", "src/abacus/auth.py": "", "src/abacus/keys.json": ""})
    write_files(project.root / "skills/abacus", {"references/a.md": "", "mine.txt": f"token = {KEY!r}"})
    project.configure(sdk={"tests": "tests"})
    with stage_of(project) as environment:
        assert package_files(environment) == {"__init__.py", "auth.py"}
        assert environment.start.candidate.resources == ("references/a.md",)
        assert sdk_checks.tests_problem(environment, environment.start.candidate) is None


def test_an_ignored_rendering_of_the_template_does_not_let_other_ignored_files_in(project):
    write_files(project.root / "skills/abacus", {".gitignore": "SKILL.md\nmine.txt", "SKILL.md": "", "mine.txt": ""})
    with stage_of(project) as environment:
        assert environment.start.candidate.resources == ()
