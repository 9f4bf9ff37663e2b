"""What the held-out tasks showed, how far to trust it, and what to do next."""

from contextlib import closing
from statistics import fmean
from typing import Literal, NamedTuple

from skilltune.review.text import counted
from skilltune.store import ALPHA, Comparison, WorkspaceStore
from skilltune.store.run_reader import RunRecord
from skilltune.verdict import passes_gate
from skilltune.verdict.headline import (
    describe_wear,
    is_about_saving,
    is_contradicted,
    is_cut,
    is_plain_win,
    is_win,
    may_beat_no_skill,
)

Tone = Literal["good", "doubtful", "bad", "plain"]


class SplitResult(NamedTuple):
    """The comparison on one held-out split, or why there is none."""

    split: Literal["val", "test"]
    comparison: Comparison | None
    absence: str = ""  # why there is no comparison
    is_of_result: bool = True  # after a cut, the gate's is of a candidate that was turned down
    tokens: tuple[float, float] = (0, 0)  # the agent's mean for a task, before and after
    seconds: tuple[float, float] = (0, 0)


class NextStep(NamedTuple):
    """A command that the report suggests."""

    command: str
    purpose: str


def tone(record: RunRecord) -> Tone:
    """How the page colours its verdict."""
    result = record.result
    if is_contradicted(result):
        return "bad"
    if is_plain_win(result):
        return "good"
    return "plain" if result.outcome == "unchanged" else "doubtful"


def held_out(record: RunRecord, split: Literal["val", "test"]) -> SplitResult:
    result = record.result
    comparison = result.gate if split == "val" else result.test
    if comparison is None:
        return SplitResult(split, None, _why_absent(record, split))
    found = SplitResult(split, comparison, is_of_result=split == "test" or not is_cut(result))
    if not (pairs := record.pairs(split)):
        return found
    tokens = [fmean(row.prompt_tokens + row.reply_tokens for row in side) for side in zip(*pairs, strict=True)]
    seconds = [fmean(row.seconds for row in side) for side in zip(*pairs, strict=True)]
    return found._replace(tokens=(tokens[0], tokens[1]), seconds=(seconds[0], seconds[1]))


def _why_absent(record: RunRecord, split: Literal["val", "test"]) -> str:
    result = record.result
    if record.inputs.explore:
        return "Not run: an exploring run uses no held-out task."
    if record.state == "running":
        return "No result until the run ends."
    if any(row.phase == ("gate" if split == "val" else "test") for row in record.rows):
        return "Begun, but the run ended before its result was recorded."
    if result.outcome == "unchanged" or (split == "val" and is_cut(result)):
        return "Not run: there was no gain to confirm."
    if split == "test" and result.gate and not passes_gate(result.gate):
        return "Not run: only what passes the gate is measured here."
    return "Not run: the run ended before it."


def cautions(record: RunRecord) -> list[str]:
    """Sentences on how far to trust the result. They hold no text from a user or a model."""
    result, weights = record.result, record.inputs.config.objective
    said = []
    if result.test and is_win(result) and result.test.low <= 0 and not is_about_saving(result):
        said.append("The sealed interval includes zero, so the size of the gain is uncertain.")
    if result.gate:
        subject = "the mean of these models" if result.models else "this model"
        scope = "the changes as a set, not each edit"
        scope = "the whole skill, and its baseline was no skill" if record.inputs.no_skill else scope
        said.append(
            f"The gate covers {scope}. When nothing helps, it passes at most {ALPHA:.0%} of the time. "
            f"It speaks for {subject}, on tasks like these."
        )
    comparison = result.test or result.gate
    if comparison and comparison.triggering and comparison.triggering.after.requests:
        said.append("The scores and the gate count requests that are scored only on whether the skill is loaded.")
    if weights.per_1000_tokens or weights.per_second:
        said.append(
            f"The objective is the score less {weights.per_1000_tokens:g} for every 1,000 of the agent's tokens and "
            f"{weights.per_second:g} for every second. The p-value and the training estimates are of the objective; "
            "the held-out scores and intervals are of the score alone."
        )
    if faults := sum(row.status == "fault" for row in record.rows):
        said.append(
            f"{counted(faults, 'rollout')} met a fault of the provider or the sandbox, and had no score of their own."
        )
    return [*said, _wear(record)]


def _wear(record: RunRecord) -> str:
    result = record.result
    if record.state != "finished":  # only a finished run has stored the counts
        with closing(WorkspaceStore(record.folder.parent)) as ledger:
            result = result.model_copy(update={"uses": {"val": ledger.uses("val"), "test": ledger.uses("test")}})
    wear = describe_wear(result) or "This workspace has not used its held-out tasks."
    return f"{wear} Later runs are not counted." if record.state == "finished" else wear


def next_steps(record: RunRecord) -> list[NextStep]:
    against_none = NextStep("skilltune try --no-skill", "gate the skill as it stands against none")
    return [*_steps_with_result(record), *([against_none] if may_beat_no_skill(record.result) else [])]


def _steps_with_result(record: RunRecord) -> list[NextStep]:
    result = record.result
    publish = NextStep(f"skilltune publish {record.id} --out DIR", "write a pack that installs")
    if record.state == "running":
        return [NextStep(f"skilltune status {record.id}", "see how it is going")]
    if record.inputs.no_skill and result.resumable:
        return [NextStep(record.inputs.how_to_resume(record.id), "go on from here")]
    if record.inputs.no_skill and is_win(result):
        return [publish]
    if not result.edits:
        return [NextStep("skilltune eval --split train", "see how the agent fails")]
    steps = [NextStep(f"skilltune diff {record.id}", "read it in the terminal")]
    is_by_hand = record.inputs.command == "try"  # so it is in the working tree already
    if is_contradicted(result) or not result.branch:
        doubt = "against the sealed test" if is_contradicted(result) else "unconfirmed"
        return steps if is_by_hand else [*steps, NextStep(f"skilltune apply {record.id}", f"take it, {doubt}")]
    steps.append(NextStep("git commit" if is_by_hand else f"skilltune apply {record.id}", "keep it"))
    if is_win(result):
        steps.append(publish)
    return steps
