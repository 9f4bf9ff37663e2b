"""Brings a run's edits into the working tree: all of the files, or none."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from rich.console import Console

from skilltune.errors import InputError, SkilltuneError, UnusableEditError
from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.review.edit_ids import find_edit
from skilltune.review.merge import ConflictError, merge
from skilltune.review.text import counted, grid
from skilltune.sdk import read_sdk
from skilltune.skill import read_start
from skilltune.store.run_reader import RunRecord, read_run
from skilltune.store.run_records import ChangedFile
from skilltune.verdict.headline import describe_verdict, is_contradicted, is_cut, is_win
from skilltune.verdict.wording import READ_SCRIPTS, describe_gate
from skilltune.workspace import read_if_there, replace_files

# measured: a cut to the cap, whose difference is known and which claims no win.
EvidenceLevel = Literal["confirmed", "contradicted", "measured", "unconfirmed", "unmeasured"]


class Applied(Frozen):
    """What `skilltune apply` changed and what evidence that set of edits has, which is also its JSON."""

    run: str
    edits: tuple[str, ...]  # of the run, that are now in the working tree
    evidence: EvidenceLevel
    verdict: str
    written: tuple[str, ...]
    merged: tuple[str, ...]  # the files that also hold changes which the run did not measure
    scripts: tuple[str, ...]  # the written files that agents will run
    over_cap: int | None  # by this many tokens
    dry_run: bool


def apply_edits(runs: Path, run: str | None, *, only: Sequence[str], skip: Sequence[str], dry_run: bool) -> Applied:
    """Merges a run's edits into the working tree: those it kept, or `only` some, less those to `skip`."""
    root = runs.parent
    with read_run(runs, run) as record:
        chosen = _choose(record, only, skip)
        present = _already_applied(record, root) if record.inputs.command == "run" else []
        wanted = _in_order(record, {*present, *chosen})
        measured = record.files if wanted == list(record.after.edits) else _changes(record, (), wanted)
        changes = _changes(record, present, wanted) if present else measured
        current = {change.path: read_if_there(root / change.path) for change in changes}
        merged = _merge_all(changes, current)
        written = {path: content for path, content in merged.items() if content != current[path]}
        if not dry_run:
            replace_files(root, written, executable=[change.path for change in changes if change.executable])
            record.note_applied(wanted)
        evidence, verdict = _evidence(record, wanted)
        return Applied(
            run=record.id,
            edits=tuple(wanted),
            evidence=evidence,
            verdict=verdict,
            written=tuple(written),
            merged=tuple(f.path for f in measured if merged.get(f.path, read_if_there(root / f.path)) != f.after),
            scripts=tuple(change.path for change in changes if change.is_script and change.path in written),
            over_cap=None if dry_run else _over_cap(record, root),
            dry_run=dry_run,
        )


def show_applied(console: Console, applied: Applied) -> None:
    what = f"{counted(len(applied.edits), 'edit')} of the run {applied.run} ({', '.join(applied.edits)})"
    if not applied.edits:
        console.print(f"Nothing to apply: the run {applied.run} measured the skill as it stood.", style="bold")
        console.print(printable(applied.verdict))
        return
    if not applied.written:
        console.print(f"The working tree already has {what}.", style="bold")
    else:
        console.print(f"The working tree {'would have' if applied.dry_run else 'now has'} {what}:", style="bold")
        console.print(grid([(path, "merged with your changes" * (path in applied.merged)) for path in applied.written]))
    if applied.scripts:
        console.print(printable(f"Scripts: {', '.join(applied.scripts)}. {READ_SCRIPTS}"), style="bold yellow")
    style = "green" if applied.evidence == "confirmed" else "yellow"
    console.print(printable(f"This set is {applied.evidence}. {applied.verdict}"), style=style)
    if applied.merged:
        console.print("Your own changes since the run are unmeasured.", style="yellow")
    if applied.over_cap:
        console.print(f"The skill is now {counted(applied.over_cap, 'token')} over its cap.", style="yellow")
    if applied.merged or applied.evidence == "unmeasured":
        console.print("`skilltune try` puts the working tree through the gate.")


def _choose(record: RunRecord, only: Sequence[str], skip: Sequence[str]) -> set[str]:
    if record.inputs.no_skill and not (only or skip):
        return set()
    if not only and not record.after.edits:
        raise InputError(f"the run {record.id} kept no edit; `skilltune show` lists those that it tried")
    named, skipped = ({find_edit(record, name) for name in _split(names)} for names in (only, skip))
    for edit in named & {v.edit.id for v in record.proposals if v.edit and v.outcome == "suggested"}:
        raise InputError(
            f"the edit {edit} is to a file that is generated or protected; `skilltune show` gives its lines"
        )
    for edit in named - {edit for candidate in record.candidates.values() for edit in candidate.edits}:
        verdict = next(v for v in record.proposals if v.edit and v.edit.id == edit)
        if verdict.outcome == "rejected":
            raise InputError(f"the edit {edit} was rejected before any rollout: {verdict.detail}")
    if not (chosen := (named or set(record.after.edits)) - skipped):
        raise InputError("that leaves no edit to apply")
    return chosen


