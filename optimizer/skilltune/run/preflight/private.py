"""Refuses to commit a key or personal data from the user's own working tree."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

from skilltune.errors import InputError
from skilltune.privacy import HOW_TO_ALLOW, find_in_file, find_private, is_among
from skilltune.run.context import RunContext
from skilltune.skill import Candidate
from skilltune.workspace.objects import ObjectReader


def check_snapshot(context: RunContext, head: str | None, snapshot: str) -> None:
    """Checks the commit that records the uncommitted changes that a run starts from."""
    root = context.workspace.root
    reader = ObjectReader(root)
    paths = reader.changed_paths(head, snapshot)
    files = {path: root / path for path in paths if (root / path).is_file() and not (root / path).is_symlink()}
    _require_nothing_new(
        {path: file.read_bytes() for path, file in files.items()},
        lambda: [reader.content_at(head, path) for path in paths if head],
        "which the run would commit; remove it, or commit it yourself",
    )
    _warn_of_keys(context)


def check_hand_edit(context: RunContext, edited: Candidate) -> None:
    """Checks the edit that `try` gates, and its reason."""
    for finding in (finding for edit in edited.edits for finding in find_private(edit.reason)):
        raise InputError(f"the reason holds {finding.what}, and it goes into a commit message; leave that out")
    _require_nothing_new(
        {path: content for path, content in edited.files.items() if content},
        lambda: map(context.environment.original, edited.files),
        f"which `try` would commit; remove it, or {HOW_TO_ALLOW}",
    )
    _warn_of_keys(context, edited)


def _require_nothing_new(files: Mapping[str, bytes], before: Callable[[], Iterable[bytes | None]], cure: str) -> None:
    """Refuses a finding unless the changed files had it before, in which case it is in git already."""
    committed = cache(lambda: list(filter(None, before())))
    for path, content in files.items():
        for finding in find_in_file(content):
            if not is_among(finding, committed()):
                raise InputError(f"holds {finding.what}, {cure}", file=path, line=finding.line_number)


def _warn_of_keys(context: RunContext, edited: Candidate | None = None) -> None:
    """Warns of a committed key. It stops only `publish`, which is better known before the night than after it."""
    candidate = edited or context.start.candidate
    files = {"SKILL.md": candidate.skill.encode()}
    for name in candidate.resources:
        path = context.start.workspace_path(name)
        files[name] = (
            candidate.references.get(name) or candidate.files.get(path) or context.environment.original(path) or b""
        )
    for name, content in files.items():
        if key := next((finding for finding in find_in_file(content) if finding.is_key), None):
            context.progress.say(
                f"`publish` will refuse this skill: {name} holds {key.what}. Remove it, or {HOW_TO_ALLOW}."
            )
            return
