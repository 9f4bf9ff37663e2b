"""Stores what a release leaves on a user's disk, and what it prints about that, in the folder COMMIT beside this file.

    git archive --prefix=release/ COMMIT | tar -x -C /tmp
    PYTHONPATH=/tmp/release/optimizer:/tmp/release/sdk_variants python -m tests.released.make COMMIT

The environment needs that release's dependencies. Each function in `WORKSPACES` gives a folder with:

- repository.bundle: every branch and tag;
- files.tar.gz: `project/runs`, and the `pack` or the `index` if it has one;
- printed.jsonl: the arguments and the JSON of each command that reads them.

A folder that exists is left alone, so delete the one that a failure left. Copy names.toml from the last release, and
add the names that the manual has gained.
"""

import getpass
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import siftkit
from tests.released.scripted import embed, model
from tests.skilltune.support.project import SKILL, Project, make_tasks
from tests.skilltune.support.server import Server

NEUTRAL = Path("/tmp/workspace")  # paths are stored, and none may be a maintainer's own
SKILL_FILE = "skills/abacus/SKILL.md.j2"
CURED = SKILL + "\nUse total. Use spread.\n"
TASKS = make_tasks(train=3, val=4, test=2)
PRICE = {"prompt": 3, "reply": 15}


def tuned(project, server):
    """An eval, a win with edits to the skill and a docstring, its pack, a `try`, and an eval against a ref."""
    project.write("skills/abacus/references/notes.md", "Lists are never changed.\n")
    project.commit().json("eval", "--split", "train")
    win = project.json("run", "--seed", "1")
    project.json("publish", "--out", "../pack", "--owner", "Abacus makers")
    project.write(SKILL_FILE, CURED)
    project.json("try", "-m", "Name both functions")
    project.write(SKILL_FILE, SKILL)
    project.json("eval", "--split", "val", "--ref", win["branch"], "--against", "main")


def killed_in_search(project, server):
    run_until(project.commit(), server, signal.SIGKILL, lambda skill, task: "Use spread" in skill)


def interrupted_in_search(project, server):
    run_until(project.commit(), server, signal.SIGINT, lambda skill, task: "Use spread" in skill)


def killed_in_gate(project, server):
    run_until(project.commit(), server, signal.SIGKILL, lambda skill, task: task["split"] == "val", calls=6)


def interrupted_in_test(project, server):
    run_until(project.commit(), server, signal.SIGINT, lambda skill, task: task["split"] == "test", calls=4)


def killed_in_try(project, server):
    project.commit().write(SKILL_FILE, CURED)
    run_until(project, server, signal.SIGKILL, lambda skill, task: True, calls=6, command="try")
    project.write(SKILL_FILE, SKILL)


def not_borne_out(project, server):
    """A `try` that fails the gate, and one that passes it and gains nothing on the sealed tasks."""
    project.set_tasks(
        [task | {"solution": None, "expected": -1} if task["split"] == "test" else task for task in TASKS]
    )
    project.commit()
    for skill in (SKILL + "\nTake care with lists.\n", CURED):
        project.write(SKILL_FILE, skill)
        project.json("try")
    project.write(SKILL_FILE, SKILL)


def cut(project, server):
    over_the_cap(project).json("run")


def killed_in_cut(project, server):
    run_until(over_the_cap(project), server, signal.SIGKILL, lambda skill, task: True, calls=9)


def signatures(project, server):
    project.configure(sdk={"tune": ["docstrings", "signatures"]}, proposer={"use": ["errors"]})
    project.commit().json("run")


def killed_in_signatures(project, server):
    """It has replayed two changes to the API, and is measuring them."""
    project.configure(sdk={"tune": ["docstrings", "signatures"]}, proposer={"use": ["errors"]})
    run_until(project.commit(), server, signal.SIGKILL, lambda skill, task: task["split"] == "train", calls=9)


def every_change(project, server):
    """A run that was offered each action of a proposer's reply."""
    actions = [
        {"action": "rewrite", "target": "B2", "text": "A library for arithmetic on lists. It is small."},
        {"action": "drop", "target": "B6", "text": ""},
        {"action": "alias", "target": "abacus.total", "text": "sum_up"},
        {"action": "rename", "target": "abacus.spread", "text": "span"},
        {"action": "alias_keyword", "target": "abacus.total", "parameter": "values", "text": "items"},
        {"action": "rename_keyword", "target": "abacus.total", "parameter": "values", "text": "terms"},
        {"action": "export", "target": "abacus.total", "text": "abacus.more"},
        {"action": "one_or_many", "target": "abacus.total", "parameter": "values", "text": "many"},
        {"action": "default", "target": "abacus.total", "parameter": "values", "text": "()"},
        {"action": "annotate", "target": "abacus.total", "parameter": "return", "text": "int"},
        {"action": "point_to", "target": "abacus.total", "text": "abacus.add"},
        {"action": "add", "target": "B2", "text": "Use total. Use spread."},
    ]
    replies = iter(json.dumps({"reason": f"Try {each['action']}", "edits": [each]}) for each in actions)
    server.script = lambda messages: next(replies, "") if "You improve" in messages[0]["content"] else model(messages)
    project.write("src/abacus/more.py", '"""More."""\n')
    project.configure(sdk={"tune": ["docstrings", "signatures"]}, budget={"proposals": len(actions)})
    project.commit().json("run", "--explore")


