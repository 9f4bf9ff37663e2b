import re
from contextlib import closing

import pytest

from skilltune.store import Cut, RunStore, SectionWorth, WorkspaceStore
from skilltune.store.run_records import BestSoFar, FinalCandidate, SearchEstimates
from tests.skilltune.review.report.runs import words_of

UNCONFIRMED = {"outcome": "unconfirmed", "branch": None, "unconfirmed_branch": "skilltune-unconfirmed/x", "test": None}
PASSED = {"before": 0.1, "after": 0.6, "p_value": 0.004}


def comparison(run, **fields):
    return run.result.gate.model_copy(update=fields)


def forget_held_out(run):
    run.sql("delete from rollouts where phase in ('gate', 'test')")


def test_each_split_keeps_its_own_figures_and_tasks(run):
    run.set_result(
        gate=comparison(run, before=0.111, after=0.666, p_value=0.004),
        test=comparison(run, before=0.222, after=0.555, low=0.05, high=0.6),
    )
    page, body = run.page(), run.body()
    sealed, validation, training = (words_of(f"<body>{card}") for card in re.findall("(?s)<article.*?</article>", page))
    assert re.match(r"Sealed .* \+33.3 points 22.2% → 55.5% .* interval \+5.0 to \+60.0", sealed)
    assert re.match(r"Validation .* 11.1% → 66.6% .* Gate passed , p = 0.004", validation)
    assert re.match(r"Training 24 tasks .* 25.0% → .* Optimistic", training)
    assert re.search(r"\| Sealed \| \d+ \| 22.2% \| 55.5% .*\n\| Validation \| \d+ \| 11.1% \| 66.6% ", body)
    blocks = re.findall(r'(?s)id="tasks-(\w+)"(.*?)(?=id="tasks-|</section>)', page)
    assert [(split, set(re.findall(r'class="id">(\w+)-', block))) for split, block in blocks] == [
        (split, {split}) for split in ("test", "val", "train")
    ]
    for text in (words_of(page), body):
        assert "covers the changes as a set, not each edit" in text
        assert "validation tasks 3 times and its sealed tasks 1 time" in text
        assert "includes zero" not in text
    assert "skilltune publish" in page


@pytest.mark.parametrize(
    ("test", "said", "tone"),
    [
        ({"before": 0.5, "after": 0.4, "low": -0.3, "high": 0.1}, "does not bear it out", "bad"),
        ({"before": 0.4, "after": 0.5, "low": -0.1, "high": 0.3}, "sealed interval includes zero", "good"),
        (None, "Begun, but the run ended before its result", "doubtful"),
    ],
)
def test_a_win_says_how_far_the_sealed_test_supports_it(run, test, said, tone):
    run.set_result(gate=comparison(run, **PASSED), test=test and comparison(run, **test))
    assert all(said in text for text in run.both())
    page = run.page()
    assert f'<h1 class="{tone}">' in page
    assert ("skilltune publish" in page) == (tone == "good")
    assert ('id="tasks-test"' in page) == bool(test)


def test_edits_that_fail_the_gate_are_called_unconfirmed(run):
    run.sql("delete from rollouts where phase = 'test'")
    run.set_result(**UNCONFIRMED, gate=comparison(run, p_value=0.3))
    for text in run.both():
        assert "Gate not passed" in text
        assert "only what passes the gate is measured here" in text
    assert "kept on the branch skilltune-unconfirmed/x" in words_of(run.page())


@pytest.mark.parametrize(
    ("explore", "stopped", "said"),
    [(True, "stalled", "an exploring run uses no held-out task"), (False, "interrupted", "the run ended before it")],
)
def test_a_run_without_a_gate_says_why(run, explore, stopped, said):
    forget_held_out(run)
    run.set_inputs(explore=explore)
    run.set_result(**UNCONFIRMED, gate=None, stopped=stopped, uses={"val": 0, "test": 0})
    for text in run.both():
        assert text.count(said) == 2
        assert "has not used its held-out tasks" in text
        assert ("it was interrupted" in text) == (stopped == "interrupted")


def test_a_cut_lists_its_sections_and_disowns_the_gate(run):
    floor = next(c for c in run.store.candidates.all() if c.edits == (run.result.edits[0].id,))
    sections = (
        SectionWorth(title="Usage", tokens=300, worth=0.42, left_out=5, kept=True, moved_to=None),
        SectionWorth(title="History", tokens=900, worth=0.01, left_out=9, kept=False, moved_to="references/history.md"),
        SectionWorth(title="API", tokens=700, worth=0.3, left_out=0, kept=False, moved_to=None),
    )
    run.store.final_candidate.put(FinalCandidate(candidate=floor.id, commit="0"))
    run.set_result(
        outcome="cut",
        unconfirmed_branch="skilltune-unconfirmed/x",
        edits=(run.result.edits[0].model_copy(update={"effect": None}),),
        cut=Cut(rollouts=30, tried=12, passed=8, sections=sections),
        gate=comparison(run, p_value=0.4),
    )
    for text in run.both():
        assert re.search(
            r"(?s)Usage\W+300\W+42.0\W+stays.*History\W+900\W+1.0\W+references/history.md",
            text,
        )
        assert re.search(r"API\W+700\W+(unknown|not measured)\W+left to the SDK's docstrings", text)
        assert "an unconfirmed candidate, not of th" in text
        assert "in the best set, which the gate did not confirm" in text
    page = run.page()
    assert "Unconfirmed candidate" in words_of(page, "tasks")
    assert "Unconfirmed best" in words_of(page, "search")
    assert "Result" not in words_of(page, "search")


