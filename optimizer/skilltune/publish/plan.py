"""Plans the changes to a folder, refuses any that would lose a user's file, and makes them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.publish.files import PackFiles, as_json, digest, read_pack_file
from skilltune.publish.manifest import MANIFEST, PackManifest
from skilltune.publish.pack import FolderContents
from skilltune.workspace import replacing_files


class WritePlan(NamedTuple):
    """The files to write and to remove in one folder."""

    folder: Path
    write: PackFiles
    remove: list[str]
    strays: list[str]  # the user's files inside the skill's folder, which stay


def plan_changes(folder: Path, contents: FolderContents, earlier: PackManifest, *, overwrite: bool) -> WritePlan:
    """Plans how to bring a folder to `contents`. Refuses to lose a user's file, unless told to `overwrite`."""
    ours, listed = earlier.files, contents.manifest.files
    wanted = contents.files | {MANIFEST: as_json(contents.manifest.model_dump(mode="json"))}
    remove = [path for path in ours if path not in listed and (folder / path).is_file()]
    for path in [*wanted, *remove]:
        _require_clear_way(folder, path, remove)
    present = {path: read_pack_file(folder / path) for path in [*wanted, *remove] if (folder / path).is_file()}
    write = {path: file for path, file in wanted.items() if present.get(path) != file}
    at_risk = [
        path
        for path, file in present.items()
        if path != MANIFEST
        and not _has_digest(file.content, ours.get(path))
        and not (path in wanted and wanted[path].content == file.content)
    ]
    if at_risk and not overwrite:
        cause = "was edited after it was published" if at_risk[0] in ours else "is in the way, and is not skilltune's"
        more = f" ({len(at_risk) - 1} more would be lost too)" if len(at_risk) > 1 else ""
        raise InputError(f"{cause}{more}; move it, or pass --overwrite", file=folder / at_risk[0])
    strays = [path for path in _files_in(folder, contents.skill_folder) if path not in wanted and path not in remove]
    return WritePlan(folder, write, remove, strays)


@contextmanager
def applying_plans(plans: Sequence[WritePlan]) -> Iterator[None]:
    """Makes the planned changes. An error, here or in the `with` block, leaves every folder as it was."""
    with ExitStack() as changes:
        for plan in plans:
            written = {path: file.content for path, file in plan.write.items()}
            changes.enter_context(replacing_files(plan.folder, dict.fromkeys(plan.remove) | written))
            for path, file in plan.write.items():
                (plan.folder / path).chmod(file.mode)
        yield


def _has_digest(content: bytes, known: str | None) -> bool:
    """Whether the content has this digest with either kind of line end, since git may have converted them."""
    plain = content.replace(b"\r\n", b"\n")
    return any(digest(form) == known for form in (content, plain, plain.replace(b"\n", b"\r\n")))


def _files_in(folder: Path, inner: str) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in (folder / inner).rglob("*") if not path.is_dir())


def _require_clear_way(folder: Path, path: str, removed: list[str]) -> None:
    """Refuses to write through a link or to delete a folder, even with --overwrite."""
    target = folder / path
    going = {folder / each for each in removed}
    for step in (target, *target.parents):
        if step.is_symlink():
            raise InputError("is a link, and nothing is written through one; remove it", file=step)
        if step != target and step.exists() and not step.is_dir() and step not in going:
            raise InputError("is not a folder", file=step)
    if target.exists() and not target.is_file():
        inside = _files_in(folder, path)
        if not inside or not set(inside) <= set(removed):
            raise InputError("is in the way, and is not a file; move it", file=target)
