"""Puts text that leaves a skill into files under references/, and keeps the skill's links to it working."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence

from skilltune.skill.document import Block
from skilltune.skill.edits import AddBlock, AddFile, Change, RewriteBlock

LONGEST_LABEL = 70

_INDEX_HEADING = "## More"
_INDEX_OPENING = "Read when needed:"
_DEFINITION = re.compile(r"(?m)^ {0,3}(\[[^]^\r\n][^]\r\n]*\]):[ \t]*\S[^\r\n]*")
_ANCHOR_LINK = re.compile(r"\]\(#([^)\s]+)\)")


def earlier_index(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The heading, opening and list that an earlier cut left."""
    triples = zip(blocks, blocks[1:], blocks[2:], strict=False)
    return next((three for three in triples if (three[0].text, three[1].text) == (_INDEX_HEADING, _INDEX_OPENING)), ())


def free_name(heading: Block | None, taken: Collection[str]) -> str:
    words = re.findall(r"[^\W\d_]\w*", heading.text.lower())[:3] if heading else []
    stem = "-".join(words)[:40] or "more"
    names = (f"references/{stem}{f'-{n}' if n > 1 else ''}.md" for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def title_of(heading: Block) -> str:
    return heading.text.strip("# ")


def moving_changes(
    files: dict[str, list[Block]], staying: Sequence[Block], editable: Collection[Block]
) -> list[Change]:
    """`files` has the blocks of each new file, headings included. Only `editable` blocks are rewritten."""
    texts = {path: "\n\n".join(block.text for block in blocks) for path, blocks in files.items()}
    kept, moved = "\n\n".join(block.text for block in staying), "\n\n".join(texts.values())
    changes: list[Change] = [
        AddFile(path=path, text=re.sub(r"\r\n?", "\n", text + _definitions(text, f"{kept}\n{moved}")) + "\n")
        for path, text in texts.items()
    ]
    changes += _redirected(files, staying, editable)
    lines = "\n".join(f"- [{_label(blocks)}]({path})" for path, blocks in files.items()) + _definitions(kept, moved)
    if index := earlier_index(staying):
        return [*changes, RewriteBlock(block=index[2].id, text=f"{index[2].text}\n{lines}")]
    return [*changes, AddBlock(text=f"{_INDEX_OPENING}\n{lines}", heading=_INDEX_HEADING)]


def _definitions(text: str, elsewhere: str) -> str:
    """Those of `[label]: address` that the text uses and lacks."""
    own = {found[1].lower() for found in _DEFINITION.finditer(text)}
    wanted = {f[1].lower(): f[0] for f in _DEFINITION.finditer(elsewhere) if f[1].lower() in text.lower()}
    lacking = [line for label, line in wanted.items() if label not in own]
    return "\n\n" + "\n".join(lacking) if lacking else ""


def _redirected(
    files: dict[str, list[Block]], staying: Sequence[Block], editable: Collection[Block]
) -> Iterator[Change]:
    homes = {_anchor(block): path for path, blocks in files.items() for block in blocks if block.level}
    homes |= {_anchor(block): "" for block in staying if block.level}
    for block in staying:
        text = _ANCHOR_LINK.sub(lambda link: f"]({homes.get(link[1].lower(), '')}#{link[1]})", block.text)
        if text != block.text and block in editable:
            yield RewriteBlock(block=block.id, text=text)


def _anchor(heading: Block) -> str:
    return re.sub(r"[^\w\- ]", "", title_of(heading).lower()).replace(" ", "-")


def _label(blocks: Sequence[Block]) -> str:
    """The outer headings first. Nothing in it may end the link, or be read as a template's or a client's tag."""
    headings = sorted((block for block in blocks if block.level), key=lambda heading: heading.level)
    titles = dict.fromkeys(" ".join(re.sub(r"[][\\`$!<>{}*]", "", title_of(heading)).split()) for heading in headings)
    lengths = itertools.accumulate(len(title) + 2 for title in titles)
    shown = [title for title, length in zip(titles, lengths, strict=True) if length <= LONGEST_LABEL]
    return "; ".join(shown) or next(iter(titles), "")[:LONGEST_LABEL] or "The rest"
