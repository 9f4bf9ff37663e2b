"""Every test that takes `sandbox`, `start` or `session` runs on both back ends, or on those that it names."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.sandbox import Limits, Policy, Session, choose_sandbox
from skilltune.sandbox.landlock import Landlock

# Landlock's versions in Linux 5.15, 6.1 and 6.8. This kernel is asked for only their rights.
on_older_kernels_too = pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", 1, 2, 4], indirect=True)


@pytest.fixture(scope="session", params=["bubblewrap", "landlock"])
def sandbox(request):
    try:
        if isinstance(request.param, int):
            choose_sandbox("landlock")
            return Landlock(newest=request.param)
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
