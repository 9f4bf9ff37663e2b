def test_the_answer_is_the_last_object_that_the_code_showed(start, write, tmp_path):
    write("noisy.py", "def work(): print('progress')")
    session = start(import_paths=[tmp_path])
    assert not session.setup("print(1); 2").answered
    assert not session.run("import noisy, sys; noisy.work(); print(3, file=sys.stderr); print()").answered
    for code, answer in [
        ("print('total:', (4, 5))", [4, 5]),
        ("unrelated = 6", [4, 5]),
        ("print(7); 8", 8),
        ("print(9); noisy.work()", 9),
        ("from pprint import pprint; pprint({'a': 1}, width=9)", {"a": 1}),
        ("print(None)", None),
    ]:
        result = session.run(code)
        assert (result.answered, result.answer, result.submitted) == (True, answer, False), code
    assert session.check("print(11); 12").answer is None


def test_a_crash_withdraws_the_answer_until_another_is_given(session):
    for crash in ("print(2); 1 / 0", "1 / 0", "1 +", "print(2); exit(1)", "submit(1 / n for n in [0])"):
        assert session.run("print(1)").answered
        assert session.run(crash).error
        later = session.run("mended = True")
        assert (later.answered, later.printed) == (False, ()), crash
        assert session.check("assert answer is None").error is None


def test_what_is_written_to_the_stream_is_an_answer_in_text(session):
    session.setup("import json, sys")
    for code, answer in [
        ("sys.stdout.write('a\\n')", "a"),
        ("print('Rows:')\njson.dump([1], sys.stdout, indent=1)\nprint()", "[\n 1\n]"),
        ("sys.stdout.write('b')\nsys.stdout.write('c')", "bc"),
        ("print(1, 7, sep='')", "17"),
        ("sys.stdout.write('Total: ')\nprint(8)", 8),
        ("help(len)", 8),
        ("print('Working...', end='')\nprint(9)", 9),
        ("print(1, 5, sep='.')", "1.5"),
    ]:
        assert session.run(code).answer == answer, code
    assert session.run("sys.stdout.write('7')").output == "7"


def test_only_the_end_of_a_long_output_is_kept(start):
    result = start(memory_mb=100).run("for n in range(150): print(str(n) * 500_000)\nprint(7)")
    assert (result.error, result.answer) == (None, 7)


def test_objects_become_plain_data(session):
    session.setup("""
import collections, dataclasses, datetime, decimal, enum, pathlib, types, numpy, pydantic
class Colour(enum.Enum): RED = "red"
@dataclasses.dataclass
class Point: x: tuple
class Model(pydantic.BaseModel): day: datetime.date
class Opaque:
    def __repr__(self): return "opaque"
class Broken:
    def __repr__(self): raise ValueError
cycle = [1]; cycle.append(cycle)
""")
    expected = {
        "{10, 9}, frozenset({1, 'a'})": [[9, 10], ["a", 1]],
        "{'b': 1, 'a': 2}.keys(), {'a': 1}.items(), range(2), map(str, [1])": [["b", "a"], [["a", 1]], [0, 1], ["1"]],
        "datetime.datetime(2020, 1, 2, 3), Model(day='2020-01-02')": ["2020-01-02T03:00:00", {"day": "2020-01-02"}],
        "Point((1,)), types.MappingProxyType({'a': 1})": [{"x": [1]}, {"a": 1}],
        "numpy.eye(2, dtype=int), numpy.float32(0.5), numpy.bool_(True)": [[[1, 0], [0, 1]], 0.5, True],
        "decimal.Decimal('1.5'), pathlib.Path('a/b'), Colour.RED": [1.5, "a/b", "red"],
        "{1: 0, (2, 3): 0, Colour.RED: 0}": {"1": 0, "(2, 3)": 0, "red": 0},
        "float('nan'), -numpy.inf, 2 ** 70, '\\ud800'": ["NaN", "-Infinity", 2**70, "?"],
        "cycle, Opaque()": [[1, "..."], "opaque"],
        "list(range(400_000))": "<list too large for an answer>",
    }
    assert {code: session.run(code).answer for code in expected} == expected
    assert session.run("submit([Broken()])").answer == ["<Broken>"]


def test_a_shown_generator_is_read_without_being_used_up(session):
    assert session.run("rows = (n for n in range(3)); rows").answer == [0, 1, 2]
    assert session.check("assert list(answer) == [0, 1, 2]").error is None
    assert session.run("sum(rows)").answer == 3


def test_a_generator_that_fails_or_never_ends_does_not_end_the_session(session):
    assert session.run("(1 / n for n in [0])").error.kind == "ZeroDivisionError"
    assert "too large" in session.run("import itertools; submit(itertools.repeat('text'))").answer
