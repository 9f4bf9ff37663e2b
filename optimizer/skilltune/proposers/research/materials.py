"""What a researcher is given to read: training transcripts and tasks, the SDK's documents, and its own past."""

import json
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from skilltune.privacy import hide_private
from skilltune.proposers.base import Brief, Case, ProposerSetup
from skilltune.proposers.waste import lessons_in
from skilltune.sandbox.execution import clipped
from skilltune.skill import WriteFile, text_of
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task
from skilltune.tasks.equality import alternatives, same, whole_answers
from skilltune.user_files import read_text
from skilltune.workbench.documents import library_documents

LESSONS = "lessons.md"
SHORT_OUTPUT = 700  # characters of each output in a transcript's short form
SHORT_REPLY = 5000
SHOWN_ROWS = 4
MOST_ROW_PAIRS = 250_000


def cases_in(brief: Brief) -> list[Case]:
    """Each attempt once: the failures first, and then by effort."""
    cases: list[Case] = []
    for case in (*brief.failures, *brief.other_failures, *brief.successes):
        cases += [] if case in cases else [case]
    cases.sort(key=lambda case: case.rollout.effort.size if case.rollout.effort else 0, reverse=True)
    return sorted(cases, key=lambda case: case.rollout.status == "passed")


def index_of(cases: Sequence[Case], brief: Brief, start: str) -> list[str]:
    """An entry for each transcript. `start` is the id of the start's candidate."""
    versions, entries = {start: "the first skill", brief.candidate.id: "the present skill"}, []
    for number, case in enumerate(cases, 1):
        version = versions.get(case.rollout.candidate, f"another skill ({case.rollout.candidate:.4})")
        prompt = " ".join(hide_private(case.task.prompt).split())
        entries.append(
            f"{number:02}. {case.task.id}, with {version}: {_outcome(case.rollout)}\n    Task: {prompt:.200}"
        )
    return entries


def study_files(cases: Sequence[Case], index: Sequence[str], training: Sequence[Task]) -> dict[str, bytes]:
    """The transcripts, their index and the training tasks, by their names in the working folder."""
    files = {"transcripts/index.md": "\n".join(index)}
    for number, (case, entry) in enumerate(zip(cases, index, strict=True), 1):
        head = entry.partition("\n")[0]
        files[f"transcripts/{number:02}.md"] = hide_private("\n\n".join([head, *_messages(case, is_short=False)]))
        files[f"transcripts/{number:02}.short.md"] = hide_private("\n\n".join([head, *_messages(case, is_short=True)]))
    files["tasks.json"] = json.dumps({task.id: _without_private(_shown(task)) for task in training}, indent=1)
    return {name: f"{text}\n".encode(errors="replace") for name, text in files.items()}


def read_documents(setup: ProposerSetup) -> dict[str, bytes]:
    """The SDK's documents and the lessons from real use, less what gives away a held-out task drafted from them."""
    censor, file = setup.checker.leaks.without_held_out, setup.environment.workspace.lessons_file
    lessons = {LESSONS: hide_private(censor(read_text(file))).encode()} if file.exists() else {}
    return lessons | library_documents(setup.environment, with_examples=False, censor=censor)


def history_of(earlier: Sequence[ProposalResult]) -> str:
    """What became of the proposals so far, whoever made them."""
    lines = []
    for result in earlier:
        edit = result.edit
        what = f"{'Rewrite' if edit.is_rewrite else 'Edit'} {edit.id}: {edit.reason}" if edit else "No usable edit"
        lines.append(f"- {what} ({result.outcome}: {result.detail}), from {result.proposer}")
    return "\n".join(lines)


def earlier_files(earlier: Sequence[ProposalResult]) -> dict[str, bytes]:
    """What those proposals wrote, since a pruned one is in no other file. A rejected one may hold an answer."""
    files = {}
    for edit in (result.edit for result in earlier if result.edit and result.outcome != "rejected"):
        rest = [change for change in edit.changes if not isinstance(change, WriteFile)]
        files[f"earlier/{edit.id}/text.md"] = text_of(rest)
        written = (change for change in edit.changes if isinstance(change, WriteFile))
        files |= {f"earlier/{edit.id}/{change.path}": change.text for change in written}
    return {name: text.encode(errors="replace") for name, text in files.items()}


def wrong_rows(task: Task, answer: JsonValue) -> str:
    """The rows that an answer lacks and those that it should not have. A score alone does not say which."""
    expected = (alternatives(task.expected) or [task.expected])[0]
    if not (isinstance(answer, list) and isinstance(expected, list)) or len(answer) * len(expected) > MOST_ROW_PAIRS:
        return ""
    missing = [whole_answers(row)[0] for row in expected if not any(same(given, row) for given in answer)]
    extra = [given for given in answer if not any(same(given, row) for row in expected)]
    return "\n".join(
        f"{len(rows)} {what}: {json.dumps(rows[:SHOWN_ROWS], ensure_ascii=False):.600}"
        for what, rows in (("missing", missing), ("not expected", extra))
        if rows
    )


def _outcome(rollout: Rollout) -> str:
    parts = [f"{rollout.status}, score {rollout.score or 0:.3g}"]
    if effort := rollout.effort:
        parts.append(f"{effort.turns:g} turns, {effort.tokens:,.0f} tokens")
    if rollout.quality.errors:
        parts.append(f"raised {', '.join(rollout.quality.errors)}")
    if lessons := lessons_in(rollout):
        parts.append(f"wasted turns on {', '.join(dict.fromkeys(lesson.kind for lesson in lessons))}")
    if rollout.loaded is not None:
        parts.append(f"{'loaded' if rollout.loaded else 'did not load'} the skill")
    return "; ".join(filter(None, [*parts, f"{' '.join(hide_private(rollout.problem).split()):.160}"]))


def _messages(case: Case, *, is_short: bool) -> Iterator[str]:
    has_replied = False
    for message in case.rollout.transcript:
        has_replied = has_replied or message.role == "assistant"
        most = SHORT_OUTPUT if has_replied and message.role == "user" else SHORT_REPLY
        if not (is_short and message.role == "system"):
            yield f"=== {message.role} ===\n{clipped(message.content, most) if is_short else message.content}"
    if not has_replied:  # a user's own agent may give its code alone
        yield from (f"=== code ===\n{code}" for code in case.rollout.code)
    answer = json.dumps(case.rollout.answer, ensure_ascii=False)
    yield f"=== answer ===\n{clipped(answer, SHORT_OUTPUT) if is_short else answer}\n{case.rollout.problem}"
    if case.rollout.status != "passed":
        yield wrong_rows(case.task, case.rollout.answer)


def _shown(task: Task) -> dict[str, object]:
    """A training task without what only the judge may read."""
    shown = task.model_dump(mode="json", exclude={"id", "split", "files", "rubric", "expected"}, exclude_defaults=True)
    expected = {} if task.is_in_words or task.expected is None else {"expected": task.answers[0]}
    return shown | expected | {"files": list(task.files)}


def _without_private(value: object) -> object:
    if isinstance(value, dict):
        return {hide_private(key): _without_private(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_private, value))
    return hide_private(value) if isinstance(value, str) else value
