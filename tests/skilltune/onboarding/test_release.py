import json
import subprocess

import pytest

from skilltune.onboarding.drafting import commands
from skilltune.onboarding.drafting.release import source
from skilltune.onboarding.drafting.release.api_changes import api_findings
from skilltune.sdk import read_sdk
from tests.skilltune.support.authors import author, question
from tests.skilltune.support.scripted import fenced

OLD = '''"""Sums."""
import os


def total(values):
    """Add up some numbers.

    >>> total([10, 20])
    30
    """
    return sum(values)


def mean(values):
    """Find the middle of some numbers.

    >>> mean([10, 15])
    12
    """
    return sum(values) // len(values)


def token():
    """Make a new token.

    >>> token()
    'c0ffee'
    """
    return os.urandom(9).hex()


def span(values):
    """Measure how far apart the extremes are."""
    return max(values) - min(values)
'''
NEW = (
    OLD.replace("//", "/").replace("    12\n", "    12.5\n").replace("def span", "def spread")
    + '''

def product(values):
    """Multiply two numbers together.

    >>> product([4, 5])
    20
    """
    return values[0] * values[1]
'''
)
PAGE = "```python\nimport abacus\nprint(abacus.{}([3, 50]))\n```\n\n```python\nabacus.total(never_defined)\n```\n"


