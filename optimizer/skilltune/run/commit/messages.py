"""The commits that carry a candidate, with the reason for each edit and the evidence for the set."""

import re
import textwrap
from collections.abc import Sequence

from skilltune.skill import Candidate, Start
from skilltune.skill.targets.signatures import revised_files
from skilltune.store.run_records import KeptEdit
from skilltune.workspace import Commit

SNAPSHOT_MESSAGE = """\
Record uncommitted changes to the skill and the SDK

The run started from the working tree, so its commits are made on top of this.
"""


def plan_commits(
    start: Start, candidate: Candidate, kept: Sequence[KeptEdit], *, label: str, evidence: Sequence[str], run: str
) -> list[Commit]:
    """The API, docstrings and the skill go in separate commits. `label` ends each subject."""
    by_hand = any(edit.hand_edits for edit in candidate.edits)
    api_files = revised_files(start.sdk, candidate.edits)
    parts = [
        ("Tune the SDK's API", api_files, {e.id for e in candidate.edits if e.api_changes}),
        (
            "Tune the SDK" if by_hand else "Tune the SDK's docstrings",
            {path: content for path, content in candidate.sdk_files.items() if api_files.get(path, False) != content},
            {e.id for e in candidate.edits if len(e.sdk_changes) > len(e.api_changes)},
        ),
    ]
    skill = ("Tune the skill", candidate.skill_files, {e.id for e in candidate.edits if e.touches_skill})
    # Whichever part makes room goes first, so that no commit is over the cap.
    sdk_changes = [change for edit in candidate.edits for change in edit.sdk_changes]
    sdk_alone = start.candidate if by_hand else start.preview(start.candidate, *sdk_changes)
    parts.insert(0 if sdk_alone.tokens > start.candidate.tokens else len(parts), skill)
    size = f"The skill goes from {start.candidate.tokens} to {candidate.tokens} tokens; the cap is {start.max_tokens}."
    commits = []
    for subject, files, edits in parts:
        if files:
            paragraphs = [
                f"{subject}{label}",
                "\n".join(_bullet(edit) for edit in kept if edit.id in edits),
                "The evidence is for all of the run's edits together, not for each:",
                "\n".join(_wrap(line) for line in [*evidence, size]),
                f"Skilltune-Run: {run}",
            ]
            commits.append(Commit(message="\n\n".join(paragraphs) + "\n", files=files, executable=candidate.executable))
    return commits


def _bullet(edit: KeptEdit) -> str:
    effort = f" and {-edit.saving.mean:+.0%} effort" if edit.saving else ""
    estimate = f"; about {round(100 * edit.effect.mean):+} points{effort} in training" if edit.effect else ""
    return _wrap(f"{edit.reason} ({edit.proposer}; {edit.tokens:+} tokens{estimate})")


def _wrap(text: str) -> str:
    """Makes a model's words safe: no trailer, no terminal command, and not a forge's "fixes #1" or "[skip ci]"."""
    text = "".join(character if character.isprintable() else " " for character in text)
    text = re.sub(r"([#@])(?=\w)", r"\1 ", text).translate({ord("["): "(", ord("]"): ")"})
    return textwrap.fill(text, 72, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
