"""The skilltune.toml that `init` writes."""

import json
import tomllib
from collections.abc import Mapping

from skilltune.onboarding.init.library import Library
from skilltune.printable import printable

TASKS_FILE = "evals/tasks.jsonl"

_AGENT_MODEL = 'model = "local"'
_PROPOSER_MODEL = '# model = "anthropic/claude-sonnet-5-5"'
_OF_THE_PROPOSER = "  # proposes edits from failures, and writes more tasks"


def config_text(library: Library, skill: str, python: str | None, why_no_tests: str | None) -> str:
    """The text of a library's first config, with the commonest other settings as comments."""
    no_sdk = "# There is no [sdk], since only Python source can be edited. The skill is tuned alone.\n"
    return f"""\
# Paths are relative to this file. `skilltune doctor` checks it.

[skill]
path = {_quoted(skill)}
max_tokens = 2000  # of the whole rendered SKILL.md

{_sdk_section(library, why_no_tests) if library.packages else no_sdk}
[evals]
tasks = "{TASKS_FILE}"  # `skilltune tasks` drafts them

[agent]
# "local" is a 360M model that needs no key, and only shows the loop working. Name the model that your users
# run, as litellm spells it, and set its key in the environment. With no key, "handoff" lets your own coding
# agent answer: `skilltune handoff skill` prints the skill that teaches it how.
{_AGENT_MODEL}
# api_base = "http://127.0.0.1:8000/v1"  # for a server of your own

[proposer]
{_PROPOSER_MODEL}{_OF_THE_PROPOSER}

[budget]
rollouts = 600
proposals = 60
# dollars = 20

[sandbox]
{_for_python(python) if library.packages else _for_programs(library)}
# seconds = 60  # for each piece of code
"""


def with_model(config: str, model: str) -> str:
    """The config with this model for the proposer, and for the agent unless the user has chosen another for it.

    Only the lines that `init` wrote are changed.
    """
    earlier, line = tomllib.loads(config).get("proposer", {}).get("model"), f"model = {_quoted(model)}"
    proposers = f"model = {_quoted(earlier)}" if earlier else _PROPOSER_MODEL
    for agents in (_AGENT_MODEL, proposers):
        config = config.replace(f"teaches it how.\n{agents}\n", f"teaches it how.\n{line}\n")
    return config.replace(f"\n{proposers}{_OF_THE_PROPOSER}", f"\n{line}{_OF_THE_PROPOSER}")


def _sdk_section(library: Library, why_no_tests: str | None) -> str:
    first = library.packages[0].rpartition("/")[2].removesuffix(".py")
    tests = f"tests = {_quoted(library.tests or 'tests')}"
    if why_no_tests:
        tests = f"# Left out: {printable(' '.join(why_no_tests.split()))}\n# {tests}"
    return f"""\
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
"""


def _for_python(python: str | None) -> str:
    return f"""\
{"" if python else "# "}python = {_quoted(python or ".venv/bin/python")}  # has the SDK's dependencies
# read = ["data/"]  # other files that the SDK needs"""


def _for_programs(library: Library) -> str:
    links = f"\nlinks = {_table(library.links)}  # in the agent's working folder" if library.links else ""
    return f"""\
programs = {_table(library.programs | library.tools)}  # on the agent's PATH
read = {_quoted(library.read)}  # the other files that they need; there is no network{links}"""


def _table(values: Mapping[str, str]) -> str:
    return f"{{ {', '.join(f'{_quoted(key)} = {_quoted(value)}' for key, value in values.items())} }}"


def _quoted(value: str | tuple[str, ...]) -> str:
    """A string or a list as JSON, which is TOML too."""
    return json.dumps(value, ensure_ascii=False)