def test_a_run_that_kept_nothing_still_shows_what_it_learned(run):
    forget_held_out(run)
    first = run.store.best_so_far.all()[0]
    run.store.best_so_far.put(first.model_copy(update={"rollouts": 100}), "last")
    run.store.final_candidate.put(FinalCandidate(candidate=first.candidate, commit="0"))
    run.sql("delete from records where kind = 'file'")
    run.set_result(outcome="unchanged", branch=None, edits=(), gate=None, test=None)
    for text in run.both():
        assert "no gain to confirm" in text
        assert "KeyError: '…'" in text
        assert "skilltune apply" not in text
        assert "→ result" not in text


def test_an_edit_made_by_hand_can_add_remove_and_change_any_file(run):
    run.sql("delete from rollouts where phase not in ('gate', 'test')")
    run.sql("delete from records where kind in ('verdict', 'standing')")
    edit = run.result.edits[0].model_copy(update={"effect": None, "proposer": "hand"})
    best = run.store.final_candidate.get().candidate
    run.store.best_so_far.put(BestSoFar(rollouts=0, estimate=None, candidate=best, tokens=1, edits=(edit,)), "1")
    run.store.estimates.put(SearchEstimates())
    run.set_inputs(command="try")
    run.set_result(edits=(edit,), stopped="tried", proposals=0)
    run.add_file("a/new.md", None, b"fresh words\n")
    run.add_file("a/old.md", b"stale words\n", None)
    run.add_file("a/logo.png", None, b"\x89PNG\r\n\x1a\n\0\0\0\0\xff\xfe\x01")
    run.add_file("a/empty", None, b"")
    for text in run.both():
        assert re.search(r"(?s)new.md \(?added.*fresh words.*old.md \(?removed.*stale words", text)
        assert "A binary file: 15 bytes" in text
        assert "No line that can be shown differs: 0 bytes" in text
        assert "ptimistic" not in text
    assert not re.search('class="chart"|skilltune apply', run.page())


def test_a_run_is_reported_while_it_goes_and_after_it_is_killed(run):
    run.sql("delete from rollouts where phase = 'test'")
    run.sql("delete from records where kind in ('result', 'ending', 'file')")
    with closing(WorkspaceStore(run.runs)) as ledger:
        ledger.record_use(run.store.id, "val")
    with closing(RunStore(run.store.folder, running=True)):
        assert all("still going, and its best edits so far are unconfirmed" in text for text in run.both())
    for text in run.both():
        assert "was killed" in text
        assert "validation tasks 1 time and its sealed tasks 0 times" in text
        assert "synthetic/SKILL.md" in text
    assert 'id="tasks-val"' not in run.page()


def test_a_run_that_has_only_begun_has_a_report(run):
    first = run.store.best_so_far.all()[0]
    run.sql("delete from rollouts")
    run.sql("delete from records where kind not in ('inputs', 'start', 'candidate')")
    run.store.best_so_far.put(first.model_copy(update={"rollouts": 0, "estimate": None}), "1")
    assert all("it has kept no edit" in text for text in run.both())


def test_the_start_keeps_the_estimate_from_its_own_rollouts(run):
    appraisal = run.store.estimates.get()
    lifted = dict.fromkeys(appraisal.estimates, 0.9)
    run.store.estimates.put(appraisal.model_copy(update={"estimates": lifted}))
    assert "25.0% → 90.0%" in words_of(run.page())


def test_weights_turn_the_estimates_into_an_objective_that_can_be_negative(run):
    run.configure("objective", per_1000_tokens=0.25)
    appraisal = run.store.estimates.get()
    lower = {candidate: estimate - 1 for candidate, estimate in appraisal.estimates.items()}
    run.store.estimates.put(appraisal.model_copy(update={"estimates": lower}))
    assert all("the score less 0.25 for every 1,000" in text for text in run.both())
    page = run.page()
    assert "Objective against the skill's length" in page
    assert all(0 <= float(place) <= 100 for place in re.findall(r'c[xy]="(.*?)%"', page))


def test_partial_credit_is_neither_fixed_nor_broken_and_faults_drop_their_pair(run):
    start, best = run.store.candidates.all()[0].id, run.store.final_candidate.get().candidate
    forget_held_out(run)
    for task, candidate, status, score in [
        ("test-3", start, "failed", 0),
        ("test-3", best, "partial", 0.4),
        ("test-7", start, "partial", 0.4),
        ("test-7", best, "failed", 0),
        ("test-11", start, "passed", 1),
        ("test-11", best, "fault", None),
    ]:
        run.add_rollout(task, candidate, "the line went dead", phase="test", status=status, score=score)
    page = run.page()
    assert re.search(r"Sealed 2 tasks 1 better 1 worse .* Worse test-7 .* Better test-3 ", words_of(page, "tasks"))
    assert "test-11" not in words_of(page, "tasks")
    assert "the line went dead 1" in words_of(page, "spend")
