"""A run from top to bottom. `run`, `try` and `run --resume` each make a plan, and all come through here."""

from skilltune.run.commit.result import commit, keeping_work
from skilltune.run.confirming import take_gate, take_sealed_test
from skilltune.run.preflight.order import preflight
from skilltune.run.searching import price_no_skill, search_for_edits, searching, trim_to_cap
from skilltune.run.state import Run, RunPlan
from skilltune.store.run_records import RunResult


def run_pipeline(plan: RunPlan) -> RunResult:
    """Checks, cuts, searches, gates, tests and commits.

    Each stage's finding is stored before the next begins, and a resumed run skips the stages that it has finished.
    """
    preflight(plan)
    run = Run(plan)
    with keeping_work(run):
        if not run.checkpoint.is_chosen:  # `try` brings its own challenger
            price_no_skill(run)
            with searching(run):
                spare_moves = trim_to_cap(run)
                search_for_edits(run, spare_moves)
            run.save(is_chosen=True)
        if run.awaits_gate:
            gate = take_gate(run)
            run.save(gate=gate.comparison, gate_pairs=tuple(gate.pairs), gate_looks=gate.looks)
        if winner := run.awaits_test:
            run.save(test=take_sealed_test(run, winner))
    return commit(run)
