import subprocess
import sys
import tomllib

import pytest

from tests.skilltune.onboarding.test_starting import library  # noqa: F401
from tests.skilltune.support.private import EMAIL
from tests.skilltune.support.server import failure
from tests.skilltune.support.workers import Workers

# ruff: noqa: F811 (the imported fixture)

DESCRIPTION = "Sums lists: exactly. Use when adding up numbers."
RECIPE = "```python\nimport abacus\nprint(abacus.total([20, 22]), '{{ 7 * 7 }}')\n```"
BODY = f'# abacus\n\n{RECIPE}\n\n## API\n\n{{{{ api("abacus.spread") }}}}'
INIT = ("init", "--model", "openai/scripted")


def delivery(body=BODY, description=DESCRIPTION, **others):
    return f"```python\ndeliver({description!r}, {body!r}, **{others!r})\n```"


def saying(*replies):
    return lambda messages: (*replies, "Done.", "Done.")[len(messages) // 2 - 1]


@pytest.fixture(autouse=True)
def _provider(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "scripted")


def told(server):
    return [message["content"] for message in server.requests[-1]["messages"][3::2]]


def models(library):
    config = tomllib.loads((library.root / "skilltune.toml").read_text())
    return config["agent"]["model"], config["proposer"]["model"]


def test_the_model_reads_the_library_and_its_skill_is_written(library, server):
    look = "```python\nprint(open('documents/README.md').read(), open('project/src/abacus/__init__.py').read())\n```"
    body = f"{BODY}\n\nSee [more](references/more.md)."
    more = "```sh\necho $((6 * 9))\n```\n\n```awk\nBEGIN { print 8 * 8 }\n```\n\n```text\nnot code\n```"
    server.script = saying(look, delivery(body, references={"more.md": more}, run_with={"awk": "awk -f snippet.awk"}))

    new = library.json(*INIT)

    read, accepted = told(server)
    assert ("pip install abacus" in read, "max(values)" in read) == (True, True)
    assert [each for each in ("'42 {{ 7 * 7 }}\\n'", "'54\\n'", "'64\\n'") if each not in accepted] == []
    assert (new["written"]["snippets"], models(library)) == (3, ("openai/scripted",) * 2)
    linted, rendered = library.json("lint"), library.json("render")
    assert (linted["problems"], linted["description"]) == ([], DESCRIPTION)
    assert (RECIPE in rendered["skill"], "Highest minus lowest" in rendered["skill"]) == (True, True)
    assert {"references/more.md", "references/api/index.md"} < set(rendered["files"])


def test_each_fault_is_sent_back_and_an_accepted_skill_outlasts_a_worse_one(library, server):
    faults = {
        "ZeroDivisionError": delivery("```python\n1 / 0\n```"),
        "'submit' is not defined": delivery("```python\nsubmit(1)\n```"),
        "exit status 1": delivery("```sh\nfalse\ntrue\n```"),
        "name its language": delivery(f"{BODY}\n\n```\nabacus.total([1])\n```"),
        "no recipe": delivery("Just words."),
        "over the cap": delivery(BODY + "\n\nMore words." * 1000),
        "abacus.average": delivery(f"{BODY}\n\nCall `abacus.average([1])`."),
        "does not render": delivery(BODY.replace("spread", "nope")),
        "description": delivery(description=""),
        "e-mail": delivery(f"{BODY}\n\nAsk {EMAIL}."),
        "plain name": delivery(references={"../../x.md": "x"}),
        "does not link": delivery(references={"x.md": "x"}),
    }
    server.script = saying(delivery(), *faults.values())

    library.json(*INIT)

    answers = zip(faults, told(server)[1:], strict=True)
    assert [(fault, said) for fault, said in answers if not ("Refused" in said and fault in said)] == []
    assert RECIPE in library.json("render")["skill"]


@pytest.mark.parametrize("script", [saying(), lambda _: failure(401)])
def test_a_model_that_fails_leaves_the_plain_workspace_and_another_can_go_on(library, server, script):
    server.script = script

    failed = library.cli("init", "--model", "openai/broken")

    assert (failed.exit_code, "The workspace is kept" in failed.stderr) == (1, True)
    assert "Quick start" in library.json("render")["skill"]
    server.script = saying(delivery())
    library.json(*INIT)
    assert (RECIPE in library.json("render")["skill"], models(library)) == (True, ("openai/scripted",) * 2)
    assert "so it was kept" in library.cli(*INIT).stderr


def test_a_delivery_outlasts_a_later_failure(library, server):
    server.script = lambda messages: failure(401) if messages[2:] else delivery()
    assert library.json(*INIT)["written"]["snippets"] == 1


def test_what_the_user_writes_meanwhile_is_kept(library, server):
    def script(messages):
        library.write("skills/abacus/SKILL.md.j2", "Mine")
        return saying(delivery())(messages)

    server.script = script
    assert library.cli(*INIT).exit_code == 1
    assert (library.root / "skills/abacus/SKILL.md.j2").read_text() == "Mine"
    assert "[20, 22]" in next(library.root.glob("runs/first-skill-*/SKILL.md.j2")).read_text()


def test_a_librarys_own_skill_is_kept(library, server):
    library.write("abacus/SKILL.md", "---\nname: abacus\ndescription: Mine.\n---\n\nMine.\n")
    new = library.json(*INIT)
    assert (new["skill"], new["written"], server.requests) == ("abacus", None, [])


def test_the_hand_off_can_be_interrupted_and_then_write_the_skill(library, tmp_path):
    def start():
        command = [sys.executable, "-m", "skilltune", "init", "--model", "handoff"]
        process = subprocess.Popen(command, cwd=library.root, stderr=subprocess.PIPE, text=True)
        next(line for line in process.stderr if "write the skill" in line)
        return process

    workers = Workers(library, tmp_path)
    with start() as process:
        workers.needed()
        process.terminate()
        assert "The workspace is kept" in process.stderr.read()
    assert library.json("lint")["passed"]

    with start() as process:
        workers.serve(saying(delivery()), process)

    assert (process.returncode, models(library)) == (0, ("handoff", "handoff"))
    assert RECIPE in library.json("render")["skill"]
