"""What a host and its workers must agree on. Every version answers here, so the name `describe` must stay."""

import functools
import hashlib
from importlib.metadata import version
from pathlib import Path


@functools.cache
def describe() -> str:
    """Our version, with a hash of the source, since clones at different commits share a version."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    return f"skilltune {version('skilltune')} (source {digest[:8]})"
