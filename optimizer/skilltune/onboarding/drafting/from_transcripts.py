"""The source of `tasks --transcripts`: what agents struggled with in real use, kept as lessons and made into tasks."""

import os
from collections.abc import Iterator
from contextlib import closing

from skilltune.errors import InputError
from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts
from skilltune.onboarding.drafting.from_examples import ExampleDrafter
from skilltune.onboarding.drafting.from_model import model_drafts
from skilltune.onboarding.drafting.runner import ExampleRunner
from skilltune.onboarding.transcripts.lessons import add_lessons, lessons_from
from skilltune.onboarding.transcripts.reading import read_steps, transcript_files
from skilltune.onboarding.transcripts.struggles import Struggle, StruggleFinder


def transcript_drafts(context: DraftingContext) -> Drafts:
    """A model is given the lessons and nothing else of the transcripts. Without one, the library's examples serve."""
    workspace, say = context.workspace, context.progress.say
    if not workspace.sdk_folders:
        raise workspace.problem("sdk.path", "transcripts are read against a Python SDK, and the config names none")
    sessions = list(_sessions(context))
    lessons = lessons_from(sessions)
    say(f"Transcripts read: {len(sessions)}. With a struggle over this library: {sum(map(bool, sessions))}.")
    if not lessons:
        return
    added, file = add_lessons(workspace.lessons_file, lessons), os.path.relpath(workspace.lessons_file, workspace.root)
    say(f"Lessons: {len(lessons)}, of which {added} are new in {file}. Read them before you commit it.")
    context.progress.begin("Drafting tasks", context.room())
    if context.model:
        yield from model_drafts(context, [lesson.text for lesson in lessons], "transcript")
        return
    with closing(ExampleRunner(context.environment)) as runner:
        yield from ExampleDrafter(context, runner, {name for lesson in lessons for name in lesson.symbols}).drafts()


def _sessions(context: DraftingContext) -> Iterator[list[Struggle]]:
    """The struggles in each transcript. A folder may hold other files too."""
    finder = StruggleFinder(context.environment.start.sdk)
    named = {path: transcript_files(path) for path in context.options.transcripts}
    context.progress.begin("Reading the transcripts", sum(map(len, named.values())))
    is_transcript = {}
    for path, files in named.items():
        for file in files:
            if file.resolve() not in is_transcript:
                steps = read_steps(file)
                is_transcript[file.resolve()] = steps is not None
                yield from () if steps is None else [list(finder.struggles_in(steps))]
            context.progress.advance()
        if not any(is_transcript[file.resolve()] for file in files):
            raise InputError("there is no transcript of Claude Code or Codex here; each is a .jsonl file", file=path)
