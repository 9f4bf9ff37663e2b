import json

import pytest

from skilltune.errors import InputError
from skilltune.tasks import load_tasks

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
    assert {number: task.id for number, task in tasks.items()} == {1: "b", 3: "7"}
    assert (tasks[3].prompt, tasks[3].expected, tasks[3].uses) == (GOOD["prompt"], 0, ("sdk.f",))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "not valid JSON at column 2"),
        (line(), "it asks the same as 'a'"),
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
        (line(group="g", split="test"), "group g is in both 'train' and 'test'"),
        ('{"id": "b", "prompt": "p", "expected": 1, "expected": 2}', "'expected' is given twice"),
        ('{"id": "b", "prompt": "p", "expected": NaN}', "NaN"),
    ],
)
def test_names_the_line_and_the_cause(tmp_path, bad, cause):
    path = tmp_path / "tasks.jsonl"
    path.write_text(f"{line(id='a', group='g', split='train')}\n{bad}\n")
    with pytest.raises(InputError) as caught:
        load_tasks(path)
    assert str(caught.value).startswith(f"{path}:2: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(("content", "cause"), [(b"\n", "no tasks"), (line().encode("cp1252", "replace"), "UTF-8")])
def test_refuses_an_empty_or_misencoded_file(tmp_path, content, cause):
    (tmp_path / "tasks.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_tasks(tmp_path / "tasks.jsonl")
