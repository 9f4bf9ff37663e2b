import pytest

from skilltune.errors import InfrastructureError, InputError, SkilltuneError
from skilltune.models import ContextOverflowError, Message, ModelSettings, count_tokens, open_model
from tests.skilltune.support.server import completion, failure

HELLO = [Message(role="user", content="hello there")]


def ask(server, model="openai/scripted", **settings):
    return open_model(ModelSettings(model=model, api_base=server.url, **settings), None).complete(HELLO)


def test_sends_the_settings_and_reads_the_reply(server):
    reply = ask(server, temperature=0.5, max_reply_tokens=7)
    assert (reply.text, reply.usage.prompt_tokens, reply.usage.reply_tokens) == ("ready", 100, 10)
    (request,) = server.requests
    assert request["messages"] == [{"role": "user", "content": "hello there"}]
    assert (request["temperature"], request["max_tokens"]) == (0.5, 7)


def test_sends_no_temperature_unless_one_is_set(server):
    ask(server)
    assert "temperature" not in server.requests[0]


def test_an_unpriced_model_is_not_free(server):
    assert ask(server).usage.dollars is None


def test_a_priced_model_has_its_price(server):
    assert ask(server, "openai/gpt-4o-mini").usage.dollars == pytest.approx(100 * 0.15e-6 + 10 * 0.6e-6)


def test_a_reply_without_usage_is_counted_here(server):
    server.script = lambda _: (200, completion("four words are here", usage=False))
    usage = ask(server, "openai/gpt-4o-mini").usage
    assert (usage.prompt_tokens, usage.reply_tokens) == (2, 4)
    assert usage.dollars > 0


@pytest.mark.parametrize(
    "fault", [failure(429), failure(500), (200, completion(None)), (200, completion("x") | {"choices": []})]
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(server, fault):
    server.script = lambda _: fault if len(server.requests) < 3 else "ready"
    assert ask(server).text == "ready"
    server.script = lambda _: fault
    with pytest.raises(InfrastructureError, match="openai/scripted"):
        ask(server)
    assert len(server.requests) == 3 + 4


def test_a_bad_key_stops_at_once_and_is_not_repeated(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-key-value")
    server.script = lambda _: failure(401, "Incorrect API key provided: canary-key-value")
    with pytest.raises(SkilltuneError, match="key is missing or wrong") as caught:
        ask(server)
    assert [request["authorization"] for request in server.requests] == ["Bearer canary-key-value"]
    assert "canary-key-value" not in str(caught.value)


def test_an_overflow_is_told_from_a_fault(server):
    server.script = lambda _: failure(400, "This model's maximum context length is 8 tokens")
    with pytest.raises(ContextOverflowError):
        ask(server)


def test_an_unknown_provider_is_bad_input():
    with pytest.raises(InputError, match="unknown model 'locl'"):
        open_model(ModelSettings(model="locl"), None)


def test_special_tokens_count_as_text():
    assert count_tokens("hello world") == 2
    assert count_tokens("<|endoftext|>") > 1
