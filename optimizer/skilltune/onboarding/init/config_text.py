"""The skilltune.toml that `init` writes."""

import json

from skilltune.onboarding.init.library import Library
from skilltune.printable import printable

TASKS_FILE = "evals/tasks.jsonl"


def config_text(library: Library, skill: str, python: str | None, why_no_tests: str | None) -> str:
    """The text of a library's first config, with the commonest other settings as comments."""
    first = library.packages[0].rpartition("/")[2].removesuffix(".py")
    tests = f"tests = {_quoted(library.tests or 'tests')}"
    if why_no_tests:
        tests = f"# Left out: {printable(' '.join(why_no_tests.split()))}\n# {tests}"
    return f"""\
# Paths are relative to this file. `skilltune doctor` checks it.

[skill]
path = {_quoted(skill)}
max_tokens = 2000  # of the whole rendered SKILL.md

[sdk]
path = {_quoted(library.packages[0] if len(library.packages) == 1 else library.packages)}
tune = ["docstrings"]
# tune = ["docstrings", "signatures"]  # also aliases and other compatible changes; needs `tests`
# The tests run with pytest in the sandbox: from a copy, with no network, for each edit of the SDK.
{tests}
# protect = [{_quoted(f"{library.packages[0]}/_generated/**")}]  # files that are never edited
# checks = ["ruff check ."]  # commands that an edited SDK must also pass
# include = ["{first}.Client*"]  # what {{{{ api }}}} shows
# exclude = ["{first}.testing.*"]

[evals]
tasks = "{TASKS_FILE}"  # `skilltune tasks` drafts them

[agent]
# "local" is a 360M model that needs no key, and only shows the loop working. Name the model that your users
# run, as litellm spells it, and set its key in the environment. With no key, "handoff" lets your own coding
# agent answer: `skilltune handoff skill` prints the skill that teaches it how.
model = "local"
# api_base = "http://127.0.0.1:8000/v1"  # for a server of your own

[proposer]
# model = "anthropic/claude-sonnet-5-5"  # proposes edits from failures, and writes more tasks

[budget]
rollouts = 600
proposals = 60
# dollars = 20

[sandbox]
{"" if python else "# "}python = {_quoted(python or ".venv/bin/python")}  # has the SDK's dependencies
# read = ["data/"]  # other files that the SDK needs
# seconds = 60  # for each piece of code
"""


def _quoted(value: str | tuple[str, ...]) -> str:
    """A string or a list as JSON, which is TOML too."""
    return json.dumps(value, ensure_ascii=False)
