"""The options of `skilltune publish`, its result, and how that is shown."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from rich.console import Console

from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.publish import layout
from skilltune.publish.evidence import PackEvidence

DestinationKind = Literal["pack", "install", "package"]


class PublishOptions(Frozen):
    """The command's options, as its help describes them."""

    out: Path | None = None
    install: bool = False
    into_package: bool = False
    version: str | None = None
    owner: str | None = None
    force: bool = False
    overwrite: bool = False


class WrittenFolder(Frozen):
    """The files that were written and removed in one folder."""

    kind: DestinationKind
    path: Path
    changed: tuple[str, ...]
    removed: tuple[str, ...]


class Publication(Frozen):
    """What was published and where, which is also the command's JSON."""

    name: str
    version: str
    tag: str | None  # None if the measured commit is gone
    new_tag: bool
    places: tuple[WrittenFolder, ...]
    upload: bool  # whether a pack was asked for and has `<name>.skill`
    tasks: tuple[str, ...]  # whose prompt or solution is in what was published
    notes: tuple[str, ...]
    evidence: PackEvidence


def show_publication(console: Console, publication: Publication) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(printable(text.replace(f"{Path.cwd()}{os.sep}", "")), style=style)

    evidence = publication.evidence
    is_new = publication.new_tag or any(place.changed or place.removed for place in publication.places)
    title = f"{publication.name} {publication.version}, from the run {evidence.run}"
    say(f"Published {title}." if is_new else f"Up to date: {title}.", "bold" if evidence.warnings else "bold green")
    if evidence.confirmed:
        say(evidence.verdict)
    for warning in evidence.warnings:
        say(f"Warning: {warning}", "bold yellow")
    if evidence.sdk and evidence.sdk.needs_changes:
        say("The skill was measured with changes to the SDK, and needs them.", "yellow")
    say("")
    for place in publication.places:
        for line in _describe(place, publication):
            say(line)
    if publication.tag:
        say(f"{'Tagged' if publication.new_tag else 'Already tagged'} {evidence.commit:.12} as {publication.tag}.")
    for note in publication.notes:
        say(f"Note: {note}", "yellow")
    say("\nNext:", "bold")
    for step in dict.fromkeys(_next_steps(publication)):
        say(f"  {step}")


def _describe(place: WrittenFolder, publication: Publication) -> Iterator[str]:
    name, sdk = publication.name, publication.evidence.sdk
    counts = [
        f"{len(paths)} {what}" for what, paths in (("written", place.changed), ("removed", place.removed)) if paths
    ]
    state = f"files: {', '.join(counts)}" if counts else "unchanged"
    if place.kind != "pack":
        yield f"Installed in {place.path / name} ({state})."
        return
    yield f"The pack is in {place.path} ({state}):"
    parts = {
        f"{layout.skill_path(name)}/": f"the skill, {publication.evidence.skill.tokens:,} tokens",
        layout.upload_path(name): "to upload to Claude's apps",
        layout.MARKETPLACE: "for Claude Code",
        layout.INDEX: "for a site to serve",
        layout.evidence_path(name): "what was measured",
    }
    if not publication.upload:
        del parts[layout.upload_path(name)]
    if sdk and sdk.patch:
        parts[sdk.patch] = "the SDK's changes"
    for path, purpose in parts.items():
        yield f"  {path:<{max(map(len, parts))}}  {purpose}"


def _next_steps(publication: Publication) -> Iterator[str]:
    for place in publication.places:
        if place.kind == "pack":
            yield f"Commit and push {place.path} as a repository of its own. Its README tells users how to install."
        elif place.kind == "install":
            yield "Commit the installed folders, so that everyone in this repository gets the skill."
        else:
            yield 'Build the wheel. With setuptools, first add ".agents/skills/**/*" to the package-data.'
    if pointer := publication.evidence.helpful_pointer:
        yield f"Where the skill is installed, add this line to {pointer.file}:\n    {pointer.line}"
    if publication.tag:
        yield f"Push the tag: git push origin {publication.tag}"
