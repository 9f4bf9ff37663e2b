import os

import pytest

from skilltune.errors import InputError
from skilltune.lint import lint_path
from skilltune.sdk import Sdk
from skilltune.skill import read_start
from skilltune.workspace import open_workspace

CONFIG = '[skill]\npath = "."\n[evals]\ntasks = "tasks.csv"\n'


def workspace(root, text=CONFIG):
    (root / "skilltune.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_workspace(root)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_is_read_however_it_is_saved(tmp_path, encoding):
    saved = f"# Größe\n{CONFIG}".replace("\n", "\r").encode(encoding)
    assert workspace(tmp_path, saved).config == workspace(tmp_path).config


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("[Budgets]", ":5: unknown key 'Budgets'; did you mean 'budget'?"),
        ("[agent]\nmax-turns = 1", ":6: unknown key 'agent.max-turns'; did you mean 'max_turns'?"),
        ("[agent]\ndollars = 1", ":6: unknown key 'agent.dollars'; it belongs in [budget]"),
        ("[agent]\nmodel = []", ":6: agent.model: the list names no model"),
        ("[agent]\nmodel = ['a', 3]", ":6: agent.model: should be a model's name, or a list of names and tables"),
        ("[agent]\nmodel = ['local', 'local:360m']", "is listed 2 times with the same settings"),
        ("[agent]\nmodel = [{ model = 'a', max_turns = 1 }]", "it belongs in [agent]"),
        ("[[agent.model]]\nmodel = 'a'\n[[agent.model]]\nmodel = 'b'\napi_base = 'x'", ":9: agent.model.api_base: "),
        ("[[agent.model]]\nmodel = 'a'\n[[agent.model]]\ntemperature = 1", ":7: 'agent.model.model' is missing"),
        ("[budget]\nusd = 1", "the keys here are rollouts, "),
        ("[sandbox.servise]", "did you mean 'service'?"),
        ("[sandbox.service]\ncomand = 'x'", "did you mean 'command'?"),
        ("a = " + "[" * 60 + "]" * 60, "nested more than 50"),
        ("a = " + "[" * 100_000, "nested more than 50"),
        ("a." * 100_000 + "a = 1", ":5: nested more than 50"),
        ("a = " + "9" * 5000, "too many digits"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_config_gets_its_cause_and_a_suggestion(tmp_path, text, error):
    with pytest.raises(InputError) as caught:
        workspace(tmp_path, CONFIG + text)
    assert error in str(caught.value)


def oversized(path):
    path.touch()
    os.truncate(path, 65 << 20)


@pytest.mark.parametrize(("make", "cause"), [(os.mkfifo, "a pipe"), (os.mkdir, "a folder"), (oversized, "the limit")])
def test_what_cannot_be_a_users_file_is_refused_unread(tmp_path, make, cause):
    make(tmp_path / "tasks.csv")
    with pytest.raises(InputError, match=cause):
        workspace(tmp_path).load_tasks()
    (tmp_path / "inner").mkdir()
    make(tmp_path / "inner/skilltune.toml")
    with pytest.raises(InputError, match=cause):
        open_workspace(tmp_path / "inner")


@pytest.mark.parametrize(
    ("path", "cause"),
    [("task.csv", r"did you mean 'tasks.csv'\?"), ("x" * 300, "too long"), (r"\u0000", "cannot be opened")],
    ids=lambda text: text[:20],
)
def test_a_path_that_leads_nowhere_is_named(tmp_path, path, cause):
    (tmp_path / "tasks.csv").touch()
    with pytest.raises(InputError, match=f":4: evals.tasks: .*{cause}"):
        workspace(tmp_path, CONFIG.replace("tasks.csv", path)).load_tasks()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x" * (3 << 20), "over the limit of 2 MB"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}" + "x" * 99 + "{% endfor %}" * 2, "limit of 2 MB"),
        ("{% if true %}" * 2000 + "{% endif %}" * 2000, "does not render"),
        ("{% for a in [1] %}" * 30 + "{% endfor %}" * 30, "does not render"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "does not render"),
    ],
    ids=lambda text: text[:20],
)
def test_a_skill_past_a_limit_is_bad_input(tmp_path, source, cause):
    (tmp_path / "SKILL.md.j2").write_text(source)
    for read in (lambda: read_start(tmp_path, ".", Sdk(), 2000), lambda: lint_path(tmp_path)):
        with pytest.raises(InputError, match=cause):
            read()
