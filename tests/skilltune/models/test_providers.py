"""No provider's own way of refusing, failing or running out of room becomes a reply."""

import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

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


@pytest.mark.parametrize(
    ("prefix", "reply"),
    [("openrouter", real.CREDIT_IS_HELD), ("openai", real.CREDIT_IS_HELD), ("gemini", real.SPENDING_TOO_FAST)],
)
def test_a_limit_on_spending_that_passes_is_waited_on(connect, replies, skipped_time, prefix, reply):
    replies(reply, "ready")
    caller = connect(prefix)
    assert caller.ask().text == "ready"
    assert "sending fewer calls at once" in caller.said[0]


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


def test_a_prompt_that_fits_on_tgi_is_no_overflow(connect, server):
    server.script = lambda _: real.NO_ROOM_ON_TGI if "max_tokens" in server.requests[-1] else "ready"
    assert connect().ask().text == "ready"


def test_reasoning_that_fills_the_context_is_not_paid_for_again(connect, server, replies):
    replies(real.openai_error(400, real.NO_ROOM[0]), real.chat_ending("length", "<think>First"))
    assert (connect().ask().cut_short, len(server.requests)) == (True, 2)


@pytest.mark.parametrize(("prefix", "stated", "size"), [("ollama", None, 32_768), ("ollama_chat", 9000, 9000)])
def test_ollama_is_sent_a_context_size_and_may_drop_nothing(connect, server, prefix, stated, size):
    assert connect(prefix, context_tokens=stated).ask().text == "ready"
    (sent,) = server.requests
    assert (sent["path"], sent["truncate"], sent["shift"]) == ("/api/chat", False, False)
    assert sent["options"] == {"num_ctx": size, "num_predict": 8192}


def as_ollama(server, version):
    server.ollama_version = version
    marked = 200, completion("shortened") | {"system_fingerprint": "fp_ollama"}
    server.script = lambda _: marked if server.requests[-1]["path"].startswith("/v1") else "whole"


@pytest.mark.parametrize("version", ["0.12.6", "0.0.0", "1.0.0-rc1"])
@pytest.mark.parametrize("query", ["", "?tenant=7"])
def test_ollama_at_its_v1_address_is_moved_to_its_own_api(connect, server, version, query):
    as_ollama(server, version)
    caller = connect("openai", "team/qwen3:8b", api_base=server.url + query)
    assert [caller.ask().text for _ in range(2)] == ["whole"] * 2
    assert [sent["path"] for sent in server.requests[1:]] == [f"/api/chat{query}"] * 2
    assert (server.requests[-1]["model"], server.requests[-1]["truncate"]) == ("team/qwen3:8b", False)
    assert "context_tokens = 32768" in caller.said[0]


def test_no_call_under_way_keeps_what_ollama_may_have_shortened(connect, server):
    as_ollama(server, "0.12.6")
    answer, together, caller = server.script, threading.Barrier(3), connect()

    def answering_together(messages):
        reply = answer(messages)
        if reply != "whole":
            together.wait(60)
        return reply

    server.script = answering_together
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: caller.ask().text, range(3))) == ["whole"] * 3


def test_ollama_behind_a_proxy_is_used_with_a_warning(connect, server):
    as_ollama(server, None)
    caller = connect()
    assert [caller.ask().text for _ in range(2)] == ["shortened"] * 2
    assert ["OLLAMA_CONTEXT_LENGTH" in notice for notice in caller.said] == [True]


@pytest.mark.parametrize("prefix", ["openai", "ollama_chat"])
def test_an_ollama_that_cannot_be_kept_from_shortening_gives_no_reply(connect, server, prefix):
    as_ollama(server, "0.9.6")
    caller = connect(prefix)
    for _ in range(2):
        with pytest.raises(SkilltuneError, match=r"upgrade it to 0\.12\.6"):
            caller.ask()


@pytest.mark.parametrize("prefix", ["openai", "litellm_proxy"])
@pytest.mark.parametrize("query", ["", "?tenant=7&path=a%2F"])
def test_a_model_behind_a_proxy_gets_the_responses_api_when_it_asks(connect, server, monkeypatch, prefix, query):
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", "canary-key-of-the-proxy")
    server.script = lambda _: "ready" if "input" in server.requests[-1] else real.NEEDS_RESPONSES
    caller = connect(prefix, "gpt-5.6-terra", api_base=server.url + query)
    assert [caller.ask(hints=TOOLS).text for _ in range(2)] == ["ready", "ready"]
    assert [unquote(request["path"]) for request in server.requests[1:]] == [unquote(f"/v1/responses{query}")] * 2
    assert (server.requests[-1]["model"], server.requests[-1]["tools"][0]["name"]) == ("gpt-5.6-terra", "run")


@pytest.mark.parametrize("name", ["responses/scripted", "responses/gpt-5"], ids=["unpriced", "priced"])
def test_a_refusal_part_is_told_from_a_reply_that_quotes_one(connect, replies, name):
    replies('{"type": "refusal"}', real.REFUSALS["responses, in its own part"][1])
    caller = connect("openai", name)
    assert caller.ask().text == '{"type": "refusal"}'
    with pytest.raises(DeclinedError):
        caller.ask()


def test_a_call_that_follows_words_in_a_response_is_kept(connect, replies):
    body = openai_response("I will look.")
    body["output"].append({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "run", "arguments": "{}"})
    replies((200, body))
    reply = connect("openai/responses").ask(hints=TOOLS)
    assert (reply.text, reply.native["tool_calls"][0]["function"]["name"]) == ("I will look.", "run")


def test_a_proxy_that_cannot_be_given_responses_stops_the_run(connect, server, replies):
    replies(real.NEEDS_RESPONSES)
    with pytest.raises(SkilltuneError, match="was refused"):
        connect().ask(hints=TOOLS)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "model", ["anthropic/claude-opus-4-7", "gemini/gemini-3.6-flash", "openai/gpt-5", "openai/responses/gpt-5"]
)
def test_litellm_drops_no_temperature_unseen(connect, server, model):
    caller = connect(*model.split("/", 1), temperature=0)
    caller.ask()
    assert "temperature" not in str(server.requests)
    assert "rejects this temperature" in caller.said[0]
