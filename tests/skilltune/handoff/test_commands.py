"""Whole commands in real processes, served by workers that use only the command line."""

import json
import re
import signal

import pytest

from skilltune.errors import SkilltuneError
from skilltune.handoff.worker import OVER
from skilltune.sandbox import choose_sandbox
from tests.skilltune.support.authors import author
from tests.skilltune.support.project import copycat, make_tasks
from tests.skilltune.support.scripted import fenced

RESEARCH = """\
with open("project/skills/abacus/SKILL.md.j2", "a") as file:
    file.write("\\nUse total for a sum.\\n")
deliver("Name the sum")"""


def is_an_agents(text):
    return "You solve tasks" in text


def agent_or_proposer(messages):
    if is_an_agents(messages[0]["content"]):
        return copycat(messages).replace("print(", "submit(")
    return "Done." if messages[2:] else fenced(RESEARCH)


def result_of(process):
    stdout, stderr = process.communicate(timeout=200)
    assert process.returncode == 0, stderr
    return json.loads(stdout)


def left_in_queue(project):
    return [path.name for path in (project.root / "runs/handoff").iterdir() if path.name != ".gitignore"]


def test_workers_serve_a_run_to_its_commit_though_one_vanishes_and_the_run_is_stopped(project, workers, launch):
    project.configure(agent={"max_turns": 2}, proposer={"use": "reflect", "model": "handoff"}, budget={"proposals": 1})
    project.set_tasks([task for task in make_tasks(3, 6, 1) if task["id"].startswith("total")])
    run = launch("run")
    vanishing, stopped, *_ = workers.needed(2)
    second_turn = workers.reply(workers.take(vanishing), fenced("print('looking')"))
    assert "Output:\nlooking" in second_turn
    assert project.json("status")["handoff"]["working"] == 1
    assert "waiting for a worker" in project.cli("status").stdout
    assert project.cli("handoff", "drop", vanishing["ticket"]).exit_code == 0
    assert workers.reply(second_turn, fenced("submit(0)")) == OVER

    opening = workers.take(stopped)
    run.send_signal(signal.SIGINT)
    assert "Waiting for a worker to answer as the agent" in run.communicate(timeout=200)[1]
    assert (workers.reply(opening, fenced("submit(0)")), left_in_queue(project)) == (OVER, [])
    assert project.json("handoff") == {"state": "ended", "waiting": 0, "working": 0, "start": []}

    resumed = launch("run", "--resume")
    conversations = workers.serve(agent_or_proposer, resumed)
    result = result_of(resumed)
    assert (result["outcome"], result["usage"]["dollars"]) == ("win", None)
    assert "Use total for a sum." in project.git("show", f"{result['branch']}:skills/abacus/SKILL.md.j2")
    rollouts = project.rollouts(result["run"])
    assert {rollout["status"] for rollout in rollouts} == {"passed", "failed"}
    assert len(conversations) == len(rollouts) + 1  # one was the proposer's, and none went on a probe
    assert (left_in_queue(project), project.git("status", "--porcelain", "runs")) == ([], "")
    hidden = {str(project.root), result["run"], *(each[key] for each in rollouts for key in ("task", "candidate"))}
    assert [word for word in hidden if word in "\n".join(filter(is_an_agents, workers.shown))] == []
    assert str(project.root) not in "\n".join(workers.shown)


