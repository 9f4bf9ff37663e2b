"""[sandbox] in skilltune.toml."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from skilltune.frozen import Frozen, OneOrMany
from skilltune.sandbox import endpoints_of
from skilltune.workspace.quantities import Amount, Count


def _on_loopback(address: str) -> str:
    endpoints_of(address)
    return address


LoopbackAddress = Annotated[str, AfterValidator(_on_loopback)]


class ServiceSection(Frozen):
    command: str = Field(min_length=1)
    address: LoopbackAddress = "127.0.0.1:8000"
    variables: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    env: OneOrMany[str] = ()
    seconds: Amount = 30

    @field_validator("variables")
    @classmethod
    def _fit_an_environment(cls, variables: dict[str, str]) -> dict[str, str]:
        for name, value in variables.items():
            if not name.isidentifier() or "\0" in value:
                raise ValueError(f"{name!r} cannot be set as an environment variable")
        return variables


class SandboxSection(Frozen):
    backend: Literal["auto", "bubblewrap", "landlock"] = "auto"
    python: str | None = None
    read: OneOrMany[str] = ()
    env: OneOrMany[str] = ()
    connect: OneOrMany[LoopbackAddress] = ()
    service: ServiceSection | None = None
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
