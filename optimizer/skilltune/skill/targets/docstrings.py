"""The docstrings of the SDK's public symbols as a target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.sdk import DocstringError, set_docstring
from skilltune.skill import sentences
from skilltune.skill.document import split_blocks, split_sentences
from skilltune.skill.targets.base import CandidateDraft, CheckContext, Target, TextLoss
from skilltune.skill.targets.signatures import SignaturesTarget, present_name, with_api_changes
from skilltune.skill.targets.text import SaveReference
from skilltune.skill.warning import find_warnings

if TYPE_CHECKING:
    from skilltune.skill.candidate import Candidate
    from skilltune.skill.edits import Edit
    from skilltune.skill.start import Start


class RewriteDocstring(Frozen):
    """Replaces a symbol's whole docstring."""

    kind: Literal["rewrite_docstring"] = "rewrite_docstring"
    symbol: str
    before: str
    text: str


class ExtendDocstring(Frozen):
    """Adds a paragraph to the end of a symbol's docstring."""

    kind: Literal["extend_docstring"] = "extend_docstring"
    symbol: str
    text: str


DocstringChange = RewriteDocstring | ExtendDocstring


class DocstringsTarget(Target[DocstringChange]):
    """Writes docstrings into the SDK's source, on top of any changes to its signatures."""

    kinds = (RewriteDocstring, ExtendDocstring)
    scope = title = "docstrings"

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        api, symbols = SignaturesTarget().changes_in(*edits), draft.sdk.symbols
        draft.docstrings = texts = {name: symbol.docstring for name, symbol in symbols.items()}
        edited = [(present_name(change.symbol, api), change) for change in self.changes_in(*edits)]
        for name, change in edited:
            # A rewrite stands though a later change to the API has mended the text that it replaces.
            if isinstance(change, RewriteDocstring) and name in texts and texts[name] == symbols[name].docstring:
                for made in range(len(api)):
                    then = with_api_changes(draft.start.sdk, api[:made]).symbols.get(change.symbol)
                    texts[name] = change.before if then and then.docstring == change.before else texts[name]
            texts[name] = _changed(texts.get(name), change)
        for name in (name for name in dict(edited) if texts[name] != symbols[name].docstring):
            file = symbols[name].file
            source = draft.sdk_files.get(file) or draft.sdk.sources[file]
            try:
                draft.sdk_files[file] = set_docstring(source, symbols[name].qualified_name, texts[name])
            except DocstringError as error:
                raise UnusableEditError(str(error)) from None

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        for change in self.changes_in(edit):
            known = context.lint_docstring(context.before.docstrings.get(change.symbol, ""))
            if new := [problem for problem in context.lint_docstring(change.text) if problem not in known]:
                return f"it fails lint: {new[0]}"
        return None

    def loss(self, change: DocstringChange, edit: Edit, start: Start, candidate: Candidate) -> TextLoss | None:
        """It has no move: nothing is gained by deleting a docstring for room, since the skill can show less of it."""
        if isinstance(change, ExtendDocstring):
            return None
        old, new = change.before, change.text
        original = start.candidate.docstrings.get(change.symbol, old)
        own = [sentence for sentence in split_sentences(original) if sentences.is_reworded(sentence, old)]
        lost = sentences.lost(own, new, sentences.added(new, old))
        warnings = "\n\n".join(find_warnings(split_blocks(old)).values())
        is_allowed = not any(sentences.has(warnings, sentence) for sentence in lost)
        if not (lost or sentences.is_shorter(new, own)) or (is_allowed and sentences.corrects(old, new, lost)):
            return None
        added = sentences.added_parts(new, old)
        was_shown = any(sentences.has(candidate.skill, sentence) for sentence in lost or own)
        return TextLoss(
            is_allowed=is_allowed,
            instead=(ExtendDocstring(symbol=change.symbol, text=added),) if added else (),
            saved=(SaveReference(heading=f"## {change.symbol}", original=old),) if was_shown else (),
        )

    def is_in(self, change: DocstringChange, candidate: Candidate) -> bool:
        current = candidate.docstrings.get(change.symbol, "")
        is_extension = isinstance(change, ExtendDocstring)
        return sentences.has(current, change.text) if is_extension else current == change.text.strip()

    def touches_sdk(self, change: DocstringChange) -> bool:
        return True

    def shows_outside_skill(self, change: DocstringChange) -> bool:
        return False


def _changed(current: str | None, change: DocstringChange) -> str:
    if current is None:
        raise UnusableEditError(f"the SDK has no public symbol {change.symbol!r}")
    if not change.text.strip():
        raise UnusableEditError("its text is empty")
    if isinstance(change, ExtendDocstring):
        return f"{current}\n\n{change.text.strip()}".strip()
    if current != change.before:
        raise UnusableEditError(f"another edit changes the docstring of {change.symbol}")
    return change.text.strip()
