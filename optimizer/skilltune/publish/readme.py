"""The pack's README, from its evidence alone."""

import re
from collections.abc import Collection, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from skilltune.printable import printable
from skilltune.publish import layout
from skilltune.publish.evidence import PackEvidence, ScoreInterval
from skilltune.verdict import effort_wording
from skilltune.verdict.triggering_wording import triggering_table
from skilltune.verdict.wording import describe_pointer


def render_readme(evidences: Sequence[PackEvidence], marketplace: str, uploads: Collection[str]) -> str:
    """Writes a pack's README. `uploads` names the skills that have a file for Claude's apps."""
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": escape_markdown, "printable": printable, "percent": _percent, "points": _points}
    environment.globals |= {"effort_wording": effort_wording, "describe_pointer": describe_pointer}
    template = environment.from_string(files(__package__).joinpath("readme.md.j2").read_text(encoding="utf-8"))
    return template.render(
        evidences=evidences, marketplace=marketplace, uploads=uploads, layout=layout, triggering_table=triggering_table
    )


def escape_markdown(text: str) -> str:
    """Escapes text as one line of Markdown, so that it makes no markup, mention or link."""
    line = printable(" ".join(text.split()))
    return re.sub(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|^[-+=]|(?<=\d)[.)](?= )|(?<=www)\.", r"\\\g<0>", line)


def _percent(score: ScoreInterval) -> str:
    return f"{score.score:.1%} ({100 * score.low:.1f} to {100 * score.high:.1f})"


def _points(score: ScoreInterval) -> str:
    return f"{100 * score.score:+.1f} points ({100 * score.low:+.1f} to {100 * score.high:+.1f})"
