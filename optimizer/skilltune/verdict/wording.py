"""A run's findings in words that commits, the terminal, reports and packs share."""

from skilltune.store import ALPHA, Comparison, Cut, Difference, Loss, Pointer
from skilltune.store.run_records import ChangedFile, KeptEdit, RunResult, Scripts, scripts_in
from skilltune.verdict import passes_gate
from skilltune.verdict.effort_wording import describe_effort_shift, describe_saving, describe_unearned
from skilltune.verdict.triggering_wording import describe_requests

MOST_KINDS_NAMED = 8
BREAKS_OTHERS = "it passed screening, but breaks training tasks of another kind"
READ_SCRIPTS = "Agents will run this code on your users' machines, so read it before you publish."

_STOPPED = {
    "exhausted": "The search stopped because the proposers had nothing more to try.",
    "stalled": "The search stopped because a long row of proposals did nothing.",
    "interrupted": "The run stopped because it was interrupted.",
    "error": "The run stopped because of an error.",
    "tried": "The run stopped because it had one edit to try.",
    "running": "The run is still going.",
    "killed": "The run was killed before it could finish.",
}


def describe_stop(result: RunResult) -> str:
    if result.stopped == "tried" and result.baseline == "no skill":
        return "The run made no search: it measured the skill against no skill."
    return _STOPPED.get(result.stopped, f"The search stopped because its budget of {result.stopped} was spent.")


def describe_resuming(command: str) -> str:
    return f"`{command}` goes on from here."


def describe_gate(gate: Comparison) -> str:
    verdict = "passed" if passes_gate(gate) else "not passed"
    tasks = describe_tasks(gate, "validation ") + (f", in {gate.rounds} rounds" if gate.rounds > 1 else "")
    return f"Gate {verdict} on {tasks}: {describe_score_shift(gate)}, {describe_p_values(gate)}."


def describe_p_values(gate: Comparison) -> str:
    """The score's, and the saving's unless the score alone passed. The two share the chance of a false win."""

    def p(value: float, needed: float) -> str:
        return f"p = {value:.2g}" + (f" (it needed {needed:.2g})" if needed < value <= ALPHA else "")

    effort = gate.effort
    if not (effort and effort.needed) or (gate.p_value <= gate.needed and effort.p_value > effort.needed):
        return p(gate.p_value, gate.needed)
    by_effort = p(effort.p_value, effort.needed)
    return f"{p(gate.p_value, gate.needed)} for a higher score and {by_effort} for less effort"


def describe_test(test: Comparison) -> str:
    return f"Sealed test on {describe_tasks(test)}: {describe_score_shift(test)}, {describe_difference(test)}."


def describe_sealed_effort(test: Comparison) -> list[str]:
    """The figures of `effort_table` in sentences, for a commit message."""
    said = []
    if effort := test.effort:
        said += [f"Effort on a sealed task: {describe_effort_shift(effort)}.", *describe_unearned(effort)]
    if test.no_skill and test.no_skill.effort:
        said.append(f"From no skill to this one: {describe_effort_shift(test.no_skill.effort)}.")
    return said


def versions_of(result: RunResult) -> tuple[str, str]:
    """The names of the two sides of a run's comparisons."""
    return ("no skill", "the skill") if result.baseline == "no skill" else ("start", "result")


def describe_tasks(comparison: Comparison, kind: str = "") -> str:
    change = comparison.triggering
    return f"{comparison.tasks} {kind}tasks{describe_requests(change.after if change else None)}"


def describe_score_shift(comparison: Difference) -> str:
    dropped = f", {comparison.dropped} more lost to faults" if comparison.dropped else ""
    forfeited = comparison.forfeited if isinstance(comparison, Comparison) else 0
    zeroed = f", with {forfeited} of its own faults counted as zero" if forfeited else ""
    return (
        f"{comparison.before:.1%} to {comparison.after:.1%} "
        f"({comparison.better} better, {comparison.worse} worse{zeroed}{dropped})"
    )


def describe_kinds(comparison: Comparison) -> list[str]:
    """The change by kind of task. Nothing where the tasks are all of one kind."""

    def named(sign: int) -> str:
        kinds = comparison.kinds
        moved = sorted((kind for kind in kinds if sign * kinds[kind].change > 0), key=lambda k: -abs(kinds[k].change))
        more = ", …" if moved[MOST_KINDS_NAMED:] else ""
        return f"{len(moved)} ({', '.join(moved[:MOST_KINDS_NAMED])}{more})" if moved else "none"

    return (
        [f"Of {len(comparison.kinds)} kinds, {named(1)} got better and {named(-1)} worse."] if comparison.kinds else []
    )


