"""The start, and the candidates that edits make of it. Building one reads and writes no files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from jinja2 import TemplateError, TemplateSyntaxError
from pydantic import Field

from skilltune.errors import InputError, UnusableEditError
from skilltune.frozen import Frozen
from skilltune.models import count_tokens
from skilltune.sdk import ApiDetail, PackedSdk, Sdk
from skilltune.skill import template
from skilltune.skill.api_choice import ApiChoice, ApiPreferences
from skilltune.skill.api_renderer import ApiRenderer, Rendered
from skilltune.skill.block_editor import BlockEditor
from skilltune.skill.candidate import Candidate, candidate_id
from skilltune.skill.document import Block, split_blocks, split_frontmatter
from skilltune.skill.edits import Edit
from skilltune.skill.folder import find_skill_file, is_editable, read_editable, read_skill_bytes
from skilltune.skill.targets import TARGETS
from skilltune.skill.targets.base import CandidateDraft, Change
from skilltune.user_files import UTF8, decode

_RENDER_ERRORS = (TemplateError, ValueError, TypeError, ArithmeticError, RecursionError, SyntaxError)


class StartFiles(Frozen):
    """All that it takes to build a start's candidates again."""

    skill_file: str
    source: str
    encoding: str
    companions: tuple[str, ...]  # the skill's resources, under the name that stored runs have for them
    sdk: PackedSdk
    max_tokens: int
    api: ApiChoice = ApiChoice()
    editable: dict[str, bytes] = Field(default_factory=dict)

    def restore(self) -> "Start":
        fields = dict(self)
        return Start(resources=fields.pop("companions"), **fields)


class Start:
    """The user's skill and SDK as a run found them. It builds every candidate, by applying edits to them."""

    def __init__(
        self,
        *,
        skill_file: str,
        source: str,
        sdk: Sdk,
        max_tokens: int,
        encoding: str = UTF8,
        resources: Sequence[str] = (),
        editable: Mapping[str, bytes] = MappingProxyType({}),
        api: ApiChoice | ApiPreferences | None = None,
    ) -> None:
        """Reads the skill. `api` is an earlier start's choice of symbols, or else what to choose by."""
        self.skill_file = skill_file
        self.skill_folder = Path(skill_file).parent
        self.sdk = sdk
        self.max_tokens = max_tokens
        self._encoding = encoding
        self.resources = tuple(resources)
        self.editable = dict(editable)  # the contents of the resources that an edit may change
        self._originals = sdk.sources | {self.workspace_path(name): content for name, content in editable.items()}
        self.is_template = skill_file.endswith(".j2")
        self._source = source
        self._frontmatter, body = split_frontmatter(source)
        self._blocks = split_blocks(body)
        self._enclosed = template.enclosed(self._frontmatter, self._blocks) if self.is_template else set()
        self._api = ApiRenderer(sdk, source if self.is_template else "", max_tokens, resources, api or ApiPreferences())
        self.api_choice = self._api.choice
        self.candidate = self._assemble(())

    def build(self, edits: Sequence[Edit], *, capped: bool = True) -> Candidate:
        """Applies the edits in order. Only a candidate that will never be run may be built uncapped."""
        try:
            candidate = self._assemble(edits)
        except _RENDER_ERRORS as error:
            raise UnusableEditError(f"it breaks the skill's template: {error}") from None
        return self.within_cap(candidate) if capped else candidate

    def preview(self, candidate: Candidate, *changes: Change) -> Candidate:
        """The candidate with some more changes, to look at and not to run. It may be over the cap."""
        if not changes:
            return candidate
        return self.build([*candidate.edits, Edit(changes=changes, proposer="", reason="")], capped=False)

    def within_cap(self, candidate: Candidate) -> Candidate:
        if candidate.tokens > self.max_tokens:
            raise UnusableEditError(f"{candidate.tokens} tokens are over the cap of {self.max_tokens}")
        return candidate

    def as_stored(self) -> StartFiles:
        return StartFiles(
            skill_file=self.skill_file,
            source=self._source,
            encoding=self._encoding,
            companions=self.resources,
            sdk=self.sdk,
            max_tokens=self.max_tokens,
            api=self.api_choice,
            editable=self.editable,
        )

    def files(self, candidate: Candidate) -> dict[str, bytes]:
        """Every file that an edit can change or add, by workspace path, with the skill in UTF-8."""
        changed = {path: content for path, content in candidate.files.items() if content is not None}
        return self._originals | changed | {self.skill_file: candidate.source.encode()}

    def original(self, path: str) -> bytes | None:
        """The start's content of a file that an edit can change."""
        return self._source.encode(self._encoding) if path == self.skill_file else self._originals.get(path)

    def workspace_path(self, resource: str) -> str:
        return (self.skill_folder / resource).as_posix()

    def editable_name(self, path: str) -> str | None:
        """A workspace path's name in the skill's folder, if an edit may write a file there."""
        name = Path(path).relative_to(self.skill_folder).as_posix() if self.skill_folder in Path(path).parents else ""
        return name if is_editable(name) and path not in self.sdk.sources else None

    def kept_by_a_rewrite(self, edits: Sequence[Edit]) -> list[Edit]:
        """Those of the edits that a rewrite of the whole skill can follow: the cut, and edits to the SDK alone."""
        is_cut = self.candidate.tokens > self.max_tokens
        return [edit for place, edit in enumerate(edits) if not edit.touches_skill or (is_cut and place == 0)]

    def is_plain(self, block: Block) -> bool:
        """Whether the block is text alone, with no template tags in it or open around it."""
        return not (self.is_template and (template.TAG_EDGE.search(block.text) or block.id in self._enclosed))

    def api_detail(self, candidate: Candidate) -> ApiDetail | None:
        """How much of the API the skill shows, or None if it does not draw on the SDK."""
        return template.api_detail(candidate.source) if self.is_template and self.sdk.symbols else None

    def would_show(self, candidate: Candidate, change: Change) -> bool:
        """Whether the change would reach the skill itself. Otherwise the agent meets it only by looking it up."""
        try:
            return self.preview(candidate, change).skill != candidate.skill
        except UnusableEditError:
            return False

    def api_text(self, detail: ApiDetail) -> str:
        """What the start's `{{ api }}` tags give at this detail."""
        source = template.with_api_detail(self._source, detail, instead_of=self.api_detail(self.candidate) or detail)
        return self._api.render(source, self.sdk, self.candidate.docstrings).api

    def render(self, draft: CandidateDraft) -> Rendered:
        """The skill as an agent would read it now."""
        return self._render(_source_of(draft, draft.body.blocks()), draft)

    def _render(self, source: str, draft: CandidateDraft) -> Rendered:
        if not self.is_template:
            return Rendered(source, "", {}, {})
        return self._api.render(source, draft.sdk, draft.docstrings)

    def _assemble(self, edits: Sequence[Edit]) -> Candidate:
        body = BlockEditor(self._blocks, is_template=self.is_template, newline=_newline(self._source))
        draft = CandidateDraft(self, self._frontmatter, body, self.sdk)
        for target in TARGETS:
            target.apply(edits, draft)
        blocks = body.blocks()
        source = _source_of(draft, blocks)
        rendered = self._render(source, draft)
        skill_files: dict[str, bytes | None] = {self.skill_file: self._encode(source)} if source != self._source else {}
        skill_files |= {self.workspace_path(path): content for path, content in draft.files.items()}
        if taken := draft.files.keys() & rendered.references.keys():
            raise UnusableEditError(f"{min(taken)} is generated from the SDK")
        present = dict.fromkeys(self.resources, b"") | draft.files
        return Candidate(
            id=candidate_id({self.skill_file: source.encode()} | skill_files | draft.sdk_files),
            edits=tuple(edits),
            source=source,
            skill=rendered.skill,
            tokens=count_tokens(rendered.skill),
            blocks=tuple(blocks),
            docstrings=draft.docstrings,
            shown=rendered.shown,
            resources=(*(path for path, content in present.items() if content is not None), *rendered.references),
            references=rendered.references,
            skill_files=skill_files,
            sdk_files=draft.sdk_files,
            executable={self.workspace_path(name): True for name in draft.executable},
        )

    def _encode(self, source: str) -> bytes:
        try:
            return source.encode(self._encoding)
        except UnicodeEncodeError as error:
            raise UnusableEditError(f"the skill's encoding, {self._encoding}, has no {source[error.start]!r}") from None


