"""Models that run in this process. Running one needs the extra `local`."""

from importlib.util import find_spec
from pathlib import Path

from skilltune.errors import SkilltuneError
from skilltune.models.base import Model, ModelSettings
from skilltune.models.local.weights import DEFAULT_SIZE, QUANTIZATIONS, find_weights, name_of_size

_NEEDED_MODULES = ("llama_cpp", "gguf", "huggingface_hub", "safetensors")


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


def open_local_model(settings: ModelSettings, root: Path) -> Model:
    if not all(find_spec(module) for module in _NEEDED_MODULES):
        raise SkilltuneError(
            f"the model {settings.model!r} needs the extra 'local': install skilltune again with [local], "
            "or name a hosted model in skilltune.toml"
        )
    from skilltune.models.local.chat import LocalModel

    return LocalModel(find_weights(settings.model.partition(":")[2], root), settings)


def full_name(name: str) -> str:
    """The name to record in evidence, since what "local" stands for may change from one release to the next."""
    size = name.partition(":")[2].upper() or DEFAULT_SIZE
    return f"local:{name_of_size(size)}" if is_local(name) and size in QUANTIZATIONS else name
