"""Reads and edits an SDK's source. Nothing here imports the SDK."""

from skilltune.sdk.api import API_DETAILS, ApiDetail, Sdk, Symbol, read_sdk, render_api
from skilltune.sdk.docstrings import DocstringError, set_docstring, without_docstrings
from skilltune.sdk.usage import missing_names, symbols_used

__all__ = [
    "API_DETAILS",
    "ApiDetail",
    "DocstringError",
    "Sdk",
    "Symbol",
    "missing_names",
    "read_sdk",
    "render_api",
    "set_docstring",
    "symbols_used",
    "without_docstrings",
]
