"""The description in a skill's frontmatter, which is all that an agent sees before it chooses to load the skill."""

import re
from contextlib import suppress

import yaml

from skilltune.skill.document import split_frontmatter
from skilltune.skill.edits import RewriteDescription, UnusableEditError
from skilltune.skill.template import TAG_EDGE

LONGEST = 1024  # characters, by the specification

_ENTRY = re.compile(r"""(?<=[\r\n])["']?description["']?[ \t]*:[^\r\n]*+(?:[\r\n]\s*(?<=[ \t])[^\r\n]++)*""")
# The specification's validator ends the frontmatter at three dashes, and Anthropic's packager rejects the others.
_FORBIDDEN = re.compile("---|[<>]")


def describing(source: str, text: str) -> RewriteDescription:
    """The change that gives the skill's file this description."""
    return RewriteDescription(before=description_entry(source), text=" ".join(text.split()))


def description_entry(source: str) -> str:
    """As it is written, with its key, on one line."""
    entry = _ENTRY.search(split_frontmatter(source)[0])
    return " ".join(entry[0].split()) if entry else ""


def read_description(source: str) -> str:
    """Clients read a description that is not valid YAML as it is written."""
    entry = _ENTRY.search(split_frontmatter(source)[0])
    with suppress(yaml.YAMLError):
        if entry and isinstance(values := yaml.safe_load(entry[0]), dict):
            return " ".join(str(values["description"] or "").split())
    return description_entry(source).partition(":")[2].strip()


def without_description(frontmatter: str) -> str:
    return _ENTRY.sub("", frontmatter, count=1)


def with_description(frontmatter: str, change: RewriteDescription, *, is_template: bool) -> str:
    """Every other line stays as it is."""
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
