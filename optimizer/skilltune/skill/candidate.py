"""The start, and the candidates that edits make of it. Building one reads and writes no files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import TemplateError, TemplateSyntaxError

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.models import count_tokens
from skilltune.sdk import DocstringError, Sdk, render_api, set_docstring
from skilltune.skill import template
from skilltune.skill.document import Block, split_blocks, split_frontmatter
from skilltune.skill.draft import Draft
from skilltune.skill.edits import (
    Change,
    DocstringChange,
    Edit,
    ExtendDocstring,
    LimitExamples,
    SetApiDetail,
    UnusableEditError,
)
from skilltune.skill.folder import SKILL_FILES

_RENDER_ERRORS = (TemplateError, ValueError, TypeError, ArithmeticError)


class Candidate(Frozen):
    id: str  # a hash of `source` and `sdk_files`
    edits: tuple[Edit, ...]
    source: str  # of the skill's file
    skill: str  # as rendered
    tokens: int
    blocks: tuple[Block, ...]
    docstrings: dict[str, str]
    sdk_files: dict[str, bytes]  # only those that differ from the start

    @property
    def body(self) -> str:
        """What an agent reads once it has loaded the skill."""
        return split_frontmatter(self.skill)[1].strip()

    @property
    def sources(self) -> frozenset[str]:
        return frozenset(task for edit in self.edits for task in edit.sources)


class Start:
    def __init__(self, *, skill_file: str, source: str, sdk: Sdk, max_tokens: int) -> None:
        self.skill_file = skill_file
        self.sdk = sdk
        self.max_tokens = max_tokens
        self.is_template = skill_file.endswith(".j2")
        self._source = source
        self._frontmatter, body = split_frontmatter(source)
        self._blocks = split_blocks(body)
        self.candidate = self._assemble(())

    def build(self, edits: Sequence[Edit], *, capped: bool = True) -> Candidate:
        """Applies the edits in order. Only a candidate that will never be run may be built uncapped."""
        try:
            candidate = self._assemble(edits)
        except DocstringError as error:
            raise UnusableEditError(str(error)) from None
        except _RENDER_ERRORS as error:
            raise UnusableEditError(f"it breaks the skill's template: {error}") from None
        if capped and candidate.tokens > self.max_tokens:
            raise UnusableEditError(f"{candidate.tokens} tokens are over the cap of {self.max_tokens}")
        return candidate

    def files(self, candidate: Candidate) -> dict[str, bytes]:
        """The skill's file and every editable file of the SDK, by workspace path."""
        return {self.skill_file: candidate.source.encode(), **self.sdk.sources, **candidate.sdk_files}

    def is_plain(self, block: Block) -> bool:
        """Whether the block is text alone, with no template tags that an edit could lose."""
        return not (self.is_template and template.TAG_EDGE.search(block.text))

    def api_detail(self, candidate: Candidate) -> str | None:
        """How much of the API the skill shows, or None if it does not draw on the SDK."""
        tag = template.API_TAG.search(candidate.source) if self.is_template and self.sdk.symbols else None
        return (tag[1] or "full") if tag else None

    def _assemble(self, edits: Sequence[Edit]) -> Candidate:
        changes = _changes(edits)
        draft = Draft(self._blocks, is_template=self.is_template, newline="\r\n" if "\r\n" in self._source else "\n")
        docstrings = {name: symbol.docstring for name, symbol in self.sdk.symbols.items()}
        for change in changes:
            if isinstance(change, DocstringChange):
                docstrings[change.symbol] = _changed_docstring(docstrings.get(change.symbol), change)
            else:
                draft.apply(change)
        blocks = draft.blocks()
        is_unended = blocks and self._frontmatter.rstrip(" \t").endswith("---")
        source = (
            self._frontmatter
            + (draft.newline if is_unended else "")
            + "".join(block.text + block.gap for block in blocks)
        )
        skill = source
        if self.is_template:
            skill = template.render(source, lambda detail: render_api(self.sdk, docstrings, detail))
        if any(isinstance(change, SetApiDetail) for change in changes) and any(
            isinstance(change, DocstringChange) and change.text.strip() not in skill for change in changes
        ):
            raise UnusableEditError("at this detail of the API, the skill would not show the edited docstring")
        sdk_files = self._sdk_files(docstrings)
        return Candidate(
            id=hashlib.sha256(repr((source, sorted(sdk_files.items()))).encode()).hexdigest()[:12],
            edits=tuple(edits),
            source=source,
            skill=skill,
            tokens=count_tokens(skill),
            blocks=tuple(blocks),
            docstrings=docstrings,
            sdk_files=sdk_files,
        )

    def _sdk_files(self, docstrings: dict[str, str]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for name, symbol in self.sdk.symbols.items():
            if docstrings[name] != symbol.docstring:
                source = files.get(symbol.file, self.sdk.sources[symbol.file])
                files[symbol.file] = set_docstring(source, symbol.qualified_name, docstrings[name])
        return files


def _changes(edits: Sequence[Edit]) -> list[Change]:
    limits = [change.most for edit in edits for change in edit.changes if isinstance(change, LimitExamples)]
    most = min(limits, default=None)
    return [change for edit in edits for change in edit.changes[: most if edit.shows_examples else None]]


def _changed_docstring(current: str | None, change: DocstringChange) -> str:
    if current is None:
        raise UnusableEditError(f"the SDK has no public symbol {change.symbol!r}")
    if not change.text.strip():
        raise UnusableEditError("its text is empty")
    if isinstance(change, ExtendDocstring):
        return f"{current}\n\n{change.text.strip()}".strip()
    if current != change.before:
        raise UnusableEditError(f"another edit changes the docstring of {change.symbol}")
    return change.text.strip()


def read_start(root: Path, skill_folder: str, sdk: Sdk, max_tokens: int) -> Start:
    names = [(Path(skill_folder) / name).as_posix() for name in SKILL_FILES]
    skill_file = next((name for name in names if (root / name).is_file()), None)
    if skill_file is None:
        raise InputError("this folder holds no SKILL.md or SKILL.md.j2", file=skill_folder)
    try:
        # Plain UTF-8 keeps a byte-order mark and CRLF, so what no edit touches is written back as it was.
        source = (root / skill_file).read_bytes().decode()
        return Start(skill_file=skill_file, source=source, sdk=sdk, max_tokens=max_tokens)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8", file=skill_file) from None
    except _RENDER_ERRORS as error:
        line = error.lineno if isinstance(error, TemplateSyntaxError) else None
        raise InputError(f"the template does not render: {error}", file=skill_file, line=line) from None
