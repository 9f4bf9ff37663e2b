"""Mechanical edits of an SDK's signatures, after which the old spellings still work. Nothing here imports the SDK."""

from skilltune.sdk.transforms.breakage import breaking_changes
from skilltune.sdk.transforms.changes import (
    AcceptOneOrMany,
    AliasKeyword,
    AliasName,
    Annotate,
    ApiChange,
    Export,
    GiveDefault,
    PointTo,
    RefusedChangeError,
    Rename,
    RenameKeyword,
    describe,
    spellings,
)
from skilltune.sdk.transforms.generated import is_generated
from skilltune.sdk.transforms.probes import probe
from skilltune.sdk.transforms.recognition import recognise
from skilltune.sdk.transforms.respelling import respell
from skilltune.sdk.transforms.revision import revise

__all__ = [
    "AcceptOneOrMany",
    "AliasKeyword",
    "AliasName",
    "Annotate",
    "ApiChange",
    "Export",
    "GiveDefault",
    "PointTo",
    "RefusedChangeError",
    "Rename",
    "RenameKeyword",
    "breaking_changes",
    "describe",
    "is_generated",
    "probe",
    "recognise",
    "respell",
    "revise",
    "spellings",
]
