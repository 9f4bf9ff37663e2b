"""Carries plans out so that a failure leaves every folder as it was."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skilltune.publish.plan import Plan


@contextmanager
def carrying_out(plans: Sequence[Plan]) -> Iterator[None]:
    """An error, here or in the block, undoes everything."""
    with ExitStack() as undo:
        attics = [_carry_out(plan, undo) for plan in plans if plan.write or plan.remove]
        yield
        undo.pop_all()
    for attic in attics:
        shutil.rmtree(attic)


def _carry_out(plan: Plan, undo: ExitStack) -> Path:
    """Old files are moved to the folder that this returns, since moving them back needs no free space."""
    _make_folder(plan.folder, undo)
    attic = Path(tempfile.mkdtemp(prefix=".skilltune-", dir=plan.folder))
    undo.callback(attic.rmdir)
    for number, path in enumerate([*plan.remove, *plan.write]):
        if (old := plan.folder / path).is_file():
            undo.callback(old.rename(attic / str(number)).rename, old)
    emptied = {plan.folder / parent for path in plan.remove for parent in Path(path).parents[:-1]}
    for folder in sorted(emptied, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
            undo.callback(folder.mkdir)
    for path, file in plan.write.items():
        new = plan.folder / path
        _make_folder(new.parent, undo)
        undo.callback(new.unlink, missing_ok=True)
        new.write_bytes(file.content)
        new.chmod(file.mode)
    return attic


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for step in reversed([folder, *folder.parents]):
        if not step.is_dir():
            step.mkdir()
            undo.callback(step.rmdir)
