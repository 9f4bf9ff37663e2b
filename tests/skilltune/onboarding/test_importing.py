"""`tasks --from`: a test of another tool is graded as strictly as at home, or is named."""

import gzip
import json
import re

import pytest

from skilltune.errors import InputError
from skilltune.onboarding.importing import LeftOut, read_suite
from skilltune.onboarding.importing.cases import CannotCarryError
from skilltune.onboarding.importing.conditions import python_regex

HELPER = "import abacus\n\n\ndef half(n):\n    return n / 2\n\n\n"
PROBLEM = {
    "task_id": "Sums/0",
    "prompt": f'{HELPER}def half_total(values):\n    """Half of the total."""\n',
    "canonical_solution": "    return half(abacus.total(values))\n",
    "test": "def check(candidate):\n    assert candidate([1, 3]) == half(4)\n",
    "entry_point": "half_total",
}
IN_PROSE = PROBLEM | {
    "prompt": "Halve the total of a list.",
    "canonical_solution": "def half_total(values):\n    return sum(values) / 2",
    "test": "def check(candidate):\n    assert candidate([1, 3]) == 2\n\ncheck(half_total)",
}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def scores(project, server, code):
    server.script = lambda messages: f"```python\n{code}\n```"
    return {row["task"]: row["score"] for row in project.rollouts(project.json("eval")["run"])}


def holds(task, answer):
    try:
        exec(task.check, {"answer": answer})
    except AssertionError:
        return False
    return True


@pytest.fixture
def suite(tmp_path):
    def suite(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return read_suite(tmp_path / next(iter(files)), "abacus")

    return suite


def test_both_forms_of_a_problem_pass_a_right_function_and_fail_a_wrong_one(project, server):
    project.set_tasks([])
    (project.root / "code.jsonl.gz").write_bytes(gzip.compress(lines(PROBLEM).encode()))
    project.write("prose.json", json.dumps([IN_PROSE], indent=1))
    command = ("tasks", "--from", "code.jsonl.gz", "--from", "prose.json")
    assert project.json(*command)["kept"] == {"import": 2}
    again = project.json(*command)
    assert (again["kept"], again["dropped"], again["left_out"]) == ({}, {"duplicate": 2}, [])
    assert scores(project, server, "def half_total(v): return sum(v) / 2") == {"Sums/0": 1, "Sums/0/prose": 1}
    assert scores(project, server, "def half_total(v): return sum(v)") == {"Sums/0": 0, "Sums/0/prose": 0}


def test_each_problem_that_is_left_out_is_named_and_the_suite_stays_readable(project):
    changes = {
        "wrong": {"canonical_solution": "    return 0\n"},
        "idle": {"test": "def check(candidate):\n    pass\n"},
        "plus": {"plus_input": [[[1]]]},
        "untested": {"test": None},
        "total-1": {},
    }
    rows = (PROBLEM | {"task_id": name, "prompt": f"# {name}\n{PROBLEM['prompt']}"} | c for name, c in changes.items())
    project.write("some.jsonl", lines(*rows))
    before = (project.root / "tasks.jsonl").read_text()
    shown = " ".join(project.cli("tasks", "--from", "some.jsonl").stdout.split())
    assert "wrong: its solution does not pass" in shown
    assert "idle: its check: it asserts nothing" in shown
    assert "plus: it has more tests in 'plus_input'" in shown
    assert "untested: test: should be text" in shown
    assert "total-1: another task has its id" in shown
    assert (project.root / "tasks.jsonl").read_text() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("own.jsonl", '{"id": "a", "prompt": "b", "expected": 1}', "no tests to import"),
        ("empty.yaml", "", "no tests to import"),
        ("cut.jsonl", lines(PROBLEM) + '{"task_id', r"cut.jsonl:2: not valid JSON"),
        ("bad.yaml", "tests:\n  - a: b: c", r"bad.yaml:2: not valid YAML"),
        ("plain.jsonl.gz", "{}", "not a whole gzip file"),
    ],
)
def test_a_file_that_is_no_suite_is_refused(suite, name, content, cause):
    with pytest.raises(InputError, match=cause):
        suite({name: content})


