"""Reads and edits an SDK's source. Nothing here imports the SDK."""

from skilltune.sdk.api import API_DETAILS, ApiDetail, Parameter, Sdk, Symbol
from skilltune.sdk.docstrings import DocstringError, set_docstring, without_docstrings
from skilltune.sdk.reading import read_sdk
from skilltune.sdk.rendering import render_api
from skilltune.sdk.usage import missing_names, symbols_used

__all__ = [
    "API_DETAILS",
    "ApiDetail",
    "DocstringError",
    "Parameter",
    "Sdk",
    "Symbol",
    "missing_names",
    "read_sdk",
    "render_api",
    "set_docstring",
    "symbols_used",
    "without_docstrings",
]
