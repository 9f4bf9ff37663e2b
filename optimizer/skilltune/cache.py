"""Where skilltune keeps the user's files that belong to no workspace, and that it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("SKILLTUNE_CACHE") or user_cache_path("skilltune"))
