"""A run's verdict in words. No text of a user or a model is in them but the names of kinds, which are plain."""

from skilltune.store import Comparison
from skilltune.store.run_records import RunResult
from skilltune.verdict import objection, passes_gate
from skilltune.verdict.triggering_wording import describe_attempted, describe_masking
from skilltune.verdict.wording import describe_kinds, describe_loss, describe_no_skill, describe_stop, describe_tasks

FRESH_TASKS = "Add fresh tasks: the count starts again once over half of the held-out ones are new."


def is_win(result: RunResult) -> bool:
    """Whether the result is a win. The rule is asked again, since an older release may have been more lenient."""
    return result.outcome == "win" and not objection(result.gate, result.test)


def is_plain_win(result: RunResult) -> bool:
    """Whether it is a win with no reservation."""
    if not (is_win(result) and result.test):
        return False
    return not (result.test.hidden_losses or describe_masking(result.test) or describe_masking(result.gate))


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
    if result.stopped in ("running", "killed"):
        so_far = "its best edits so far are unconfirmed" if result.edits else "it has kept no edit"
        return f"{describe_stop(result).removesuffix('.')}, and {so_far}."
    if test and is_cut(result):
        if test.losses:
            loss = describe_loss(test.losses[0])
            return f"No win, and the cut to fit the cap is unconfirmed. {loss} Raise skill.max_tokens."
        return f"No win. The skill was over its cap and was cut to fit; {_sealed(test)}."
    if gate and test and is_win(result):
        scope = f" on the suite's {_templates(test.templates)}" if test.templates else ""
        if gate.weighted and min(gate.change, test.change) <= 0:
            return f"Confirmed a saving{scope}, by the objective's weights on tokens and seconds: {_sealed(test)}."
        return f"Confirmed a win{scope}: {_sealed(test)}."
    if gate:
        return f"No confirmed win. {_why_not(gate, test)}"
    if result.outcome == "unconfirmed":
        return "No confirmed win. The edits have no result from the gate, so any gain may be chance."
    if result.stopped == "error":
        return "No win. The run stopped because of an error before it had kept any edit."
    return "No win. The search found no edit worth keeping, so nothing was committed."


def verdict_details(result: RunResult) -> list[str]:
    """What got better and worse, and how far the evidence goes."""
    test = result.test
    if not (comparison := test or result.gate):
        return []
    tasks = f"Of the {'sealed' if test else 'validation'} tasks, {comparison.better} got better"
    said = [f"{tasks} and {comparison.worse} worse.", *describe_kinds(comparison)]
    if not test:
        return said
    if objection(result.gate, test) != "no skill":
        said += describe_no_skill(test)
    if is_win(result):
        said += _reach(test)
    if result.models:
        losses = len(test.hidden_losses)
        hides = f", and it hides a loss on {losses} of them" if losses else ""
        said.append(f"That is the mean of {len(result.models)} models{hides}.")
    return [*said, *_share_of_requests(result)]


def describe_wear(result: RunResult) -> str:
    """How many runs have used the held-out tasks. Empty while none has."""
    if not any(result.uses.values()):
        return ""
    val, test = (f"{result.uses[split]} time{'' if result.uses[split] == 1 else 's'}" for split in ("val", "test"))
    said = f"This workspace has used its validation tasks {val} and its sealed tasks {test}."
    if reuse := result.test and result.test.reuse:
        together = f"needs p ≤ {reuse.needed:.2g} on both together, and this run has p = {reuse.p_value:.2g}"
        return f"{said} They had judged other edits, so a win {together}."
    return f"{said} Each gate on them asks more of the next win." if result.uses["val"] > 1 else said


def _why_not(gate: Comparison, test: Comparison | None) -> str:
    latest = test if test and passes_gate(gate) else gate
    match objection(gate, test):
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
        case "no skill":
            does = "may do" if latest.no_skill and latest.no_skill.score <= latest.no_skill.with_skill else "does"
            return f"The agent {does} better without this skill. {' '.join(describe_no_skill(latest))}"
        case "worn":
            return f"The held-out tasks have judged too many edits to confirm a gain of this size. {FRESH_TASKS}"
        case "untested":
            return "The gate passed, but the run ended before the sealed test and its checks were done."
    return "The edits did not pass the gate, so any gain may be chance."


def _sealed(test: Comparison) -> str:
    return f"the score went from {test.before:.1%} to {test.after:.1%} on {describe_tasks(test, 'sealed ')}"


def _templates(count: int) -> str:
    return "one template" if count == 1 else f"{count} templates"


def _reach(test: Comparison) -> list[str]:
    said = ["The evidence is for the same wording with other literals, and no more."] if test.templates else []
    if test.interval_by_kind and test.interval_by_kind[0] <= 0 < test.change:
        low, high = (f"{100 * end:+.0f}" for end in test.interval_by_kind)
        said.append(f"By kind, the 95% interval is {low} to {high} points, so no gain is shown for other kinds.")
    return said


def _share_of_requests(result: RunResult) -> list[str]:
    if masking := describe_masking(result.test):
        return masking
    at_gate = [] if is_cut(result) else describe_masking(result.gate)[:1]
    return [*describe_attempted(result.test), *(f"At the gate, {said[0].lower()}{said[1:]}" for said in at_gate)]
