"""Opens the models that `init` and `tasks` use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache

from skilltune.execution.handoff import handing_off
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import ModelSettings, is_handed_off, is_local, note_on, open_model
from skilltune.models.retrying import RetryingModel
from skilltune.workspace import Workspace

OpenRole = Callable[[str, ModelSettings], RetryingModel]
WRITERS = ("task author", "skill writer")  # the roles that take the proposer's keys


def with_proposers_keys(workspace: Workspace, model: str) -> ModelSettings:
    """A model that stands in for the proposer's. What was set for a local one is not given to a hosted one."""
    proposer = workspace.config.proposer
    if is_local(proposer.model or "") and not is_local(model):
        return ModelSettings(model=model)
    settings = proposer.model_dump(include=set(ModelSettings.model_fields))
    return ModelSettings.model_validate(settings | {"model": model})


@contextmanager
def opening_models(workspace: Workspace, progress: Progress, meter: Meter, *, with_agent: bool) -> Iterator[OpenRole]:
    """Yields the call that opens a role's model. All are held to the one budget."""
    with ExitStack() as held:
        handoff = cache(lambda: held.enter_context(handing_off(workspace, progress.say)))
        if with_agent and "agent" in workspace.config.handed_off:
            handoff()  # at once, so that whoever starts the workers knows to wait for this command

        def open_role(role: str, settings: ModelSettings) -> RetryingModel:
            if is_handed_off(settings.model):
                return meter.watch(handoff()(role.replace(".model", "'s model")))
            progress.pause()  # a download draws its own bar
            model = held.enter_context(closing(open_model(settings, workspace.root)))
            if note := note_on(settings):
                progress.say(note)
            return meter.watch(model, serves_rollouts=role not in WRITERS)

        yield open_role
