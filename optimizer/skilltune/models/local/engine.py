"""The few llama.cpp calls that we need: a model, and caches that several sequences share.

llama-cpp-python's own `Llama` class holds one sequence. Paired rollouts alternate between two skills, so it
would read a whole skill again for each of them.
"""

import ctypes
import os
import random
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as llama
import psutil

from skilltune.errors import InfrastructureError, InputError, SkilltuneError

SEQUENCES = 16
BATCH_TOKENS = 256
CONTEXT_TOKENS = 8192
# A cache of 32-bit floats takes twice the memory, and a CPU decodes a batch over it a quarter faster.
MOST_BYTES_AT_FULL_WIDTH = 2**30

_NO_ROOM_IN_CACHE = 1
# Each model uses every core, and threads beyond the cores slow them all many times over, so they take turns.
_CORES = threading.Lock()


class BatchToken(NamedTuple):
    """One token of a batch, with its place in its sequence."""

    sequence: int
    position: int
    token: int
    sampled: bool


def _discard_log(level: int, text: bytes, user_data: object) -> None:
    """Silences llama.cpp, which prints hundreds of lines on loading."""


_LOG_CALLBACK = llama.llama_log_callback(_discard_log)


class Engine:
    """A model's weights and vocabulary."""

    def __init__(self, path: Path) -> None:
        llama.llama_log_set(_LOG_CALLBACK, ctypes.c_void_p(0))
        llama.llama_backend_init()
        model = llama.llama_model_load_from_file(os.fsencode(path), llama.llama_model_default_params())
        if not model:
            raise InputError("llama.cpp cannot load this as a model", file=path)
        self.handle: Any = model
        self._vocabulary: Any = llama.llama_model_get_vocab(model)
        self.context_tokens = min(CONTEXT_TOKENS, llama.llama_model_n_ctx_train(model))
        head = llama.llama_model_n_embd(model) // max(1, llama.llama_model_n_head(model))
        heads = llama.llama_model_n_layer(model) * llama.llama_model_n_head_kv(model)
        self.cache_values: int = 2 * CONTEXT_TOKENS * heads * head

    def chat_template(self) -> str:
        return (llama.llama_model_chat_template(self.handle, None) or b"").decode()

    def boundary_texts(self) -> tuple[str, str]:
        """The texts of the tokens that begin and end a sequence, which chat templates spell out."""
        first, last = llama.llama_vocab_bos(self._vocabulary), llama.llama_vocab_eos(self._vocabulary)
        return self.text([first] if first >= 0 else []), self.text([last] if last >= 0 else [])

    def tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama.llama_token * (len(data) + 2))()
        count = llama.llama_tokenize(self._vocabulary, data, len(data), tokens, len(tokens), False, True)
        return list(tokens[:count])

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self.piece, tokens)).decode(errors="replace")

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(256)
        length = llama.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, True)
        return buffer.raw[:length]

    def ends_reply(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocabulary, token))

    def new_sampler(self, temperature: float, grammar: str | None) -> Any:
        chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        steps = [llama.llama_sampler_init_grammar(self._vocabulary, grammar.encode(), b"root")] if grammar else []
        if temperature:
            steps += [
                llama.llama_sampler_init_top_k(40),
                llama.llama_sampler_init_temp(temperature),
                llama.llama_sampler_init_dist(random.getrandbits(31)),
            ]
        else:
            steps.append(llama.llama_sampler_init_greedy())
        for step in steps:
            llama.llama_sampler_chain_add(chain, step)
        return chain

    def free_sampler(self, sampler: Any) -> None:
        llama.llama_sampler_free(sampler)

    def close(self) -> None:
        llama.llama_model_free(self.handle)


class Cache:
    """A llama.cpp context, whose key-value cache several sequences share."""

    def __init__(self, engine: Engine) -> None:
        options = llama.llama_context_default_params()
        options.n_ctx = CONTEXT_TOKENS
        options.n_batch = options.n_ubatch = BATCH_TOKENS
        options.n_seq_max = SEQUENCES
        options.kv_unified = True
        # On a CPU, flash attention decodes a small batch at little more than half the speed.
        options.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if engine.cache_values * ctypes.sizeof(ctypes.c_float) <= MOST_BYTES_AT_FULL_WIDTH:
            options.type_k = options.type_v = llama.GGML_TYPE_F32
        options.n_threads = options.n_threads_batch = _usable_cores()
        self._context: Any = llama.llama_init_from_model(engine.handle, options)
        if not self._context:
            raise SkilltuneError("llama.cpp cannot run this model; memory may be short")
        self._cache: Any = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(BATCH_TOKENS, 0, 1)

    def export(self, sequence: int) -> "ctypes.Array[ctypes.c_uint8]":
        state: ctypes.Array[ctypes.c_uint8] = (
            ctypes.c_uint8 * llama.llama_state_seq_get_size(self._context, sequence)
        )()
        llama.llama_state_seq_get_data(self._context, state, len(state), sequence)
        return state

    def restart(self, sequence: int, state: "ctypes.Array[ctypes.c_uint8] | None") -> None:
        """Empties the cache, and puts an exported sequence at its front."""
        llama.llama_memory_clear(self._cache, False)
        if state and not llama.llama_state_seq_set_data(self._context, state, len(state), sequence):
            raise InfrastructureError("llama.cpp failed to restore a cached prompt")

    def forget(self, sequence: int, start: int = 0) -> None:
        # Recurrent models cannot drop the end of a sequence alone.
        if not llama.llama_memory_seq_rm(self._cache, sequence, start, -1):
            raise SkilltuneError("this model's cache cannot be shared; serve it with llama-server and set api_base")

    def share(self, source: int, target: int, length: int) -> None:
        llama.llama_memory_seq_cp(self._cache, source, target, 0, length)

    def decode(self, entries: Sequence[BatchToken]) -> bool:
        """Runs a batch. False if the cache has no room, in which case nothing was added to it."""
        self._batch.n_tokens = len(entries)
        for row, entry in enumerate(entries):
            self._batch.token[row] = entry.token
            self._batch.pos[row] = entry.position
            self._batch.n_seq_id[row] = 1
            self._batch.seq_id[row][0] = entry.sequence
            self._batch.logits[row] = entry.sampled
        with _CORES:
            status = llama.llama_decode(self._context, self._batch)
        if status not in (0, _NO_ROOM_IN_CACHE):
            raise InfrastructureError(f"llama.cpp failed to decode (status {status})")
        return bool(status == 0)

    def sample(self, sampler: Any, row: int) -> int:
        return int(llama.llama_sampler_sample(sampler, self._context, row))

    def close(self) -> None:
        llama.llama_batch_free(self._batch)
        llama.llama_free(self._context)


def _usable_cores() -> int:
    """Threads beyond the cores that this process may use slow llama.cpp many times over."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, max(2, psutil.cpu_count(logical=False) or allowed))
