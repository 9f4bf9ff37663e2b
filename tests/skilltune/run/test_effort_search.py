"""A whole run on an agent that always passes, and wastes a turn."""

import re

from benchmarks.kills import stored_trials
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.server import completion


def stumbler(messages):
    """Guesses a name that the SDK lacks unless the skill has put it right, and recovers from the error."""
    if len(messages) < 2:
        return "ready"
    skill, prompt = messages[0]["content"], messages[1]["content"]
    kind = "total" if prompt.startswith("Add") else "spread"
    knows = len(messages) > 2 or f"abacus.{kind}([" in skill or f"use `abacus.{kind}`" in skill
    values = re.search(r"\[.*\]", prompt)[0]
    return f"```python\nimport abacus\nsubmit(abacus.{kind if knows else f'get_{kind}'}({values}))\n```"


def billed(messages):
    """By length, so that the skill's own tokens count against an edit."""
    prompt, reply = sum(len(message["content"]) for message in messages) // 4, stumbler(messages)
    return 200, completion(reply) | {"usage": {"prompt_tokens": prompt, "completion_tokens": len(reply) // 4}}


def test_an_agent_that_always_passes_after_one_wrong_call_gets_a_committed_saving(project, server):
    server.script = billed
    project.set_tasks([task | {"solution": None} for task in make_tasks(6, 6, 3)])
    project.configure(agent={"max_turns": None}, proposer=None, budget={"proposals": None, "rollouts": 130})

    result = project.json("run")

    assert (result["outcome"], result["claim"]) == ("win", "effort")
    assert (result["test"]["before"], result["test"]["after"]) == (1, 1)
    assert [result["test"]["effort"]["turns"][side] for side in ("before", "after")] == [2, 1]
    assert all(edit["saving"]["mean"] > 0.1 for edit in result["edits"])
    assert project.git("diff", "--name-only", "main", result["branch"])
    first, *_, finalist = stored_trials(project.root / "runs" / result["run"])
    assert finalist.values[1] < 0.8 < first.values[1] == 1
