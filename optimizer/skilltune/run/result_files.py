"""Stores the files of a run's result, for `apply` and `publish`."""

import shutil

from skilltune.run.context import RunContext
from skilltune.skill import Candidate
from skilltune.store import RunStore
from skilltune.store.changed_files import changed_files
from skilltune.store.digests import DIGESTS, digests_in
from skilltune.store.run_reader import SKILL_FOLDER


def store_skill(context: RunContext, store: RunStore, candidate: Candidate) -> None:
    """Writes the skill as a client would get it: rendered, and with its other files."""
    shutil.rmtree(store.folder / SKILL_FOLDER, ignore_errors=True)
    context.environment.trees.write_skill(candidate, store.folder / SKILL_FOLDER)


def store_files(context: RunContext, store: RunStore, candidate: Candidate) -> None:
    """So that a run can be read and applied after its branch has been deleted. Call it after `store_skill`."""
    store.forget("file")
    for file in changed_files(context.start.candidate, candidate, context.environment.original):
        store.put("file", file.path, file)
    store.put(DIGESTS, "", digests_in(store.folder / SKILL_FOLDER))
