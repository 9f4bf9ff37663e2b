"""Puts text that leaves a skill into files under references/, and keeps the skill's links to it working."""

import itertools
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import quote

import regex

from skilltune.skill.document import Block
from skilltune.words import stretches

LONGEST_LABEL = 70
MOST_RELISTED = 5  # of the files that only moved text names; the others are linked from that text's file

INDEX_HEADING = "## More"
INDEX_OPENING = "Read when needed:"
_DEFINITION = re.compile(r"(?m)^ {0,3}(\[[^]^\r\n][^]\r\n]*\]):[ \t]*\S[^\r\n]*")
_ANCHOR_LINK = re.compile(r"\]\(#([^)\s]+)\)")


class SavedTexts:
    """Collects the texts that a candidate's edits take out of the skill, in one file for each heading."""

    def __init__(self, resources: Collection[str], *, other_files: Collection[str]) -> None:
        self._resources = resources
        self._other_files = other_files
        self._paths: dict[str, str] = {}
        self._texts: dict[str, list[str]] = {}

    def save(self, heading: str, text: str, staying: Sequence[Block]) -> str:
        """Keeps a text, and returns the lines that the skill's list of files needs for it, if any."""
        headings, lines = [Block(id="", text=heading)] if heading else [], []
        if heading not in self._paths:
            taken = {path.lower() for path in (*self._resources, *self._other_files, *self._texts)}
            path = self._paths[heading] = free_name(headings[0] if headings else None, taken)
            self._texts[path] = [each.text for each in headings]
            lines.append(index_line(path, headings))
        self._texts[self._paths[heading]].append(text)
        return "\n".join(lines + relisted(text, "\n".join(block.text for block in staying), self._resources))

    def files(self) -> dict[str, str]:
        return {path: file_text("\n\n".join(texts), self._resources) for path, texts in self._texts.items()}


def index_blocks(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The heading, opening and list of the files that text has moved to."""
    triples = zip(blocks, blocks[1:], blocks[2:], strict=False)
    return next((three for three in triples if (three[0].text, three[1].text) == (INDEX_HEADING, INDEX_OPENING)), ())


def files_named(text: str, resources: Collection[str]) -> list[str]:
    return [path for path in resources if path in text or quote(path) in text]


def free_name(heading: Block | None, taken: Collection[str]) -> str:
    words = [word for word in stretches(heading.text.lower()) if word[0].isalpha()][:3] if heading else []
    stem = "-".join(words)[:40] or "more"
    names = (f"references/{stem}{f'-{n}' if n > 1 else ''}.md" for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def title_of(heading: Block) -> str:
    return heading.text.strip("# ")


def index_line(path: str, blocks: Sequence[Block]) -> str:
    """The line that lists a file, labelled by the headings among its blocks."""
    return f"- [{_label(blocks)}]({path})"


def relisted(moved: str, kept: str, resources: Collection[str]) -> list[str]:
    """Lines for the files that only the moved text names, since an agent seldom follows a second link."""
    orphans = [path for path in files_named(moved, resources) if not files_named(kept, [path])]
    return [f"- [{_plain(posixpath.basename(path))}]({quote(path)})" for path in orphans[:MOST_RELISTED]]


def file_text(text: str, resources: Collection[str]) -> str:
    """Moved text as a file. Its paths start from the skill's folder, so it ends with links that work from its own."""
    links = [
        f"- [{_plain(path)}]({quote(posixpath.relpath(path, 'references'))})" for path in files_named(text, resources)
    ]
    footer = "\n".join(["\n\nPaths above start from the skill's folder. From here:", *links]) if links else ""
    return re.sub(r"\r\n?", "\n", text + footer) + "\n"


def link_definitions(text: str, elsewhere: str) -> str:
    """The `[label]: address` lines from elsewhere that the text uses and lacks."""
    own = {found[1].lower() for found in _DEFINITION.finditer(text)}
    wanted = {f[1].lower(): f[0] for f in _DEFINITION.finditer(elsewhere) if f[1].lower() in text.lower()}
    lacking = [line for label, line in wanted.items() if label not in own]
    return "\n\n" + "\n".join(lacking) if lacking else ""


def redirected(text: str, homes: Mapping[str, str]) -> str:
    """The text with its links to headings pointed at the files that now hold them, which `homes` has by anchor."""
    return _ANCHOR_LINK.sub(lambda link: f"]({homes.get(link[1].lower(), '')}#{link[1]})", text)


def anchor(heading: Block) -> str:
    return regex.sub(r"[^\w\- ]", "", title_of(heading).lower()).replace(" ", "-")


def _label(blocks: Sequence[Block]) -> str:
    """The titles of the headings, the outer first, as far as they fit."""
    headings = sorted((block for block in blocks if block.level), key=lambda heading: heading.level)
    titles = dict.fromkeys(_plain(title_of(heading)) for heading in headings)
    lengths = itertools.accumulate(len(title) + 2 for title in titles)
    shown = [title for title, length in zip(titles, lengths, strict=True) if length <= LONGEST_LABEL]
    return "; ".join(shown) or next(iter(titles), "")[:LONGEST_LABEL] or "The rest"


def _plain(label: str) -> str:
    """The label without what could end the link, or be read as a template's or a client's tag."""
    return " ".join(re.sub(r"[][\\`$!<>{}*]", "", label).split())
