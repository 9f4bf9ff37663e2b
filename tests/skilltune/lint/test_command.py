import json
import os
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest
import skills_ref
from click.testing import CliRunner

from skilltune.cli import main
from skilltune.lint import lint_path
from skilltune.skill import split_frontmatter
from skilltune.user_files import decode
from tests.skilltune.lint.helpers import GOOD, skill
from tests.skilltune.support.project import SDK, SKILL, Project

ROOT = Path(__file__).parents[3]
CORPUS = ROOT.parent / "shared/data/skills.tar.xz"
needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the real skills of ../shared/data are not here")
FRENCH = "name: demo\ndescription: Crée des résumés à partir de données financières, même très détaillées.\n"


def lint(*arguments):
    result = CliRunner().invoke(main, ["lint", *map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def rules(report, key="problems"):
    return [problem["rule"] for problem in report[key]]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/SKILL.md").write_text(skill())
    return tmp_path / "demo/SKILL.md"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve() / "project", "http://127.0.0.1:9/v1")
    with chdir(project.root):
        yield project


def test_the_bundled_example_is_clean():
    code, report = lint(ROOT / "skills_templates/siftkit")
    assert (code, report["name"], report["sdk"], report["problems"]) == (0, "siftkit", ["siftkit"], [])


def test_only_errors_say_no(file):
    file.write_text(skill(body="Fix $ARGUMENTS, {{ not a template"))
    code, report = lint(file)
    assert (code, report["description"], rules(report)) == (0, "Does things.", ["substitution"])
    code, report = lint(file.parent, "--max-tokens", report["tokens"] - 1)
    assert (code, rules(report)) == (3, ["tokens", "substitution"])


def test_a_fix_says_what_it_did_and_what_is_left(file):
    file.write_text("\ufeff" + skill(GOOD + "author: me\n", "\x1b[2J[x](gone.md)" + " And so on." * 9))
    file.chmod(0o640)
    assert "--fix mends 2" in CliRunner().invoke(main, ["lint", str(file)]).stdout
    code, report = lint(file, "--fix")
    assert (code, rules(report, "fixed")) == (3, ["byte-order-mark", "extra-key"])
    assert rules(report) == ["invisible", "broken-link"]
    assert (file.stat().st_mode & 0o777, list(file.parent.iterdir())) == (0o640, [file])
    inode = file.stat().st_ino
    assert (lint(file, "--fix")[1]["fixed"], file.stat().st_ino) == ([], inode)


def test_a_fix_goes_through_a_link(file, tmp_path):
    file.unlink()
    file.symlink_to(tmp_path / "real.md")
    file.write_text("\ufeff" + skill())
    assert lint(file, "--fix")[0] == 0
    assert (file.is_symlink(), file.read_text()) == (True, skill())


def test_a_repeated_problem_is_one_line_in_the_terminal(file):
    file.write_text(skill(body="$1\n$1\n$1"))
    problem, summary = CliRunner().invoke(main, ["lint", str(file)]).stdout.splitlines()
    assert "SKILL.md:6: error" in problem
    assert "line 7, 8" in problem
    assert "3 errors" in summary


def test_the_terminal_obeys_nothing_in_a_skill(file):
    file.write_text(skill(body="!`\x1b[2J [bold]x`" + " And so on." * 9))
    assert "\\x1b[2J [bold]x" in CliRunner().invoke(main, ["lint", str(file)]).stdout


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_converted(file, encoding):
    file.write_bytes(skill(FRENCH).encode(encoding))
    assert lint(file, "--fix")[0] == 0
    assert file.read_bytes() == skill(FRENCH).encode()


def test_a_guessed_encoding_is_converted_only_once_confirmed(file):
    file.write_bytes(skill(FRENCH + "by: Zoé\n").encode("cp1252"))
    code, report = lint(file, "--fix")
    assert (code, rules(report), report["description"][:4]) == (3, ["encoding"], "Crée")
    mended = skill(FRENCH + "metadata:\n  by: Zoé\n")
    assert file.read_bytes() == mended.encode("cp1252")
    for _ in range(2):
        assert lint(file, "--fix", "--encoding", "cp1252")[0] == 0
        assert file.read_bytes() == mended.encode()


def test_bad_input_names_its_cause(file, tmp_path):
    file.write_bytes(bytes(range(256)))
    with chdir(tmp_path):
        for arguments, cause in [
            ([], "name a skill"),
            (["gone"], "gone: no such file"),
            (["."], "such as demo"),
            ([__file__], "not a skill"),
            ([file], "SKILL.md:1: not text: it holds a NUL"),
            ([file, "--encoding", "nonesuch"], "no such text encoding"),
            ([ROOT / "skills_templates/siftkit", "--sdk", "demo"], "no import package"),
        ]:
            code, report = lint(*arguments)
            assert code == 2
            assert cause in report["error"]


def test_a_template_is_judged_as_rendered_and_fixed_as_written(project):
    project.configure(skill={"max_tokens": 500})
    project.write("src/abacus/__init__.py", SDK.replace("Adds up.", "Adds up.\n\n    Like `abacus.add`.\n    "))
    source = SKILL.replace("sums.\n", "sums.\nby: me\n") + "\nUse `abacus.mean`.\n"
    file = project.write("skills/abacus/SKILL.md.j2", source)
    code, report = lint("--fix")
    assert file.read_text() == source.replace("by: me", "metadata:\n  by: me")
    lines = file.read_text().split("\n")
    assert [lines[problem["line"] - 1] for problem in report["problems"]] == ["{{ api }}", "Use `abacus.mean`."]
    assert ["docstring of abacus.total" in problem["message"] for problem in report["problems"]] == [True, False]
    assert (code, report["max_tokens"]) == (3, 500)


def test_a_frontmatter_with_tags_is_not_rewritten(project):
    source = SKILL.replace("Does sums.", "{{ 'Sums' }}\nby: me")
    file = project.write("skills/abacus/SKILL.md.j2", source)
    assert [problem["fixable"] for problem in lint("--fix")[1]["problems"]] == [False]
    assert file.read_text() == source


def test_a_workspace_applies_to_its_own_skill_and_to_those_that_name_its_sdk(project):
    project.configure(skill={"max_tokens": 500})
    unrelated = project.write("other/demo/SKILL.md", skill())
    related = project.write("more/demo/SKILL.md", skill(body="`abacus.mean`"))
    assert (lint(unrelated)[1]["max_tokens"], rules(lint(related)[1])) == (2000, ["sdk-name"])
    project.write("skilltune.toml", "[broken")
    code, report = lint(related)
    assert (code, "skilltune.toml" in report["notes"][0]) == (0, True)
    assert rules(lint(related, "--sdk", "src/abacus")[1]) == ["sdk-name"]
    assert lint()[0] == 2


def test_it_needs_no_git_and_loads_no_model(project):
    code = "import sys, skilltune.lint as l; print(l.lint_path(None).passed, 'litellm' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT")} | {"PATH": ""}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert ran.stdout == "True False\n", ran.stderr


