"""The skill's description as a target. It is all that an agent sees before it chooses to load the skill."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import yaml

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.skill import sentences
from skilltune.skill.document import split_frontmatter, split_sentences
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.base import CandidateDraft, CheckContext, Target, TextLoss
from skilltune.skill.template import TAG_EDGE
from skilltune.skill.warning import is_warning

if TYPE_CHECKING:
    from skilltune.skill.candidate import Candidate
    from skilltune.skill.edits import Edit
    from skilltune.skill.start import Start

LONGEST = 1024  # characters, by the specification

_ENTRY = re.compile(r"""(?<=[\r\n])["']?description["']?[ \t]*:[^\r\n]*+(?:[\r\n]\s*(?<=[ \t])[^\r\n]++)*""")
# The specification's validator ends the frontmatter at three dashes, and Anthropic's packager rejects the others.
_FORBIDDEN = re.compile("---|[<>]")


class RewriteDescription(Frozen):
    """Replaces the whole description."""

    kind: Literal["rewrite_description"] = "rewrite_description"
    before: str  # the frontmatter's entry
    text: str


class DescriptionTarget(Target[RewriteDescription]):
    """Rewrites the description, and leaves every other line of the frontmatter as it is."""

    kinds = (RewriteDescription,)
    scope, title = "description", "the description"

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        for change in self.changes_in(*edits):
            draft.frontmatter = _rewritten(draft.frontmatter, change, is_template=draft.start.is_template)

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        reads_back = self.is_in(self.changes_in(edit)[-1], context.after)
        return None if reads_back else "the frontmatter would not read back with its description"

    def loss(self, change: RewriteDescription, edit: Edit, start: Start, candidate: Candidate) -> TextLoss | None:
        original, old, new = _one_line(start.candidate.source), _one_line(candidate.source), change.text
        own = [sentence for sentence in split_sentences(original) if sentences.is_reworded(sentence, old)]
        added = sentences.added(new, old)
        # A warning here says when not to load the skill, so tuning may reword it.
        lost = [each for each in own if not (sentences.has(new, each) or sentences.is_reworded(each, added))]
        is_allowed = not any(map(is_warning, lost))
        if not (lost or sentences.is_shorter(new, own)) or (is_allowed and sentences.corrects(old, new, lost)):
            return None
        extended = change.model_copy(update={"text": " ".join(f"{old} {added}".split())})
        return TextLoss(is_allowed=is_allowed, instead=(extended,) if added else ())

    def is_in(self, change: RewriteDescription, candidate: Candidate) -> bool:
        return read_frontmatter(candidate.skill).description == change.text

    def shows_outside_skill(self, change: RewriteDescription) -> bool:
        return False


def description_change(source: str, text: str) -> RewriteDescription:
    """The change that gives the skill's file this description."""
    return RewriteDescription(before=description_entry(source), text=" ".join(text.split()))


def description_entry(source: str) -> str:
    """The description as it is written, with its key, on one line."""
    entry = _ENTRY.search(split_frontmatter(source)[0])
    return " ".join(entry[0].split()) if entry else ""


def _one_line(source: str) -> str:
    return " ".join((read_frontmatter(source).description or "").split())


def without_description(frontmatter: str) -> str:
    return _ENTRY.sub("", frontmatter, count=1)


def _rewritten(frontmatter: str, change: RewriteDescription, *, is_template: bool) -> str:
    text, entry = change.text, description_entry(frontmatter)
    if not entry:
        raise UnusableEditError("the skill has no line that begins with `description:`")
    if entry != change.before:
        raise UnusableEditError("another edit changes the description")
    if not text:
        raise UnusableEditError("its text is empty")
    if len(text) > LONGEST:
        raise UnusableEditError(f"a description may have {LONGEST:,} characters, and it has {len(text):,}")
    if forbidden := _FORBIDDEN.findall(text) or [character for character in text if not character.isprintable()]:
        raise UnusableEditError(f"a description may not hold {forbidden[0]!r}")
    if is_template and TAG_EDGE.search(f"{entry} {text}"):
        raise UnusableEditError("a description with template tags is not tuned")
    written = yaml.safe_dump({"description": text}, allow_unicode=True, width=float("inf")).rstrip("\n")
    return _ENTRY.sub(lambda _: written, frontmatter, count=1)
