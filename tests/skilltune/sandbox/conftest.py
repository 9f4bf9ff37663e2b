"""Every test that takes `sandbox`, `start` or `session` runs on both back ends."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.sandbox import Limits, Policy, Session, choose_sandbox


@pytest.fixture(scope="session", params=["bubblewrap", "landlock"])
def sandbox(request):
    try:
        return choose_sandbox(request.param)
    except SkilltuneError as error:
        # A back end that starts and then leaks is a failure, not a reason to skip.
        if not isinstance(error.__cause__, InfrastructureError) and sys.platform == "linux":
            raise
        pytest.skip(str(error))


@pytest.fixture
def start(sandbox):
    """Starts a session from the fields of `Policy` and `Limits`, and closes it after the test."""
    with ExitStack() as sessions:

        def start(*, files=None, watch=(), python=Path(sys.executable), **fields):
            limits = Limits(**{name: fields.pop(name) for name in Limits.model_fields if name in fields})
            policy = Policy(python=python, limits=limits, **fields)
            return sessions.enter_context(Session(sandbox, policy, files=files or {}, watch=watch))

        yield start


@pytest.fixture
def session(start):
    return start()


@pytest.fixture
def write(tmp_path):
    def write(name, text="canary"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write
