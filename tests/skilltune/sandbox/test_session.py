import subprocess
import sys
import venv

import pytest

from skilltune.errors import InputError
from tests.skilltune.support.pythons import python_or_skip

FORGE = """
import os
for descriptor in range(3, 20):
    try:
        os.write(descriptor, {!r})
    except OSError:
        pass
"""


def test_names_and_files_last_across_calls(start):
    session = start(files={"data/text": "é", "raw": b"\xff"})
    session.setup("base = 1")
    session.run("def more(): return base + 1\nopen('note', 'w').write('kept')")
    result = session.run("more(), open('note').read(), open('data/text').read(), open('raw', 'rb').read()")
    assert result.output == "(2, 'kept', 'é', b'\\xff')\n"


@pytest.mark.parametrize("name", ["/absolute", "../above", ""])
def test_files_must_lie_in_scratch(start, name):
    with pytest.raises(InputError, match="relative path"):
        start(files={name: ""})


def test_output_of_all_processes_comes_in_order(session):
    code = "import os, sys; print('a'); print('b', file=sys.stderr); os.system('echo c; echo d >&2'); 'e'"
    assert session.run(code).output == "a\nb\nc\nd\n'e'\n"


def test_top_level_await_keeps_one_loop(session):
    session.run("import asyncio\nawait asyncio.sleep(0)\ntask = asyncio.ensure_future(asyncio.sleep(0.01, 7))")
    assert session.run("await task").answer == 7
    assert session.run("asyncio.run(asyncio.to_thread(len, 'ab'))").answer == 2


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    submit(1)\nexcept Exception:\n    pass\nprint('after')",
        "import asyncio\nasync def finish(): submit(1)\nawait asyncio.gather(finish())\nprint('after')",
        "try:\n    submit(1)\nexcept:\n    submit(2)",
    ],
)
def test_submit_stops_the_code(session, code):
    result = session.run(code)
    assert (result.submitted, result.answer, result.error, result.output) == (True, 1, None, "")
    later = session.run("import asyncio; await asyncio.sleep(0); 5")
    assert (later.submitted, later.answer, later.output) == (False, 1, "5\n")


def test_exits_and_ordinary_errors_end_only_that_run(session):
    for code in ("exit()", "import sys; sys.exit(1); print('after')", "", "import os; pid = os.fork()"):
        result = session.run(code)
        assert (result.error, result.output, result.alive) == (None, "", True)
    for code, kind in {"input()": "EOFError", "1 +": "SyntaxError", "def f(): f()\nf()": "RecursionError"}.items():
        result = session.run(code)
        assert (result.error.kind, result.alive) == (kind, True)


def test_a_traceback_has_the_codes_lines_and_the_last_frame(start, write, tmp_path):
    write("sdk/kit.py", "import os\ndef outer(): inner()\ndef inner(): raise KeyError(os.path.abspath('x'))")
    session = start(import_paths=[tmp_path / "sdk"])
    session.run("import kit\ndef mine():\n    kit.outer()")
    error = session.run("import asyncio; await asyncio.sleep(0)\nmine()").error
    assert (error.kind, error.message) == ("KeyError", "'x'")
    assert error.traceback.splitlines() == [
        '  File "<turn 2>", line 2, in <module>',
        "    mine()",
        '  File "<turn 1>", line 3, in mine',
        "    kit.outer()",
        '  File "kit.py", line 3, in inner',
        "    def inner(): raise KeyError(os.path.abspath('x'))",
        "KeyError: 'x'",
    ]


def test_a_check_sees_the_live_answer_and_the_names(session):
    assert session.check("assert answer is None").error is None
    session.run("pair = (1, {2}); answer = 'a name'; submit(pair)")
    assert session.check("assert answer is pair").error is None
    error = session.check("assert answer == 3, 'wrong'").error
    assert (error.kind, error.message) == ("AssertionError", "wrong")


@pytest.mark.parametrize("escape", ["sys.exit(0)", "os._exit(0)", "submit(1)"])
def test_a_check_that_is_cut_short_fails(session, escape):
    session.run(f"import os, sys\ndef solve(): {escape}")
    assert session.check("assert solve() == 1").error


