"""The sealed test: measures a result against the start and against no skill, and looks for what its mean hides."""

from collections.abc import Sequence

from skilltune.rollout import Job
from skilltune.rollout.mean import parts_of
from skilltune.skill import Candidate
from skilltune.store import NO_SKILL, Comparison, NoSkill, Reuse
from skilltune.tasks import Task
from skilltune.verdict.comparison import compare, difference
from skilltune.verdict.gate import Gate
from skilltune.verdict.losses import find_losses, plain_losses, rerun_of
from skilltune.verdict.pairs import Matchup, PairedRollouts, with_faults_as
from skilltune.verdict.pointer import measure_pointer
from skilltune.verdict.rule import needed_p_value, objection
from skilltune.verdict.savings import compare_effort
from skilltune.verdict.sharing import share_chance


def without_skill(candidate: Candidate) -> Candidate:
    """The same SDK, and no skill at all."""
    return candidate.model_copy(update={"id": NO_SKILL, "skill": "", "tokens": 0, "resources": ()})


def run_sealed_test(
    matchup: Matchup,
    sealed: Sequence[Task],
    validation: Sequence[Task],
    gate: Gate | None,
    earlier_gates: int = 0,
    pointer_file: str = "",
) -> Comparison:
    """Compares the challenger with the start and with no skill. `gate` is the one that it passed; a cut has none.

    With a `pointer_file`, it is also run with a line there that points to it, which has no say in the verdict.
    """
    played = matchup.play(sealed, "test")
    pairs = matchup.pairs(played)
    both = [*(gate.pairs if gate else ()), *pairs]
    figures: dict[str, object] = {"losses": plain_losses(pairs), "no_skill": _against_no_skill(matchup, played)}
    if gate and earlier_gates:
        shares = share_chance(both, matchup.objective, needed_p_value(earlier_gates), look=1 / gate.looks)
        figures["reuse"] = Reuse(earlier_gates=earlier_gates, **shares._asdict())
    test = compare(matchup, played).model_copy(update=figures)
    if not (test.losses or (gate and objection(gate.comparison, test))):  # else no rollout could change the verdict
        test = test.model_copy(update={"losses": find_losses(both, rerun_of(matchup, [*validation, *sealed]))})
    # Last, so that it takes none of the budget that the verdict needs.
    return test.model_copy(update={"pointer": measure_pointer(matchup, played, pointer_file)}) if pointer_file else test


def _against_no_skill(matchup: Matchup, played: PairedRollouts) -> NoSkill | None:
    """Runs the attempted tasks with no skill. A request that is scored on loading would have nothing to load."""
    own = [(task, before, after) for task, before, after in zip(*played, strict=True) if not task.is_request]
    if not own:
        return None
    tasks, rollouts, with_skill = PairedRollouts(*zip(*own, strict=True))
    if not played.is_against_no_skill:
        bare = without_skill(matchup.challenger)
        rollouts = matchup.evaluator.evaluate([Job(bare, task) for task in tasks], "no-skill")
    worst, best = (
        matchup.pairs(PairedRollouts(tasks, with_faults_as(score, rollouts), with_skill)) for score in (0, 1)
    )
    lowest, highest = difference(worst), difference(best)
    return NoSkill(
        tasks=lowest.tasks,
        score=lowest.before,
        with_skill=lowest.after,
        low=highest.low,
        high=lowest.high,
        faults=sum(part.score is None for rollout in rollouts for part in parts_of(rollout).values()),
        at_most=highest.before,
        effort=compare_effort(worst),
    )
