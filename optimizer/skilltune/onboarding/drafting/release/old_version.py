"""Takes the SDK as it was at a git ref, in a form that the sandbox can import. The working tree is only read."""

from pathlib import PurePosixPath
from typing import NamedTuple

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.sdk import Sdk, read_sdk
from skilltune.skill import Candidate


class OldVersion(NamedTuple):
    """An earlier SDK, and the start as a candidate with that SDK in place of today's."""

    sdk: Sdk
    candidate: Candidate


def old_version(environment: CandidateEnvironment, ref: str) -> OldVersion:
    """The ref need hold no skill. What git ignores, such as a built extension, stays as it is today."""
    sdk, copier = environment.start.sdk, environment.copier
    files: dict[str, bytes | None] = dict.fromkeys(copier.files(sdk.packages))
    importable = [str(PurePosixPath(p).relative_to(home)) for p, home in zip(sdk.packages, sdk.homes, strict=True)]
    for package, name in zip(sdk.packages, importable, strict=True):
        # Projects move their packages into src/, and out of it.
        places = ((place, copier.files([place], ref)) for place in (package, name, f"src/{name}"))
        place, found = next(((place, found) for place, found in places if found), ("", {}))
        if not found:
            raise InputError(f"--since: {ref} has no {package}")
        files |= {package + path.removeprefix(place): file.source.read_bytes() for path, file in found.items()}
    candidate = environment.start.candidate.model_copy(update={"sdk_files": files})
    return OldVersion(read_sdk(environment.files.sdk_folder(candidate), importable), candidate)
