"""The list of proposers, and the choice of those that a run uses."""

from skilltune.proposers.base import ConfiguredProposer, ProposerSetup
from skilltune.proposers.command import CommandProposer
from skilltune.proposers.description import DescriptionProposer
from skilltune.proposers.errors import ApiErrorsProposer, ErrorsProposer
from skilltune.proposers.examples import DocstringExamplesProposer, ExamplesProposer
from skilltune.proposers.function import FunctionProposer
from skilltune.proposers.reflect import ReflectProposer
from skilltune.proposers.research.proposer import ResearchProposer
from skilltune.proposers.trim import TrimProposer
from skilltune.user_files import did_you_mean
from skilltune.workspace import Config, Workspace

# A seeded search depends on their order, so a new one goes last.
PROPOSERS: list[type[ConfiguredProposer]] = [
    ExamplesProposer,
    DocstringExamplesProposer,
    ApiErrorsProposer,
    ErrorsProposer,
    TrimProposer,
    DescriptionProposer,
    ReflectProposer,
    ResearchProposer,  # in its place, with a capable model
    CommandProposer,
]


def build_proposers(setup: ProposerSetup) -> list[ConfiguredProposer]:
    """A run's proposers, each checked. A user's function comes first, and replaces any not named in `proposer.use`."""
    check_proposer_names(setup.environment.workspace)
    names = () if setup.function and not setup.config.proposer.use else proposer_names(setup.config)
    named = [kind for kind in PROPOSERS if _config_name(kind) in names]
    built = [FunctionProposer.from_config(setup), *(kind.from_config(setup) for kind in named)]
    return [proposer for proposer in built if proposer]


def proposer_names(config: Config) -> tuple[str, ...]:
    """Those in `proposer.use`, or else all that have the settings that they need."""
    usable = (_config_name(kind) for kind in PROPOSERS if not kind.missing_setting(config))
    return tuple(dict.fromkeys(config.proposer.use or usable))


def check_proposer_names(workspace: Workspace) -> None:
    """Refuses a name in `proposer.use` that is unknown, or that needs a setting which the config lacks."""
    known = {_config_name(kind): kind for kind in PROPOSERS}
    for name in workspace.config.proposer.use or ():
        if name not in known:
            *others, last = map(repr, known)
            cause = f"should be {', '.join(others)} or {last}, not {name!r:.60}{did_you_mean(name, known)}"
            raise workspace.problem("proposer.use", cause)
        if missing := known[name].missing_setting(workspace.config):
            raise workspace.problem("proposer", f"{name!r} is in 'use', so {missing}")


def _config_name(kind: type[ConfiguredProposer]) -> str:
    return kind.name.partition(":")[0]
