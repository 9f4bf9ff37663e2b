"""Puts text that leaves a skill into files under references/, and keeps the skill's links to it working."""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import quote

import regex

from skilltune.skill.document import Block, block_id
from skilltune.skill.edits import AddBlock, AddFile, Change, RewriteBlock, SaveReference
from skilltune.words import stretches

LONGEST_LABEL = 70
MOST_RELISTED = 5  # of the files that only moved text names; the others are linked from that text's file

_INDEX_HEADING = "## More"
_INDEX_OPENING = "Read when needed:"
_DEFINITION = re.compile(r"(?m)^ {0,3}(\[[^]^\r\n][^]\r\n]*\]):[ \t]*\S[^\r\n]*")
_ANCHOR_LINK = re.compile(r"\]\(#([^)\s]+)\)")


class SavedReferences:
    """The files that a candidate's `SaveReference` changes make: one for each heading."""

    def __init__(self, companions: Collection[str]) -> None:
        self._companions = companions
        self._paths: dict[str, str] = {}
        self._texts: dict[str, list[str]] = {}

    def save(
        self, change: SaveReference, blocks: Sequence[Block], other_files: Collection[str]
    ) -> list[AddBlock | RewriteBlock]:
        """Returns the changes to the skill's list of files. `blocks` are those that stay."""
        headings, lines = [Block(id="", text=change.heading)] if change.heading else [], []
        if change.heading not in self._paths:
            taken = {path.lower() for path in (*self._companions, *other_files, *self._texts)}
            path = self._paths[change.heading] = free_name(headings[0] if headings else None, taken)
            self._texts[path] = [heading.text for heading in headings]
            lines.append(f"- [{_label(headings)}]({path})")
        self._texts[self._paths[change.heading]].append(change.original)
        lines += _relisted(change.original, "\n".join(block.text for block in blocks), self._companions)
        return _listing("\n".join(lines), blocks) if lines else []

    def files(self) -> dict[str, str]:
        return {path: _file_text("\n\n".join(texts), self._companions) for path, texts in self._texts.items()}


def earlier_index(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The heading, opening and list of the files that text has moved to."""
    triples = zip(blocks, blocks[1:], blocks[2:], strict=False)
    return next((three for three in triples if (three[0].text, three[1].text) == (_INDEX_HEADING, _INDEX_OPENING)), ())


def files_named(text: str, companions: Collection[str]) -> list[str]:
    return [path for path in companions if path in text or quote(path) in text]


def defines_links(text: str, elsewhere: str) -> bool:
    """Whether the text has a `[label]: address` that the other text needs."""
    return bool(_definitions(elsewhere, text))


def free_name(heading: Block | None, taken: Collection[str]) -> str:
    words = [word for word in stretches(heading.text.lower()) if word[0].isalpha()][:3] if heading else []
    stem = "-".join(words)[:40] or "more"
    names = (f"references/{stem}{f'-{n}' if n > 1 else ''}.md" for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def title_of(heading: Block) -> str:
    return heading.text.strip("# ")


def moving_changes(
    files: dict[str, list[Block]],
    staying: Sequence[Block],
    editable: Collection[Block],
    *,
    left: Mapping[str, str],
    companions: Collection[str],
) -> list[Change]:
    """`files` has the blocks of each new file, headings included. Only `editable` blocks are rewritten.

    `left` has, by id, what remains of the staying blocks that move in part.
    """
    texts = {path: "\n\n".join(block.text for block in blocks) for path, blocks in files.items()}
    kept, moved = "\n\n".join(left.get(block.id, block.text) for block in staying), "\n\n".join(texts.values())
    changes: list[Change] = [
        AddFile(path=path, text=_file_text(text + _definitions(text, f"{kept}\n{moved}"), companions))
        for path, text in texts.items()
    ]
    changes += _redirected(files, staying, editable, left)
    lines = [f"- [{_label(blocks)}]({path})" for path, blocks in files.items()] + _relisted(moved, kept, companions)
    return [*changes, *_listing("\n".join(lines) + _definitions(kept, moved), staying)]


def _listing(lines: str, staying: Sequence[Block]) -> list[AddBlock | RewriteBlock]:
    if index := earlier_index(staying):
        return [RewriteBlock(block=index[2].id, text=f"{index[2].text}\n{lines}")]
    # Block by block, as a proposer that rewrites the file will find them.
    return [AddBlock(text=_INDEX_OPENING, heading=_INDEX_HEADING), AddBlock(text=lines, after=block_id(_INDEX_OPENING))]


def _relisted(moved: str, kept: str, companions: Collection[str]) -> list[str]:
    """An agent seldom follows a link from a file that it has followed a link to."""
    orphans = [path for path in files_named(moved, companions) if not files_named(kept, [path])]
    return [f"- [{_plain(posixpath.basename(path))}]({quote(path)})" for path in orphans[:MOST_RELISTED]]


def _file_text(text: str, companions: Collection[str]) -> str:
    """Paths in moved text are relative to the skill's folder, so the file ends with links that work from its own."""
    links = [
        f"- [{_plain(path)}]({quote(posixpath.relpath(path, 'references'))})" for path in files_named(text, companions)
    ]
    footer = "\n".join(["\n\nPaths above start from the skill's folder. From here:", *links]) if links else ""
    return re.sub(r"\r\n?", "\n", text + footer) + "\n"


def _definitions(text: str, elsewhere: str) -> str:
    """Those of `[label]: address` that the text uses and lacks."""
    own = {found[1].lower() for found in _DEFINITION.finditer(text)}
    wanted = {f[1].lower(): f[0] for f in _DEFINITION.finditer(elsewhere) if f[1].lower() in text.lower()}
    lacking = [line for label, line in wanted.items() if label not in own]
    return "\n\n" + "\n".join(lacking) if lacking else ""


def _redirected(
    files: dict[str, list[Block]], staying: Sequence[Block], editable: Collection[Block], left: Mapping[str, str]
) -> Iterator[Change]:
    homes = {_anchor(block): path for path, blocks in files.items() for block in blocks if block.level}
    homes |= {_anchor(block): "" for block in staying if block.level}
    for block in staying:
        own = left.get(block.id, block.text)
        text = _ANCHOR_LINK.sub(lambda link: f"]({homes.get(link[1].lower(), '')}#{link[1]})", own)
        if text != block.text and block in editable:
            yield RewriteBlock(block=block.id, text=text)


def _anchor(heading: Block) -> str:
    return regex.sub(r"[^\w\- ]", "", title_of(heading).lower()).replace(" ", "-")


def _label(blocks: Sequence[Block]) -> str:
    """The outer headings first."""
    headings = sorted((block for block in blocks if block.level), key=lambda heading: heading.level)
    titles = dict.fromkeys(_plain(title_of(heading)) for heading in headings)
    lengths = itertools.accumulate(len(title) + 2 for title in titles)
    shown = [title for title, length in zip(titles, lengths, strict=True) if length <= LONGEST_LABEL]
    return "; ".join(shown) or next(iter(titles), "")[:LONGEST_LABEL] or "The rest"


def _plain(label: str) -> str:
    """Nothing in it may end the link, or be read as a template's or a client's tag."""
    return " ".join(re.sub(r"[][\\`$!<>{}*]", "", label).split())
