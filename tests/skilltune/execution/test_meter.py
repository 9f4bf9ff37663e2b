import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from skilltune.errors import BudgetSpentError, InfrastructureError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.models import NO_HINTS, PreparedCall, ProviderError, Reply, Usage
from skilltune.workspace import Budget
from tests.skilltune.support.scripted import ScriptedModel


def costing(tokens):
    return Usage(prompt_tokens=tokens, dollars=tokens / 1000)


def roll_out(meter):
    with meter.rollout():
        pass


class Quoted:
    """Each call may cost 100 tokens, and does cost what `answer` returns."""

    def __init__(self, answer):
        self._answer = answer

    def prepare(self, messages, hints=NO_HINTS):
        return PreparedCall(
            costing(1), costing(100), lambda hints: Reply(text="ok", usage=costing(self._answer(hints)))
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("budget", [Budget(tokens=3000), Budget(dollars=3)])
def test_no_mix_of_calls_and_faults_crosses_a_limit_and_little_is_left(budget, seed):
    rng, billed, meter = random.Random(seed), [], Meter(budget)

    def answer(hints):
        billed.append(tokens := rng.choice([1, 5, 5, 30, 100]))
        time.sleep(0.001)
        assert meter.at_most().tokens <= 3000
        if rng.random() < 0.2:
            raise ProviderError("lost", billed=costing(tokens))
        return tokens

    def spend(model):
        with suppress(BudgetSpentError):
            while True:
                with suppress(InfrastructureError):
                    model.complete([])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, [meter.watch(Quoted(answer)), meter.watch(Quoted(answer))] * 4))
    assert 2900 <= meter.usage.tokens == sum(billed) <= 3000


def test_a_call_waits_for_what_is_held_for_another():
    meter, entered, release = Meter(Budget(tokens=150)), threading.Semaphore(0), threading.Event()
    model = meter.watch(Quoted(lambda hints: entered.release() or release.wait() * 10))
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(model.complete, []) for _ in range(2)]
        seen = (entered.acquire(timeout=20), entered.acquire(timeout=0.05), meter.at_most().tokens)
        release.set()
    assert (seen, [call.result().text for call in calls]) == ((True, False, 100), ["ok", "ok"])


def test_a_call_is_written_down_before_it_is_made():
    meter, written = Meter(Budget()), []
    meter.before_call = lambda: written.append(meter.at_most().tokens)
    model = meter.watch(Quoted(lambda hints: 10))
    model.complete([])
    model.complete([])
    assert (written, meter.at_most().tokens) == ([100, 110], 20)


def test_an_interrupted_call_is_counted_in_full():
    def interrupt(hints):
        raise KeyboardInterrupt

    meter = Meter(Budget())
    with pytest.raises(KeyboardInterrupt):
        meter.watch(Quoted(interrupt)).complete([])
    assert meter.usage == costing(100)


def test_a_model_that_broke_its_quote_is_not_believed_again():
    model = Meter(Budget(tokens=700)).watch(Quoted(lambda hints: 400))
    model.complete([])
    with pytest.raises(BudgetSpentError, match="tokens"):
        model.complete([])


def test_a_reply_that_the_hours_cut_short_is_not_returned(skipped_time):
    def write_until_told(hints):
        assert not hints.enough("half")
        skipped_time.skipped = 3600
        assert hints.enough("half a")
        return 7

    meter = Meter(Budget(hours=1))
    with pytest.raises(BudgetSpentError, match="hours"):
        meter.watch(Quoted(write_until_told)).complete([])
    assert meter.usage.tokens == 7


@pytest.mark.parametrize(("budget", "allowed"), [(Budget(rollouts=2), 2), (Budget(hours=1e-12), 0)])
def test_refuses_rollouts_past_the_budget(budget, allowed):
    meter = Meter(budget)
    for _ in range(allowed):
        roll_out(meter)
    with pytest.raises(BudgetSpentError):
        roll_out(meter)


def test_an_unknown_price_is_not_free():
    meter, model = Meter(Budget(dollars=1)), Quoted(None)
    model.prepare = lambda *_: PreparedCall(Usage(), Usage(dollars=None), None)
    with pytest.raises(SkilltuneError, match="no known price"):
        meter.watch(model).complete([])
    meter.carry_over(rollouts=0, usage=Usage(dollars=None), seconds=0)
    with pytest.raises(SkilltuneError, match="no known price"):
        meter.watch(ScriptedModel("ok")).complete([])


@pytest.mark.parametrize("budget", [Budget(rollouts=6), Budget(tokens=90), Budget(dollars=1), Budget(hours=1)])
def test_what_was_spent_before_a_resume_counts(budget):
    meter = Meter(budget)
    meter.carry_over(rollouts=7, usage=Usage(prompt_tokens=100, dollars=1.5), seconds=3601)
    with pytest.raises(BudgetSpentError):
        roll_out(meter)
