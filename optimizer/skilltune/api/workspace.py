"""The API's entry point. The layers below are imported late, as they take seconds to load."""

import os
from pathlib import Path
from typing import Literal

from skilltune.api.results import Evaluation, Result
from skilltune.api_types import Agent, Proposer, Scorer


class Workspace:
    """The folder with a `skilltune.toml` that is at `path` or holds it. Each call reads its files anew.

    Wrong files and arguments raise `InputError`. An exception in an agent, a proposer or a scorer ends the call with a
    `SkilltuneError`, whose `__cause__` it is.
    """

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        from skilltune.api import calls

        self._root = calls.root_of(Path(path))

    def __repr__(self) -> str:
        return f"Workspace({str(self._root)!r})"

    @property
    def root(self) -> Path:
        return self._root

    def evaluate(
        self,
        *,
        split: Literal["train", "val", "test"] | None = None,
        ref: str | None = None,
        against: str | None = None,
        with_skill: bool = True,
        agent: Agent | None = None,
        scorer: Scorer | None = None,
    ) -> Evaluation:
        """Scores the working tree's version, or that at a git `ref`, and compares it with the one at `against`."""
        from skilltune.api import calls

        with calls.WorkspaceCall(self._root, agent=agent, scorer=scorer) as call:
            return call.evaluate(split=split, ref=ref, against=against, with_skill=with_skill)

    def run(
        self,
        *,
        seed: int = 0,
        explore: bool = False,
        from_run: str | None = None,
        agent: Agent | None = None,
        proposer: Proposer | None = None,
        scorer: Scorer | None = None,
    ) -> Result:
        """Searches for edits, and commits a confirmed win to a new branch."""
        from skilltune.api import calls

        with calls.WorkspaceCall(self._root, agent=agent, proposer=proposer, scorer=scorer) as call:
            return call.run(seed=seed, explore=explore, from_run=from_run)

    def resume(
        self,
        run: str | None = None,
        *,
        agent: Agent | None = None,
        proposer: Proposer | None = None,
        scorer: Scorer | None = None,
    ) -> Result:
        """Goes on with a run that ended early, the latest unless one is named. It needs the same functions."""
        from skilltune.api import calls

        with calls.WorkspaceCall(self._root, agent=agent, proposer=proposer, scorer=scorer) as call:
            return call.resume(run)

    def render(self, out: str | os.PathLike[str] | None = None) -> str:
        """Gives the working tree's SKILL.md as an agent would read it. With `out`, writes its whole folder there."""
        from skilltune.api import calls

        return calls.rendered_skill(self._root, None if out is None else Path(out))

    def result(self, run: str | None = None) -> Result:
        """Reads the outcome of a stored run, finished or not; the latest unless one is named."""
        from skilltune.api import calls

        return calls.stored_result(self._root, run)
