"""Other versions of Python, where the machine has them."""

import shutil
import subprocess

import pytest


def python_or_skip(name):
    """pyenv puts a name on the PATH even for a version that is not in use."""
    found = shutil.which(name)
    if not found or subprocess.run([found, "-V"], capture_output=True).returncode:
        pytest.skip(f"{name} is not on the PATH")
    return found
