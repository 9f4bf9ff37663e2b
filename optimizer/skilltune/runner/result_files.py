"""Stores the files of a run's result, for `apply` and `publish`."""

import shutil

from skilltune.history import SKILL_FOLDER, changed_files
from skilltune.history.digests import DIGESTS, digests_in
from skilltune.runner.rig import Rig
from skilltune.skill import Candidate
from skilltune.store import RunStore


def store_skill(rig: Rig, store: RunStore, candidate: Candidate) -> None:
    """Writes the skill as a client would get it: rendered, and with its other files."""
    shutil.rmtree(store.folder / SKILL_FOLDER, ignore_errors=True)
    rig.stage.trees.write_skill(candidate, store.folder / SKILL_FOLDER)


def store_files(rig: Rig, store: RunStore, candidate: Candidate) -> None:
    """So that a run can be read and applied after its branch has been deleted. Call it after `store_skill`."""
    store.forget("file")
    for file in changed_files(rig.start.candidate, candidate, rig.stage.original):
        store.put("file", file.path, file)
    store.put(DIGESTS, "", digests_in(store.folder / SKILL_FOLDER))