def explored(project, server):
    """An unconfirmed run with two models, triggering, a judge and worked examples."""
    judged = {"id": "why", "prompt": "What is a spread?", "rubric": ["Says highest", "Says median"], "split": "train"}
    project.set_tasks([*make_tasks(4, 1, 1), judged])
    project.configure(
        agent={"model": ["openai/one", "openai/other"]},
        judge={"model": "openai/judge", "api_base": server.url},
        triggering={"off_topic": 3},
        proposer={"use": ["reflect", "examples", "trim"]},
        budget={"proposals": 10},
    )
    project.commit().json("run", "--explore")


WORKSPACES = [
    tuned,
    killed_in_search,
    interrupted_in_search,
    killed_in_gate,
    interrupted_in_test,
    killed_in_try,
    not_borne_out,
    cut,
    killed_in_cut,
    signatures,
    killed_in_signatures,
    every_change,
    explored,
]


def over_the_cap(project):
    sections = "".join(f"\n## Aside {number}\n\n{'Beads slide on rods in a frame. ' * 8}\n" for number in range(4))
    project.write(SKILL_FILE, CURED + sections)
    project.configure(skill={"max_tokens": 260}, budget={"proposals": 1})
    return project.commit()


def run_until(project, server, by, is_awaited, calls=2, command="run"):
    """Runs in another process, which gets the signal during the last of that many awaited calls of the agent."""
    tasks = {task["prompt"]: task for task in TASKS}

    def script(messages):
        nonlocal calls
        task = tasks.get(messages[-1]["content"])
        if task and is_awaited(messages[0]["content"], task) and not (calls := calls - 1):
            process.send_signal(by)
        return model(messages)

    server.script = script
    process = subprocess.Popen([sys.executable, "-m", "skilltune", command, "--seed", "1"], cwd=project.root)
    assert process.wait() != 0


def readings(project):
    """The arguments of every command that reads a run; of rollouts, the first of each sort."""
    for folder in sorted((project.root / "runs").glob("*/run.db")):
        run, rollouts = folder.parent.name, project.rollouts(folder.parent.name)
        sorts = {(row["phase"], row["status"]): f"r{row['id']}" for row in reversed(rollouts)}
        yield from (["show", name, run] for name in (*sorts.values(), rollouts[0]["task"], rollouts[-1]["task"]))
        if rollouts[0]["phase"] != "eval":
            yield from (["status", run], ["diff", run], ["show", run], ["report", run, "--out", "-"])
            yield from (["show", edit["id"], run] for edit in project.json("show", run)["edits"])
            yield ["apply", run, "--dry-run"]
    yield from (["status"], ["diff"], ["show"])


def pack_up(archive, *paths):
    """Leaves out the owner of every file, also in a run's start.tar, and refuses a path of this machine."""

    def ownerless(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    for start in NEUTRAL.glob("project/runs/*/start.tar"):
        with tarfile.open(fileobj=io.BytesIO(start.read_bytes())) as old, tarfile.open(start, "w") as new:
            for member in old:
                new.addfile(ownerless(member), old.extractfile(member))
    own = [sys.prefix, str(Path.cwd()), f"{Path.home()}/", f"{getpass.getuser()}@"]
    for file in filter(Path.is_file, NEUTRAL.rglob("*")):
        assert ".git" in file.parts or not [text for text in own if text.encode() in file.read_bytes()], file
    with tarfile.open(archive, "w:gz") as tar:
        for path in filter(Path.exists, paths):
            tar.add(path, path.relative_to(NEUTRAL), filter=ownerless)


def store_workspace(make, folder):
    with closing(Server()) as server:
        server.script = model
        project = Project(NEUTRAL / "project", server.url)
        project.set_tasks(TASKS)
        project.configure(
            sdk={"tests": "tests"},
            agent={"concurrency": 1, "temperature": 0, "price": PRICE},
            proposer={"use": ["reflect"], "model": "openai/proposer", "api_base": server.url, "price": PRICE},
            budget={"proposals": 6},
        )
        make(project, server)
    project.git("bundle", "create", "-q", folder / "repository.bundle", "--all")
    # Before any reading, which would fold a killed run's write-ahead log into its database.
    pack_up(folder / "files.tar.gz", project.root / "runs", NEUTRAL / "pack")
    lines = [{"arguments": each, "json": project.json(*each)} for each in readings(project)]
    (folder / "printed.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def store_index(folder):
    documents = [
        {"url": "https://a.example/1", "text": "parsers crash", "date": "2024-01-01", "meta": {"stars": [1, 2.5]}},
        {"url": "https://b.example/2", "text": "a parser of menus", "title": "Café", "source": "vendor"},
        {"url": "https://b.example/3", "text": "unusual output"},
    ]
    index = siftkit.Index(documents, path=NEUTRAL / "index", stem="english", embed=embed)
    pack_up(folder / "files.tar.gz", NEUTRAL / "index")
    searches = [{}, {"site": "b.example"}, {"source": "vendor"}, {"year": 2024}, {"mode": "dense"}, {"mode": "hybrid"}]
    lines = [{"arguments": each, "json": siftkit.retrieve("parser", index=index, **each)} for each in searches]
    (folder / "printed.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def main(commit):
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "TZ": "UTC"}
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    for make in [*WORKSPACES, None]:
        folder = Path(__file__).resolve().with_name(commit) / (make.__name__ if make else "index")
        if not folder.exists():
            folder.mkdir(parents=True)
            NEUTRAL.mkdir()
            store_workspace(make, folder) if make else store_index(folder)
            shutil.rmtree(NEUTRAL)


if __name__ == "__main__":
    main(*sys.argv[1:])
