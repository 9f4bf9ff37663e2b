"""One conversation at a time, between the model in this process and a worker's real commands."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from skilltune.errors import SkilltuneError, StoppedError
from skilltune.execution.handoff import handing_off
from skilltune.execution.meter import Meter
from skilltune.handoff.worker import OVER
from skilltune.models import ConversationMark, Hints, Message, count_tokens
from skilltune.models.handoff import LONGEST_SILENCE, MOST_WORKERS, WorkerGoneError
from skilltune.rollout import Job
from skilltune.run.suite import Suite
from skilltune.tasks import Task
from skilltune.workspace import Budget, Workspace
from tests.skilltune.support.rollouts import run_jobs, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced
from tests.skilltune.support.workers import messages_in, next_command


class Caller:
    """Calls the model on other threads, within one conversation."""

    def __init__(self, model_for, pool):
        self.meter, self.mark, self._pool = Meter(Budget()), ConversationMark(), pool
        self.model = self.meter.watch(model_for("agent"))

    def ask(self, *texts):
        roles = ["user", "assistant"] * len(texts)
        messages = [Message(role=role, content=text) for role, text in zip(roles, texts, strict=False)]
        return self._pool.submit(self.model.complete, messages, Hints(conversation=self.mark))


@pytest.fixture
def caller(project, workers, skipped_time):
    with ExitStack() as held:
        model_for = held.enter_context(handing_off(Workspace(project.root), lambda text: None))
        caller = Caller(model_for, held.enter_context(ThreadPoolExecutor()))
        yield caller
        caller.meter.stop("the test is over")
        skipped_time.skipped += 10


def test_a_reply_is_exact_text_and_the_worker_is_shown_only_what_is_new(caller, workers):
    first = caller.ask("One \x1b[1m é.")
    opening = workers.take(*workers.needed())
    assert messages_in(opening) == [{"role": "user", "content": "One \x1b[1m é."}]
    text = "  $HOME `ls` 'é' \\n\r\n\n"
    (workers.folder / "reply.txt").write_bytes(text.encode())
    not_ready = workers.shell(f"{next_command(opening)} reply.txt --seconds 0")
    assert (first.result().text, "not ready" in not_ready) == (text, True)
    usage = first.result().usage
    assert (usage.prompt_tokens, usage.reply_tokens) == (count_tokens("One \x1b[1m é."), count_tokens(text))

    second = caller.ask("One.", text, "Two.")
    shown = workers.shell(next_command(not_ready))
    assert messages_in(shown) == [{"role": "user", "content": "Two."}]
    second.add_done_callback(lambda _: caller.mark.close())
    assert workers.reply(shown, "Done.") == OVER


def test_a_long_message_comes_whole_in_pages(caller, workers):
    text = "".join(f"line {number}\n" for number in range(4000)) + "x" * 30_000
    caller.ask(text)
    pages = [workers.take(*workers.needed())]
    while " handoff read " in next_command(pages[-1]):
        pages.append(workers.shell(next_command(pages[-1])))
    assert len(pages) == 4
    assert max(map(len, pages)) < 25_000
    assert "".join(page.split("] ===\n")[1].rpartition("\n=== end")[0] for page in pages).replace("\n", "") == (
        text.replace("\n", "")
    )


def test_a_ticket_serves_one_worker_and_one_conversation(caller, workers):
    first = caller.ask("One.")
    [needed] = workers.needed()
    opening = workers.take(needed)
    assert workers.take(needed) == opening  # its output may have been lost
    assert "the reply is empty" in workers.reply(opening, " ")
    assert "there is no message 2" in workers.reply(opening.replace(" 1 <<", " 2 <<"), "Early.")
    miscopied = needed["ticket"][:-1] + ("1" if needed["ticket"].endswith("0") else "0")
    assert "is not a ticket" in workers.reply(opening.replace(needed["ticket"], miscopied), "Lost.")
    workers.reply(opening, "Mine.", "--seconds 0")
    assert first.result().text == "Mine.\n"

    second = caller.ask("One.", "Mine.", "Two.")
    assert "Two." in workers.reply(opening, "Mine.")  # sent again, as after a timeout
    assert "has another reply already" in workers.reply(opening, "Another's.")
    assert "has a worker already" in workers.take(needed)
    assert not second.done()
    caller.mark.close()
    assert isinstance(second.exception(), WorkerGoneError)
    caller.ask("A new one.")
    workers.needed()
    assert workers.take(needed) == OVER


def test_a_prompt_is_given_out_once_and_again_if_no_worker_comes(caller, workers, project):
    caller.ask("One.")
    [needed] = workers.needed()
    assert project.json("handoff") == {"state": "running", "waiting": 1, "working": 0, "start": []}
    os.utime(*project.root.glob("runs/handoff/*/*/offered"), (1, 1))
    assert needed["prompt"] in project.cli("handoff").stdout


def test_the_wait_for_a_worker_has_no_end_and_is_not_the_agents_time(caller, workers, skipped_time):
    asked = caller.ask("One.")
    [needed] = workers.needed()
    skipped_time.skipped += 100 * LONGEST_SILENCE
    workers.reply(workers.take(needed), "Here.", "--seconds 0")
    assert asked.result().usage.waited >= 100 * LONGEST_SILENCE


def test_a_stop_ends_the_wait(caller, workers):
    asked = caller.ask("One.")
    workers.needed()
    caller.meter.stop("interrupted")
    assert isinstance(asked.exception(), StoppedError)


def test_a_worker_that_is_silent_before_its_first_reply_is_replaced(caller, workers, project, skipped_time):
    asked = caller.ask("One.")
    opening, fresh = workers.take(*workers.needed()), []
    while not fresh:
        skipped_time.skipped += LONGEST_SILENCE
        fresh = project.json("handoff", "--wait", "--seconds", "1")["start"]
    assert workers.reply(opening, "Late.") == OVER
    workers.reply(workers.take(*fresh), "Fresh.", "--seconds 0")
    assert asked.result().text == "Fresh.\n"


def test_workers_that_leave_are_never_a_fault_and_stop_the_command_at_last(environment):
    job, gone = Job(environment.start.candidate, Task(id="t", prompt="Three?", expected=3)), WorkerGoneError("left")
    model = ScriptedModel(*[gone] * (MOST_WORKERS - 1), fenced("submit(3)"))
    assert [rollout.score for rollout in run_jobs(runner_of(environment, model), [job])] == [1]
    with pytest.raises(SkilltuneError, match="workers in turn left"):
        run_jobs(runner_of(environment, ScriptedModel(gone)), [job])


def test_the_agent_counts_as_noisy_and_the_evidence_names_the_roles(project, workers):
    project.configure(agent={"temperature": 0}, proposer={"model": "handoff"})
    workspace = Workspace(project.root)
    assert Suite(workspace).is_noisy
    assert "for the agent and the proposer came through the hand-off" in workspace.config.handoff_note
