import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.workspace import Workspace
from tests.skilltune.onboarding.test_first_skill import saying
from tests.skilltune.onboarding.test_starting import lay_out
from tests.skilltune.support.scripted import fenced

PAGE = (Path(__file__).parents[3] / "docs/languages.md").read_text()


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGE)


@pytest.fixture
def folder(project, tmp_path):
    project.root = tmp_path.resolve() / "acme"
    project.root.mkdir()
    return project


def shell(folder, command):
    """What a command prints in an agent's sandbox."""
    environment = CandidateEnvironment(Workspace(folder.root))
    with closing(environment), environment.session(environment.start.candidate) as session:
        return session.run(f"import subprocess\nsubmit(subprocess.getoutput({command!r}))").answer


def test_the_manuals_example_goes_from_init_to_a_committed_win(folder, server):
    def agent(messages):
        if len(messages) < 2:
            return "ready"
        option = "--word" if "--word" in messages[0]["content"] else "-n"
        place, words = re.search(r"word (\d) of: (.*)", messages[1]["content"]).groups()
        command = f"nth {option} {place} {words}".split()
        return f"```python\nimport subprocess\nsubmit(subprocess.check_output({command}, text=True).strip())\n```"

    server.script = agent
    folder.write("bin/nth", *blocks("sh")).chmod(0o755)
    init, *later = [line.split()[2:] for block in blocks("console") for line in block.splitlines()]

    assert "Only the skill will be tuned" in folder.cli(*init).stdout

    config = (folder.root / "skilltune.toml").read_text()
    assert re.search(r"`(programs = .*?)`", PAGE)[1] in config
    assert "--model" in folder.cli("tasks").stderr
    model = f'model = "openai/scripted"\napi_base = "{server.url}"\nmax_turns = 1'
    folder.write("skilltune.toml", config.replace('model = "local"', model).replace("proposals = 60", "proposals = 3"))
    splits = ["train"] * 8 + ["val"] * 8 + ["test"] * 4
    lines = (blocks("json")[0].replace("word-1", f"word-{n}").replace("green", f"green{n}") for n in range(20))
    tasks = (json.loads(line) | {"split": split} for line, split in zip(lines, splits, strict=True))
    folder.write("evals/tasks.jsonl", "".join(f"{json.dumps(task)}\n" for task in tasks))
    folder.commit()

    _, run, _, rendered = (folder.json(*command) for command in later)

    assert run["outcome"] == "win"
    assert folder.git("diff", "--name-only", "HEAD", run["branch"]).split() == ["skills/nth/SKILL.md.j2"]
    assert "nth --word" in rendered["skill"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_node_package_can_be_run_and_imported_and_nothing_else_is_shown(folder):
    manifest = {"name": "@co/acme", "description": "Doubles", "main": "lib/i.js", "bin": {"twice": "cli.js"}}
    files = {
        "package.json": json.dumps(manifest),
        "lib/i.js": "exports.twice = n => 2 * n",
        "cli.js": "console.log(require('./lib/i.js').twice(process.argv[2]))",
        "README.md": "```sh\nnpm install @co/acme\n```\n\n```sh\ntwice 21\n```\n",
        "credentials.json": "{}",
        "gyp/helper/__init__.py": "",
    }
    lay_out(folder.root, files)

    new = folder.json("init")

    assert (new["language"], new["programs"], len(new["notes"])) == ("JavaScript", ["twice", "node"], 1)
    assert "twice 21" in folder.json("render")["skill"]
    imported = """node --input-type=module -e 'import a from "@co/acme"; console.log(a.twice(5))'"""
    peek = "cat node_modules/@co/acme/credentials.json node_modules/@co/acme/skills/*/* 2>/dev/null"
    assert shell(folder, f"twice 2; {imported}; {peek}") == "4\n10"


@pytest.mark.parametrize(
    ("files", "built"),
    [
        (
            {"Cargo.toml": '[package]\nname = "zap"\ndescription.workspace = true', "src/main.rs": ""},
            "target/release/zap",
        ),
        ({"go.mod": "module example.com/zap/v2\n", "main.go": "package main\n"}, "zap"),
        ({"go.mod": "module example.com/z\n", "cmd/zap/a.go": "package main\n"}, "zap"),
    ],
)
def test_a_program_that_is_not_built_yet_is_named_and_works_once_it_is(folder, files, built):
    lay_out(folder.root, files)
    assert f"./{built}; build" in folder.json("init")["notes"][0]
    folder.write(built, '#!/bin/sh\necho "$1"\n').chmod(0o755)
    assert shell(folder, "zap 'a b'") == "a b"


def test_a_model_writes_tasks_for_a_program(folder, server):
    solution = "import subprocess\nprint(subprocess.getoutput('nth --word 2 red green').upper())"
    draft = f"draft('words.shout', prompt='With nth, shout the second word of: red green', solution={solution!r})"
    replies = ["plan({'words': 'Words.'})", draft, "deliver('words.shout')"]
    server.script = saying(*map(fenced, replies))
    folder.write("bin/nth", *blocks("sh")).chmod(0o755)
    folder.json("init")
    config = folder.root / "skilltune.toml"
    config.write_text(config.read_text().replace("[proposer]", f'[proposer]\napi_base = "{server.url}"'))

    folder.json("tasks", "--model", "openai/scripted", "--count", "1")

    assert "On the PATH: nth." in server.requests[0]["messages"][1]["content"]
    assert json.loads((folder.root / "evals/tasks.jsonl").read_text())["expected"] == "GREEN"


def test_a_named_program_may_need_an_interpreter_and_cannot_read_the_skill(folder):
    folder.write("my tools/hi.sh", "echo hi\n")
    assert folder.json("init", "--program", "sh 'my tools/hi.sh'")["skill"] == "skills/hi"
    config = folder.root / "skilltune.toml"
    config.write_text(config.read_text().replace("read = []", 'read = ["."]'))
    assert shell(folder, f"hi; cat {folder.root}/skills/hi/SKILL.md.j2 2>/dev/null") == "hi"


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({}, [], "--program"),
        ({}, ["--program", "no-such-thing"], "no such program"),
        ({}, ["--program", ""], "not a command"),
        ({"package.json": "{"}, [], "package.json: cannot be read"),
        ({"package.json": "[]"}, [], "package.json: cannot be read"),
        ({"package.json": '{"name": "../../x"}'}, [], "plain relative name"),
        ({"Cargo.toml": "[[bin]]"}, [], "Cargo.toml: cannot be read"),
        ({"go.mod": "go 1.22"}, [], "names no module"),
    ],
)
def test_bad_input_writes_nothing(folder, files, options, said):
    lay_out(folder.root, files)
    refused = folder.cli("init", *options)
    assert (refused.exit_code, [file.name for file in folder.root.iterdir()]) == (2, list(files))
    assert said in refused.stderr


@pytest.mark.parametrize(
    ("sandbox", "said"),
    [
        ({"programs": {"a/b": "sh"}}, "not a path"),
        ({"programs": {"a": "absent-program"}}, "sandbox.programs.a: no such program"),
        ({"links": {"/a": "src"}}, "plain relative name"),
        ({"links": {"a": "src"}}, "add it to sandbox.read"),
    ],
)
def test_a_wrong_setting_is_named(project, sandbox, said):
    project.configure(sandbox=sandbox)
    refused = project.cli("tasks", "--check")
    assert (refused.exit_code, said in refused.stderr) == (2, True)
