"""The baseline for a tuned skill: one request for a model to write a skill from siftkit's source and docs."""

from evals.real import PROJECT
from skilltune.workspace.config import SkillSection

_ASK = """\
Write an Agent Skill for the Python library siftkit, whose docs and source follow. The agent that loads the skill will \
write Python to answer security engineers' questions from siftkit's default index, which holds the advisories of \
Mozilla, Apache, Node.js and curl, and third parties' copies.

Reply with the whole SKILL.md and nothing else. It starts with YAML frontmatter that has `name: siftkit` and a \
`description`, and it may be at most {cap:,} tokens long."""


def skill_request() -> str:
    """The request. It holds no task, transcript, page or earlier skill."""
    sdk = PROJECT / "sdk_variants/siftkit"
    paths = [sdk / "README.md", PROJECT / "docs/siftkit.md", *sorted(sdk.rglob("*.py"))]
    files = (f'<file path="{path.relative_to(PROJECT)}">\n{path.read_text(encoding="utf-8")}</file>' for path in paths)
    return "\n\n".join([_ASK.format(cap=SkillSection.model_fields["max_tokens"].default), *files])
