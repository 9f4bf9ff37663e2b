"""Finds the tests inside an SDK's packages. Tasks are drafted from them, so they hold the answers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from skilltune.workspace import File

_TEST_FILE = re.compile(r"(test.*|.*_test)\.py")
_IMPORT = re.compile(rb"(?m)^(?:from [\w.]+ import \([^)]*|[ \t]*(?:from [\w.]+ )?import .*)")


class PackageTests:
    """A folder of tests as a whole, and test files that lie among the code or in a package such as `acme.testing`.

    What the rest of the SDK imports is no test.
    """

    def __init__(self, packages: Sequence[str], configured: str | None, files: Mapping[str, File]) -> None:
        """`files` are those of the packages, and `configured` is `sdk.tests`."""
        self._packages = packages
        self._configured = configured
        sources = {path: file for path, file in files.items() if path.endswith(".py")}
        folders = {path: self._folder_of_tests(path) for path in sources}
        loose = {
            path
            for path, file in sources.items()
            if is_test_file(path) and (path == configured or re.search(rb"\bdef test", file.source.read_bytes()))
        }
        rest = (file for path, file in sources.items() if not folders[path] and path not in loose)
        lines = (line for file in rest for line in _IMPORT.findall(file.source.read_bytes()))
        is_any = loose or any(folders.values())
        self._imported = {word.decode() for line in lines for word in re.findall(rb"\w+", line)} if is_any else set()
        self._code = sources.keys() - loose

    def __contains__(self, path: str) -> bool:
        if not any(map(PurePosixPath(path).is_relative_to, self._packages)) or path in self._packages:
            return False
        if (folder := self._folder_of_tests(path)) and folder.name not in self._imported:
            return True
        return is_test_file(path) and path not in self._code and PurePosixPath(path).stem not in self._imported

    def _folder_of_tests(self, path: str) -> PurePosixPath | None:
        inner = (f for f in PurePosixPath(path).parents if any(str(above) in self._packages for above in f.parents))
        return next((folder for folder in inner if folder.name == "tests" or str(folder) == self._configured), None)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(PurePosixPath(path).name))
