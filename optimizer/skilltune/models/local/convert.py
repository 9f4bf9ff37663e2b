"""Writes SmolLM2's safetensors as a quantized GGUF file, without PyTorch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track


def convert(files: Mapping[str, Path], quantization: str, out: Path) -> None:
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, files)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = safetensors.deserialize(files["model.safetensors"].read_bytes())  # type: ignore[no-untyped-call]
    tensors.sort(key=lambda named: named[0])
    console = Console(stderr=True)
    for source_name, tensor in track(tensors, "Converting", console=console, disable=not console.is_terminal):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        assert name, f"{source_name} is no Llama tensor"
        weights = _widen(tensor)
        if count := heads.get(source_name.split(".")[-2]):
            weights = _interleave_rotary_halves(weights, count)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            # The embedding is also the output layer, where rounding costs the most.
            kind = gguf.GGMLQuantizationType["Q8_0" if name.startswith("token_embd") else quantization]
            writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], files: Mapping[str, Path]) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(files["tokenizer_config.json"].read_bytes())["chat_template"])


def _widen(tensor: dict[str, Any]) -> NDArray[np.float32]:
    """Reads bfloat16, which numpy lacks, as the upper half of a float32."""
    assert tensor["dtype"] == "BF16", tensor["dtype"]
    halves = np.frombuffer(tensor["data"], dtype="<u2").astype(np.uint32)
    return (halves << 16).view(np.float32).reshape(tensor["shape"])


def _interleave_rotary_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """transformers rotates the two halves of each head, and llama.cpp its neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
