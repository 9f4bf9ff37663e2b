import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import skilltune

MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text()

# These may grow, and nothing in them may change or go.
SURFACE = {
    "Brief": "skill docstrings failures tried tokens_left",
    "Comparison": "tasks before after low high p_value effort effort_against_no_skill",
    "Edit": "reason skill docstrings",
    "Evaluation": "run score scores problems against json effort",
    "Failure": "task prompt code error solution loaded should_trigger passed",
    "InfrastructureError": "",
    "InputError": "",
    "Output": "text error answer",
    "Result": "run outcome branch resumable skill gate test json claim baseline",
    "Session": "prompt skill run(code) ask(messages)",
    "Shift": "before after low high",
    "SkilltuneError": "",
    "Task": "id prompt expected rubric",
    "Workspace": "root evaluate(split,ref,against,with_skill,agent,scorer) "
    "run(seed,explore,from_run,agent,proposer,scorer) resume(run,agent,proposer,scorer) render(out) result(run)",
}


def members(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return [
        f"{name}({','.join(list(inspect.signature(member).parameters)[1:])})" if callable(member) else name
        for name, member in vars(kind).items()
        if not name.startswith("_") and not issubclass(kind, Exception)
    ]


def test_the_public_names_are_these_and_all_are_in_the_manual():
    assert {name: " ".join(members(getattr(skilltune, name))) for name in dir(skilltune)} == SURFACE
    in_code = " ".join(re.findall(r"`([^`\n]+)`", MANUAL))
    assert {word for word in re.findall(r"\w+", str(SURFACE)) if not re.search(rf"\b{word}\b", in_code)} == set()


def test_importing_it_loads_no_library():
    code = (
        "import sys; had = set(sys.modules); from skilltune import *; print([m for m in sys.modules if m not in had])"
    )
    loaded = ast.literal_eval(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout)
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"skilltune"}


def test_the_manuals_examples_run(project, monkeypatch, capfd):
    project.configure(budget={"proposals": 2})
    monkeypatch.chdir(project.root)
    names, printed = {}, []
    for example in re.findall(r"(?ms)^```python\n(.*?)^```$", MANUAL):
        if "proposer=" in example:
            project.configure(proposer={"use": None})
        exec(example, names)
        printed.append(capfd.readouterr())
    assert [each.err for each in printed] == [""] * 5
    first, agent, proposer, scorer, error = (each.out for each in printed)
    assert re.fullmatch(r"0% \{'total-1': .AttributeError.*\}\nskilltune/\S+ 0.0 1.0\n", first)
    assert agent.startswith("Comparison(tasks=8, before=0.0, after=1.0, ")
    assert proposer in ("win ['Name total', 'Name spread']\n", "win ['Name spread', 'Name total']\n")
    assert set(ast.literal_eval(scorer).values()) == {1}
    assert re.fullmatch(r"the scorer broken raised KeyError on the task .*KeyError\('tolerance'\)\n", error)
