"""A workspace that has a run, and ways to make other runs of it without paying for them."""

import copy
import shutil
from contextlib import closing

from skilltune.store import RunStore, run_names
from skilltune.store.digests import digests_in
from skilltune.store.run_reader import read_run
from skilltune.store.run_records import RunResult, StoredCandidate
from tests.skilltune.support.project import SDK, Project

KEY = "-".join(["sk", "test", "0123456789abcdef"])
CRLF_SDK = SDK.rstrip().replace("\n", "\r\n")


class Tuned(Project):
    def at(self, root):
        moved = copy.copy(self)
        moved.root, moved.sections = root, dict(self.sections)
        return moved

    def later_run(self, *, skill=None, files=None, **result):
        """A copy of the first run that differs as told. `skill` maps the text, and a file of None is removed."""
        runs = self.root / "runs"
        folder = runs / f"29990101-00000{len(run_names(runs))}"
        shutil.copytree(runs / self.result["run"], folder)
        with read_run(runs, folder.name) as record:
            after = record.after
        with closing(RunStore(folder)) as store:
            store.result.put(RunResult(**self.result | result))
            if skill:
                store.candidates.put(StoredCandidate(**dict(after) | {"skill": skill(after.skill)}), after.id)
                files = {"SKILL.md": skill(after.skill)}
        for path, text in (files or {}).items():
            if text is None:
                (folder / "skill" / path).unlink()
            else:
                self.write(folder / "skill" / path, text)
        with closing(RunStore(folder)) as store:
            store.digests.put(digests_in(folder / "skill"))
        return folder.name

    def publish(self, *arguments):
        return self.json("publish", *map(str, arguments))

    def refusal(self, *arguments):
        """Also checks that nothing at all was written."""
        before = self.everything()
        result = self.cli("publish", *map(str, arguments))
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.output
        assert self.everything() == before
        return result.stderr

    def everything(self):
        around = self.root.parents[1]
        paths = [path for path in around.rglob("*") if not {".git", "runs"} & set(path.relative_to(around).parts)]
        return {path: path.is_file() and path.read_bytes() for path in paths}, self.git("tag")


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode & 0o777) for path in files}
