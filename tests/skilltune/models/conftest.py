import pytest

from skilltune.execution.meter import Meter
from skilltune.models import NO_HINTS, Message, ModelSettings, open_model
from skilltune.workspace import Budget

HELLO = (Message(role="system", content="Be brief."), Message(role="user", content="hello there"))


class Caller:
    """A hosted model behind a meter, as a run holds it."""

    def __init__(self, server, provider, name="scripted", budget=None, api_base=None, **settings):
        self.said = []
        self.meter = Meter(budget or Budget(), self.said.append)
        address = api_base or (
            server.url.removesuffix("/v1") if provider.startswith(("anthropic", "ollama")) else server.url
        )
        self.model = self.meter.watch(
            open_model(ModelSettings(model=f"{provider}/{name}", api_base=address, **settings), None)
        )

    def ask(self, messages=HELLO, hints=NO_HINTS):
        return self.model.complete(messages, hints)


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary-key-of-anthropic")
    monkeypatch.setenv("GEMINI_API_KEY", "canary-key-of-gemini")
    monkeypatch.setenv("OPENROUTER_API_KEY", "canary-key-of-openrouter")
    monkeypatch.setenv("OLLAMA_API_BASE", server.url.removesuffix("/v1"))  # where litellm looks up its prices
    return lambda provider="openai", *name, **options: Caller(server, provider, *name, **options)


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture
def replies(server):
    """Scripts the next replies. The last is repeated."""

    def script(*replies):
        left = list(replies)
        server.script = lambda _: left.pop(0) if len(left) > 1 else left[0]

    return script
