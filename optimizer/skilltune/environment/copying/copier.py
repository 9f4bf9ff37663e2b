"""Copies one version of the skill and the SDK out of the working tree or out of git, with nothing private in it."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from skilltune.environment.copying.ignored_files import holds_a_key, needed_ignored
from skilltune.environment.copying.listing import FileLister
from skilltune.environment.copying.package_tests import PackageTests
from skilltune.environment.package_layout import EGG_INFO
from skilltune.environment.pytest_settings import PYTEST_FILES
from skilltune.errors import InputError
from skilltune.sdk import Sdk, read_sdk
from skilltune.sdk.live import Corrections
from skilltune.skill import (
    CLIENT_FOLDERS,
    SKILL_FILES,
    STANDARD_FOLDERS,
    ApiChoice,
    ApiPreferences,
    Start,
    StartFiles,
    list_resources,
    read_start,
)
from skilltune.skill.folder import ANSWER_KEYS, is_resource
from skilltune.tasks import Task
from skilltune.workspace import CONFIG_NAME, CheckoutFile, Repository, Workspace, is_hidden


class VersionCopier:
    """Decides which files make a version. Everything that a run shows, stores or commits comes from its copies."""

    def __init__(self, workspace: Workspace, training: Sequence[Task], scratch: Path) -> None:
        self._training = training
        self._workspace = workspace
        self._repository = repository = Repository(workspace.root)
        self.private_paths = _private_paths(workspace, repository)
        # A skill at the top of the workspace has the whole project for its folder.
        skill = (*SKILL_FILES, *STANDARD_FOLDERS) if workspace.skill_folder == "." else (workspace.skill_folder,)
        stubs = (f"{path}i" for path in workspace.sdk_folders if (workspace.root / f"{path}i").suffix == ".pyi")
        self._sdk_paths = (*workspace.sdk_folders, *(s for s in stubs if (workspace.root / s).is_file()))
        self.tuned_paths = (*skill, *self._sdk_paths)
        self._skill_folder = workspace.skill_folder
        others = [*self._sdk_paths, *filter(None, [workspace.sdk_tests]), CONFIG_NAME]
        self._not_the_skills = [path for path in others if not _is_within(self._skill_folder, path)]
        self._skill_files = [Path(workspace.skill_folder, name).as_posix() for name in SKILL_FILES]
        self._choice: ApiChoice | None = None
        self._corrections: Corrections | None = None
        self._lister = FileLister(workspace, repository, self.private_paths, scratch)
        listed = self._lister.files(self.tuned_paths)
        in_sdk = {path: file for path, file in listed.items() if self._is_the_sdks(path)}
        self._tests = PackageTests(workspace.sdk_folders, workspace.sdk_tests, in_sdk)
        self.package_tests = [path for path in in_sdk if path in self._tests]
        # The same in every version, so that none of them is ever an edit.
        code = {path: file for path, file in in_sdk.items() if path not in self._tests}
        self._built = self._needed_ignored(code, self._sdk_paths)
        taken = self._version(listed)
        ignored = (workspace.root / path for path, f in listed.items() if path not in taken and f.status == "ignored")
        behind = {file for file in ignored if not self._lister.is_named(file)}
        self.withheld = {*behind, *self._lister.withheld, *(workspace.root / path for path in self.package_tests)}
        """The working tree's files that no copy has as they are."""
        self.left_out = self._worth_naming(self.withheld, taken)

    def take(self, ref: str | Path | None, destination: Path, stored: StartFiles | None = None) -> Start:
        """Copies and reads the working tree's version, or that of a git ref, or of a folder with an earlier copy.

        Of a large SDK, later versions show the symbols that the first did, so that only their edits are compared.
        A `stored` start keeps its reading of the SDK and its choice of symbols, which another release may have made.
        """
        workspace = self._workspace
        if isinstance(ref, Path):
            self._copy_again(ref, destination)
        elif ref:
            self._export(ref, destination)
        else:
            self.copy_working_tree(destination)
        sdk = stored.sdk if stored else read_sdk(destination, workspace.sdk_folders)
        if not ref:
            workspace.require_known_symbols(sdk)
        _copy(_metadata(workspace.root, sdk), destination)
        return self._read(destination, sdk, stored.api if stored else self._choice)

    def correct(self, start: Start, root: Path, corrections: Corrections) -> Start:
        """Reads the first version again with its true signatures, which later versions then get too."""
        self._corrections, self._choice = corrections, None
        return self._read(root, start.sdk, None)

    def _read(self, destination: Path, sdk: Sdk, choice: ApiChoice | None) -> Start:
        workspace, section = self._workspace, self._workspace.config.sdk
        wishes = ApiPreferences(section.include, section.exclude, self._training) if section else None
        folder = Path(workspace.skill_folder)
        found = ((str(folder / name), name) for name in list_resources(destination / folder))
        resources = [name for path, name in found if self._is_resource(path) and path not in self._built]
        start = read_start(
            destination,
            workspace.skill_folder,
            self._corrections.apply(sdk) if self._corrections else sdk,
            workspace.config.skill.max_tokens,
            resources=resources,
            api=choice or wishes,
        )
        if start.api_choice.shown is not None:
            self._choice = start.api_choice
        return start

    def copy_working_tree(self, destination: Path) -> None:
        _copy(self._version(self._lister.files(self.tuned_paths)), destination)

    def copy_tests(self, tests: str, destination: Path) -> Path:
        """Copies `tests`, pytest's settings and the tests inside the packages. Returns the copy of `tests`."""
        settings = [str(parent / name) for parent in Path(tests).parents for name in PYTEST_FILES]
        listed = self._lister.files([tests, *settings, *(self._sdk_paths if self.package_tests else ())])
        own = {p: f for p, f in listed.items() if _is_within(p, tests) or p in settings or p in self._tests}
        _copy(_not_ignored(own) | self._needed_ignored(own, [tests, *settings]), destination)
        return destination / tests

    def files(self, paths: Sequence[str], ref: str | None = None) -> dict[str, CheckoutFile]:
        """Any other files that may leave the workspace: a ref's, or the working tree's that git would commit."""
        return _not_ignored(self._lister.files(paths, ref))

    def snapshot(self) -> str:
        """The git tree of the working tree's version. Answer keys and the packages' tests are as in HEAD."""

        def holds_answers(path: str) -> bool:
            return path in self._tests or any(map((self._workspace.root / path).is_relative_to, self.private_paths))

        return self._repository.snapshot(self.tuned_paths, keeps_out=holds_answers)

    def _export(self, ref: str, destination: Path) -> None:
        files = self._lister.files(self.tuned_paths, ref)
        if files.keys().isdisjoint(self._skill_files):
            raise InputError(f"{ref} has no {self._skill_files[-1]}")
        for folder in self._workspace.sdk_folders:
            if not any(_is_within(path, folder) for path in files):
                raise InputError(f"{ref} has no {folder}")
        _copy(self._version(files), destination)

    def _copy_again(self, copy: Path, destination: Path) -> None:
        """Copies an earlier copy. A hidden file that git does not track stays out, whatever that one holds."""
        shutil.copytree(copy, destination, symlinks=True)
        for name in self.left_out:
            if any(is_hidden(name, path) for path in filter(Path(name).is_relative_to, self.tuned_paths)):
                (destination / name).unlink(missing_ok=True)

    def _version(self, listed: Mapping[str, CheckoutFile]) -> dict[str, CheckoutFile]:
        """The listed files that make a version. What git ignores is no part of the skill, unless all of it is."""
        root, folder = self._workspace.root, self._workspace.skill_folder
        files = _not_ignored(listed)
        # The first is the skill. An ignored SKILL.md beside a template is only its output.
        for skill in [path for path in self._skill_files if path in listed][:1]:
            files[skill] = listed[skill]
            if files[skill].status == "ignored" and files[skill].source == root / skill:
                own = (p for p, file in listed.items() if file.source.is_relative_to(root / folder))
                files |= {p: listed[p] for p in own if not (self._is_the_sdks(p) or holds_a_key(listed[p]))}
        wanted = (p for p in files if p in self._skill_files or self._is_the_sdks(p) or self._is_resource(p))
        return {path: files[path] for path in wanted if path not in self._tests} | self._built

    def _needed_ignored(self, files: Mapping[str, CheckoutFile], roots: Sequence[str]) -> dict[str, CheckoutFile]:
        ignored = {path: file for path, file in files.items() if file.status == "ignored"}
        named = {path: file for path, file in ignored.items() if self._lister.is_named(file.source)}
        return needed_ignored(ignored, _not_ignored(files), roots) | named

    def _is_the_sdks(self, path: str) -> bool:
        """Whether a file is in a package, and in no skill that lies there or was published there."""
        skill = self._skill_folder
        return any(
            _is_within(path, package)
            and set(path.removeprefix(package).split("/")).isdisjoint(CLIENT_FOLDERS)
            and not (skill.startswith(f"{package}/") and _is_within(path, skill))
            for package in self._sdk_paths
        )

    def _is_resource(self, path: str) -> bool:
        return (
            _is_within(path, self._skill_folder)
            and is_resource(path.removeprefix(f"{self._skill_folder}/"))
            and any(_is_within(path, tuned) for tuned in self.tuned_paths)
            and not any(_is_within(path, other) for other in self._not_the_skills)
        )

    def _worth_naming(self, withheld: Iterable[Path], taken: Mapping[str, CheckoutFile]) -> list[str]:
        """The withheld files that a user may expect in the skill or the SDK."""
        root = self._workspace.root
        paths = (file.relative_to(root).as_posix() for file in withheld if file.is_relative_to(root))
        absent = (path for path in paths if path not in taken and path not in self._tests)
        return sorted(path for path in absent if self._is_the_sdks(path) or self._is_resource(path))


