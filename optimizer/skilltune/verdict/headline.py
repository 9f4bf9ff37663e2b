"""A run's verdict in words. No text of a user or a model is in them but the names of kinds, which are plain."""

from skilltune.store import Comparison
from skilltune.store.run_records import RunResult
from skilltune.verdict import claim_of, objection, passes_gate
from skilltune.verdict.effort_wording import describe_saving, joined
from skilltune.verdict.rule import SMALLEST_SAVING, risen
from skilltune.verdict.triggering_wording import describe_attempted, describe_masking
from skilltune.verdict.wording import (
    describe_difference,
    describe_kinds,
    describe_loss,
    describe_no_skill,
    describe_pointer,
    describe_stop,
    describe_tasks,
)

FRESH_TASKS = "Add fresh tasks: the count starts again once over half of the held-out ones are new."


def is_win(result: RunResult) -> bool:
    """Whether the result is a win. The rule is asked again, since an older release may have been more lenient."""
    return result.outcome == "win" and not objection(result.gate, result.test)


def is_plain_win(result: RunResult) -> bool:
    """Whether it is a win with no reservation."""
    if not (is_win(result) and result.test):
        return False
    return not (result.test.hidden_losses or describe_masking(result.test) or describe_masking(result.gate))


def is_about_saving(result: RunResult) -> bool:
    """Whether the verdict is of less effort at no loss of score, be it confirmed or refused."""
    gate = result.gate
    if not (gate and gate.effort) or gate.weighted or is_cut(result):
        return False
    if claim := claim_of(gate, result.test):
        return claim == "effort"
    return gate.p_value > gate.needed and gate.effort.p_value <= gate.effort.needed


def may_beat_no_skill(result: RunResult) -> bool:
    """Whether a search found no win, and nothing that it measured speaks against the skill that it began with."""
    if result.baseline == "no skill" or result.is_by_hand or result.cut or result.resumable or is_win(result):
        return False
    if not result.gate:
        return result.outcome == "unchanged" and result.stopped not in ("error", "running", "killed")
    if (test := result.test) and test.no_skill and test.no_skill.score > test.before:
        return False
    return result.gate.before > 0 and objection(result.gate, test) not in ("no skill", "needless")


def is_cut(result: RunResult) -> bool:
    """Whether the result is the cut to the cap alone. Its gate, if any, judged edits on top of it."""
    is_unconfirmed_cut = result.outcome == "unconfirmed" and bool(result.test) and not passes_gate(result.gate)
    return result.outcome == "cut" or is_unconfirmed_cut


def is_contradicted(result: RunResult) -> bool:
    """Whether the result reached the sealed test, and what is known then speaks against it."""
    if not result.test:
        return False
    return bool(result.test.losses) if is_cut(result) else not is_win(result)


def describe_verdict(result: RunResult) -> str:
    return " ".join([headline(result), *verdict_details(result)])


def headline(result: RunResult) -> str:
    gate, test = result.gate, result.test
    against = " against no skill" if result.baseline == "no skill" else ""
    if result.stopped in ("running", "killed"):
        so_far = "its best edits so far are unconfirmed" if result.edits else "it has kept no edit"
        so_far = f"it has no verdict{against}" if against else so_far
        return f"{describe_stop(result).removesuffix('.')}, and {so_far}."
    if test and is_cut(result):
        if test.losses:
            loss = describe_loss(test.losses[0])
            return f"No win, and the cut to fit the cap is unconfirmed. {loss} Raise skill.max_tokens."
        return f"No win. The skill was over its cap and was cut to fit; {_sealed(test)}."
    if gate and test and is_win(result):
        scope = against + (f" on the suite's {_templates(test.templates)}" if test.templates else "")
        if test.effort and is_about_saving(result):
            saving = f"{describe_saving(test.effort)} on {test.effort.tasks} sealed tasks"
            return f"Confirmed a saving{scope}: {saving}. The score {_went(test)}, and {_not_ruled_out(test)}."
        if gate.weighted and min(gate.change, test.change) <= 0:
            return f"Confirmed a saving{scope}, by the objective's weights on tokens and seconds: {_sealed(test)}."
        return f"Confirmed a win{scope}: {_sealed(test)}."
    if gate:
        return f"No confirmed win{against}. {_why_not(result, gate)}"
    if against:
        return f"No confirmed win{against}. The run ended before the gate had a result."
    if result.outcome == "unconfirmed":
        return "No confirmed win. The edits have no result from the gate, so any gain may be chance."
    if result.stopped == "error":
        return "No win. The run stopped because of an error before it had kept any edit."
    if result.stopped == "interrupted":
        return "No win yet. The run was interrupted before it had kept any edit."
    return "No win. The search found no edit worth keeping, so nothing was committed."