@needs_corpus
def test_real_skills_load_and_get_the_validators_verdict_before_and_after_a_fix(tmp_path):
    with tarfile.open(CORPUS) as archive:
        archive.extractall(tmp_path, filter="data")
    beyond_the_validator = {"tokens", "broken-link", "missing-file", "outside-link", "substitution"}
    files = sorted(tmp_path.rglob("SKILL.md"))
    assert files
    for file in files:
        body = split_frontmatter(file.read_bytes().decode())[1]
        for fix in (False, True):
            result = lint_path(file, fix=fix)
            errors = {problem.rule for problem in result.problems if problem.severity == "error"}
            assert bool(errors - beyond_the_validator) == bool(skills_ref.validate(file.parent)), file
            assert result.description or "frontmatter" in errors
        assert file.read_bytes().endswith(body.encode())


@needs_corpus
def test_a_lone_dash_in_a_western_file_is_not_read_as_chinese():
    with tarfile.open(CORPUS) as archive:
        [member] = [member for member in archive if member.name.endswith("anywidget/SKILL.md")]
        text = archive.extractfile(member).read().decode()
    assert decode(text.encode("cp1252"), "SKILL.md") == (text, "cp1252")


@pytest.mark.parametrize("name", ["claude-sums", "philanthropic", "résumés", "cc-plugin-sums"])
def test_a_name_that_claude_refuses_is_a_warning(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    (folder / "SKILL.md").write_text(skill(f"description: Sums for Claude.\nname: {name}\n"))
    code, report = lint(folder)
    assert (code, [(each["rule"], each["line"]) for each in report["problems"]]) == (0, [("upload-name", 3)])
