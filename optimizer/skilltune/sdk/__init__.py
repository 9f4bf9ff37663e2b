"""Reads and edits an SDK's source. Nothing here imports the SDK."""

from skilltune.sdk.code_analysis import symbols_used
from skilltune.sdk.docstrings import DocstringError, set_docstring, without_docstrings
from skilltune.sdk.layout import layout_problem, namespace_of
from skilltune.sdk.patterns import covered, matching, no_match
from skilltune.sdk.ranking import rank_by_use, rank_symbols
from skilltune.sdk.reading import read_sdk
from skilltune.sdk.rendering import render_entry, short_signature
from skilltune.sdk.symbols import API_DETAILS, ApiDetail, PackedSdk, Parameter, Sdk, Symbol
from skilltune.sdk.tips import as_example, as_note, split_tips
from skilltune.sdk.usage import missing_names, names_reached

__all__ = [
    "API_DETAILS",
    "ApiDetail",
    "DocstringError",
    "PackedSdk",
    "Parameter",
    "Sdk",
    "Symbol",
    "as_example",
    "as_note",
    "covered",
    "layout_problem",
    "matching",
    "missing_names",
    "names_reached",
    "namespace_of",
    "no_match",
    "rank_by_use",
    "rank_symbols",
    "read_sdk",
    "render_entry",
    "set_docstring",
    "short_signature",
    "split_tips",
    "symbols_used",
    "without_docstrings",
]
