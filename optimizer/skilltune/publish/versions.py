"""Chooses a skill's version and writes its tag. A version stands for one content, and only ever rises."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.publish.evidence import PackEvidence

VERSION_PATTERN = r"^(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})$"

_CONTENT = "Skilltune-Content"
_EFFECT = "Skilltune-Effect"


class Version(NamedTuple):
    """A version of three numbers."""

    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return ".".join(map(str, self))


class Release(Frozen):
    """A version that is already published, with the digests of its evidence. Someone else's tag has none."""

    version: Version
    content: str | None
    effect: str | None


def parse_version(text: str) -> Version | None:
    found = re.fullmatch(VERSION_PATTERN, text)
    return Version(*map(int, found.groups())) if found else None


def tag_prefix(name: str) -> str:
    """How a skill's tags begin: as `claude plugin tag` has it, and clear of the SDK's own v1.2.3."""
    return f"{name}--v"


def tag_message(evidence: PackEvidence) -> str:
    return (
        f"Skill {evidence.name} {evidence.version}\n\n{evidence.verdict}\n\n"
        f"Skilltune-Run: {evidence.run}\n{_CONTENT}: {evidence.content_digest}\n{_EFFECT}: {evidence.effect_digest}\n"
    )


def tagged_releases(name: str, tags: Mapping[str, str]) -> list[Release]:
    releases = []
    for tag, message in tags.items():
        if version := parse_version(tag.removeprefix(tag_prefix(name))):
            trailers = dict(re.findall(r"(?m)^([\w-]+): (\S+)$", message))
            releases.append(Release(version=version, content=trailers.get(_CONTENT), effect=trailers.get(_EFFECT)))
    return releases


def choose_version(evidence: PackEvidence, earlier: Sequence[Release], asked: str | None) -> Version:
    """The version to publish as. Only the highest is ever reused, since clients would not update to a lower one."""
    wanted = None if asked is None else parse_version(asked.removeprefix("v"))
    if asked is not None and not wanted:
        raise InputError(f"--version takes three numbers, such as 1.2.0, not {asked!r}")
    if not earlier:
        return wanted or Version(1, 0, 0)
    highest = max(release.version for release in earlier)
    latest = [release for release in earlier if release.version == highest]
    is_same = all(release.content == evidence.content_digest for release in latest)
    if wanted and wanted < highest:
        raise InputError(f"--version {wanted} is lower than {highest}, which is already published")
    if wanted == highest and not is_same:
        raise InputError(f"--version {wanted} is already published with other content; choose a higher one")
    if wanted or is_same:
        return wanted or highest
    if all(release.effect == evidence.effect_digest for release in latest):
        return highest._replace(patch=highest.patch + 1)
    return Version(highest.major, highest.minor + 1, 0)
