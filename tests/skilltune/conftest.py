import gc
import signal
from contextlib import closing

import pytest
from hypothesis import settings

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.models import clock
from skilltune.models import retrying as patience
from skilltune.sdk import read_sdk
from skilltune.skill import read_start
from skilltune.workspace import Workspace
from tests.skilltune.support.clock import SkippingClock
from tests.skilltune.support.project import Project, copycat
from tests.skilltune.support.server import Server

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")
gc.set_threshold(20_000)  # as the command line does
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts its background jobs with it ignored


def pytest_collection_finish():
    gc.freeze()  # or each full collection, and pytest's own at the end, walks every library that was imported


def pytest_sessionfinish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _without_the_users_settings(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture(autouse=True)
def skipped_time(monkeypatch):
    """Waits for a provider take no time, and an outage that never ends is soon given up."""
    time = SkippingClock()
    monkeypatch.setattr(clock, "now", time.now)
    monkeypatch.setattr(clock, "doze_until", time.doze_until)
    monkeypatch.setattr(patience, "LONGEST_OUTAGE", 200)
    return time


@pytest.fixture
def server():
    with closing(Server()) as server:
        yield server


@pytest.fixture
def project(tmp_path, server):
    server.script = copycat
    return Project(tmp_path.resolve() / "project", server.url).commit()


@pytest.fixture
def start(project):
    return read_start(project.root, "skills/abacus", read_sdk(project.root, ["src/abacus"]), 2000)


@pytest.fixture
def environment(project):
    project.configure(sdk={"tests": "tests"}, sandbox={"seconds": 5})
    with closing(CandidateEnvironment(Workspace(project.root))) as environment:
        yield environment
