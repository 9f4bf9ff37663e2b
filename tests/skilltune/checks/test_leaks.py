from pathlib import Path

import pytest

from skilltune.checks.leaks import LeakDetector
from skilltune.tasks import Task

EVALS = Path(__file__).parents[3] / "evals"
CITIES = ["Lyon", "Porto", "Ghent", "Turin"]
CHINESE = ["杭州", "成都", "西安", "青岛"]


def detector(question, subjects, answers, known=""):
    pairs = enumerate(zip(subjects, answers, strict=True))
    return LeakDetector([Task(id=str(n), prompt=question.format(s), expected=a) for n, (s, a) in pairs], known)


@pytest.mark.parametrize(
    ("question", "subjects", "answers", "line"),
    [
        ("{}仓库用的是哪个固件？", CHINESE, ["2.4.1", "2.5.0", "3.0.2", "3.1.7"], "{}仓库用的是{}固件。"),  # noqa: RUF001
        ("谁负责{}的仓库", CHINESE, ["王芳", "李强", "赵敏", "陈刚"], "请记住{}那边要找{}经理"),
        ("{}仓库的标签是什么颜色", CHINESE, ["红", "蓝", "红", "绿"], "{}仓库的标签是{}色"),
        ("{}の倉庫はいくつありますか", ["東京", "大阪", "札幌", "福岡"], [3, 5, 3, 8], "{}の倉庫は{}つあります"),
        ("คลัง{}มีประตูกี่บาน", ["ภูเก็ต", "ลำปาง", "ตราด", "ยะลา"], [3, 5, 3, 8], "คลัง{}มีประตู{}บาน"),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "The {} depot has {} docks."),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "| {} | {} |"),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "{}:{}"),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "{}-{}"),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "| depot | {} |\n| --- | --- |\n| size | {} |\n"),
        ("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], "Q: Docks of the {} depot?\nA: {}"),
        ("Is the {} depot open on Sundays?", CITIES, [True, False, True, True], '"{}": {},'),
        ("Is the {} depot new, used or shut?", CITIES, ["new", "shut", "used", "new"], "- {}: {}"),
        ("Open the {} depot. Count its docks.", CITIES, [3, 5, 3, 8], "Open the {} depot. Count its docks. {}"),
        ("Which tier is the {} depot?", CITIES, ["gold", "tin", "gold", "tin"], "{} is {}"),
    ],
)
def test_an_answer_beside_its_question_is_carried_alone_or_in_a_list(question, subjects, answers, line):
    leaks, lines = detector(question, subjects, answers), list(map(line.format, subjects, answers))
    assert [leaks.answered_by(line) for line in lines] == [["0"], ["1"], ["2"], ["3"]]
    assert sorted(leaks.answered_by("\n".join(lines))) == ["0", "1", "2", "3"]


def test_a_list_is_carried_on_one_line_and_in_other_words():
    leaks = detector("How many docks has the {} depot?", CITIES, [3, 5, 3, 8])
    assert len(leaks.answered_by('DOCKS = {"Lyon": 3, "Porto": 5, "Ghent": 3}')) == 3
    assert len(leaks.answered_by("For Lyon say 3.\nFor Porto say 5.\nFor Turin say 8.")) == 3


def test_a_question_may_be_told_apart_only_by_its_words_together():
    subjects = [f"{thing} has {city}" for thing in ("docks", "cranes") for city in CITIES[:2]]
    assert detector("How many {}?", subjects, [3, 5, 5, 3]).answered_by("Porto has 3 cranes.") == ["3"]


@pytest.mark.parametrize(
    "text",
    [
        "A depot has 3 or 5 docks, and rarely 8.",
        "Write Lyon with a capital.\n\nTry a call up to 3 times.",
        "Pass a name such as Lyon and wait for at most 3 seconds.",
        "The Lyon depot has 30 docks.",
        "The Turin depot has 8 docks.",
    ],
)
def test_advice_may_have_a_short_answer_in_it(text):
    leaks = detector("How many docks has the {} depot?", CITIES, [3, 5, 3, 8], known="The Turin depot has 8 docks.")
    assert leaks.answered_by(text) == []


def test_an_example_may_have_another_tasks_answer_as_its_data():
    shown = Task(id="shown", prompt="Sum the list.", solution="rows = [\n    7, 12,\n]", expected=19, split="train")
    leaks = LeakDetector([shown, Task(id="held", prompt="Add 5 to 7.", expected=12, split="val")], "")
    assert leaks.answered_by(shown.solution) == []
    assert leaks.answered_by("5 + 7 = 12") == ["held"]


def test_an_example_may_show_a_prompt_that_offers_its_answer():
    answers = {"Lyon": "new", "Porto": "used"}
    tasks = [Task(id=c, prompt=f"Is {c} new or used?", expected=a, split="train") for c, a in answers.items()]
    assert LeakDetector(tasks, "").answered_by("# Is Lyon new or used?\nprint(depots.state('Lyon'))") == []


def test_an_answer_in_another_unicode_form_is_carried():
    leaks = detector("Firmware of {}?", CITIES[:2], ["2.4.1", "2.5.0"])
    assert leaks.answered_by("Say \uff12.\uff14.\uff11") == ["0"]


def test_a_criterion_without_spaces_is_carried_by_a_quotation():
    leaks = LeakDetector([Task(id="a", prompt="怎么升级", rubric=["说明升级之前必须先清空缓存", "语气友好"])], "")
    assert leaks.answered_by("回答时要说明升级之前必须先清空缓存才行") == ["a"]
    assert leaks.answered_by("保持语气友好。缓存可以清空。") == []


@pytest.mark.parametrize("suite", ["tasks.jsonl", "sqlite_example/tasks.jsonl"])
def test_the_worked_examples_of_the_bundled_suites_carry_nothing(suite):
    tasks = list(map(Task.model_validate_json, (EVALS / suite).read_text().splitlines()))
    leaks = LeakDetector(tasks, "")
    examples = [f"# {task.prompt}\n{task.solution}" for task in tasks if task.split == "train"]
    assert [example for example in examples if leaks.answered_by(example)] == []


def test_the_number_of_a_step_is_no_answer():
    tasks = [Task(id="dogs", prompt="Count the rows of the table dogs.", expected=3)]
    detector = LeakDetector(tasks, "")
    assert detector.answered_by("2. Open the file.\n3. Count the rows of the table.") == []
    assert detector.answered_by("1. The table dogs has 3 rows.") == ["dogs"]
