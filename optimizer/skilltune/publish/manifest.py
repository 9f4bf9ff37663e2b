"""The manifest, kept in every folder that is published to, of the files there that skilltune wrote."""

from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field

from skilltune.frozen import Frozen
from skilltune.publish.evidence import PackEvidence, VersionedFile, read_versioned
from skilltune.publish.files import PackFiles, digest
from skilltune.publish.versions import VERSION_PATTERN, Release, parse_version

MANIFEST = ".skilltune.json"


def _stays_inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or "\0" in path or {"/", "..", ".git"} & set(parts):
        raise ValueError(f"{path!r} is no path in a pack")
    return path


PackPath = Annotated[str, AfterValidator(_stays_inside)]


class ManifestEntry(Frozen):
    """One published skill: its version, the digests of its evidence, and its files."""

    version: str = Field(pattern=VERSION_PATTERN)
    content: str
    effect: str
    confirmed: bool
    files: dict[PackPath, str]  # each one's digest

    @property
    def release(self) -> Release:
        return Release(version=parse_version(self.version), content=self.content, effect=self.effect)


class Marketplace(Frozen):
    """The name and owner under which Claude Code lists a pack's plugins."""

    name: str  # users' installations refer to it, so it never changes
    owner: str


class PackManifest(VersionedFile):
    """The skills in a folder, with a digest of each file, by which a user's edits are noticed."""

    marketplace: Marketplace | None = None
    shared: dict[PackPath, str] = Field(default_factory=dict)  # the files that tell of all the skills
    skills: dict[PackPath, ManifestEntry] = Field(default_factory=dict)

    @property
    def files(self) -> dict[str, str]:
        return self.shared | {path: known for entry in self.skills.values() for path, known in entry.files.items()}


def read_manifest(folder: Path) -> PackManifest:
    return read_versioned(folder / MANIFEST, PackManifest) if (folder / MANIFEST).exists() else PackManifest()


def digests(files: PackFiles) -> dict[str, str]:
    return {path: digest(file.content) for path, file in sorted(files.items())}


def manifest_entry(evidence: PackEvidence, files: PackFiles) -> ManifestEntry:
    return ManifestEntry(
        version=evidence.version,
        content=evidence.content_digest,
        effect=evidence.effect_digest,
        confirmed=evidence.confirmed,
        files=digests(files),
    )
