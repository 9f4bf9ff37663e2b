import pytest

from skilltune.errors import InputError
from skilltune.models import ContextOverflowError, Hints, Message, ModelSettings, count_tokens, open_model
from tests.skilltune.support.server import anthropic_message, completion, failure

MARK = {"type": "ephemeral"}


def ended(text, reason="length", **usage):
    body = completion(text)
    body["choices"][0]["finish_reason"] = reason
    body["usage"] |= usage
    return 200, body


def test_sends_the_settings_and_reads_the_reply(connect, server, provider):
    reply = connect(provider, temperature=0.5, max_reply_tokens=7).ask()
    assert (reply.text, reply.usage.prompt_tokens, reply.usage.reply_tokens) == ("ready", 100, 10)
    assert (server.requests[0]["temperature"], server.requests[0]["max_tokens"]) == (0.5, 7)
    assert reply.usage.dollars is None  # which is not free


def test_sends_no_temperature_and_no_marks_unless_they_are_wanted(connect, server):
    connect().ask(hints=Hints(may_continue=True))
    assert "temperature" not in server.requests[0]
    assert [message["content"] for message in server.requests[0]["messages"]] == ["Be brief.", "hello there"]


def test_marks_what_anthropic_should_cache(connect, server):
    for may_continue in (False, True):
        connect("anthropic").ask(hints=Hints(may_continue=may_continue))
    assert [request["system"][-1]["cache_control"] for request in server.requests] == [MARK, MARK]
    assert [request["messages"][-1]["content"][-1].get("cache_control") for request in server.requests] == [None, MARK]


def test_cached_tokens_are_priced_as_such(connect, replies):
    replies(ended("x", "stop", prompt_tokens_details={"cached_tokens": 80}))
    assert connect("openai", "gpt-4o-mini").ask().usage.dollars == pytest.approx((20 * 0.15 + 80 * 0.075 + 6) / 1e6)
    replies((200, anthropic_message("x", cache_read_input_tokens=1000, cache_creation_input_tokens=200)))
    listed = connect("anthropic", "claude-haiku-4-5").ask().usage
    assert (listed.prompt_tokens, listed.dollars) == (1300, pytest.approx((100 + 100 + 250 + 50) / 1e6))
    assert connect("anthropic", price={"prompt": 1, "reply": 5, "cached": 0.1}).ask().usage.dollars == pytest.approx(
        listed.dollars
    )


def test_a_stated_price_may_be_nothing(connect):
    assert connect(price={"prompt": 0, "reply": 0}).ask().usage.dollars == 0


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        (None, (5, 4)),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, (5, 4)),
        ({"prompt_tokens": -9, "completion_tokens": -9, "total_tokens": -18}, (5, 4)),
        ({"prompt_tokens": 30, "completion_tokens": 0, "total_tokens": 30}, (30, 4)),
        ({"prompt_tokens": 30, "completion_tokens": 4, "total_tokens": 534}, (30, 504)),  # with reasoning
    ],
)
def test_what_a_reply_does_not_report_is_not_free(connect, replies, usage, tokens):
    replies((200, completion("four words are here") | {"usage": usage}))
    counted = connect("openai", "gpt-4o-mini").ask().usage
    assert (counted.prompt_tokens, counted.reply_tokens) == tokens
    assert counted.dollars == pytest.approx((0.15 * tokens[0] + 0.6 * tokens[1]) / 1e6)


def test_a_quote_bounds_the_dearest_reply(connect, replies):
    messages = [Message(role="user", content="𒀱" * 100)]
    caller = connect("anthropic", "claude-haiku-4-5", max_reply_tokens=50)
    replies((200, anthropic_message("x", input_tokens=0, cache_creation_input_tokens=600, output_tokens=50)))
    most, billed = caller.model.prepare(messages).most, caller.ask(messages).usage
    assert billed.tokens <= most.tokens < 2 * billed.tokens
    assert billed.dollars <= most.dollars < 2 * billed.dollars


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("<think>Try ```python\nno\n```</think>\n\nyes", "yes"),
        ("\n<thinking>no</thinking>yes", "yes"),
        ("The template opened it. Try ```python\nno\n```\n</think>\n\nyes", "yes"),
        ("```python\nprint('<think>a</think>')\n```", "```python\nprint('<think>a</think>')\n```"),
        ("```python\nprint('</think>')\n```", "```python\nprint('</think>')\n```"),
    ],
)
def test_reasoning_is_not_part_of_the_reply(connect, replies, provider, said, text):
    replies(said)
    assert connect(provider).ask().text.strip() == text


