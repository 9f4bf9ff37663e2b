"""Reads the files of another tool's suite as plain data."""

import gzip
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from skilltune.errors import InputError
from skilltune.tasks.formats import LineError, json_suite
from skilltune.tasks.formats.yaml_tree import YamlNode, read_tree
from skilltune.tasks.load import SUITE_MEGABYTES
from skilltune.user_files import MEGABYTE, decode, read_bytes, read_text

_YAML_WORDS = {"": None, "~": None, "True": True, "False": False}


def read_document(path: Path) -> Any:
    """The value in a file of YAML or JSON, or the list of those in JSON Lines. It may be gzipped."""
    is_packed = path.suffix.lower() == ".gz"
    text = _unpacked(path) if is_packed else read_text(path, SUITE_MEGABYTES)
    if Path(path.stem if is_packed else path.name).suffix.lower() in (".yaml", ".yml"):
        return read_yaml(text, path)
    with suppress(ValueError, RecursionError):
        return json_suite.STRICT_JSON.decode(text)
    try:
        return [row.fields for row in json_suite.rows(text)]
    except LineError as error:
        raise InputError(str(error).partition("; ")[0], file=path, line=error.line) from None


def read_yaml(text: str, path: Path) -> Any:
    """YAML 1.2, as the JavaScript tools read it: `no` and dates are text."""
    try:
        return _plain(tree) if (tree := read_tree(text)) else None
    except LineError as error:
        raise InputError(str(error), file=path, line=error.line) from None


def inside(folder: Path, name: str) -> Path:
    """A path that a suite names. A model will read what is there, so it may not lead out of the suite's folder."""
    with suppress(OSError, RuntimeError, ValueError):
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            return path
    raise InputError(f"{name!r:.80} leads out of the suite's folder; copy it there")


def _unpacked(path: Path) -> str:
    try:
        data = gzip.GzipFile(fileobj=BytesIO(read_bytes(path, SUITE_MEGABYTES))).read(SUITE_MEGABYTES * MEGABYTE + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("not a whole gzip file", file=path) from None
    if len(data) > SUITE_MEGABYTES * MEGABYTE:
        raise InputError(f"unpacked, it is over the limit of {SUITE_MEGABYTES} MB", file=path)
    return decode(data, path).text.removeprefix("\ufeff")


def _plain(node: YamlNode) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(item) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(item) for item in node.value]
    if not node.is_bare:
        return node.value
    with suppress(ValueError):
        return json_suite.STRICT_JSON.decode(node.value)
    return _YAML_WORDS.get(node.value, node.value)
