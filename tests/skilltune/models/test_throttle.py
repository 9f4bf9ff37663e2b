from contextlib import ExitStack

import pytest

from skilltune.models import ProviderError, clock
from skilltune.models.retrying import Throttle


class WouldWaitError(Exception):
    pass


class Gauge:
    def __init__(self):
        self._looks = 0
        self.throttle = Throttle(self._look)

    def _look(self):
        self._looks += 1
        if self._looks > 1:
            raise WouldWaitError

    def at_once(self, fault=None):
        """How many of 16 calls are let through. They all end with the fault, or else succeed."""
        clock.doze_until(clock.now() + 10)
        with ExitStack() as calls:
            rounds = []
            while len(rounds) < 16:
                self._looks = 0
                try:
                    rounds.append(calls.enter_context(self.throttle.turn()))
                except WouldWaitError:
                    break
            for round_ in rounds:
                self.throttle.slow_down(fault, round_, clock.now()) if fault else self.throttle.speed_up(clock.now())
        return len(rounds)


@pytest.fixture
def gauge(monkeypatch):
    monkeypatch.setattr(clock, "MOMENT", 0)
    return Gauge()


def test_a_rate_limit_halves_the_calls_at_once_and_answers_raise_them_slowly(gauge):
    limited = ProviderError("slow down", "limited")
    assert [gauge.at_once(limited), gauge.at_once(limited)] == [16, 8]
    recovery = [gauge.at_once() for _ in range(16)]
    assert (recovery[:3], recovery[-1]) == ([4, 4, 5], 16)


def test_after_an_outage_one_call_goes_first_and_the_rest_soon_follow(gauge):
    gauge.at_once(ProviderError("gone", "unreachable"))
    assert [gauge.at_once() for _ in range(5)] == [1, 2, 4, 8, 16]
