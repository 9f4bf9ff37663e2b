import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from skilltune.errors import BudgetSpentError, InfrastructureError, SkilltuneError
from skilltune.execution import meter
from skilltune.models import Message, clock, hosted
from skilltune.models import retrying as patience
from skilltune.models.litellm_adapter import calls as litellm_calls
from skilltune.models.retrying import PROBE
from skilltune.workspace import Budget
from tests.skilltune.support.server import completion, failure

DATE = "Sun, 06 Nov 1994 08:49:{} GMT"


def drop(handler):
    """Closes the connection without a word."""


def cut_off(handler):
    handler.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 900\r\n\r\n{"id":')


class Stall:
    """Never finishes, and notes when the caller hangs up."""

    def __init__(self, *, trickles, on_arrival=lambda: None):
        self._trickles, self._on_arrival = trickles, on_arrival
        self.hung_up = threading.Event()

    def __call__(self, handler):
        self._on_arrival()
        with suppress(OSError):
            if not self._trickles:
                handler.rfile.read(1)
            else:
                handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")
                while not self.hung_up.wait(0.01):
                    handler.wfile.write(b" ")
        self.hung_up.set()


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(litellm_calls, "POLL_SECONDS", 0.02)


@pytest.mark.parametrize(
    ("fault", "may_be_billed"),
    [
        (failure(429), False),
        (failure(500), False),
        (failure(529, "Overloaded"), False),
        ((502, b"<html>Bad gateway</html>"), False),
        (failure(504), True),
        (drop, True),
        (cut_off, True),
        ((200, b"<html>"), True),
        ((200, {}), True),
        ((200, completion("x") | {"choices": [], "content": []}), True),
        (" \n", True),
    ],
)
def test_a_passing_fault_costs_the_budget_and_not_the_rollout(connect, replies, provider, fault, may_be_billed):
    replies(fault, "ready")
    caller = connect(provider)
    reply = caller.ask()
    assert (reply.text, reply.usage.tokens, reply.usage.waited >= 0.5) == ("ready", 110, True)
    assert (caller.meter.usage.tokens > 110) == may_be_billed
    (notice,) = caller.said
    assert notice.startswith(f"{provider}/scripted: ")
    assert "Traceback" not in notice


@pytest.mark.parametrize(
    "headers",
    [{"Retry_After": "45"}, {"retry_after_ms": "45000"}, {"Date": DATE.format("05"), "Retry_After": DATE.format(50)}],
)
def test_waits_as_long_as_it_is_asked_to(connect, replies, provider, skipped_time, headers):
    replies(failure(429, **headers), "ready")
    caller = connect(provider)
    assert caller.ask().usage.waited >= 45 >= round(skipped_time.skipped)
    assert "rate limited" in caller.said[0]
    assert "Waiting 45 s" in caller.said[0]


def test_the_wait_that_is_named_does_not_depend_on_the_clocks_reading(connect, replies, skipped_time, monkeypatch):
    reading = next(n / 10 for n in range(9800, 10240) if (n / 10 + 45) - n / 10 > 45)
    monkeypatch.setattr(clock, "now", lambda: reading + skipped_time.skipped)
    monkeypatch.setattr(clock, "doze_until", lambda _: setattr(skipped_time, "skipped", 50))
    replies(failure(429, Retry_After="45"), "ready")
    caller = connect()
    caller.ask()
    assert "Waiting 45 s" in caller.said[0]


@pytest.mark.parametrize("nonsense", ["soon", "-5", "nan", "inf", DATE.format("00")])
def test_a_senseless_wait_is_ignored(connect, replies, skipped_time, nonsense):
    replies(failure(429, Retry_After=nonsense), "ready")
    caller = connect()
    assert (caller.ask().text, skipped_time.skipped < 2) == ("ready", True)
    assert "Waiting 1 s" in caller.said[0]


@pytest.mark.parametrize("fault", [failure(529), drop])
def test_an_hours_outage_is_waited_out(connect, server, skipped_time, monkeypatch, fault):
    monkeypatch.setattr(patience, "LONGEST_OUTAGE", 6 * 3600)
    caller = connect()
    caller.ask()
    server.script = lambda _: fault if skipped_time.skipped < 3600 else "ready"
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: caller.ask(), range(4)))
    assert [(reply.text, reply.usage.tokens) for reply in replies] == [("ready", 110)] * 4
    assert len(server.requests) < 100
    assert 5 < len(caller.said) < 20
    assert any("has not answered for" in line for line in caller.said)
    assert caller.said[-1].startswith("The model answers again, after 6")


def test_a_server_that_goes_away_is_waited_for_but_not_for_ever(connect, server, skipped_time):
    caller = connect()
    caller.ask()
    server.close()
    with pytest.raises(SkilltuneError, match=r"cannot connect.*no answer for") as caught:
        caller.ask()
    assert not isinstance(caught.value, InfrastructureError)
    assert (skipped_time.skipped > 120, caller.meter.usage.tokens) == (True, 110)


