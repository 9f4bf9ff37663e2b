"""Tells the git-ignored files that a build left in a package from those that hold keys or private data."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from skilltune.workspace import File

_LIBRARY = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|dll)|py\.typed")
_SOURCE = (".py", ".pyi")
_PRIVATE_WORDS = {"secret", "credential", "cred", "password", "passwd", "private", "local", "env", "pem", "p12", "pfx"}
# A build writes _config.py and __config__.py, and a person config.py.
_SETTINGS_WORDS = {"setting", "config", "conf", "cfg", "ini", "key", "apikey", "token", "auth", "account"}


def needed_ignored(ignored: Mapping[str, File], others: Mapping[str, File]) -> dict[str, File]:
    """Compiled libraries, Python modules, and the data that the source names; none that seems private.

    `others` are the package's files that git does not ignore. Data is named by its own name, or by that of a folder
    that is ignored as a whole.
    """
    libraries = {path: file for path, file in ignored.items() if _LIBRARY.fullmatch(PurePosixPath(path).name)}
    plain = {path: file for path, file in ignored.items() if path not in libraries and not _seems_private(path, file)}
    modules = {path: file for path, file in plain.items() if path.endswith(_SOURCE)}
    data = {path: file for path, file in plain.items() if path not in modules}
    if data:
        code = {path: file for path, file in {**others, **modules}.items() if path.endswith(_SOURCE)}
        named = {name for file in code.values() for name in _quoted_names(file.source.read_bytes())}
        mixed = {folder for path in (*others, *modules) for folder in PurePosixPath(path).parents}
        steps = {path: {PurePosixPath(path), *PurePosixPath(path).parents} - mixed for path in data}
        data = {path: file for path, file in data.items() if any(step.name in named for step in steps[path])}
    return libraries | modules | data


def _seems_private(path: str, file: File) -> bool:
    """By its name, or that of the file which it is a link to."""
    name = PurePosixPath(path).name
    words = {word.removesuffix("s") for word in re.findall(r"[a-z\d]+", f"{name} {file.source.name}".lower())}
    is_generated = name.startswith("_") and name.endswith(_SOURCE)
    return bool(words & _PRIVATE_WORDS or (words & _SETTINGS_WORDS and not is_generated))


def _quoted_names(source: bytes) -> list[str]:
    """The names that stand in its strings, alone or as parts of a path."""
    return re.findall(r"""(?<=["'/])[\w.+-]+(?=["'/])""", source.decode(errors="replace"))
