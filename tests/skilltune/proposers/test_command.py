import json
import multiprocessing
import os
import select
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import UnusableEditError
from skilltune.proposers.command import CommandProposer
from skilltune.proposers.edited_files import skill_changes
from skilltune.sdk import Sdk
from skilltune.skill import Edit, Start
from skilltune.workspace import Scope, Workspace

SKILL, SDK = "skills/abacus/SKILL.md.j2", "src/abacus/__init__.py"


@pytest.fixture
def propose(environment, make_brief):
    def run(script, seconds=30):
        command = ["sh", "-c", script]
        proposer = CommandProposer(
            environment.start, lambda: command, originals=environment.root, scope=Scope(), seconds=lambda: seconds
        )
        return proposer.propose(make_brief())

    return run


def test_the_command_gets_the_skill_the_sdk_and_a_brief(propose, start, tmp_path):
    edit = propose(
        f"find . -type f | sort > {tmp_path}/files; cp $SKILLTUNE_BRIEF {tmp_path}/brief; touch notes.txt\n"
        f"printf '\\nNew {{{{ 7 * 7 }}}}\\n' >> {SKILL}; echo thinking; echo Because"
    )
    assert (tmp_path / "files").read_text().split() == [f"./{SKILL}", f"./{SDK}"]
    failure = json.loads((tmp_path / "brief").read_text())["failures"][0]
    assert {
        "task": "total-1",
        "prompt": "Add up [1, 8].",
        "code": "abacus.compute(x)",
        "error": "NameError: x",
    }.items() <= failure.items()
    assert edit.reason == "Because"
    assert start.build([edit]).skill == start.candidate.skill + "\nNew {{ 7 * 7 }}\n"


def test_the_command_may_name_a_signature_change(propose, start):
    change = json.dumps([{"kind": "point_to", "symbol": "abacus.spread", "guess": "abacus.width"}])
    edit = propose(f"echo '{change}' > $SKILLTUNE_CHANGES")
    assert b"def __getattr__" in start.build([edit]).sdk_files[SDK]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("""echo '[{"kind": "alias", "symbol": "abacus.spread"}]' > $SKILLTUNE_CHANGES""", "name.*required"),
        ("true", "changed no block"),
        ("echo broken >&2; exit 3", "exited with 3: broken"),
        (f"sed -i 's/sum(values)/0/' {SDK}", "more than the docstrings"),
        (f"echo 'def (' >> {SDK}", "breaks the SDK"),
        (f"rm {SDK}", "removes"),
        ("mkdir skills/abacus/scripts; cd skills/abacus/scripts; touch a.py~ .a.swp a.py.orig", "changed no block"),
        (r"mkdir skills/abacus/scripts; printf '\377' > skills/abacus/scripts/a.py", "not UTF-8 text"),
        (f"sed -i 's/name: abacus/name: other/' {SKILL}", "frontmatter"),
    ],
)
def test_what_cannot_be_tuned_is_rejected(propose, script, cause):
    with pytest.raises(UnusableEditError, match=cause):
        propose(script)


def test_a_command_that_hangs_is_ended(propose):
    with pytest.raises(UnusableEditError, match="did not finish"):
        propose("sleep 600", seconds=0.2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_command_and_its_children_end_when_skilltune_is_killed(environment, make_brief, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    os.mkfifo(fifo := tmp_path / "fifo")
    command = environment.sandbox.hiding([], ["sh", "-c", f"exec > {fifo}; sleep 60 & head -c 8; wait"])
    proposer = CommandProposer(
        environment.start, lambda: command, originals=environment.root, scope=Scope(), seconds=lambda: 60
    )
    host = multiprocessing.get_context("fork").Process(target=proposer.propose, args=[make_brief()])
    host.start()
    with fifo.open("rb", buffering=0) as held_by_them:
        assert held_by_them.read(8) == b"A coding"
        host.kill()
        host.join()
        assert select.select([held_by_them], [], [], 20)[0]


BLOCKS = st.lists(st.sampled_from(["# A", "One.", "Two.", "Three.", "{{ api }}"]), min_size=1, max_size=6)


@given(BLOCKS, BLOCKS)
def test_the_changes_rebuild_the_edited_skill(before, after):
    before.append("{{ api }}")
    start = Start(skill_file="SKILL.md.j2", source="\n\n".join(before) + "\n", sdk=Sdk(), max_tokens=2000)
    edited = "\n\n".join(after) + "\n"
    changes = tuple(skill_changes(start.candidate, edited))
    assert start.build([Edit(changes=changes, proposer="test", reason="test")] if changes else []).source == edited


def test_the_command_gets_nothing_that_stays_behind_when_the_skill_travels(project, make_brief):
    for name in ("references/a.md", ".env", "evals/evals.json"):
        project.write(f"skills/abacus/{name}", "x")
    with closing(CandidateEnvironment(Workspace(project.root))) as environment:
        assert project.root / "skills/abacus/evals" in environment.private_paths
        command = ["sh", "-c", "echo $(find . -type f | sort) >&2; exit 1"]
        proposer = CommandProposer(
            environment.start, lambda: command, originals=environment.root, scope=Scope(), seconds=lambda: 20
        )
        with pytest.raises(UnusableEditError) as told:
            proposer.propose(make_brief())
    assert [path.rpartition("/")[2] for path in str(told.value).split(": ")[1].split()] in (
        ["SKILL.md.j2", "a.md", "__init__.py"],
        ["a.md", "SKILL.md.j2", "__init__.py"],
    )
