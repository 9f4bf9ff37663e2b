import pytest

from skilltune.review.report.formatting import generalised
from skilltune.review.report.mistakes import find_mistakes
from skilltune.store import Quality
from skilltune.store.run_reader import read_run


@pytest.mark.parametrize(
    ("message", "general"),
    [
        ("KeyError: 'severity'", "KeyError: '…'"),
        ("SyntaxError: invalid syntax (<turn 1>, line 9)", "SyntaxError: invalid syntax"),
        ("ValueError: no site 'a'; choose 'b', 'c', 'cut sho", "ValueError: no site '…'; choose '…'"),
        ("OSError: can't reach https://a.example/1 in 2.5 s", "OSError: can't reach … in N s"),
        ("ValueError: int64 <Row at 0x7f3a> is not in [1, 2, 3]", "ValueError: int64 <Row at N> is not in [N]"),
        ("NameError: name 'sdk' is not defined", None),
        ("TypeError: find() got an unexpected keyword argument 'where'", None),
        ("AttributeError: 'list' object has no attribute 'dedupe'", None),
    ],
)
def test_masking_drops_particulars_and_keeps_the_names_that_are_the_mistake(message, general):
    assert generalised(message) == (general or message)


@pytest.fixture
def sides(run):
    run.sql("delete from rollouts")
    with read_run(run.runs, None) as record:
        return record.before.id, record.after.id


def mistakes_of(run):
    with read_run(run.runs, None) as record:
        return find_mistakes(record, str)


def test_mistakes_are_ranked_by_training_tasks_and_recounted_for_each_split(run, sides):
    start, result = sides
    for key, task in enumerate(["train-0", "train-2"]):
        run.add_rollout(task, start, f"KeyError: {key}")
    for _ in range(3):
        run.add_rollout("train-4", "another", "no answer")
    run.add_rollout("train-0", result)
    run.add_rollout("train-6", "a probe", "KeyError: 6", phase="weigh")
    run.add_rollout("train-8", start, "KeyError: 8", status="fault", score=None)
    run.add_rollout("test-3", start, "ValueError: held out", phase="test")
    run.add_rollout("test-3", result, "KeyError: 3", phase="test")
    mistakes = mistakes_of(run)
    assert [(m.type.what, m.tasks, m.rollouts) for m in mistakes.groups] == [("KeyError: N", 2, 2), ("no answer", 1, 3)]
    sign = mistakes.groups[0].type
    assert [(r.split, r.tasks, r.before[sign], r.after[sign]) for r in mistakes.counts] == [
        ("train", 1, 1, 0),
        ("test", 1, 0, 1),
    ]


def test_each_way_to_go_wrong_is_counted_once_under_its_own_kind(run, sides):
    lacking = Quality(errors={"AttributeError": 1}, missing_names=("sdk.find",))
    for problem, fields in [
        ("AttributeError: module 'sdk' has no attribute 'find'", {"quality": lacking}),
        ("", {"quality": Quality(errors={"TypeError": 1})}),
        ('wrong answer: "12"', {}),
        ('wrong answer: ["a", "cut sho', {}),
        ("wrong answer: null", {}),
        ("Timeout: 20 seconds", {"status": "timeout", "quality": Quality(errors={"Timeout": 1})}),
    ]:
        run.add_rollout("train-0", sides[0], problem, **fields)
    assert [tuple(mistake.type) for mistake in mistakes_of(run).groups] == [
        ("Not in the SDK", "sdk.find"),
        ("Exception", "TypeError, after which the agent went on"),
        ("Wrong answer", "the right type, but the wrong value"),
        ("Wrong answer", "a list where text was expected"),
        ("Wrong answer", "empty"),
        ("Limit", "Timeout: N seconds"),
    ]
