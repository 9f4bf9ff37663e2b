"""The commits that carry a candidate, with the reason for each edit and the evidence for the set."""

import re
import textwrap
from collections.abc import Sequence

from skilltune.runner.result import KeptEdit
from skilltune.search import Comparison
from skilltune.skill import Candidate, Start
from skilltune.workspace import Commit

SNAPSHOT_MESSAGE = """\
Record uncommitted changes to the skill and the SDK

The run started from the working tree, so its commits are made on top of this.
"""


def plan_commits(
    start: Start, candidate: Candidate, kept: Sequence[KeptEdit], *, label: str, evidence: Sequence[str], run: str
) -> list[Commit]:
    """Docstrings and the skill go in separate commits. `label` ends each subject."""
    skill = {start.skill_file: candidate.source.encode()} if candidate.source != start.candidate.source else {}
    parts = [
        ("Tune the SDK's docstrings", candidate.sdk_files, {e.id for e in candidate.edits if e.touches_sdk}),
        ("Tune the skill", skill, {e.id for e in candidate.edits if e.touches_skill}),
    ]
    # Whichever part makes room goes first, so that neither commit is over the cap.
    if sum(map(len, candidate.docstrings.values())) > sum(map(len, start.candidate.docstrings.values())):
        parts.reverse()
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
            commits.append(Commit(message="\n\n".join(paragraphs) + "\n", files=files))
    return commits


def describe_gate(gate: Comparison) -> str:
    verdict = "passed" if gate.confirms else "not passed"
    return f"Gate {verdict} on {gate.tasks} validation tasks: {_movement(gate)}, p = {gate.p_value:.2g}."


def describe_test(test: Comparison) -> str:
    return (
        f"Sealed test on {test.tasks} tasks: {_movement(test)}, {100 * (test.after - test.before):+.1f} points "
        f"(95% interval {100 * test.low:+.1f} to {100 * test.high:+.1f})."
    )


def _movement(comparison: Comparison) -> str:
    dropped = f", {comparison.dropped} more lost to faults" if comparison.dropped else ""
    return (
        f"{comparison.before:.1%} to {comparison.after:.1%} "
        f"({comparison.better} better, {comparison.worse} worse{dropped})"
    )


def _bullet(edit: KeptEdit) -> str:
    estimate = f"; about {100 * edit.effect.mean:+.0f} points in training" if edit.effect else ""
    return _wrap(f"{edit.reason} ({edit.proposer}; {edit.tokens:+} tokens{estimate})")


def _wrap(text: str) -> str:
    """A model's words must not become a trailer, a terminal command, or a forge's "fixes #1" or "[skip ci]"."""
    text = "".join(character if character.isprintable() else " " for character in text)
    text = re.sub(r"([#@])(?=\w)", r"\1 ", text).translate({ord("["): "(", ord("]"): ")"})
    return textwrap.fill(text, 72, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
