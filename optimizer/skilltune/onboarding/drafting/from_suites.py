"""The source of `tasks --from`: the tests of other tools' suites."""

from skilltune.onboarding.drafting.drafts import DraftingContext, Drafts, Flaw, TaskDraft
from skilltune.onboarding.importing import LeftOut, read_suite
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.tasks.code import code_faults
from skilltune.user_files import note


def imported_drafts(context: DraftingContext) -> Drafts:
    """Every file is read before a task is added, so a bad one changes nothing."""
    workspace, present = context.workspace, {task.id: task for task in context.tasks}
    skill_name = read_frontmatter(context.environment.start.candidate.skill).name or ""
    cases = [case for path in context.options.suites for case in read_suite(path, skill_name)]
    yield from (Flaw("not_carried", case.cause, case.name) for case in cases if isinstance(case, LeftOut))
    tasks = [case for case in cases if not isinstance(case, LeftOut)]
    new = [task for task in tasks if present.get(task.id) != task]
    yield from [Flaw("duplicate")] * (len(tasks) - len(new))
    if not workspace.config.judge and any(task.is_in_words for task in new):
        note("some of these tasks have a rubric; add [judge] to skilltune.toml before a run")
    if not workspace.config.triggering and any(task.is_request for task in new):
        note("some of these tasks only test whether the skill is loaded, which takes [triggering] in skilltune.toml")
    context.progress.begin("Checking the imported tasks", len(new))
    # With one of these in it, the suite could no longer be read.
    faults = {fault.task_index: fault for fault in code_faults(new, workspace.sandbox_python)}
    for index, task in enumerate(new):
        if fault := faults.get(index):
            yield Flaw("not_carried", f"its {fault.key}: {fault.cause}", task.id)
        else:
            yield TaskDraft("import", task, as_given=True)
