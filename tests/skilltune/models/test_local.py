"""These use the real SmolLM2-135M, which is downloaded and converted on first use."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from skilltune.errors import InputError
from skilltune.models import ContextOverflowError, Hints, Message, ModelSettings, open_model
from skilltune.models.local import chat, engine
from skilltune.models.local.weights import find_weights

pytestmark = pytest.mark.real_model

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Germany": "Berlin"}


def load(name="local:135M", root=Path()):
    return closing(open_model(ModelSettings(model=name, max_reply_tokens=30), root))


def ask(model, country, skill="Answer briefly.", **hints):
    question = Message(role="user", content=f"What is the capital of {country}?")
    return model.complete([Message(role="system", content=skill), question], Hints(**hints))


@pytest.fixture(scope="module")
def model():
    with load() as model:
        yield model


def test_callers_at_once_each_get_their_own_answer(model):
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda country: ask(model, country), list(CAPITALS) * 3))
    for reply, capital in zip(replies, list(CAPITALS.values()) * 3, strict=True):
        assert capital in reply.text


def test_two_skills_stay_cached_while_they_alternate(model):
    skills = [f"{word} answers are best. " * 40 for word in ("Short", "True")]
    for skill in skills:
        ask(model, "Spain", skill)
    before = model.batcher.tokens_decoded
    replies = [ask(model, country, skill) for country in CAPITALS for skill in skills]
    prompt_tokens_read = model.batcher.tokens_decoded - before - sum(r.usage.reply_tokens for r in replies)
    assert replies[0].usage.prompt_tokens > 200
    assert prompt_tokens_read < 15 * len(replies)


def test_hints_shape_the_reply(model):
    reply = ask(model, "France", opening="It is", enough=lambda text: len(text) > len("It is"))
    assert (reply.text[:6], reply.usage.reply_tokens) == ("It is ", 1)
    schema = {"type": "object", "properties": {"city": {"enum": ["a", "b"]}}, "required": ["city"]}
    assert json.loads(ask(model, "France", json_schema=schema).text)["city"] in "ab"


def test_a_full_cache_makes_callers_wait_and_an_oversized_prompt_overflows(monkeypatch):
    monkeypatch.setattr(engine, "CONTEXT_TOKENS", 256)
    monkeypatch.setattr(chat, "_loaded", {})  # or it would share the other tests' engine
    monkeypatch.setattr(chat, "_users", Counter())
    with load() as small, ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda country: ask(small, country, f"{country} is large. " * 25), CAPITALS)
        assert all(capital in reply.text for reply, capital in zip(replies, CAPITALS.values(), strict=True))
        with pytest.raises(ContextOverflowError):
            ask(small, "France", "word " * 300)


def test_any_gguf_file_is_a_model(tmp_path):
    (tmp_path / "mine.gguf").symlink_to(find_weights("135M", tmp_path))
    with load("local:mine.gguf", tmp_path) as model:
        assert "Paris" in ask(model, "France").text


@pytest.mark.parametrize(
    ("name", "cause"),
    [("local:7B", "use local:135M"), ("local:none.gguf", "no such GGUF"), ("local:junk.gguf", "cannot load")],
)
def test_a_bad_name_or_file_is_bad_input(tmp_path, name, cause):
    (tmp_path / "junk.gguf").write_text("not a model")
    with pytest.raises(InputError, match=cause):
        load(name, tmp_path)


def test_two_sections_that_name_one_model_share_its_weights(model):
    with load() as second:
        assert second.batcher is model.batcher
    assert "Paris" in ask(model, "France").text
