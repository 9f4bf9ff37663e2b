"""An SDK as compressed text, for a run to keep: a large one has tens of megabytes of source."""

import base64
import json
import zlib
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from skilltune.sdk.api import Sdk

_BYTE_FOR_BYTE = "latin-1"  # base64 inside the compression would double the size


def _pack(sdk: Sdk) -> str:
    fields = sdk.model_dump(mode="json", exclude={"sources"}, exclude_defaults=True)
    fields["sources"] = {file: source.decode(_BYTE_FOR_BYTE) for file, source in sdk.sources.items()}
    return base64.b64encode(zlib.compress(json.dumps(fields).encode())).decode()


def _unpack(stored: object) -> object:
    if isinstance(stored, dict):  # from before it was compressed
        return Sdk.model_validate_json(json.dumps(stored))
    if not isinstance(stored, str):
        return stored
    fields = json.loads(zlib.decompress(base64.b64decode(stored)))
    sources = {file: source.encode(_BYTE_FOR_BYTE) for file, source in fields.pop("sources").items()}
    return Sdk.model_validate(fields).model_copy(update={"sources": sources})


PackedSdk = Annotated[Sdk, BeforeValidator(_unpack), PlainSerializer(_pack, when_used="json")]
