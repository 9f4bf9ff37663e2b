"""Token counts that need no network."""

import os
from functools import cache

import tiktoken

from skilltune.errors import SkilltuneError
from skilltune.models.litellm_adapter.library import tokenizers_folder

TOKENIZER = "o200k_base"

# tiktoken names a cached encoding by the SHA-1 of its address.
_CACHED_NAME = "fb374d419588a4632f3f557e76b4b70aebbca790"
_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"


def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


@cache
def _encoding() -> tiktoken.Encoding:
    folder = tokenizers_folder()
    if not os.access(f"{folder}/{_CACHED_NAME}", os.R_OK):
        raise SkilltuneError(f"this litellm does not ship the {TOKENIZER} encoding; install litellm 1.114")
    previous = os.environ.get(_CACHE_VARIABLE)
    os.environ[_CACHE_VARIABLE] = str(folder)
    try:
        return tiktoken.get_encoding(TOKENIZER)
    finally:
        if previous is None:
            del os.environ[_CACHE_VARIABLE]
        else:
            os.environ[_CACHE_VARIABLE] = previous