@pytest.mark.parametrize(
    "starved",
    [
        ended(None),
        ended("<think>First, ```python\nno\n```"),
        ended("```python\nhal", completion_tokens_details={"reasoning_tokens": 9}),
    ],
)
def test_the_limit_rises_for_a_model_that_reasons_up_to_it(connect, server, replies, starved):
    replies(starved, starved, "done")
    caller = connect()
    reply = caller.ask()
    caller.ask()
    assert [request["max_tokens"] for request in server.requests] == [8192, 16384, 32768, 32768]
    assert (reply.text, reply.usage.tokens, caller.meter.usage.tokens) == ("done", 110, 440)


def test_the_limit_comes_down_again_if_it_is_refused(connect, server):
    refusal = failure(400, "max_tokens is too large")
    server.script = lambda _: refusal if server.requests[-1]["max_tokens"] > 10_000 else ended(None)
    assert connect().ask().text == ""
    assert [request["max_tokens"] for request in server.requests] == [8192, 16384, 8192]


def test_a_model_that_allows_only_shorter_replies_gets_a_lower_limit(connect, server):
    refusal = failure(400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.")
    server.script = lambda _: refusal if server.requests[-1]["max_tokens"] > 4096 else "ready"
    assert connect().ask().text == "ready"
    assert [request["max_tokens"] for request in server.requests] == [8192, 4096]


def test_the_users_own_limit_stands_and_they_are_told(connect, server, replies):
    replies((200, anthropic_message("", stop_reason="max_tokens")))
    caller = connect("anthropic", max_reply_tokens=9)
    assert (caller.ask().text, caller.ask().text, len(server.requests)) == ("", "", 2)
    assert ["max_reply_tokens" in line for line in caller.said] == [True]


def test_learns_what_a_model_rejects(connect, server):
    def fussy(messages):
        request = server.requests[-1]
        if "max_tokens" in request:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return failure(400, "Unsupported value: 'temperature' does not support 0.2 with this model.")
        if "cache_control" in str(messages):
            return failure(422, "messages.0.content.0.cache_control: Extra inputs are not permitted")
        if messages[0]["role"] == "system":
            return failure(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model.")
        return "ready"

    server.script = fussy
    caller = connect("openai", "claude-behind-a-gateway", temperature=0.2, max_reply_tokens=9)
    assert (caller.ask().text, caller.ask().text, len(server.requests), len(caller.said)) == ("ready", "ready", 6, 4)
    assert server.requests[-1]["max_completion_tokens"] == 9
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nhello there"}]


def test_a_temperature_that_litellm_rejects_is_dropped_too(connect, server):
    assert connect("openai", "o3-mini", temperature=0.2).ask().text == "ready"
    assert ("temperature" in server.requests[0], server.requests[0]["max_completion_tokens"]) == (False, 8192)


@pytest.mark.parametrize(
    "refusal", [failure(400, "prompt is too long: 9 tokens > 8 maximum"), failure(413, "request_too_large")]
)
def test_an_overflow_is_told_from_a_fault(connect, replies, provider, refusal):
    replies(failure(429, Retry_After="90"), refusal)
    with pytest.raises(ContextOverflowError) as caught:
        connect(provider).ask()
    assert caught.value.waited >= 90


def test_an_unknown_provider_is_bad_input():
    with pytest.raises(InputError, match="unknown model 'locl'"):
        open_model(ModelSettings(model="locl"), None)


def test_special_tokens_count_as_text():
    assert count_tokens("hello world") == 2
    assert count_tokens("<|endoftext|>") > 1