def describe_loss(loss: Loss) -> str:
    """One loss in a sentence. A model goes unnamed: its name may be a path, and the figures by model follow."""
    where = {"all tasks": "", "kind": f' on the kind "{loss.kind}"', "attempted tasks": " on the attempted tasks"}[
        loss.on
    ]
    where += "" if loss.model is None else " with one of the models"
    tasks = f"{loss.tasks} task{'s' * (loss.tasks > 1)}"
    return f"The score fell beyond chance{where}: from {loss.before:.1%} to {loss.after:.1%} on {tasks}."


def describe_no_skill(test: Comparison) -> list[str]:
    if not (bare := test.no_skill) or test.baseline == "no skill":
        return []
    tasks = "sealed tasks" if bare.tasks == test.tasks else f"{bare.tasks} sealed tasks that it attempted"
    faults = f", with {bare.faults} faults counted as zero" if bare.faults else ""
    return [
        f"With no skill the agent scores {bare.score:.1%} on the {tasks}{faults}, against {bare.with_skill:.1%}.",
        *([f"Against no skill, a task takes {describe_saving(bare.effort)}."] if bare.effort else []),
    ]


def describe_pointer(pointer: Pointer) -> str:
    effort = f" and takes {describe_saving(pointer.effort)}" if pointer.effort else ""
    return (
        f"With a line in {pointer.file} that points to the skill, the agent scores {pointer.after:.1%} against "
        f"{pointer.before:.1%}{effort}, so the line {'helps' if pointer.helps else 'is not shown to help'}."
    )


def describe_difference(comparison: Difference) -> str:
    return (
        f"{100 * (comparison.after - comparison.before):+.1f} points "
        f"(95% interval {100 * comparison.low:+.1f} to {100 * comparison.high:+.1f})"
    )


def describe_models(comparison: Comparison | None) -> list[str]:
    if not comparison:
        return []
    others = {model: own for model, own in comparison.models.items() if model not in comparison.hidden_losses}
    lines = [f"With {model}: {describe_score_shift(own)}, {describe_difference(own)}." for model, own in others.items()]
    return lines + describe_losses(comparison)


def describe_losses(comparison: Comparison) -> list[str]:
    return [
        f"The mean hides a loss on {model}: {describe_score_shift(own)}, {describe_difference(own)}"
        + ("." if comparison.is_lost_on(model) else ", which may be chance.")
        for model, own in comparison.hidden_losses.items()
    ]


def describe_cut(cut: Cut) -> str:
    kept = sum(section.kept for section in cut.sections)
    moved = sum(bool(section.moved_to) for section in cut.sections)
    what = (
        f"To fit the cap, {kept} of the skill's {len(cut.sections)} sections stay"
        + (f", {moved} go to references/" if moved else "")
        + (", and the API is shown in less detail." if kept + moved < len(cut.sections) else ".")
    )
    if not cut.passed:
        why = f"None of {cut.tried} training tasks passed with the whole skill" if cut.tried else "No rollout was made"
        return f"{what} {why}, so they were chosen by their words alone."
    return (
        f"{what} They were weighed in {cut.rollouts} rollouts, "
        f"on the {cut.passed} of {cut.tried} training tasks that passed with the whole skill."
    )


def script_label(file: ChangedFile) -> str:
    """Marks a file that agents will run. Empty for any other."""
    return "".join(f"{state} script" for state in scripts_in([file]).values())


def describe_scripts(scripts: Scripts) -> list[str]:
    """The paths are a model's or a user's text."""
    named = [f"{state.capitalize()} script: {path}." for path, state in scripts.items()]
    return [" ".join([*named, READ_SCRIPTS])] if named else []


def describe_docstrings_seen(edit: KeptEdit) -> list[str]:
    return [
        f"The agent saw the new docstring of {symbol} in {count:,} rollout{'s' * (count > 1)}."
        if count
        else f"The agent never saw the new docstring of {symbol}, so none of the gain is its doing."
        for symbol, count in edit.docstrings_seen.items()
    ]
