"""From a local model's name to its GGUF file, downloading and converting on first use."""

import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from skilltune.cache import cache_folder
from skilltune.errors import InputError, SkilltuneError

DEFAULT_SIZE = "360M"
# At four bits the small models miscopy ids and names, and beside a long skill they are hardly faster.
QUANTIZATIONS = {"135M": "Q8_0", "360M": "Q8_0", "1.7B": "Q4_0"}

_SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def name_of_size(size: str) -> str:
    return f"SmolLM2-{size}-Instruct-{QUANTIZATIONS[size]}"


def find_weights(choice: str, root: Path) -> Path:
    """The GGUF file for `choice`: a SmolLM2 size, a file's path, or empty for the default size."""
    if choice.lower().endswith(".gguf"):
        path = root / Path(choice).expanduser()
        if not path.is_file():
            raise InputError("no such GGUF file", file=path)
        return path
    size = choice.upper() or DEFAULT_SIZE
    if size not in QUANTIZATIONS:
        sizes = ", ".join(f"local:{size}" for size in QUANTIZATIONS)
        raise InputError(f"unknown model 'local:{choice}': use {sizes} or local:PATH.gguf")
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name_of_size(size)}.gguf"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            _build(f"HuggingFaceTB/SmolLM2-{size}-Instruct", QUANTIZATIONS[size], path)
    return path


def _build(repository: str, quantization: str, path: Path) -> None:
    from huggingface_hub import hf_hub_download

    from skilltune.models.local.convert import convert

    print(f"First use of {repository}: downloading it and converting it to {path}", file=sys.stderr)
    try:
        files = {name: Path(hf_hub_download(repository, name)) for name in _SOURCE_FILES}
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = " ".join(str(error).split())[:200]
        raise SkilltuneError(f"could not download {repository}: {cause}") from None
    # Renamed only when whole, so an interrupted conversion is never mistaken for a model.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        convert(files, quantization, Path(scratch, path.name))
        Path(scratch, path.name).replace(path)
