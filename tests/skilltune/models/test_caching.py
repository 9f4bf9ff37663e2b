import pytest

from skilltune.models import Hints, Message, ModelSettings
from skilltune.models.caching import marks_for
from skilltune.models.pricing import price_note
from tests.skilltune.support.caching import CachingProvider
from tests.skilltune.support.server import anthropic_message, failure

SKILL, TASK = 3000, 100  # tokens
TOOL = {"type": "function", "function": {"name": "run", "parameters": {"type": "object", "properties": {}}}}
MARKED = [("openai", "gpt-5.6"), ("openai", "responses/gpt-5.6"), ("anthropic", "claude-sonnet-4-6")]


def task(letter, turns=1):
    said = [Message(role="user", content=letter * 4 * TASK), Message(role="assistant", content="a" * 4 * TASK)]
    return [Message(role="system", content="s" * 4 * SKILL), *(said * turns)[:-1]]


@pytest.fixture(autouse=True)
def caching(server, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "canary-key-of-gemini")
    return CachingProvider(server)


@pytest.mark.parametrize(
    ("name", "fresh", "written", "read", "reply"),
    [
        (MARKED[0], 5, 6.25, 0.5, 30),
        (MARKED[1], 5, 6.25, 0.5, 30),
        (MARKED[2], 3, 3.75, 0.3, 15),
        (("openai", "gpt-5.5"), 5, 5, 0.5, 30),
        (("gemini", "gemini-2.5-flash"), 0.3, 0.3, 0.03, 2.5),
    ],
)
def test_a_second_task_reads_the_skill_from_the_cache(connect, server, name, fresh, written, read, reply):
    caller = connect(*name)
    first, second = (caller.ask(task(letter)).usage for letter in "xy")
    assert (first.cached_tokens, second.cached_tokens, len(server.requests)) == (0, SKILL, 2)
    assert first.dollars == pytest.approx((SKILL * written + TASK * fresh + 10 * reply) / 1e6)
    assert second.dollars == pytest.approx((SKILL * read + TASK * fresh + 10 * reply) / 1e6)


@pytest.mark.parametrize("name", MARKED)
def test_each_turn_reads_the_one_before_it_the_last_too(connect, name):
    caller = connect(*name)
    turns = [caller.ask(task("x", turn), Hints(may_continue=turn < 3)).usage.cached_tokens for turn in (1, 2, 3)]
    assert turns == [0, SKILL + TASK, SKILL + 3 * TASK]


@pytest.mark.parametrize("name", MARKED)
def test_tasks_with_tools_share_the_skill(connect, name):
    caller, hints = connect(*name), Hints(may_continue=True, tools=(TOOL,))
    assert [caller.ask(task(letter), hints).usage.cached_tokens for letter in "xy"] == [0, SKILL]


@pytest.mark.parametrize("name", MARKED[:2])
def test_calls_share_a_key_if_they_share_a_system_prompt(connect, server, name):
    caller = connect(*name)
    for messages in (task("x"), task("y"), [Message(role="system", content="Other."), *task("x")[1:]]):
        caller.ask(messages)
    first, second, other = (request["prompt_cache_key"] for request in server.requests)
    assert first == second != other


@pytest.mark.parametrize(
    ("model", "is_marked"),
    [
        ("openai/gpt-6-sol", True),
        ("azure/gpt-5.10", True),
        ("openrouter/openai/gpt-5.6-luna", True),
        ("openai/gpt-5", False),
        ("openai/gpt-5-2025-08-07", False),
        ("azure/gpt-35-turbo", False),
        ("openai/gpt-oss-120b", False),
        ("chatgpt/gpt-5.6", False),
    ],
)
def test_only_models_that_take_breakpoints_get_them(model, is_marked):
    assert marks_for(model.partition("/")[0], model) == ("prompt_cache_breakpoint" if is_marked else None)


@pytest.mark.parametrize(
    "complaint", ["Unknown parameter: 'prompt_cache_options'.", "messages.0.content: Input should be a valid string"]
)
def test_a_proxy_that_refuses_breakpoints_gets_no_more(connect, server, complaint):
    server.script = lambda _: failure(400, complaint) if "prompt_cache" in str(server.requests[-1]) else "ready"
    caller = connect("openai", "gpt-5.6")
    assert (caller.ask().text, caller.ask().text, len(server.requests)) == ("ready", "ready", 3)
    assert "rejects prompt_cache_breakpoint" in caller.said[0]


def test_a_stated_price_counts_reads_and_writes(connect):
    caller = connect("openai", "gpt-5.6", price={"prompt": 1, "reply": 0, "cached": 0.2, "cache_write": 2})
    dollars = [1e6 * caller.ask(task(letter)).usage.dollars for letter in "xy"]
    assert dollars == pytest.approx([2 * SKILL + TASK, 0.2 * SKILL + TASK])


@pytest.mark.parametrize(("model", "share", "told"), [("gpt-5.5", 0.1, "at 10% of"), ("my-model", 1, "in full")])
def test_a_price_without_cached_takes_the_lists_discount_and_says_so(connect, model, share, told):
    price = {"prompt": 1, "reply": 0}
    caller = connect("openai", model, price=price)
    caller.ask(task("x"))
    assert 1e6 * caller.ask(task("y")).usage.dollars == pytest.approx(share * SKILL + TASK)
    assert told in price_note(ModelSettings(model=f"openai/{model}", price=price))
    assert not price_note(ModelSettings(model=f"openai/{model}", price=price | {"cached": 1}))


@pytest.mark.parametrize("price", [None, {"prompt": 3, "reply": 15}])
def test_a_write_that_is_kept_for_an_hour_costs_twice_the_prompt(connect, replies, price):
    lifetimes = {"ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 1000}
    replies((200, anthropic_message("x", cache_creation_input_tokens=1400, cache_creation=lifetimes)))
    dollars = connect("anthropic", "claude-sonnet-4-6", price=price).ask().usage.dollars
    assert dollars == pytest.approx((3 * (100 + 1.25 * 400 + 2 * 1000) + 150) / 1e6)
