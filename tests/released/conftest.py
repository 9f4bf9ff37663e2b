import pytest

from tests.released.scripted import model
from tests.released.stored import StoredProject
from tests.skilltune.conftest import _without_the_users_settings, server  # noqa: F401


@pytest.fixture
def restore(tmp_path, server):  # noqa: F811
    """Puts a stored workspace, such as "c0233f6/tuned", on disk, with the scripted model behind it."""
    server.script = model
    return lambda name: StoredProject(name, tmp_path.resolve(), server.url)
