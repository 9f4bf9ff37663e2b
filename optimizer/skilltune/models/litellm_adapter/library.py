"""Loads litellm once, offline and silent, with the one event loop that runs its calls."""

import asyncio
import logging
import os
import threading
import warnings
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@cache
def loaded_litellm() -> Any:
    # Late, because it takes seconds; and offline, because it otherwise fetches prices, headers and tokenizers.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # pydantic says this of dozens of litellm's types, as each is first used.
    warnings.filterwarnings("ignore", message=".*using the `ReadOnly` qualifier", module="pydantic")
    import litellm as library

    library.disable_hf_tokenizer_download = True
    library.suppress_debug_info = True
    library.drop_params = False  # whatever the environment says: we must know what was not sent
    logging.getLogger("LiteLLM").disabled = True  # it logs providers' errors as they are, keys and all
    return library


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """The one loop that runs every call, since litellm keeps its connections by loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="providers", daemon=True).start()
    return loop


def tokenizers_folder() -> Path:
    """Where litellm keeps tiktoken's encodings. It is found by metadata, because the import takes seconds."""
    return Path(str(distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")))
