import csv
import io
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skilltune.errors import InputError
from skilltune.tasks import Task, load_tasks, match_answer, with_task

CLEAN = [Task(id="1.10", prompt="Größe, in m;\nplease", expected=[1, "a"]), Task(id="no", prompt="Why?", expected=2)]
TABLE = 'id,prompt,expected\n1.10,"Größe, in m;\nplease","[1, ""a""]"\nno,Why?,2\n'
LIST = """\
- id: 1.10
  prompt: |-
    Größe, in m;
    please
  expected: [1, a]
- {id: no, prompt: 'Why?', expected: 2}"""
RECORDS = [task.model_dump(exclude_defaults=True) for task in CLEAN]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suites")

    def save(suffix, content):
        path = folder / f"tasks.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def tasks_in(path):
    return list(load_tasks(path).values())


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


ROWS = list(csv.reader(io.StringIO(TABLE)))
SAVED = {
    "excel": ("CSV", TABLE.replace("\n", "\r\n").encode("utf-8-sig")),
    "unicode-text": ("tsv", table(ROWS, delimiter="\t").encode("utf-16")),
    "old-mac": ("csv", TABLE.replace("\n", "\r")),
    "sep-line": ("csv", "sep=~\n" + table(ROWS, delimiter="~")),
    "title": ("csv", '"Tasks, March 3, 2025\n\n' + table(ROWS, delimiter=";", quoting=csv.QUOTE_ALL)),
    "header": ("csv", TABLE.replace("id,prompt,expected", "ID , Prompt,EXPECTED ")),
    "blank-rows": ("csv", TABLE.replace("\nno", "\n\n , ,\nno") + ",,\n"),
    "empty-columns": ("csv", table([*row, "", ""] for row in ROWS)),
    "trailing-separator": ("csv", table([ROWS[0], *([*row, ""] for row in ROWS[1:])])),
    "pandas": ("csv", table([n or "", *(c.replace('"', "'") for c in row)] for n, row in enumerate(ROWS))),
    "joined": ("csv", table([*ROWS[:2], ROWS[0], ROWS[2]])),
    "yaml": ("yml", LIST),
    "yaml-under-a-key": ("yaml", "---\ntasks:\n" + "".join(f"  {line}\n" for line in LIST.split("\n")) + "# é\n...\n"),
    "yaml-as-json": ("yaml", json.dumps(RECORDS).encode("utf-16-be")),
    "json": ("json", json.dumps({"tasks": RECORDS}, indent=4)),
    "json-on-one-line": ("jsonl", json.dumps(RECORDS)),
    "lines-as-json": ("json", "\n\ufeff".join(map(json.dumps, RECORDS))),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_suite_is_the_same_however_it_is_saved_and_takes_another_task(save, name):
    path = save(*SAVED[name])
    assert tasks_in(path) == CLEAN
    new = Task(id="c", prompt="語?", expected="8.10", solution="a = 1\nprint(a)", uses=("a.b",))
    before, after = path.read_bytes(), with_task(path, new)
    path.write_bytes(after)
    assert tasks_in(path) == [*CLEAN, new]
    assert after[:8] == before[:8]
    assert (b"\r" in after) == (b"\r" in before)


@pytest.mark.parametrize(("suffix", "text"), [("json", "[ ]"), ("yaml", "tasks: []  # none\n"), ("yaml", "tasks:")])
def test_an_empty_list_takes_a_task(save, suffix, text):
    assert tasks_in(save(suffix, with_task(save(suffix, text), CLEAN[0]))) == CLEAN[:1]


def test_no_added_cell_is_a_formula(save):
    task = Task(id="@a", prompt="=1+1", expected="-x")
    _, row = csv.reader(io.StringIO(with_task(save("csv", "id,prompt,expected"), task).decode()))
    assert row == [" @a", " =1+1", '"-x"']


def bare(save, suffix, text):
    rows = [["id", "prompt", "expected"], ["a", "p", text]]
    return save(suffix, table(rows) if suffix == "csv" else f"- id: a\n  prompt: p\n  expected: {text}\n")


@pytest.mark.parametrize("suffix", ["csv", "yaml"])
def test_a_bare_answer_is_kept_as_typed_or_is_plainly_a_value(save, suffix):
    texts = ["007", "010", "no", "on", "1:30", "2024-01-02", "0x1F", "1.2.3", "10.100.200.100", "1,2,3", "None", "(a)"]
    values = {"9": 9, "-0.5": -0.5, "2.0": 2.0, "1e-05": 1e-5, "TRUE": True, "false": False, '"8.10"': "8.10"}
    for text, value in (dict(zip(texts, texts, strict=True)) | values | {'{"a": [null]}': {"a": [None]}}).items():
        (task,) = tasks_in(bare(save, suffix, text))
        assert repr(task.expected) == repr(value)
        assert match_answer(text.strip('"'), task.expected, "exact") == 1


@pytest.mark.parametrize(("suffix", "line"), [("csv", 2), ("yaml", 3)])
def test_an_answer_that_could_be_text_or_a_number_is_refused(save, suffix, line):
    for text in [
        "8.10",
        "1,5",
        "1,234",
        "1.234,5",
        "1 234",
        "1_000",
        "+49",
        "(3)",
        "3-",
        ".5",
        "12e3",
        ".nan",
        "1.23457E+11",
    ]:
        with pytest.raises(InputError) as caught:
            load_tasks(bare(save, suffix, text))
        assert f":{line}: expected: {text} " in str(caught.value)
        assert "quotes" in str(caught.value)


def test_yaml_shares_values_by_anchors(save):
    text = "- &base {id: a, prompt: p, expected: 1, files: {1.10: 010}}\n- {<<: *base, id: b, prompt: q, group: ~}"
    assert tasks_in(save("yaml", text))[1] == Task(id="b", prompt="q", expected=1, files={"1.10": "010"})


LAUGHS = "- - &n0 [x]\n" + "".join(f"  - &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]\n" for n in range(12))
HEAD = "id,prompt,expected,group\n"


@pytest.mark.parametrize(
    ("suffix", "text", "error"),
    [
        ("csv", "a,b,1\n", "1: there is no header"),
        ("csv", "Title\nID,Promt,expected\n", "2: unknown column 'Promt'; did you mean 'prompt'?"),
        ("csv", "id,prompt,ID\n", "1: the column 'id' is given twice"),
        ("csv", f"{HEAD}prompt,id,expected", "2: a second header"),
        ("csv", "prompt,expected\n", "1: the header has no column 'id'"),
        ("csv", f"a,p,1\nb,q,2\n{HEAD}z,r,3", "3: the rows above this header look like tasks"),
        ("csv", f'{HEAD}a,"p\np",1,\nb,Add 1, 2,3,\n', "4: it has 5 cells and the header 4"),
        ("csv", "id,prompt,,expected\na,p,x,1", "2: column 3 holds 'x', but has no name"),
        ("csv", f'{HEAD}a,"p,1\nb,q,2\n', "2: a quoted cell in this row does not end"),
        ("csv", f"{HEAD}a,p,,\n", "2: a task needs 'expected' or 'check'"),
        ("csv", f"{HEAD}a,p,null\n", "2: expected: null could be text or no answer"),
        ("csv", f"{HEAD}a,#NAME?,1\n", "2: prompt: #NAME? is a spreadsheet's error"),
        ("csv", f"{HEAD}a,p,[x y]\n", "2: expected: '[x y]' is not valid JSON"),
        ("csv", f"{HEAD}a,p,{'[' * 200_000}\n", "2: expected: nested more than 50"),
        ("csv", f"{HEAD}a,p,1\n\na ,q,2", "4: the id 'a' is already on line 2"),
        ("json", '[\n{"id": "a",\n "prompt": p}]', "3: not valid JSON at column 12"),
        ("json", "[\n{}\n{}]", "2: not valid JSON: a comma or ]"),
        ("json", "[\n{},\n\n", "4: not valid JSON"),
        ("json", '[\n\n{"id": 1, "id": 2}]', "3: the key 'id' is given twice"),
        ("json", '{"tasks": [],\n"version": 1}', "1: the file should end with its list"),
        ("json", json.dumps([*RECORDS, RECORDS[1]]), "1: task 3: the id 'no' is already on line 1 (task 2)"),
        ("yaml", "- id: é\u2028\n  prompt: p\n  expected: 1\n  splt: val", "4: unknown key 'splt'; did you mean"),
        ("yaml", "- id: a\n  prompt: p\n  check: |\n    (", "3: check: not valid Python"),
        ("yaml", "- id: a\n  id: b", "2: the key 'id' is given twice, first on line 1"),
        ("yaml", "- id: a\n  prompt: Say: hi", "2: not valid YAML"),
        ("yaml", "- id: a\n\tprompt: p", "2: not valid YAML (found a tab"),
        ("yaml", "- id: 'a\n  prompt: p\n", "1: not valid YAML"),
        ("yaml", "- id: a\n  prompt: \x1b" + "." * 99, "2: not valid YAML: it holds the character"),
        ("yaml", "- id: éééé\n  prompt: Close issue #12", "2: the # here starts a comment"),
        ("yaml", "- id: a\n  expected: #fff", "2: the # here starts a comment"),
        ("yaml", "- id: !!python/name:os.getcwd ''", "1: the YAML tag"),
        ("yaml", "- &a [*a]", "1: *a names no finished anchor"),
        ("yaml", LAUGHS, "7: the aliases expand to more than the limit"),
        ("yaml", "[" * 60 + "]" * 60, "1: nested more than 50"),
        ("yaml", "[" * 100_000, "1: "),
        ("yaml", "- id: a\n---\n- id: b", "3: a second YAML document"),
        ("yaml", "task:\n- id: a", "1: unknown key 'task'; did you mean 'tasks'?"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_fault_is_named_with_its_line(save, suffix, text, error):
    with pytest.raises(InputError) as caught:
        load_tasks(save(suffix, text))
    assert f"tasks.{suffix}:{error}" in str(caught.value)


PIECES = [*"\"',;\t\n #:-[]{}|&*!=(\\é語\u2028\x85", "a", "1", "0", ".", "no", "null", "TRUE", "e3", "id", "<<"]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
leaves = texts | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
answers = leaves | st.lists(leaves | st.none(), max_size=3) | st.dictionaries(texts, leaves, max_size=2)


@settings(max_examples=60)
@given(st.lists(st.tuples(texts, answers), min_size=1, max_size=3))
def test_a_suite_is_written_and_read_the_same_in_every_format(save, drawn):
    suite = [
        Task(id=f"{n}{text}", prompt=f"{text.lstrip(' ')}{n}", expected=answer, files={"f": text}, uses=("a.b",))
        for n, (text, answer) in enumerate(drawn)
    ]
    for suffix in ("jsonl", "json", "yaml", "csv", "tsv"):
        path = save(suffix, "")
        for task in suite:
            path.write_bytes(with_task(path, task))
        assert repr(tasks_in(path)) == repr(suite)
        if suffix in ("json", "yaml"):  # other programs read what was written
            records = (json.loads if suffix == "json" else yaml.safe_load)(path.read_text())
            assert [Task(**record) for record in records] == suite


@given(st.sampled_from(sorted(name for name in SAVED if isinstance(SAVED[name][1], str))), st.integers(0, 120), texts)
def test_a_damaged_suite_loads_or_is_bad_input(save, name, place, damage):
    suffix, text = SAVED[name]
    try:
        assert tasks_in(save(suffix, text[:place] + damage + text[place + 1 :]))
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