def _is_within(path: str, folder: str) -> bool:
    """`is_relative_to` on strings, since it is asked of every file of a large SDK."""
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def _not_ignored(files: Mapping[str, CheckoutFile]) -> dict[str, CheckoutFile]:
    return {path: file for path, file in files.items() if file.status != "ignored"}


def _copy(files: Mapping[str, CheckoutFile], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for path, file in files.items():
        try:
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.source, destination / path)
            (destination / path).chmod(0o755 if file.is_executable else 0o644)
        except OSError as error:
            raise InputError(f"cannot be copied: {error}", file=path) from None


def _metadata(root: Path, sdk: Sdk) -> dict[str, CheckoutFile]:
    """What importlib.metadata reads, which `setup.py develop` keeps beside the package, out of the sandbox's sight."""
    found = (file for home in sdk.homes for file in (root / home).glob(EGG_INFO))
    return {file.relative_to(root).as_posix(): CheckoutFile(file, "ignored", is_executable=False) for file in found}


def _private_paths(workspace: Workspace, repository: Repository) -> tuple[Path, ...]:
    """Whatever holds answers: the suite, past runs, git's copies of both, and the examples that we ship."""
    examples = find_spec("skilltune_examples")
    shipped = examples.submodule_search_locations or [] if examples else []
    own_evals = [workspace.root / workspace.skill_folder / ANSWER_KEYS] if workspace.skill_folder != "." else []
    return (
        *filter(Path.is_dir, own_evals),
        *workspace.suite_files,
        *filter(Path.exists, [workspace.lessons_file]),
        workspace.runs,
        repository.git_folder,
        *(Path(path).resolve() for path in shipped),
    )
