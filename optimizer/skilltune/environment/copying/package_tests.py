"""Finds the tests inside an SDK's packages. Tasks are drafted from them, so they hold the answers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from skilltune.environment.copying.source_names import imported_names
from skilltune.workspace import CheckoutFile

TEST_FOLDERS = ("tests", "test", "testing")
_TEST_FILE = re.compile(r"(test.*|.*_test)\.py")


class PackageTests:
    """The paths in the packages that are tests.

    These are whole folders of tests, and test files among the code or in a package such as `acme.testing`.
    What the rest of the SDK imports is no test.
    """

    def __init__(self, packages: Sequence[str], configured: str | None, files: Mapping[str, CheckoutFile]) -> None:
        """`files` are those of the packages, and `configured` is `sdk.tests`."""
        self._packages = packages
        self._configured = configured
        sources = {path: file for path, file in files.items() if path.endswith(".py")}
        loose = {path for path, file in sources.items() if self._is_named_as_a_test(path) and _has_tests(file)}
        rest = [file for path, file in sources.items() if path not in loose and not self._folder_of_tests(path)]
        self._code = sources.keys() - loose
        self._imported: set[str] = set()
        if len(rest) < len(sources):
            self._imported.update(*(imported_names(file.source.read_bytes()) for file in rest))

    def __contains__(self, path: str) -> bool:
        if "test" not in path and not (self._configured and path.startswith(self._configured)):
            return False  # the quick way out for most files
        if (folder := self._folder_of_tests(path)) and folder.name not in self._imported:
            return True
        is_inside = any(path.startswith(f"{package}/") for package in self._packages)
        is_code = path in self._code or PurePosixPath(path).stem in self._imported
        return is_inside and not is_code and self._is_named_as_a_test(path)

    def _is_named_as_a_test(self, path: str) -> bool:
        """Judges by name. Away from tests, a `testing.py` or a `testclient.py` is for the SDK's users."""
        file = PurePosixPath(path)
        is_configured = bool(self._configured and file.is_relative_to(self._configured))
        is_among_tests = is_configured or file.parent.name in TEST_FOLDERS
        return path == self._configured or (
            is_test_file(path) and (is_among_tests or bool(re.search(r"^test_|_test$|^tests$", file.stem)))
        )

    def _folder_of_tests(self, path: str) -> PurePosixPath | None:
        folders = (f for f in PurePosixPath(path).parents if f.name == "tests" or str(f) == self._configured)
        return next((f for f in folders if any(str(above) in self._packages for above in f.parents)), None)


def is_test_file(path: str) -> bool:
    """Whether `skilltune tasks` would draft from it, in a folder of tests."""
    return bool(_TEST_FILE.fullmatch(PurePosixPath(path).name))


def _has_tests(file: CheckoutFile) -> bool:
    source = file.source.read_bytes()
    return b"def test" in source and b"assert" in source
