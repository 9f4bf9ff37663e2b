"""Scans text for keys and personal data together."""

import re
from collections.abc import Iterable

from skilltune.models.secrets import HIDDEN
from skilltune.privacy.finding import PrivateData
from skilltune.privacy.keys import find_keys
from skilltune.privacy.personal import find_personal_data
from skilltune.user_files import text_or_none

HOW_TO_ALLOW = "if it is meant to be public, put `skilltune:allow` in a comment on its line"

# With the marks of other scanners, which a repository may already have.
_ALLOWED = re.compile(rb"skilltune:allow|gitleaks:allow|kingfisher:ignore|pragma: allowlist secret")


def find_private(text: str | bytes) -> list[PrivateData]:
    """The keys in a text, then its personal data. No mark allows one, since a model could have written the mark."""
    content = _as_bytes(text)
    return [*find_keys(content), *find_personal_data(content)]


def find_in_file(content: bytes) -> list[PrivateData]:
    """Scans a file that a person answers for, but for the lines that are marked as meant to be public."""
    found = find_private(content)
    has_marks = found and _ALLOWED.search(found[0].content)
    return [finding for finding in found if not _ALLOWED.search(finding.line)] if has_marks else found


def is_among(finding: PrivateData, texts: Iterable[str | bytes]) -> bool:
    """Whether one of the texts has it already. A key counts only with its whole line, where a mark may allow it."""
    parts = (finding.value, finding.line) if finding.is_key else (finding.value,)
    return any(all(part in content for part in parts) for content in map(_as_bytes, texts))


def hide_private(text: str) -> str:
    content, parts, position = _as_bytes(text), [], 0
    for finding in sorted(find_private(content), key=lambda finding: finding.start):
        if finding.start >= position:
            parts += [content[position : finding.start], HIDDEN.encode()]
        position = max(position, finding.end)
    return b"".join([*parts, content[position:]]).decode(errors="replace") if parts else text


def _as_bytes(text: str | bytes) -> bytes:
    """Text as UTF-8, or a key in UTF-16 would go unseen. A binary file stays as it is."""
    return text.encode(errors="replace") if isinstance(text, str) else (text_or_none(text) or "").encode() or text