def test_an_address_that_never_answered_is_not_waited_for(connect, server, skipped_time, provider):
    server.close()
    caller = connect(provider)
    with pytest.raises(InfrastructureError, match="cannot connect"):
        caller.ask()
    assert (skipped_time.skipped < 20, caller.meter.usage.tokens) == (True, 0)


def test_a_request_that_alone_fails_is_a_fault_and_no_outage(connect, server, skipped_time):
    server.script = lambda messages: "ready" if len(messages) == 1 else failure(500)
    caller = connect()
    caller.ask(PROBE)
    with pytest.raises(InfrastructureError, match="status 500"):
        caller.ask()
    assert skipped_time.skipped < 20


def test_a_model_may_have_nothing_to_add_to_its_answer(connect, server, provider):
    server.script = lambda messages: "ready" if len(messages) == 1 else ""
    caller = connect(provider)
    caller.ask(PROBE)
    reply = caller.ask([*PROBE, Message(role="assistant", content="ready"), Message(role="user", content="Output: 4")])
    assert (reply.text, reply.usage.tokens, len(server.requests)) == ("", 110, 5)


@pytest.mark.parametrize("trickles", [False, True])
def test_a_call_has_a_deadline_and_leaves_no_connection(connect, replies, monkeypatch, provider, trickles):
    readings = [0]
    monkeypatch.setattr(litellm_calls, "time", SimpleNamespace(monotonic=lambda: readings[-1]))
    stall = Stall(trickles=trickles, on_arrival=lambda: readings.append(hosted.SHORTEST_DEADLINE + 1))
    replies(stall, "ready")
    caller = connect(provider, max_reply_tokens=1)
    assert (caller.ask().text, stall.hung_up.wait(60)) == ("ready", True)
    assert caller.meter.usage.tokens > 110 + 256
    assert "no whole reply" in caller.said[0]


def test_the_hours_end_a_call_in_flight(connect, replies, skipped_time):
    stall = Stall(trickles=True, on_arrival=lambda: setattr(skipped_time, "skipped", 3600))
    replies(stall)
    caller = connect(budget=Budget(hours=1))
    with pytest.raises(BudgetSpentError, match="hours"):
        caller.ask()
    assert stall.hung_up.wait(20)
    assert caller.meter.usage.reply_tokens == 8192


def test_the_hours_end_a_wait(connect, replies, skipped_time):
    replies(failure(429, Retry_After="150"))
    with pytest.raises(BudgetSpentError, match="hours"):
        connect(budget=Budget(hours=100 / 3600)).ask()
    assert skipped_time.skipped <= 110


def test_a_stop_ends_a_call_in_flight_and_a_wait(connect, server, replies, monkeypatch, skipped_time):
    monkeypatch.setattr(meter, "SECONDS_OF_GRACE", 0)
    caller = connect()
    replies(Stall(trickles=False, on_arrival=lambda: caller.meter.stop("interrupted")))
    with pytest.raises(SkilltuneError, match="interrupted"):
        caller.ask()
    caller = connect()
    server.script = lambda _: caller.meter.stop("interrupted") or failure(429, Retry_After="150")
    with pytest.raises(SkilltuneError, match="interrupted"):
        caller.ask()
    assert skipped_time.skipped == 0


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (failure(401), "key is missing or wrong"),
        (failure(403), "may not use this model"),
        (failure(404), "was not found"),
        (failure(400, "no such field"), "was refused .*no such field"),
        (failure(402), "credit or quota"),
        (failure(429, code="insufficient_quota"), "credit or quota"),
        (failure(429, code="enforced_spend_limit_reached"), "credit or quota"),
        (failure(400, "Your credit balance is too low"), "credit or quota"),
        (failure(429, "Request too large for this model"), "lower max_reply_tokens"),
        (failure(429, Retry_After="36000"), "no answer for 10.0 h"),
    ],
)
def test_what_no_waiting_cures_stops_at_once(connect, server, replies, provider, refusal, cause):
    replies(refusal)
    with pytest.raises(SkilltuneError, match=cause) as caught:
        connect(provider).ask()
    assert (isinstance(caught.value, InfrastructureError), len(server.requests)) == (False, 1)


def test_no_other_call_sits_out_a_wait_that_one_gave_up(connect, server, replies, skipped_time):
    replies(failure(429, Retry_After="36000"), "ready")
    caller = connect()
    for _ in range(2):
        with pytest.raises(SkilltuneError, match=r"no answer for 10\.0 h"):
            caller.ask()
    assert (len(server.requests), skipped_time.skipped) == (1, 0)


def test_a_missing_key_is_named(connect, server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    with pytest.raises(SkilltuneError, match="key is missing or wrong"):
        connect("anthropic").ask()
    assert server.requests == []
