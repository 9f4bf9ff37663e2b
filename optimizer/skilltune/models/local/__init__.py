"""Models that run in this process. Everything else in this folder needs the extra `local`."""

from importlib.util import find_spec
from pathlib import Path

from skilltune.errors import SkilltuneError
from skilltune.models.base import Model, ModelSettings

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
    from skilltune.models.local.weights import find_weights

    return LocalModel(find_weights(settings.model.partition(":")[2], root), settings)