@pytest.mark.parametrize(
    ("assertion", "right", "wrong"),
    [
        ("{type: equals, value: no}", "no", "no."),
        ("{type: equals, value: 3.0}", 3, "3.5"),
        ("{type: equals, value: {a: [1, true]}}", '{"a": [1.0, true]}', '{"a": [1, 1]}'),
        ("{type: not-equals, value: x}", "y", "x"),
        ("{type: contains, value: '{{ city }}'}", "To Paris", "to paris"),
        ("{type: icontains, value: PARIS}", "to paris", "Rome"),
        ("{type: not-contains, value: eval}", "fine", ""),
        ("{type: contains-all, value: [a, 1]}", "1 a", "a"),
        ("{type: icontains-any, value: 'X, \"y,z\"'}", "Y,Z", "y"),
        ("{type: starts-with, value: Yes}", "Yes, so", "So, Yes"),
        (r"{type: regex, value: '^\d+$'}", "12", "12\n"),
        ("{type: is-json}", "null", "NaN"),
        ("{type: python, value: \"context['vars']['city'] in output\"}", "Paris", "Rome"),
        ("{type: python, value: 'len(output) / 4', threshold: 0.5}", "ab", "a"),
        ("{type: python, value: \"n = len(output)\\nreturn {'pass': n > 1, 'score': 1}\"}", "ab", "a"),
        ("{type: assert-set, assert: [{type: contains, value: a}, {type: contains, value: b}]}", "ab", "a"),
        ("{$ref: '#/assertionTemplates/polite'}", "please", "now"),
        ('{type: contains, value: "\'); import os #\\n"}', "'); import os #\n", "x"),
    ],
)
def test_a_promptfoo_assertion_keeps_its_meaning(suite, assertion, right, wrong):
    config = f"""
prompts: ['Go to {{{{city}}}}.']
assertionTemplates: {{polite: {{type: contains, value: please}}}}
tests: [{{vars: {{city: Paris}}, assert: [{assertion}]}}]"""
    [task] = suite({"promptfooconfig.yaml": config})
    assert task.prompt.startswith("Go to Paris.\n")
    assert (holds(task, right), holds(task, wrong), holds(task, None)) == (True, False, False)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ({"assert": [{"type": "javascript", "value": "true"}]}, "of type 'javascript'"),
        ({"assert": [{"type": "is-json", "value": {"type": "object"}}]}, "a schema"),
        ({"assert": [{"type": "contains", "value": "a", "transform": "output.x"}]}, "has 'transform'"),
        ({"assert": [{"type": "llm-rubric", "value": "Kind", "threshold": 0.9}]}, "not a plain criterion"),
        ({"assert": [{"type": "not-llm-rubric", "value": "Rude"}]}, "not a plain criterion"),
        ({"assert": [{"type": "assert-set", "threshold": 0.5, "assert": []}]}, "with a threshold"),
        ({"assert": [{"type": "python", "value": "file://grade.py:main"}]}, "would run or convert grade.py"),
        ({"assert": [{"type": "python", "value": "context['trace']"}]}, "reads 'trace'"),
        ({"assert": [{"type": "regex", "value": r"\p{L}"}]}, "cannot run its JavaScript pattern"),
        ({"vars": {"q": " "}}, "its prompt is empty"),
        ({"threshold": 0.5}, "has 'threshold'"),
        ({"options": {"transform": "output.x"}}, "has 'options.transform'"),
        ({"vars": {"other": 1}}, "'q' is undefined"),
        ({"vars": {"q": "file://../secret.txt"}}, "leads out of the suite's folder"),
        ({"assert": "contains"}, "assert: should be a valid list"),
    ],
)
def test_a_promptfoo_test_is_never_weakened(suite, test, cause):
    default = {"assert": [{"type": "contains", "value": "a"}]}
    tests = [{"description": "Hard", "vars": {"q": "x"}} | test]
    [case] = suite({"config.json": {"prompts": ["{{q}}"], "defaultTest": default, "tests": tests}})
    assert isinstance(case, LeftOut)
    assert case.name == "test 1 (Hard)"
    assert cause in case.cause


def test_promptfoo_files_defaults_and_lists_are_followed(suite):
    config = {
        "prompts": ["file://prompts.txt", "file://make.py:prompt"],
        "defaultTest": {"vars": {"tone": True}, "assert": [{"type": "llm-rubric", "value": "Is about {{q}}"}]},
        "tests": ["file://tests/*.csv", {"vars": {"q": ["a", "file://b.txt"]}}, "https://example.com/sheet"],
    }
    table = 'q,__expected1,__expected2\nsums,"contains-any: x,y",latency(5)\nnotes,note: this,\nnear,similar(0.8):x,\n'
    files = {"prompts.txt": "Ask {{q}} {{tone}}\n---\nTell {{q}}\n", "tests/some.csv": table, "b.txt": "b\n"}
    cases = suite({"config.json": config} | files)
    left_out = [case.name for case in cases if isinstance(case, LeftOut)]
    assert left_out == ["prompt 2", "test 3", "https://example.com/sheet"]
    tasks = {case.prompt.partition("\n")[0]: case for case in cases if not isinstance(case, LeftOut)}
    assert set(tasks) == {form.format(q) for q in ("sums", "notes", "a", "b") for form in ("Ask {} true", "Tell {}")}
    assert tasks["Tell sums"].rubric == ("Is about sums",)
    assert tasks["Tell a"].group == tasks["Ask b true"].group != tasks["Tell sums"].group
    assert (holds(tasks["Tell sums"], "y"), holds(tasks["Tell sums"], "z")) == (True, False)
    assert (holds(tasks["Tell notes"], "note: this"), holds(tasks["Tell notes"], "this")) == (True, False)