def _newline(source: str) -> str:
    return "\r\n" if "\r\n" in source else "\r" if "\r" in source and "\n" not in source else "\n"


def _source_of(draft: CandidateDraft, blocks: Sequence[Block]) -> str:
    is_unended = blocks and draft.frontmatter.rstrip(" \t").endswith("---")
    return draft.frontmatter + (draft.body.newline if is_unended else "") + "".join(b.text + b.gap for b in blocks)


def read_start(
    root: Path,
    skill_folder: str,
    sdk: Sdk,
    max_tokens: int,
    *,
    resources: Sequence[str] = (),
    api: ApiChoice | ApiPreferences | None = None,
) -> Start:
    path = find_skill_file(root / skill_folder)
    if path is None:
        raise InputError("this folder holds no SKILL.md or SKILL.md.j2", file=skill_folder)
    skill_file = (Path(skill_folder) / path.name).as_posix()
    source, encoding = decode(read_skill_bytes(path), skill_file)
    try:
        return Start(
            skill_file=skill_file,
            source=source,
            encoding=encoding,
            resources=resources,
            editable=read_editable(path.parent, resources),
            sdk=sdk,
            max_tokens=max_tokens,
            api=api,
        )
    except _RENDER_ERRORS as error:
        line = error.lineno if isinstance(error, TemplateSyntaxError) else None
        if isinstance(error, template.ApiCallError):
            tag = next((tag for tag in template.tags_in(source) if error.argument in tag), None)
            line = source.count("\n", 0, source.index(tag) + tag.index(error.argument)) + 1 if tag else None
        raise InputError(f"the template does not render: {error}", file=skill_file, line=line) from None
