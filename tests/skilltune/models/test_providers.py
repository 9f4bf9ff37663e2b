"""No provider's own way of refusing, failing or running out of room becomes a reply."""

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.models import ContextOverflowError, DeclinedError, Hints
from tests.skilltune.support import provider_replies as real
from tests.skilltune.support.server import completion, openai_response

TOOLS = Hints(tools=({"type": "function", "function": {"name": "run", "parameters": {"type": "object"}}},))


def each(cases):
    return pytest.mark.parametrize(("prefix", "reply"), cases.values(), ids=cases)


@each(real.REFUSALS)
def test_a_refusal_is_never_a_reply_and_is_not_asked_again(connect, server, replies, prefix, reply):
    replies(reply, "ready")
    caller = connect(prefix, temperature=0)
    with pytest.raises(DeclinedError, match="content filter declined"):
        caller.ask(hints=TOOLS)
    assert len(server.requests) == 1
    assert caller.ask().text == "ready"


def test_half_a_reply_is_paid_for(connect, replies):
    replies(real.chat_ending("content_filter"))
    caller = connect()
    with pytest.raises(DeclinedError):
        caller.ask()
    assert caller.meter.usage.tokens == 110


@pytest.mark.parametrize(
    ("prefix", "reply"),
    [
        ("openrouter", real.chat_ending("error")),
        ("openai", real.chat_ending("error")),
        ("openai", real.chat_ending("error", native="OTHER_FAILURE", tool_calls=[real.CALL])),
        ("hosted_vllm", real.chat_ending("abort")),
    ],
)
def test_a_reply_that_the_server_broke_off_is_asked_for_again(connect, replies, prefix, reply):
    replies(reply, "ready")
    assert connect(prefix).ask(hints=TOOLS).text == "ready"


@each(real.SPENT)
def test_spent_credit_stops_at_once(connect, server, replies, prefix, reply):
    replies(reply)
    with pytest.raises(SkilltuneError, match="credit or quota is spent") as caught:
        connect(prefix).ask()
    assert (isinstance(caught.value, InfrastructureError), len(server.requests)) == (False, 1)


def test_geminis_limit_by_the_minute_is_waited_on_for_as_long_as_it_says(connect, replies, skipped_time):
    replies(real.gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", 37), "ready")
    caller = connect("gemini")
    assert caller.ask().text == "ready"
    assert "Waiting 37 s" in caller.said[0]


@each(real.OVERFLOWS)
def test_an_overflow_changes_nothing_for_the_next_call(connect, server, replies, prefix, reply):
    replies(reply, "ready")
    caller = connect(prefix)
    with pytest.raises(ContextOverflowError):
        caller.ask()
    caller.ask()
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize("prefix", ["openai", "hosted_vllm"])
@pytest.mark.parametrize("complaint", real.NO_ROOM)
def test_a_prompt_that_fits_a_small_context_gets_the_rest_of_it(connect, server, prefix, complaint):
    def with_8k(_):
        limit = server.requests[-1].get("max_tokens", 0)
        if prompt + limit <= 8192:
            return "ready"
        return real.openai_error(400, complaint.format(prompt=prompt, limit=limit, total=prompt + limit), 400)

    server.script, caller, prompt = with_8k, connect(prefix), 4100
    assert caller.ask().text == "ready"
    prompt = 8200
    with pytest.raises(ContextOverflowError):
        caller.ask()
    assert [request.get("max_tokens") for request in server.requests] == [8192, None, 8192, None]


def test_reasoning_that_fills_the_context_is_not_paid_for_again(connect, server, replies):
    replies(real.openai_error(400, real.NO_ROOM[0]), real.chat_ending("length", "<think>First"))
    assert (connect().ask().cut_short, len(server.requests)) == (True, 2)


@pytest.mark.parametrize(("prefix", "stated", "size"), [("ollama", None, 32_768), ("ollama_chat", 9000, 9000)])
def test_ollama_is_sent_a_context_size_and_may_drop_nothing(connect, server, prefix, stated, size):
    assert connect(prefix, context_tokens=stated).ask().text == "ready"
    (sent,) = server.requests
    assert (sent["path"], sent["truncate"], sent["shift"]) == ("/api/chat", False, False)
    assert sent["options"] == {"num_ctx": size, "num_predict": 8192}


def test_ollama_is_not_used_through_the_api_that_hides_what_it_drops(connect, replies):
    replies((200, completion("ready") | {"system_fingerprint": "fp_ollama"}))
    with pytest.raises(SkilltuneError, match='model = "ollama_chat/qwen3:8b"'):
        connect("openai", "qwen3:8b").ask()


@pytest.mark.parametrize("prefix", ["openai", "litellm_proxy"])
def test_a_model_behind_a_proxy_gets_the_responses_api_when_it_asks(connect, server, monkeypatch, prefix):
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", "canary-key-of-the-proxy")
    server.script = lambda _: real.NEEDS_RESPONSES if "/chat/" in server.requests[-1]["path"] else "ready"
    caller = connect(prefix, "gpt-5.6-terra")
    assert [caller.ask(hints=TOOLS).text for _ in range(2)] == ["ready", "ready"]
    assert [request["path"] for request in server.requests[1:]] == ["/v1/responses"] * 2
    assert (server.requests[-1]["model"], server.requests[-1]["tools"][0]["name"]) == ("gpt-5.6-terra", "run")


def test_a_call_that_follows_words_in_a_response_is_kept(connect, replies):
    body = openai_response("I will look.")
    body["output"].append({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "run", "arguments": "{}"})
    replies((200, body))
    reply = connect("openai/responses").ask(hints=TOOLS)
    assert (reply.text, reply.native["tool_calls"][0]["function"]["name"]) == ("I will look.", "run")


@pytest.mark.parametrize(("query", "tries"), [("", 2), ("?tenant=7", 1)])
def test_a_proxy_that_cannot_be_given_responses_stops_the_run(connect, server, replies, query, tries):
    replies(real.NEEDS_RESPONSES)
    with pytest.raises(SkilltuneError, match="was refused"):
        connect(api_base=server.url + query).ask(hints=TOOLS)
    assert len(server.requests) == tries


@pytest.mark.parametrize(
    "model", ["anthropic/claude-opus-4-7", "gemini/gemini-3.6-flash", "openai/gpt-5", "openai/responses/gpt-5"]
)
def test_litellm_drops_no_temperature_unseen(connect, server, model):
    caller = connect(*model.split("/", 1), temperature=0)
    caller.ask()
    assert "temperature" not in str(server.requests)
    assert "rejects this temperature" in caller.said[0]