def verdict_details(result: RunResult) -> list[str]:
    """What got better and worse, how far the evidence goes, and how it was measured."""
    return [*_findings(result), *_selection(result), *filter(None, [result.handoff_note, result.pointer_note])]


def _selection(result: RunResult) -> list[str]:
    """The comparison holds for this suite, whose rollouts were all fresh, but the suite leans to hard tasks."""
    if not (result.selected_tasks and (result.gate or result.test)):
        return []
    kept = f"The suite kept {result.selected_tasks} of its held-out tasks because an agent with no skill"
    return [f"{kept} found them hard, so a skill may matter less in everyday use."]


def _findings(result: RunResult) -> list[str]:
    test, is_saving = result.test, is_about_saving(result)
    if not (comparison := test or result.gate):
        return []
    moved = "{} scored higher and {} lower" if is_saving else "{} got better and {} worse"
    said = [f"Of the {'sealed' if test else 'validation'} tasks, {moved.format(comparison.better, comparison.worse)}."]
    if comparison.better or comparison.worse or not is_saving:
        said += describe_kinds(comparison)
    if comparison.effort and not is_saving:
        said.append(f"A task took {describe_saving(comparison.effort)}.")
    if not test:
        return said
    if objection(result.gate, test) not in ("no skill", "needless"):
        said += describe_no_skill(test)
    if is_win(result):
        said += _reach(test, is_saving=is_saving)
    if result.models:
        losses = len(test.hidden_losses)
        hides = f", and it hides a loss on {losses} of them" if losses else ""
        said.append(f"That is the mean of {len(result.models)} models{hides}.")
    return [*said, *_share_of_requests(result), *([describe_pointer(test.pointer)] if test.pointer else [])]


def describe_wear(result: RunResult) -> str:
    """How many runs have used the held-out tasks. Empty while none has."""
    if not any(result.uses.values()):
        return ""
    val, test = (f"{result.uses[split]} time{'' if result.uses[split] == 1 else 's'}" for split in ("val", "test"))
    said = f"This workspace has used its validation tasks {val} and its sealed tasks {test}."
    if reuse := result.test and result.test.reuse:
        is_saving = is_about_saving(result)
        needed, p_value = (reuse.saving_needed, reuse.saving_p_value) if is_saving else (reuse.needed, reuse.p_value)
        together = f"needs p ≤ {needed:.2g} on both together, and this run has p = {p_value:.2g}"
        return f"{said} They had judged other edits, so a win {together}."
    return f"{said} Each gate on them asks more of the next win." if result.uses["val"] > 1 else said


