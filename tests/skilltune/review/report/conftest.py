import shutil
from contextlib import closing

import pytest
from jinja2 import Environment, FileSystemBytecodeCache

from benchmarks.synthetic_run import write_run
from skilltune.review.report import formatting
from tests.skilltune.review.report.runs import HOSTILE_NIGHT, NIGHT, StoredRun


@pytest.fixture(scope="module", autouse=True)
def _templates_compiled_once(tmp_path_factory):
    """Compiling them takes longer than a small run's whole report."""

    def cached(**options):
        # One template is part of both formats, and compiles differently for each.
        cache = FileSystemBytecodeCache(str(tmp_path_factory.getbasetemp()), f"%s-{options['autoescape']}")
        return Environment(**options, bytecode_cache=cache)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formatting, "Environment", cached)
        yield


@pytest.fixture(scope="session")
def _originals(tmp_path_factory):
    folders = {night: tmp_path_factory.mktemp("runs") for night in (NIGHT, HOSTILE_NIGHT)}
    for night, folder in folders.items():
        write_run(folder, night)
    return folders


@pytest.fixture
def run(_originals, tmp_path):
    """A synthetic win, which a test may turn into any other kind of run."""
    with closing(StoredRun(shutil.copytree(_originals[NIGHT], tmp_path / "plain/runs"))) as run:
        yield run


@pytest.fixture
def hostile_run(_originals, tmp_path):
    with closing(StoredRun(shutil.copytree(_originals[HOSTILE_NIGHT], tmp_path / "hostile/runs"))) as run:
        run.add_hostile_files_and_cut()
        yield run