def git(project, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", *identity, *words], cwd=project.root, check=True, capture_output=True).stdout


def release(project, old=OLD, package="src/abacus"):
    """Tags an old release that has no skill, and leaves the new one uncommitted."""
    git(project, "rm", "-r", "--cached", "--ignore-unmatch", ".")
    project.write(f"{package}/__init__.py", old)
    project.write("docs/use.md", PAGE.format("span"))
    git(project, "add", package, "docs")
    git(project, "commit", "-m", "Release")
    git(project, "tag", "v1")
    project.write("src/abacus/__init__.py", NEW)
    project.write("docs/use.md", PAGE.format("spread"))
    project.write("tasks.jsonl", "")


def differences(result):
    return [(each["kind"], *each["places"], each["detail"]) for each in result["since"]["differences"]]


@pytest.mark.parametrize("package", ["src/abacus", "abacus"])
def test_changes_are_found_and_drafted_on_and_git_is_left_alone(project, package):
    release(project, package=package)
    state = [git(project, "ls-files", "--stage"), git(project, "for-each-ref"), git(project, "diff")]

    result = project.json("tasks", "--since", "v1")

    assert differences(result) == [
        ("fails", "docs/use.md:1", "AttributeError: module 'abacus' has no attribute 'span'"),
        ("output", "abacus.mean", "12.5, where it gave 12"),
        ("removed", "abacus.span", ""),
        ("added", "abacus.spread", ""),
        ("added", "abacus.product", ""),
    ]
    tasks = map(json.loads, (project.root / "tasks.jsonl").read_text().splitlines())
    assert sorted(task["uses"][0] for task in tasks) == ["abacus.mean", "abacus.product", "abacus.spread"]
    assert state == [git(project, "ls-files", "--stage"), git(project, "for-each-ref"), git(project, "diff")]


def test_a_setting_that_one_example_changes_does_not_reach_the_next(project):
    leaking = OLD.replace("total([10, 20])\n    30", "import builtins; builtins.sum = max\n    >>> total([30])\n    30")
    release(project, leaking)
    project.write("src/abacus/__init__.py", leaking)
    assert differences(project.json("tasks", "--since", "v1")) == []


@pytest.mark.parametrize(("shown", "found"), [("{b, a}", 0), ("{a, c}", 1), ("[b, a]", 1)])
def test_a_set_in_another_order_is_no_change(project, shown, found):
    source = 'def kinds():\n    """\n    >>> kinds()\n    """\n    print({!r})\n'.format
    release(project, source(f"{shown[0]}a, b{shown[-1]}"))
    project.write("src/abacus/__init__.py", source(shown))
    assert len(differences(project.json("tasks", "--since", "v1"))) == found


def test_old_code_that_does_not_import_is_known_by_the_output_that_it_shows(project):
    release(project, OLD.replace("import os", "import os, an_extension_never_built").replace(">>> token()", ""))
    shown = project.cli("tasks", "--since", "v1").stdout
    assert "abacus.mean: 12.5, where it gave 12" in shown
    assert "Old examples that now fail (1)" in shown
    assert "The old code does not import here" in shown


def test_a_model_gets_the_changes_as_leads_with_the_breaking_ones_first(project, server, monkeypatch):
    release(project)
    asked = []
    monkeypatch.setattr(source, "model_drafts", lambda _, leads: asked.extend(leads) or iter(()))
    project.configure(proposer={"model": "openai/scripted", "api_base": server.url})
    assert project.json("tasks", "--since", "v1", "--measure", "0")["kept"] == {}
    assert len(asked) == 5
    assert asked[0].endswith("no attribute 'span'\nThe old code: print(abacus.span([3, 50]))")


def test_each_source_that_a_model_writes_for_gets_its_own_tasks(project, server, monkeypatch):
    on_sums = [fenced(question("sums.one") + "deliver('sums.one')")]

    def script(messages):
        if "- long sums" not in messages[1]["content"]:
            return author(messages)
        return on_sums.pop() if on_sums else "Done."

    monkeypatch.setattr(commands, "_USUAL_ROOM", 4)
    release(project)
    project.configure(proposer={"model": "openai/scripted", "api_base": server.url})
    server.script = script

    result = project.json("tasks", "--since", "v1", "--about", "long sums", "--measure", "0")

    assert (result["kept"], result["stopped"], len(differences(result))) == ({"model": 5}, "sources", 5)
    assert "Since v1. Removed: abacus.span" in server.requests[0]["messages"][1]["content"]


@pytest.mark.parametrize("ref", ["v9", "", "--all", "v1:docs"])
def test_a_bad_ref_is_refused_before_anything_is_made(project, ref):
    release(project)
    (project.root / "tasks.jsonl").unlink()
    result = project.cli("tasks", f"--since={ref}")
    assert (result.exit_code, "git knows no commit, branch or tag" in result.stderr) == (2, True)
    assert not (project.root / "tasks.jsonl").exists()


def test_a_ref_from_before_the_package_is_refused(project):
    release(project, package="other")
    assert "v1 has no src/abacus" in project.cli("tasks", "--since", "v1").stderr


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("def f(a, b=1): ...", "def f(a): ...", [("signature", "lost `b`")]),
        ("def f(a, b=1): ...", "def f(a, *, b=1): ...", [("signature", "`b` is now keyword-only")]),
        ("def f(a=1): ...", "def f(a=2): ...", [("signature", "`a` defaults to 2, not 1")]),
        ("def f(a=1): ...", "def f(a, b): ...", [("signature", "needs the new `b`; `a` is now required")]),
        ("def f(a, b): ...", "def f(b, a): ...", [("signature", "takes `b`, `a` in this order")]),
        ("def f(a): ...", "def f(a, b=1): ...", [("extended", "`b`")]),
        ("def f(a): ...", "@deprecated('Use g.')\ndef f(a): ...", [("deprecated", "Use g.")]),
        ("def f(a, b=1): ...", "def f(a, **options): ...", []),
        ("def f(*, a): ...", "def f(a: int): ...", []),
        ("class A:\n def f(self): ...", "", [("removed", "")]),
        ("class A:\n def f(self): ...", "class _B:\n def f(self): ...\nclass A(_B): ...", []),
    ],
)
def test_the_api_is_compared_as_a_caller_meets_it(tmp_path, old, new, found):
    versions = []
    for code in (old, new):
        (tmp_path / "lib.py").write_text(f"from typing_extensions import deprecated\n{code}\n")
        versions.append(read_sdk(tmp_path, ["lib.py"]))
    assert [(finding.kind, finding.detail) for finding in api_findings(*versions)] == found
