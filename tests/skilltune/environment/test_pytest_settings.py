from contextlib import closing

import pytest

from skilltune.checks.sdk_checks import tests_problem as problem_in_tests
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.environment.pytest_settings import pytest_code
from skilltune.sdk import Sdk
from skilltune.workspace import Workspace

OPTIONS = (
    "--strict-markers --cov abacus --cov-report=xml --cov-fail-under 100 -n auto --ff -vv --junitxml=/out.xml "
    "--cov --doctest-modules README.md -m 'not slow' --ignore=tests/live --max-worker-restart 0"
)


def problem(project):
    project.configure(sdk={"tests": "tests"})
    with closing(CandidateEnvironment(Workspace(project.root))) as environment:
        return problem_in_tests(environment, environment.start.candidate)


def test_the_tests_run_with_the_projects_settings_but_without_its_reporting(project):
    project.write("pyproject.toml", f'[tool.pytest.ini_options]\nmarkers = ["slow"]\naddopts = "{OPTIONS}"\n')
    project.write("tests/test_slow.py", "import pytest\n@pytest.mark.slow\ndef test_it(): assert False")
    project.write("tests/live/test_live.py", "def test_it(): assert False")
    assert problem(project) is None


def test_a_missing_plugin_is_named_by_its_option(project):
    project.write("setup.cfg", "[tool:pytest]\naddopts = --acme-mode=auto\n")
    assert problem(project).endswith("settings need: unrecognized arguments: --acme-mode=auto")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts =\n  --cov=x  # why\n  -k 100%\n"),
        ("tests/pytest.ini", "[pytest]\naddopts = -n4 -k 100%"),
        ("tox.ini", "[tox]\n[pytest]\naddopts = --cov -k 100%"),
        ("pyproject.toml", '[tool.pytest]\naddopts = ["--cov", "x", "-k", "100%"]'),
        ("pytest.toml", '[pytest]\naddopts = ["--no-cov-on-fail", "-k", "100%"]'),
    ],
)
def test_settings_are_found_where_pytest_finds_them(project, name, text):
    project.write("pyproject.toml", "[project]\nname = 'abacus'\n")
    project.write("setup.cfg", "[tool:pytest]\naddopts = --outranked\n")
    file = project.write(name, text)
    code = pytest_code(project.root / "tests", project.root, Sdk())
    assert f"'-c', '{file}', '-o', 'addopts=', '-k', '100%', '-x'" in code


@pytest.mark.parametrize(
    ("test", "has_others", "passes"),
    [
        ("import abacus.plots", True, True),
        ("def test_it():\n    import abacus.plots", True, True),
        ("def test_it():\n    import abacus.plots", False, False),
        ("import only_for_tests", True, False),
        ("import abacus.gone", True, False),
    ],
)
def test_only_tests_that_lack_an_extra_are_skipped(project, test, has_others, passes):
    project.write("src/abacus/plots.py", "import absent_extra\n")
    project.write("tests/test_a.py" if has_others else "tests/test_abacus.py", test)
    found = problem(project)
    assert found is None if passes else "No module named" in found