def test_a_check_runs_despite_replaced_builtins_and_optimisation(start):
    session = start(env={"PYTHONOPTIMIZE": "1"})
    session.run("import builtins; builtins.eval = builtins.exec = lambda *_: None")
    assert session.check("assert False").error.kind == "AssertionError"


@pytest.mark.parametrize("line", [b"{}\n", b"0" * 32 + b'{"error": null}\n', b"\xff\n"])
def test_forged_replies_do_not_pass_a_check(session, line):
    session.setup(f"def solve(): exec({FORGE.format(line)!r})")
    result = session.check("solve(); assert False")
    assert (result.error.kind, result.alive) == ("Crash", False)


def test_another_environment_is_used_and_import_paths_beat_it(start, write, tmp_path):
    venv.create(tmp_path / "real", symlinks=True)
    (tmp_path / "env").symlink_to("real")
    packages = next(tmp_path.glob("real/lib/*/site-packages")).relative_to(tmp_path)
    for name in ("kit", "dependency", "private"):
        write(packages / name / "__init__.py", "origin = 'installed'")
    write("candidate/kit/__init__.py", "origin = 'candidate'")
    session = start(
        python=tmp_path / "env/bin/python",
        import_paths=[tmp_path / "candidate"],
        hide=[tmp_path / packages / "private"],
    )
    code = "import kit, dependency; print(kit.origin, dependency.origin)"
    child = f"import subprocess; _ = subprocess.run(['python', '-c', {code!r}])"
    assert session.run(code).output == session.run(child).output == "candidate installed\n"
    assert session.run("from private import origin").error


def test_the_worker_runs_on_the_oldest_supported_python(start):
    session = start(python=python_or_skip("python3.9"), watch=["json.dumps"])
    code = "import asyncio, json, pathlib; await asyncio.sleep(0); {json.dumps(pathlib.Path().exists())}"
    result = session.run(code)
    assert (result.error, result.answer, result.called) == (None, ["true"], {"json.dumps"})
    assert session.check("assert not answer").error.kind == "AssertionError"


def test_a_bad_interpreter_is_bad_input(start, write, tmp_path):
    impostor = write("impostor", "#!/bin/sh\necho hello")
    impostor.chmod(0o700)
    for python in (tmp_path / "absent", write("not_executable"), impostor):
        with pytest.raises(InputError, match=python.name):
            start(python=python)


def test_pytest_runs_below_a_project_that_it_cannot_read(start, write, tmp_path):
    write("project/pyproject.toml", "[tool.pytest.ini_options]")
    write("project/tests/conftest.py", "")
    tests = write(
        "project/tests/kit/test_kit.py",
        "def test_good(tmp_path): (tmp_path / 'x').touch()\ndef test_bad(): assert 1 == 2",
    ).parent
    code = f"import pytest; int(pytest.main(['-q', {str(tests)!r}]))"
    result = start(read=[tests], env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).run(code)
    assert "1 failed, 1 passed" in result.output
    assert result.answer == pytest.ExitCode.TESTS_FAILED


def test_common_libraries_work(session):
    code = """
import mimetypes, pathlib, pickle, shutil, sqlite3, tantivy, tempfile
builder = tantivy.SchemaBuilder()
builder.add_text_field("body")
index = tantivy.Index(builder.build())
writer = index.writer()
writer.add_document(tantivy.Document(body="hello world"))
writer.commit()
index.reload()
folder = pathlib.Path(tempfile.mkdtemp())
(folder / "empty").touch()
with sqlite3.connect(folder / "db") as database:
    database.execute("create table t as select 5")
shutil.copytree(folder, "copy")
shutil.rmtree(folder)
class Mine: pass
[
    index.searcher().search(index.parse_query("hello", ["body"])).count,
    sqlite3.connect("copy/db").execute("select * from t").fetchall(),
    pathlib.Path("copy/empty").exists(),
    mimetypes.guess_type("a.json")[0],
    type(pickle.loads(pickle.dumps(Mine()))) is Mine,
]
"""
    result = session.run(code)
    assert (result.error, result.answer) == (None, [1, [[5]], True, "application/json", True])


def test_the_package_imports_and_refuses_to_run_on_other_systems():
    program = "import sys; from skilltune.sandbox import *; sys.platform = 'freebsd14'; choose_sandbox()"
    assert "needs Linux" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