def _why_not(result: RunResult, gate: Comparison) -> str:
    test, is_saving = result.test, is_about_saving(result)
    latest = test if test and passes_gate(gate) else gate
    took = f"took {describe_saving(latest.effort)}" if latest.effort else "had no measure of effort"
    took = f"A {'sealed' if latest is test else 'validation'} task {took}"
    match objection(gate, test):
        case "score fell":
            return f"{took}, but the score {_went(latest)}. A saving counts only if the score holds.{_luck(latest)}"
        case "small saving" if latest is test:
            return f"The gate passed, but the sealed test does not bear out a saving of {SMALLEST_SAVING:.0%}. {took}."
        case "small saving":
            return f"{took}, which is too little: a saving must be at least {SMALLEST_SAVING:.0%} of the effort."
        case "costlier":
            return f"{took}. That is no saving, since {joined(risen(latest))} rose beyond chance."
        case "needless":
            return f"The agent does as well without this skill, with less effort. {' '.join(describe_no_skill(latest))}"
        case "faults" if is_saving:
            return f"{took}, but {latest.dropped} pairs of rollouts were lost to faults, which is too many to be sure."
        case "loss":
            return describe_loss(latest.losses[0])
        case "no rise" if latest is test:
            return f"The gate passed, but the sealed test does not bear it out: {_sealed(test)}."
        case "no rise":
            return (
                f"The score did not rise on the validation tasks: it went from {gate.before:.1%} to {gate.after:.1%}."
            )
        case "faults":
            return f"The gain is no larger than the {latest.dropped} pairs of rollouts that were lost to faults."
        case "no skill" if latest.baseline == "no skill":
            return "The agent may do better without this skill, since faults hid some of its results with none."
        case "no skill":
            does = "does" if latest.no_skill and latest.no_skill.high < 0 else "may do"
            return f"The agent {does} better without this skill. {' '.join(describe_no_skill(latest))}"
        case "worn":
            size = f"a {'saving' if is_saving else 'gain'} of this size"
            return f"The held-out tasks have judged too many edits to confirm {size}. {FRESH_TASKS}"
        case "untested":
            return "The gate passed, but the run ended before the sealed test and its checks were done."
    what = "skill" if gate.baseline == "no skill" else "edits"
    or_saving = " or saving" if gate.effort and gate.effort.size.saving >= SMALLEST_SAVING else ""
    return f"The {what} did not pass the gate, so any gain{or_saving} may be chance."


def _went(comparison: Comparison) -> str:
    before, after = f"{comparison.before:.1%}", f"{comparison.after:.1%}"
    return f"stayed at {after}" if before == after else f"went from {before} to {after}"


def _luck(comparison: Comparison) -> str:
    """The rule refuses any fall that it sees, which is not to say that the edits caused it."""
    return f" These tasks cannot tell that fall from bad luck: {describe_difference(comparison)}." * (
        comparison.high > 0
    )


def _not_ruled_out(test: Comparison) -> str:
    if test.low >= 0:
        return "its 95% interval rules out a loss"
    return f"a loss of up to {max(0.1, -100 * test.low):.1f} points is not ruled out"


def _sealed(test: Comparison) -> str:
    return f"the score went from {test.before:.1%} to {test.after:.1%} on {describe_tasks(test, 'sealed ')}"


def _templates(count: int) -> str:
    return "one template" if count == 1 else f"{count} templates"


def _reach(test: Comparison, *, is_saving: bool) -> list[str]:
    said = ["The evidence is for the same wording with other literals, and no more."] if test.templates else []
    if is_saving and test.effort and test.effort.size.high >= 0:
        said.append("The sealed interval includes no saving at all, so its size is uncertain.")
    if not is_saving and test.interval_by_kind and test.interval_by_kind[0] <= 0 < test.change:
        low, high = (f"{100 * end:+.0f}" for end in test.interval_by_kind)
        said.append(f"By kind, the 95% interval is {low} to {high} points, so no gain is shown for other kinds.")
    return said


def _share_of_requests(result: RunResult) -> list[str]:
    if masking := describe_masking(result.test):
        return masking
    at_gate = [] if is_cut(result) else describe_masking(result.gate)[:1]
    return [*describe_attempted(result.test), *(f"At the gate, {said[0].lower()}{said[1:]}" for said in at_gate)]
