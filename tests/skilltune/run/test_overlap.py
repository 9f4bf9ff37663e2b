"""A real run with several trials under way."""

import json
import re
import time
from contextlib import closing

from skilltune.store import RunStore
from tests.skilltune.run.test_resume import unchecked
from tests.skilltune.support.forked_cli import ForkedCli, Stop
from tests.skilltune.support.project import Project, copycat, make_tasks


def script(messages):
    if not messages[0]["content"].startswith("You improve"):
        return copycat(messages)
    cure = "Use total." if re.search(r"Task: Add", messages[1]["content"]) else "Use spread."
    return json.dumps({"reason": cure, "edits": [{"action": "add", "target": "B1", "text": cure}]})


def make_forked(folder):
    project = Project(folder.resolve(), "http://127.0.0.1:9/v1")
    project.set_tasks([task | {"solution": None} for task in make_tasks(train=4, val=1, test=1)])
    project.configure(
        sdk={"tune": []},
        agent={"concurrency": 12},
        proposer={"use": ["reflect"], "model": "openai/scripted", "max_turns": 1},
        budget={"proposals": 2},
    )
    return ForkedCli(project.commit(), script)


def verdicts(forked, result):
    record = forked.project.root / "runs" / result["run"]
    with closing(RunStore(record)) as store:
        return store.proposals.all()


def test_it_takes_the_same_course_when_it_is_killed_and_resumed_at_another_concurrency(tmp_path):
    alone, killed = make_forked(tmp_path / "alone"), make_forked(tmp_path / "killed")
    expected = verdicts(alone, alone.json("run", "--explore", prepare=unchecked))
    # The second was proposed before the first had survived.
    assert [(verdict.outcome, verdict.base) for verdict in expected] == [("survived", ())] * 2

    killed.run("run", "--explore", stop=Stop("after rollout screen", 3), prepare=unchecked)
    killed.project.configure(agent={"concurrency": 2})
    assert verdicts(killed, killed.json("run", "--resume", prepare=unchecked)) == expected
    assert killed.count("proposal") == 2


def test_a_proposal_that_waited_behind_a_slow_one_is_not_paid_for_again(tmp_path):
    forked, arrivals = make_forked(tmp_path / "project"), []

    def one_hangs(messages):
        if messages[0]["content"].startswith("You improve"):
            arrivals.append(messages)
            time.sleep(60 if arrivals[0] is messages else 0)
        return script(messages)

    forked.script = one_hangs
    forked.run("run", "--explore", stop=Stop("after put early"), prepare=unchecked)
    forked.script = script
    assert forked.json("run", "--resume", prepare=unchecked)["proposals"] == 2
    assert forked.count("proposal") == 3


def test_trials_whose_last_rollouts_were_lost_to_a_kill_are_judged_on_the_rest(tmp_path):
    forked = make_forked(tmp_path / "project")
    forked.project.configure(budget={"rollouts": 20})
    forked.script = lambda messages: time.sleep(60) if forked.count("call") > 16 else script(messages)
    forked.run("run", "--explore", stop=Stop("call", 19), prepare=unchecked)
    forked.script = script
    result = forked.json("run", "--resume", prepare=unchecked)
    assert (result["rollouts"], len(result["edits"])) == (20, 2)