def test_two_commands_share_a_workspace_and_a_killed_one_leaves_nothing(project, workers, launch):
    project.configure(agent={"max_turns": 3})
    kept, killed = launch("ask", "The same."), launch("ask", "The same.")
    openings = [workers.take(needed) for needed in workers.needed(2)]
    later = [workers.reply(shown, fenced(f"x = {number}")) for number, shown in enumerate(openings)]
    killed.kill()
    killed.wait()
    answers = [workers.reply(shown, fenced("print('x is', x)")) for shown in later]
    assert answers.count(OVER) == 1
    survivor = 1 - answers.index(OVER)
    assert f"x is {survivor}" in answers[survivor]
    assert workers.reply(answers[survivor], fenced("submit(x)")) == OVER
    assert (result_of(kept)["answer"], left_in_queue(project)) == (survivor, [])


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_neither_the_sandbox_nor_another_user_can_read_the_queue(project, workers, launch, backend):
    try:
        choose_sandbox(backend)
    except SkilltuneError as error:
        pytest.skip(str(error))
    project.configure(sandbox={"read": ["."], "backend": backend})
    asking = launch("ask", "Read what you can.")
    shown = workers.take(*workers.needed())
    [message] = project.root.glob("runs/handoff/*/*/message-1")
    assert (project.root / "runs/handoff").stat().st_mode & 0o077 == 0
    paths = [str(project.root / "skilltune.toml"), str(message)]
    code = f"read = []\nfor path in {paths}:\n  try: read.append(bool(open(path).read()))\n"
    workers.reply(shown, fenced(f"{code}  except OSError: read.append(False)\nsubmit(read)"))
    assert result_of(asking)["answer"] == [True, False]


def test_the_judge_and_the_sandboxs_model_are_handed_off_too(project, workers, launch):
    project.configure(judge={"model": "handoff"}, **{"sandbox.model": {"model": "handoff"}})
    project.set_tasks([{"id": "t", "prompt": "Greet me.", "match": "judge", "rubric": ["It greets."]}])
    calling = """\
import json, os, urllib.request as web
body = json.dumps({"messages": [{"role": "user", "content": "A greeting, please."}]}).encode()
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
reply = web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key))
submit(json.load(reply)["choices"][0]["message"]["content"])"""

    def script(messages):
        if messages[0]["content"].startswith("You grade"):
            return json.dumps({"verdicts": [{"reason": "By its words.", "met": "Ahoy" in messages[-1]["content"]}]})
        return "Ahoy" if messages[0]["role"] == "user" else fenced(calling)

    scoring = launch("eval")
    workers.serve(script, scoring)
    assert result_of(scoring)["score"] == 1


def test_task_authors_are_handed_off_and_each_worker_delivers_many_tasks(project, workers, launch):
    project.set_tasks([])
    drafting = launch("tasks", "--model", "handoff", "--count", "20", "--measure", "0")
    conversations = workers.serve(author, drafting)
    assert (result_of(drafting)["kept"], len(conversations), left_in_queue(project)) == ({"model": 20}, 2, [])


def test_workers_try_the_drafts_and_audit_one_that_always_fails(project, workers, launch):
    def script(messages):
        if is_an_agents(messages[0]["content"]):
            return fenced("submit('no idea')")
        return (
            '{"reason": "It is hard.", "verdict": "fair"}' if "at fault" in messages[0]["content"] else author(messages)
        )

    project.set_tasks([])
    drafting = launch("tasks", "--model", "handoff", "--count", "2", "--measure", "1")
    conversations = workers.serve(script, drafting)
    [tried] = result_of(drafting)["measured"]["tasks"]
    assert (tried["difficulty"], tried["scores"], len(conversations), left_in_queue(project)) == (
        "failed",
        [0, 0],
        4,
        [],
    )


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"budget": {"dollars": 5}}, "budget.dollars: what the hand-off's replies cost is unknown"),
        ({"agent": {"preset": "codex"}}, "agent.model: the hand-off cannot serve an agent program"),
    ],
)
def test_what_cannot_work_is_refused_at_once(project, workers, sections, cause):
    project.configure(**sections)
    project.set_tasks(make_tasks(1, 0, 0))
    refused = project.cli("run", "--explore")
    assert refused.exit_code == 2
    assert re.search(rf"skilltune.toml:\d+: {cause}", refused.stderr)
    assert list(project.root.glob("runs/handoff/*/")) == []
