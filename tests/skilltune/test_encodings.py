"""Every kind of user file gives the same text, however it was saved."""

# ruff: noqa: RUF001
import json
import zlib

import pytest

from skilltune.errors import InputError
from skilltune.onboarding.readmes import code_blocks
from skilltune.privacy import find_in_file
from skilltune.sdk import Sdk
from skilltune.skill import read_start
from skilltune.tasks import load_tasks
from skilltune.user_files import decode
from skilltune.workspace import open_workspace

TURKISH = "Şu dosyadaki satırları sayın ve en büyük değeri döndürün."
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
SAVED = [
    *((encoding, TURKISH) for encoding in UNICODE),
    ("utf-8", "Done 🎉"),
    ("utf-8", "Parse <meta charset=iso-8859-1> in the café page."),
    ("cp1252", "Find the café by name."),
    ("cp1252", "Count the user’s rows."),
    ("cp1252", "It costs 5 € each."),
    ("cp1254", TURKISH),
    ("cp1250", "Znajdź wszystkie książki i zwróć największą wartość."),
    ("cp1251", "Найдите все записи и верните их количество."),
    ("cp1253", "Βρείτε όλες τις εγγραφές και επιστρέψτε το πλήθος τους."),
    ("shift_jis", "すべての行を数えて、最大の値を返してください。"),
    ("gbk", "统计所有的行并返回最大的值。"),
]
SUITES = {
    "jsonl": lambda prompt: json.dumps({"id": "a", "prompt": prompt, "expected": 3}, ensure_ascii=False),
    "csv": lambda prompt: f"id,prompt,expected\r\na,{prompt},3\r\n",
    "yaml": lambda prompt: f"- id: a\n  prompt: {prompt}\n  expected: 3\n",
}


@pytest.mark.parametrize(("encoding", "words"), SAVED)
def test_tasks_a_config_a_skill_and_a_readme_are_read_rightly(tmp_path, encoding, words):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    for suffix, suite in SUITES.items():
        [task] = load_tasks(save(f"tasks.{suffix}", suite(words))).values()
        assert task.prompt == words
    save("skilltune.toml", f'[skill]\npath = "."\n[evals]\ntasks = "{words}"\n')
    assert open_workspace(tmp_path).config.evals.tasks == words
    [block] = code_blocks(save("README.md", f"# Abacus\r\n```python\r\nprint('{words}')\r\n```\r\n"))
    assert words in str(block)
    skill = save("SKILL.md", f"---\r\nname: a\r\ndescription: Adds.\r\n---\r\n{words}\r\n")
    start = read_start(tmp_path, ".", Sdk(), 2000)
    assert words in start.candidate.skill
    assert start.original("SKILL.md") == skill.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "utf-8"])
def test_the_mark_and_the_byte_order_are_kept_for_writing_back(encoding):
    assert decode("\ufeffa\r\n".encode(encoding), "file") == ("\ufeffa\r\n", encoding)


@pytest.mark.parametrize("text", ["", "plain", '<meta charset="shift_jis">', "a\n" * 200_000 + "🎉"], ids=len)
def test_what_is_utf8_is_written_back_as_that(text):
    assert decode(text.encode(), "file") == (text, "utf-8")


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0", b"PK\3\4\0\0", zlib.compress(bytes(range(256))), b"one line\0" + b"." * 40]
)
def test_a_binary_file_is_refused(data):
    with pytest.raises(InputError, match=r"^file(:\d+)?: not text"):
        decode(data, "file")


def test_personal_data_is_found_in_utf16_too():
    text = "Notes\nWrite to maria.keller@gmail.com\n"
    assert [finding.line_number for finding in find_in_file(text.encode("utf-16"))] == [2]
    assert not find_in_file(text.replace(".com", ".com # skilltune:allow").encode("utf-16"))


def test_python_source_is_read_as_it_declares():
    source = "# coding: mac-roman\nname = 'café'\n"
    assert decode(source.encode("mac-roman"), "a.py") == (source, "mac-roman")