def _split(names: Sequence[str]) -> list[str]:
    return [part for name in names for part in name.replace(",", " ").split() or [name]]


def _in_order(record: RunRecord, edits: Collection[str]) -> list[str]:
    return [edit for edit in dict.fromkeys([*record.after.edits, *record.best.edits, *record.edits]) if edit in edits]


def _changes(record: RunRecord, present: Sequence[str], wanted: Sequence[str]) -> list[ChangedFile]:
    try:
        return record.files_between(present, wanted)
    except UnusableEditError as unusable:
        cause = str(unusable)
    for other in record.edits.keys() - wanted:
        try:
            record.build(_in_order(record, {*wanted, other}))
        except UnusableEditError:
            continue
        raise InputError(f"these edits build on the edit {other}; apply that one too")
    raise InputError(f"these edits do not stand together without others: {cause}")


def _merge_all(changes: Sequence[ChangedFile], current: dict[str, bytes | None]) -> dict[str, bytes | None]:
    merged, conflicts = {}, []
    for change in changes:
        try:
            merged[change.path] = merge(change, current[change.path])
        except ConflictError as conflict:
            conflicts.append(str(conflict))
    if conflicts:
        raise SkilltuneError(f"conflict at {'; '.join(conflicts)}. Nothing was changed; --skip leaves an edit out")
    return merged


def _evidence(record: RunRecord, edits: Sequence[str]) -> tuple[EvidenceLevel, str]:
    result = record.result
    if set(edits) == set(record.best.edits) != set(record.after.edits):
        return "unconfirmed", describe_gate(result.gate) if result.gate else "It has no result from the gate."
    if set(edits) != set(record.after.edits):
        return "unmeasured", "The run's evidence is for all of its edits together, and says nothing of another set."
    verdict = describe_verdict(result)
    if is_contradicted(result):
        return "contradicted", verdict
    return "confirmed" if is_win(result) else "measured" if is_cut(result) else "unconfirmed", verdict


def _over_cap(record: RunRecord, root: Path) -> int | None:
    start = record.start_files
    try:
        sdk = read_sdk(root, start.sdk.packages)
        folder = str(Path(start.skill_file).parent)
        tokens = read_start(
            root, folder, sdk, start.max_tokens, resources=start.companions, api=start.api
        ).candidate.tokens
    except InputError:
        return None  # the user's own changes are unfinished, which `lint` will say
    return tokens - start.max_tokens if tokens > start.max_tokens else None


def _already_applied(record: RunRecord, root: Path) -> list[str]:
    """The run's edits that the working tree has, so that applying the rest gives the set that was measured."""
    if _holds(record.files, root):
        return list(record.after.edits)
    order = list(dict.fromkeys([*record.after.edits, *record.best.edits, *sorted(record.once_applied)]))
    present: list[str] = []
    for edit in order:
        if _holds(_adding(record, order, present, edit), root):
            present.append(edit)
    # One that was applied and then reworded must not come in a second time, though one that was undone must.
    for edit in order:
        if (
            edit in record.once_applied
            and edit not in present
            and _is_nearer(_adding(record, order, present, edit), root)
        ):
            present.append(edit)
    return [edit for edit in order if edit in present]


def _adding(record: RunRecord, order: Sequence[str], present: Sequence[str], edit: str) -> list[ChangedFile]:
    try:
        return record.files_between([e for e in order if e in present], [e for e in order if e in (*present, edit)])
    except UnusableEditError:
        return []


def _holds(changes: Sequence[ChangedFile], root: Path) -> bool:
    try:
        return bool(changes) and all(merge(c, now := read_if_there(root / c.path)) == now for c in changes)
    except ConflictError:
        return False


def _is_nearer(changes: Sequence[ChangedFile], root: Path) -> bool:
    """Whether the files are more like what the changes make of them than like what they were."""

    def distance(one: bytes | None, other: bytes | None) -> int:
        ones, others = (Counter((content or b"").split()) for content in (one, other))
        return ((ones - others) + (others - ones)).total()

    now = {change.path: read_if_there(root / change.path) for change in changes}
    return sum(distance(now[c.path], c.after) - distance(now[c.path], c.before) for c in changes) < 0
