"""Has a model write tasks, and reword drafts."""

import re
from collections.abc import Sequence

from skilltune.models import ContextOverflowError, Message, Model, is_handed_off, is_local
from skilltune.onboarding.drafting.author.short_form import short_form_drafts
from skilltune.onboarding.drafting.author.team import AuthorTeam
from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts, DraftSource
from skilltune.onboarding.drafting.soundness import names_the_call, prompt_flaw
from skilltune.tasks import Task

_REWORD = """\
Reword this task as a user would ask it, in plain words. Keep its meaning, the form of the answer, every name in \
backticks, and every number and quoted value as it is. Name no function, and give no code. Reply with the task alone.

{prompt}"""
_INPUT = re.compile(r"`\w+`|(?<!\w)'[^'\n]*'|\d+(?:\.\d+)?")


def can_explore(context: DraftingContext) -> bool:
    """Whether the model works as an author, which takes more than a small local model and more than one reply."""
    name = context.options.model
    return bool(name) and not is_local(name or "") and context.workspace.config.proposer.max_turns > 1


def model_drafts(context: DraftingContext, leads: Sequence[str] = (), source: DraftSource = "model") -> Drafts:
    """As many tasks as there is room for. `leads` are short texts that say what about, the most important first."""
    assert context.model
    if can_explore(context):
        team = AuthorTeam(context, leads, source)
        yield from team.drafts()
        # In the short form, each symbol would take a worker.
        if team.written or context.room() <= 0 or is_handed_off(context.options.model or ""):
            return
        context.progress.say("The model delivered no task as an author, so it is asked about one symbol at a time.")
    yield from short_form_drafts(context, context.model, leads, source)


def reworded(model: Model, task: Task) -> Task:
    """The task in the model's words. The old words stay if the new ones lose an input or give something away."""
    if "```" in task.prompt:  # a script to finish, in which every character counts
        return task
    try:
        prompt = model.complete([Message(role="user", content=_REWORD.format(prompt=task.prompt))]).text.strip()
    except ContextOverflowError:
        return task
    inputs = _INPUT.findall(re.sub(r"(?m)^\d\. |step \d", "", task.prompt))
    changed = task.model_copy(update={"prompt": prompt})
    is_whole = prompt and all(given.strip("'") in prompt for given in inputs)
    return changed if is_whole and not names_the_call(changed) and not prompt_flaw(changed) else task
