import json

import pytest

from skilltune.errors import InputError
from skilltune.tasks import load_tasks, with_task

GOOD = {"id": "a", "prompt": "Größe?\u2028Now.", "expected": 0}


def line(**changes):
    return json.dumps(GOOD | {"id": "b"} | changes, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_reads_files_as_editors_save_them(tmp_path, encoding, newline):
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(
        newline.join([line(), "", line(id=7, uses="sdk.f", group=None, setup="x = 1"), ""]).encode(encoding)
    )
    tasks = load_tasks(path)
    assert {place.line: task.id for place, task in tasks.items()} == {1: "b", 3: "7"}
    task = tasks[3, 2]
    assert (task.prompt, task.expected, task.uses) == (GOOD["prompt"], 0, ("sdk.f",))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "not valid JSON at column 2"),
        (line(), "it asks the same as 'a' on line 1"),
        (line(prompt=" Gro\u0308ße?\u2028Now."), "it asks the same as 'a'"),
        (line(split="test", group="g"), "in two splits: 'test' here, and 'train' in 'a' on line 1"),
        ('{"id": "b", "prompt": "\\ud83d", "expected": 1}', "half of a surrogate pair"),
        ("[1]", "one whole JSON object on each line"),
        (line(id="a"), "the id 'a' is already on line 1"),
        (line(expected=None), "needs 'expected' or 'check'"),
        (line(prompt=" "), "prompt: is empty"),
        (line(solutoin="x"), "unknown key 'solutoin'; did you mean 'solution'?"),
        (line(check="assert ("), "check: not valid Python"),
        (line(split="dev"), "split: should be 'train', 'val' or 'test', not 'dev'"),
        (line(match="f1"), "needs a list or an object"),
        (line(files={"../x": ""}), "must be a relative path"),
        (line(prompt="p", group="g ", split="Test"), "group g is in both 'train', on line 1, and 'test'"),
        (line(answer=1), "unknown key 'answer'; did you mean 'expected'?"),
        (line(notes=""), "unknown key 'notes'; a task has id, prompt, "),
        (line(split="validation"), "did you mean 'val'?"),
        (line(match="unorderd"), "did you mean 'unordered'?"),
        (line(files={"a": "", "./a": ""}), "are the same file"),
        (line(files={"a/b": "", "a": ""}), "'a' is both a file and a folder"),
        (line(files={"a" * 256: ""}), "over the limit of 255 bytes"),
        (line(files=dict.fromkeys(map(str, range(1001)), "")), "over the limit of 1,000 files"),
        (line(expected=["x" * 1000] * 1000), "over the limit of 1,000,000"),
        (line(expected=json.loads("[" * 51 + "]" * 51)), "nested more than 50"),
        ('{"expected": ' + "[" * 100_000, "nested more than 50"),
        (line(check="-" * 100_000 + "1"), "check: nested too deeply"),
        ('{"id": "b", "prompt": "p", "expected": 1e999}', "too large for a float"),
        ('{"id": "b", "prompt": "p", "expected": 1, "expected": 2}', "'expected' is given twice"),
        ('{"id": "b", "prompt": "p", "expected": NaN}', "NaN"),
    ],
    ids=lambda text: text[:30],
)
def test_names_the_line_and_the_cause(tmp_path, bad, cause):
    path = tmp_path / "tasks.jsonl"
    path.write_text(f"{line(id='a', group='g', split='train')}\n{bad}\n")
    with pytest.raises(InputError) as caught:
        load_tasks(path)
    assert str(caught.value).startswith(f"{path}:2: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "no tasks"),
        (line(prompt="é").encode() + b"\n\xc3", ":2: not UTF-8"),
        (b"PK\3\4\0\0", "a workbook"),
        (b"{}\n{}\n\0", ":3: not text"),
    ],
)
def test_refuses_an_empty_or_misencoded_file(tmp_path, content, cause):
    (tmp_path / "tasks.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_tasks(tmp_path / "tasks.jsonl")


def test_windows_1252_is_read_with_a_note_and_never_added_to(tmp_path, caplog):
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(line(prompt="„Gruß“", expected="5 €").encode("cp1252"))
    (task,) = load_tasks(path).values()
    assert (task.prompt, task.expected) == ("„Gruß“", "5 €")
    assert "tasks.jsonl:1: not UTF-8, so read as cp125" in caplog.text
    with pytest.raises(InputError, match="save the file as UTF-8"):
        with_task(path, task)