@pytest.mark.parametrize(
    ("pattern", "flags", "found", "not_found"),
    [
        (r"^\d$", "", "3", "\u0663"),
        (r"^a$", "m", "b\r\na\r\n", "ba"),
        (r"a.b", "", "a-b", "a\rb"),
        (r"a[^]b", "", "a\nb", "ab"),
        (r"a[\s\S]*b", "", "a\nb", "ba"),
        (r"(?<x>é)\k<x>", "i", "Éé", "é"),
        (r"caf\b", "", "café", "cafe"),
        (r"[\w$.]\s", "", "$\xa0", "é "),
        (r"[\W]", "i", "é", "k"),
        (r"a{,2}", "", "a{,2}", "aa"),
    ],
)
def test_a_javascript_pattern_matches_the_same_in_python(pattern, flags, found, not_found):
    assert re.search(python_regex(pattern, flags), found)
    assert not re.search(python_regex(pattern, flags), not_found)


@pytest.mark.parametrize(("pattern", "flags"), [("(?i)a", ""), (r"\Aa", ""), ("a++", ""), ("a", "y"), ("(", "")])
def test_a_pattern_that_would_match_otherwise_is_refused(pattern, flags):
    with pytest.raises(CannotCarryError):
        python_regex(pattern, flags)


def grader(body="", **keys):
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items()) + f"---\n{body}\n"


LOADS = grader(type="tool_used", tool="Skill", input_match='"skill"\\s*:\\s*"(?:[\\w-]+:)?abacus"')


def test_a_plugins_case_is_graded_on_its_reply_and_on_the_files_that_the_agent_made(project, server):
    project.set_tasks([])
    case = "schema_version: '1.1'\nname: save\ncontext: {scaffold_script: make.sh, add_dirs: [data]}"
    files = {
        "case.yaml": case,
        "prompt.md": "---\nmax_turns: 5\n---\nSave the total.",
        "make.sh": "echo 2 > old.md",
        "data/first.txt": "1",
        "graders/loads.md": LOADS,
        "graders/made.md": grader(type="file_exists", path="**/*.md"),
        "graders/right.md": grader(type="regex", pattern="^3$", target={"source": "file", "path": "out.txt"}),
        "graders/said.md": grader(type="regex", pattern="saved", flags="i", match="count:1"),
    }
    for name, text in files.items():
        project.write(f"plugin/evals/save/{name}", text)
    assert project.json("tasks", "--from", "plugin")["kept"] == {"import": 1}
    saves = "open('out.txt', 'w').write(str(sum(int(open(f).read()) for f in ('old.md', 'data/first.txt'))))\n"
    makes = "open('new.md', 'w').close()\n"
    assert scores(project, server, f"{saves}{makes}submit('Saved.')") == {"save": 1}
    assert scores(project, server, f"{saves}submit('Saved.')") == {"save": 0}
    assert scores(project, server, f"{saves}{makes}submit('Saved, saved.')") == {"save": 0}


def test_a_plugins_judged_case_and_its_request_are_carried(suite):
    [judged] = suite({"a/prompt.md": "Explain.", "a/graders/kind.md": grader("PASS if kind.", type="llm", weight=1)})
    assert (judged.id, judged.rubric, judged.is_in_words) == ("a", ("PASS if kind.",), True)
    [request] = suite({"b/prompt.md": "Add up.", "b/graders/loads.md": LOADS})
    never = "{name: n, type: tool_used, tool: Skill, min: 0, max: 0}"
    [off_topic] = suite({"c/case.yaml": f"execution: {{prompt: Sing.}}\ngraders: [{never}]"})
    assert (request.should_trigger, off_topic.should_trigger) == (True, False)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"graders/g.md": grader(type="tool_used", tool="Bash")}, "'g' is 'tool_used'"),
        ({"graders/g.md": grader(type="tool_used", tool="Skill", arm="both", min=0, max=0)}, "'g' is 'tool_used'"),
        ({"graders/g.md": grader(type="regex", pattern="a", target="trace")}, "'regex' on trace"),
        ({"graders/g.md": grader("Good", type="llm", focus={"source": "file", "path": "a"})}, "'llm' on a file"),
        ({"graders/g.md": grader(type="regex", pattern="a", negate=True)}, "unknown key 'negate'"),
        ({"case.yaml": "context: {history_file: old.jsonl}"}, "has 'history_file'"),
        ({"case.yaml": "context: {add_dirs: [.]}"}, "would give the agent this suite"),
        ({"case.yaml": "context: {scaffold_script: s.sh}", "s.sh": 'cp "$(dirname "$0")/a" .'}, "files beside it"),
    ],
)
def test_a_plugins_case_is_never_weakened(suite, files, cause):
    [case] = suite({"prompt.md": "Do it.", "graders/fine.md": grader(type="regex", pattern="a")} | files)
    assert isinstance(case, LeftOut)
    assert cause in case.cause
