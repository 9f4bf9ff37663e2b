"""Finds the names and descriptions that meet the specification, and that Claude's apps or plugins still refuse."""

import re

from skilltune.lint.problem import Problem, warning
from skilltune.lint.specification import key_line
from skilltune.skill.frontmatter import read_frontmatter, read_raw_frontmatter

# Even inside a longer word.
_RESERVED = re.compile("anthropic|claude", re.IGNORECASE)
_RESERVED_PLUGINS = re.compile(
    r"^(?:claude|anthropics?)(?:-|$)|^cc-plugin-|official-(?:claude|anthropic)|(?:claude|anthropic)-official"
)
_XML_TAG = re.compile("<[^<>]+>")


def marketplace_refusal(name: str) -> str | None:
    """Why no pack can list a skill of this name, with the cure."""
    if not name.isascii():
        return f"a marketplace and an index take only a-z, 0-9 and - in a name; rename the skill {name!r}"
    if _RESERVED_PLUGINS.search(name):
        return f"Claude Code keeps plugin names such as {name!r} for Anthropic's own; rename the skill"
    return None


def check_upload_name(text: str) -> list[Problem]:
    """Only warnings, since other clients take such a name. It is no part of `check_skill`: no edit can mend it."""
    name = read_frontmatter(text).name or ""
    faults = [f"the reserved word {word}" for word in dict.fromkeys(_RESERVED.findall(name))]
    if not name.isascii():
        faults.append("characters beyond a-z, 0-9 and hyphens")
    refusal = f"Claude's uploader refuses a name with {' or '.join(faults)}; rename the skill and its folder"
    message = refusal if faults else marketplace_refusal(name)
    return [warning("upload-name", key_line(read_raw_frontmatter(text), "name"), message)] if message else []


def upload_refusals(text: str) -> list[str]:
    """Why the uploader or a marketplace would refuse this SKILL.md for its name or description, each with the cure."""
    refusals = [problem.message for problem in check_upload_name(text)]
    if tag := _XML_TAG.search(read_frontmatter(text).description or ""):
        refusals.append(f"Claude's uploader refuses a description with an XML tag, such as {tag[0]!r:.40}; use words")
    return refusals
