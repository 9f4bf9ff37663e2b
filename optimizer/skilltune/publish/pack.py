"""Builds the files of a pack, or of an installed skill, in memory."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.lint import marketplace_refusal
from skilltune.publish import layout
from skilltune.publish.evidence import PackEvidence, read_versioned
from skilltune.publish.files import PackFile, PackFiles, as_json, as_zip, under
from skilltune.publish.integrity import SKILL_FILE
from skilltune.publish.manifest import ManifestEntry, Marketplace, PackManifest, digests, manifest_entry
from skilltune.publish.readme import render_readme

INDEX_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"


class FolderContents(NamedTuple):
    """What a folder should hold once a skill is published to it."""

    files: PackFiles  # to write; the files of other skills are only listed
    manifest: PackManifest
    skill_folder: str


def installed_contents(evidence: PackEvidence, skill: PackFiles, earlier: PackManifest) -> FolderContents:
    files = under(evidence.name, skill)
    skills = dict(sorted((earlier.skills | {evidence.name: manifest_entry(evidence, files)}).items()))
    return FolderContents(files, earlier.model_copy(update={"skills": skills}), evidence.name)


def pack_contents(
    evidence: PackEvidence,
    skill: PackFiles,
    upload: PackFiles | None,
    patch: bytes,
    folder: Path,
    earlier: PackManifest,
    owner: str | None,
) -> FolderContents:
    """The contents of a pack. The folder's other skills stay in its marketplace and index, unless they are deleted."""
    name = evidence.name
    if refusal := marketplace_refusal(name):
        raise InputError(refusal)
    own = _own_files(evidence, skill, upload, patch)
    others = {
        other: entry
        for other, entry in earlier.skills.items()
        if other != name and (folder / layout.skill_path(other) / SKILL_FILE).exists()
    }
    skills = dict(sorted((others | {name: manifest_entry(evidence, own)}).items()))
    evidences = [evidence if each == name else _evidence_of(each, others[each], folder) for each in skills]
    marketplace = earlier.marketplace or Marketplace(name=f"{name}-pack", owner=f"The maintainers of {name}")
    marketplace = Marketplace(name=marketplace.name, owner=(owner or "").strip() or marketplace.owner)
    uploads = [each for each, entry in skills.items() if layout.upload_path(each) in entry.files]
    readme = PackFile(render_readme(evidences, marketplace.name, uploads).encode())
    shared = {
        _readme_path(folder, earlier, readme): readme,
        layout.MARKETPLACE: as_json(_marketplace(marketplace, evidences)),
        layout.INDEX: as_json(_index(evidences, skills)),
    }
    manifest = PackManifest(marketplace=marketplace, shared=digests(shared), skills=skills)
    return FolderContents(own | shared, manifest, layout.skill_path(name))


def _own_files(evidence: PackEvidence, skill: PackFiles, upload: PackFiles | None, patch: bytes) -> PackFiles:
    name = evidence.name
    files = under(layout.skill_path(name), skill) | {
        layout.download_path(name): as_zip(skill),
        layout.evidence_path(name): as_json(evidence.model_dump(mode="json")),
    }
    if upload:
        files[layout.upload_path(name)] = as_zip(under(name, upload))
    if patch:
        path = PurePosixPath(layout.patch_path(name))
        # A patch whose line ends git has converted no longer applies.
        files |= {str(path): PackFile(patch), str(path.with_name(".gitattributes")): PackFile(b"*.patch -text\n")}
    return files


def _evidence_of(name: str, entry: ManifestEntry, folder: Path) -> PackEvidence:
    path = folder / layout.evidence_path(name)
    evidence = read_versioned(path, PackEvidence)
    is_as_listed = (evidence.name, evidence.version, evidence.content_digest) == (name, entry.version, entry.content)
    if not is_as_listed or layout.download_path(name) not in entry.files:
        raise InputError("does not match what was published; restore it", file=path)
    return evidence


def _readme_path(folder: Path, earlier: PackManifest, readme: PackFile) -> str:
    """The name for the pack's README, which yields to the folder's own in any case of letters."""
    present = [path for path in folder.glob("*") if path.name.lower() == layout.README.lower()]
    is_free = layout.README in earlier.shared or all(p.is_file() and p.read_bytes() == readme.content for p in present)
    return layout.README if is_free else layout.SPARE_README


def _marketplace(marketplace: Marketplace, evidences: list[PackEvidence]) -> dict[str, object]:
    """The content of marketplace.json. With `strict` off, several plugins can share one folder."""
    plugins = [
        {
            "name": evidence.name,
            "version": evidence.version,
            "description": f"{'' if evidence.confirmed else '(Not a confirmed improvement.) '}{evidence.description}",
            "source": "./",
            "strict": False,
            "skills": [f"./{layout.skill_path(evidence.name)}"],
        }
        for evidence in evidences
    ]
    return {
        "name": marketplace.name,
        "owner": {"name": marketplace.owner},
        "metadata": {"description": f"Agent Skills: {', '.join(evidence.name for evidence in evidences)}"},
        "plugins": plugins,
    }


def _index(evidences: list[PackEvidence], skills: dict[str, ManifestEntry]) -> dict[str, object]:
    entries = [
        {
            "name": evidence.name,
            "type": "archive",
            "description": evidence.description,
            "url": PurePosixPath(layout.download_path(evidence.name)).name,  # relative, so any site can serve it
            "digest": skills[evidence.name].files[layout.download_path(evidence.name)],
        }
        for evidence in evidences
    ]
    return {"$schema": INDEX_SCHEMA, "skills": entries}
