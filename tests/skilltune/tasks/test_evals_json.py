import csv
import json

import pytest
import yaml

from skilltune.errors import InputError
from skilltune.tasks import Task, load_tasks, with_task

SALES = "month,total\r\nMärz,3\r\n".encode()
PICTURE = b"\x89PNG\r\n\x1a\n\0\xff"
EVALS = [
    {
        "id": 0,
        "prompt": "Which month was best?",
        "expected_output": "Names March.",
        "files": ["evals/files/sales.csv", "evals/files/logo.png"],
        "expectations": ["Names one month", "Gives its total, 3"],
    },
    {"id": 1, "prompt": "Explain totals.", "expected_output": "A short explanation.", "files": []},
    {"id": 2, "prompt": "Explain spreads.", "assertions": [{"text": "Mentions extremes", "type": "content"}]},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "skill/evals/files").mkdir(parents=True)
    (tmp_path / "skill/evals/files/sales.csv").write_bytes(SALES)
    (tmp_path / "skill/evals/files/logo.png").write_bytes(PICTURE)
    (tmp_path / "secret").write_text("key")
    (tmp_path / "skill/evals/files/link").symlink_to(tmp_path / "secret")
    return tmp_path / "skill/evals"


def load(folder, *evals):
    (folder / "evals.json").write_text(json.dumps({"skill_name": "abacus", "evals": evals}, indent=2))
    return list(load_tasks(folder / "evals.json").values())


def test_reads_both_spellings_and_the_input_files(folder):
    best, totals, spreads = load(folder, *EVALS)
    assert (best.id, best.match, best.expected) == ("0", "judge", "Names March.")
    assert best.rubric == ("Names one month", "Gives its total, 3")
    assert best.contents == {"sales.csv": SALES, "logo.png": PICTURE}
    assert best.prompt == "Which month was best?\n\nInput files, in your working folder: sales.csv, logo.png"
    assert Task.model_validate_json(best.model_dump_json()) == best
    assert (totals.prompt, totals.is_in_words, totals.rubric) == ("Explain totals.", True, ())
    assert (spreads.expected, spreads.rubric) == (None, ("Mentions extremes",))


def as_table(path):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, [*EVALS[0], "assertions"])
        table.writeheader()
        table.writerows([EVALS[0] | {"expectations": "\n".join(EVALS[0]["expectations"])}, *EVALS[1:]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps({"evals": EVALS, "skill_name": "abacus", "notes": {"evals": []}})),
        ("a.json", json.dumps({"notes": {"evals": []}, "evals": EVALS})),
        ("a.json", f'{{"evals": {json.dumps(EVALS)},\n}}'),
        ("a.json", json.dumps(EVALS)),
        ("a.jsonl", "\n".join(map(json.dumps, EVALS))),
        ("a.yaml", yaml.dump({"skill_name": "abacus", "evals": EVALS})),
        ("a.csv", None),
    ],
    ids=["keys after", "keys before", "a last comma", "a list", "lines", "yaml", "csv"],
)
def test_every_format_gives_the_same_tasks(folder, name, text):
    (folder / name).write_text(text) if text else as_table(folder / name)
    assert list(load_tasks(folder / name).values()) == load(folder, *EVALS)


def test_a_path_that_the_prompt_names_is_kept_and_a_folder_is_taken_whole(folder):
    named = EVALS[1] | {"prompt": "Read files/sales.csv", "files": ["files\\sales.csv"]}
    one, whole = load(folder, named, EVALS[2] | {"files": "evals/files"})
    assert list(one.files) == ["files/sales.csv"]
    assert list(whole.files) == ["files/logo.png", "files/sales.csv"]


def test_other_keys_are_noted_and_a_tasks_own_are_read(folder, caplog):
    [task] = load(folder, EVALS[1] | {"name": "totals", "tags": ["x"], "split": "val", "uses": "abacus.total"})
    assert (task.split, task.uses) == ("val", ("abacus.total",))
    assert "evals.json: these keys are not read: name, tags" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"files": ["evals/files/gone.csv"]}, "files: there is no 'evals/files/gone.csv' in the folder skill or evals"),
        ({"files": ["../secret"]}, "leads out of the folder skill"),
        ({"files": ["evals/files/link"]}, "leads out of the folder skill"),
        ({"files": ["evals"]}, "would give the agent this suite"),
        ({"files": [3]}, "each should be a path"),
        ({"files": {"a": {"base64": "%"}}}, "files.a: not valid base64"),
        ({"files": {"a": []}}, "files.a: should be text or"),
        ({"expectaions": ["x"]}, "did you mean 'expectations'?"),
        ({"assertions": [{"type": "contains"}]}, "assertions: each should be a sentence"),
        ({"expected_output": "", "expectations": []}, "an eval needs 'expected_output' or 'expectations'"),
        ({"expected_output": " "}, "match 'judge' needs a 'rubric'"),
        ({"expected": 1}, "keep one"),
        ({"expectations": ["x"], "match": "f1"}, "a 'rubric' is for match 'judge', not 'f1'"),
    ],
)
def test_a_bad_eval_is_named_with_its_line(folder, change, cause):
    with pytest.raises(InputError, match=r"evals\.json:4: ") as error:
        load(folder, EVALS[1] | change)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n"skill_name": "a"\n"evals": []\n}', "3: not valid JSON"),
        ('{\n"evals": [],\n"notes": oops\n}', "3: not valid JSON"),
        ('{\n"evals": [],\n"evals": []\n}', "2: the file should end"),
    ],
)
def test_broken_json_around_the_evals_is_named_with_its_line(folder, text, place):
    (folder / "evals.json").write_text(text)
    with pytest.raises(InputError, match=place):
        load_tasks(folder / "evals.json")


@pytest.mark.parametrize("name", ["evals.json", "evals.yaml"])
def test_drafts_are_not_added_to_skill_creators_file(folder, name):
    (folder / name).write_text(json.dumps({"evals": EVALS}))
    with pytest.raises(InputError, match="name another file"):
        with_task(folder / name, Task(id="a", prompt="b", expected=1))


@pytest.mark.parametrize("name", ["a.jsonl", "a.yaml", "a.csv"])
def test_a_rubric_and_a_binary_file_can_be_written_in_any_format(tmp_path, name):
    task = Task(id="a", prompt="b", rubric=["Is short,\nand clear", "[1] is cited"], files={"x": {"base64": "/w=="}})
    (tmp_path / name).touch()
    (tmp_path / name).write_bytes(with_task(tmp_path / name, task))
    [read] = load_tasks(tmp_path / name).values()
    assert (read, read.match, read.contents) == (task, "judge", {"x": b"\xff"})
