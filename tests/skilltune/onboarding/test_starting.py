import sys
import tomllib

import pytest

from skilltune.errors import InputError
from skilltune.onboarding.init import sandbox_check
from skilltune.onboarding.init.first_skill import find_skill
from skilltune.onboarding.init.library import find_library
from skilltune.onboarding.init.python import find_python, install_advice
from tests.skilltune.support.private import EMAIL
from tests.skilltune.support.project import SDK

README = "# abacus\n\n```sh\npip install abacus\n```\n\n```python\nimport abacus\nabacus.total([len('{{ x }}')])\n```\n"


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture
def library(project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    project.git("rm", "-qr", "skilltune.toml", "skills", "tasks.jsonl")
    project.write("pyproject.toml", '[project]\nname = "Abacus"\ndescription = "Sums: <fast> --- and exact"\n')
    project.write("README.md", README)
    return project


def test_a_first_skill_takes_no_example_that_a_run_would_refuse_to_commit(library):
    library.write("README.md", f"```python\nimport abacus\nabacus.total([len('{EMAIL}')])\n```\n\n{README}")
    library.json("init")
    skill = (library.root / "skills/abacus/SKILL.md.j2").read_text()
    assert (EMAIL in skill, "abacus.total([len(" in skill) == (False, True)


def test_init_writes_a_workspace_that_lints_and_commits_nothing(library):
    head = library.git("rev-parse", "HEAD")

    new = library.json("init")

    config = tomllib.loads((library.root / "skilltune.toml").read_text())
    assert config["sdk"] == {"path": "src/abacus", "tune": ["docstrings"], "tests": "tests"}
    assert (new["notes"], library.git("rev-parse", "HEAD")) == ([], head)
    assert library.json("lint", "skills/abacus")["problems"] == []
    assert "abacus.total([len(" in (library.root / "skills/abacus/SKILL.md.j2").read_text()
    again = library.cli("init")
    assert (again.exit_code, "skilltune.toml: already exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("body", "reason"), [("assert False", "tests fail"), ("__import__('time').sleep(30)", "take over 1 s")]
)
def test_tests_that_doctor_would_refuse_are_left_out_with_the_reason(library, monkeypatch, body, reason):
    monkeypatch.setattr(sandbox_check, "TEST_SECONDS", 1 if "sleep" in body else 60)
    library.write("tests/test_abacus.py", f"def test_it():\n    {body}\n")

    new = library.json("init")

    assert (new["tests"], reason in new["notes"][-1]) == (None, True)
    assert "tests" not in tomllib.loads((library.root / "skilltune.toml").read_text())["sdk"]


@pytest.mark.parametrize(
    ("files", "package", "tests"),
    [
        (["acme/__init__.py", "tests/__init__.py", "tests/test_a.py", "docs/ext/__init__.py"], "acme", "tests"),
        (
            ["py-acme/setup.cfg", "py-acme/src/acme/__init__.py", "py-acme/tests/a_test.py"],
            "py-acme/src/acme",
            "py-acme/tests",
        ),
        (["setup.cfg", "src/acme/__init__.py", "src/helper/__init__.py"], "src/acme", None),
        (["setup.cfg", "acme.py", "noxfile.py"], "acme.py", None),
    ],
)
def test_layouts(tmp_path, files, package, tests):
    found = find_library(lay_out(tmp_path, dict.fromkeys(files, "[metadata]\nname = acme\n")), ())
    assert (found.packages, found.tests) == ((package,), tests)


def test_several_packages_or_skills_are_offered_as_choices(tmp_path):
    lay_out(tmp_path, {"one/__init__.py": "", "libs/two/__init__.py": "", "a/release/SKILL.md": "Tag it."})
    with pytest.raises(InputError, match=r"--package .* libs/two, one"):
        find_library(tmp_path, ())
    library = find_library(tmp_path, ("two", "one"))
    assert (library.packages, find_skill(tmp_path, library, None)) == (("libs/two", "one"), None)
    lay_out(tmp_path, {".claude/skills/using/SKILL.md": "import two"})
    assert find_skill(tmp_path, library, None) == ".claude/skills/using"
    lay_out(tmp_path, {"other/SKILL.md": "import two"})
    with pytest.raises(InputError, match="--skill"):
        find_skill(tmp_path, library, None)


def test_the_environment_is_found_and_what_it_lacks_is_named(tmp_path):
    installed = "venv/lib/python3.11/site-packages/has_it-1.dist-info/METADATA"
    lay_out(tmp_path, {"acme/__init__.py": "", "venv/pyvenv.cfg": "", "venv/bin/x": "", installed: "Name: has_it\n"})
    (tmp_path / "venv/bin/python").symlink_to(sys.executable)

    python = find_python(tmp_path, find_library(tmp_path, ()))

    advice = install_advice(tmp_path, python, ("Has-It", "pytest>=8", "old; python_version < '3'"))
    assert advice.startswith("venv/bin/python lacks pytest: run `venv/bin/python -m pip install 'pytest>=8'`")


def test_an_extra_is_neither_demanded_nor_needed(library):
    needs = """python = ">=3.9"
absent-one = { version = "1", optional = true }
absent-two = [{ version = "1", optional = true }]
absent-on-windows = { version = "1", platform = "win32" }
absent-needed = [{ version = "1", python = ">=3.9" }]
"""
    library.write("pyproject.toml", f'[tool.poetry]\nname = "abacus"\n[tool.poetry.dependencies]\n{needs}')
    library.write(
        "src/abacus/plots.py", 'import absent_one\n\n\ndef plot():\n    """\n    >>> plot()\n    1\n    """\n'
    )
    library.write("tests/test_plots.py", "from abacus.plots import plot\n\n\ndef test_it():\n    assert plot() == 1\n")
    example = '"""Adds up the values.\n\n    >>> total([1200, 34, 567])\n    1801\n    """'
    library.write("src/abacus/__init__.py", SDK.replace('"""Adds up."""', example))

    new = library.json("init")

    assert (new["notes"], new["tests"]) == ([], "tests")
    assert find_library(library.root, ()).dependencies == ("absent-needed",)
    assert library.json("tasks", "--count", "5")["suite"]["tasks"] > 0


def test_a_package_that_reads_its_own_metadata_is_to_be_installed(library):
    library.write("src/abacus/__init__.py", "import importlib.metadata\nimportlib.metadata.version('abacus')\n")
    assert "-m pip install -e .`" in library.json("init")["notes"][0]


def test_an_import_in_prose_is_used_and_a_missing_plugin_is_named(library):
    library.write("README.md", "After `import abacus as A`:\n\n```python\n>>> A.total([1, 2])\n3\n```\n")
    groups = '[dependency-groups]\ndev = ["pytest-absent>=1", "pytest-unused"]\n'
    library.write("pyproject.toml", f'{groups}[tool.pytest.ini_options]\naddopts = "--absent-skip"\n')

    assert "lacks pytest-absent: run" in library.json("init")["notes"][0]
    assert "import abacus as A\nA.total([1, 2])  # 3" in library.json("render")["skill"]
