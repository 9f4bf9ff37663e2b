"""[sandbox] in skilltune.toml."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from skilltune.frozen import Frozen, OneOrMany
from skilltune.models import ModelSettings
from skilltune.sandbox import BackEndName, endpoints_of
from skilltune.workspace.quantities import Amount, Count


def _on_loopback(address: str) -> str:
    endpoints_of(address)
    return address


def _can_be_set(name: str) -> str:
    if not name.isidentifier() or name in ("HOME", "TMPDIR"):  # those two are the scratch folder
        raise ValueError(f"{name!r} cannot be set as an environment variable")
    return name


def _has_no_null(text: str) -> str:
    if "\0" in text:
        raise ValueError("it cannot hold a null character")
    return text


def _is_text_or_path(value: object) -> object:
    """Checks a variable's value with one error, where pydantic would give one for each kind that it is not."""
    text = value["path"] if isinstance(value, dict) and list(value) == ["path"] else value
    if not isinstance(text, str):
        raise ValueError(f'should be text in quotes or {{ path = "..." }}, not {value!r:.60}')
    _has_no_null(text)
    return value


def _is_a_file_name(name: str) -> str:
    if "/" in _stays_inside(name):
        raise ValueError(f"{name!r} should be the name that the program is run by, not a path")
    return name


def _stays_inside(name: str) -> str:
    if not name.isprintable() or {"", ".", ".."} & set(name.split("/")):
        raise ValueError(f"{name!r} should be a plain relative name")
    return name


Text = Annotated[str, AfterValidator(_has_no_null)]
LoopbackAddress = Annotated[str, AfterValidator(_on_loopback)]
VariableName = Annotated[str, AfterValidator(_can_be_set)]


class WorkspacePath(Frozen):
    """A variable's value that is a path in the workspace."""

    path: str


class ServiceSection(Frozen):
    """[sandbox.service]: the user's own server, which is started for each session."""

    command: str = Field(min_length=1)
    address: LoopbackAddress = "127.0.0.1:8000"
    variables: dict[VariableName, Text] = {}  # noqa: RUF012 (pydantic copies defaults)
    env: OneOrMany[str] = ()
    seconds: Amount = 30


class ModelSection(ModelSettings):
    """[sandbox.model]: the model that code in the sandbox may call."""

    tokens_per_rollout: Count | None = None
    calls_per_rollout: Count = 1000


class SandboxSection(Frozen):
    """[sandbox]: what the agent's code may see and use."""

    backend: BackEndName = "auto"
    python: str | None = None
    read: OneOrMany[str] = ()
    programs: dict[Annotated[str, AfterValidator(_is_a_file_name)], Text] = {}  # noqa: RUF012
    links: dict[Annotated[str, AfterValidator(_stays_inside)], Text] = {}  # noqa: RUF012
    env: OneOrMany[str] = ()
    variables: dict[VariableName, Annotated[str | WorkspacePath, BeforeValidator(_is_text_or_path)]] = {}  # noqa: RUF012
    connect: OneOrMany[LoopbackAddress] = ()
    service: ServiceSection | None = None
    model: ModelSection | None = None
    seconds: Amount = 20
    memory_mb: Count = 1024
    processes: Count = 64
    disk_mb: Count = 256
    output_chars: Count = 4000

    @model_validator(mode="after")
    def _has_one_server_an_address(self) -> Self:
        for address in self.connect:
            if self.service and endpoints_of(self.service.address)[0] in endpoints_of(address):
                raise ValueError(f"{address!r} is the service's address, so leave it out of 'connect'")
        return self

    @model_validator(mode="after")
    def _sets_each_variable_once(self) -> Self:
        for name in self.variables:
            if name in self.env or (self.service and name in self.service.variables):
                raise ValueError(f"the variable {name!r} is set twice")
        return self
