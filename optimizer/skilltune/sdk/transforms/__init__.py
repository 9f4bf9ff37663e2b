"""Mechanical edits of an SDK's signatures, after which the old spellings still work. Nothing here imports the SDK."""

from skilltune.sdk.transforms.apply import apply_api_change
from skilltune.sdk.transforms.breakage import breaking_changes
from skilltune.sdk.transforms.call_sites import rewrite_calls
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
    describe_change,
    spellings,
)
from skilltune.sdk.transforms.generated import is_generated
from skilltune.sdk.transforms.infer import infer_changes
from skilltune.sdk.transforms.smoke_script import annotation_watch, smoke_script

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
    "annotation_watch",
    "apply_api_change",
    "breaking_changes",
    "describe_change",
    "infer_changes",
    "is_generated",
    "rewrite_calls",
    "smoke_script",
    "spellings",
]
