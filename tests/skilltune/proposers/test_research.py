"""A scripted model researches in the real sandbox."""

import json
from contextlib import closing

import pytest

from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InfrastructureError, UnusableEditError
from skilltune.models import ContextOverflowError, Message
from skilltune.models.handoff import WorkerGoneError
from skilltune.proposers.base import Brief, Case, ProposerSetup
from skilltune.proposers.registry import build_proposers
from skilltune.rollout import RolloutRunner
from skilltune.skill import AddBlock, Edit, find_removal
from skilltune.store import Effort, Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task
from skilltune.workspace import Workspace
from tests.skilltune.support.private import EMAIL
from tests.skilltune.support.project import SKILL, make_tasks
from tests.skilltune.support.scripted import ScriptedModel, fenced

SOURCE = "project/skills/abacus/SKILL.md.j2"
HEAD = SKILL[: SKILL.index("# abacus")]
SECRET = Task(id="sealed-77", prompt="Which zebra crosses the wide river at dawn?", expected="zq-4471-x", split="test")


def appending(text, then="deliver('Add a tip')"):
    return fenced(f"with open({SOURCE!r}, 'a') as file:\n    file.write({chr(10) + text + chr(10)!r})\n{then}")


def rewriting(body, then="deliver('Recipes', rewrite=True)"):
    return fenced(f"from pathlib import Path\nPath({SOURCE!r}).write_text(r'''{HEAD}{body}\n''')\n{then}")


def judged(edit, outcome="survived", detail="it helped"):
    stored = ProposalResult(trial=0, proposer="reflect", edit=edit, outcome=outcome, detail=detail).model_dump_json()
    return ProposalResult.model_validate_json(stored)


class Lab:
    def __init__(self, project):
        self.project = project
        self.tasks = [*(Task(**task) for task in make_tasks(2, 1, 1)), SECRET]
        self.tasks[0] = self.tasks[0].model_copy(update={"setup": "given = [1, 8]"})
        project.set_tasks(task.model_dump(exclude_defaults=True) for task in self.tasks)
        project.configure(proposer={"use": "reflect", "model": "openai/scripted"})

    def propose(self, *replies, earlier=(), edits=()):
        """With a new proposer each time, as after a resume."""
        self.model = ScriptedModel(*replies, "Done.")
        with closing(CandidateEnvironment(Workspace(self.project.root))) as environment:
            self.start = environment.start
            training = [task for task in self.tasks if task.split == "train"]
            checker = EditChecker(RolloutRunner(environment, None), self.tasks)
            setup = ProposerSetup(environment, checker, training, lambda: self.model, lambda: 10_000)
            (proposer,) = build_proposers(setup)
            turns = [("system", "Rules"), ("user", "Add up."), ("assistant", "help(abacus)"), ("user", "x" * 3000)]
            rollout = Rollout(
                task=training[0].id,
                candidate=self.start.candidate.id,
                phase="measure",
                status="passed",
                score=1,
                transcript=[Message(role=role, content=text) for role, text in turns],
                effort=Effort(turns=4, tokens=5200),
            )
            cases, candidate = (Case(task=training[0], rollout=rollout),), self.start.build(edits)
            return proposer.propose(
                Brief(candidate=candidate, failures=(), successes=cases, untried=(), earlier=earlier)
            )

    @property
    def told(self):
        """The opening, and then the answer to each reply."""
        return [message.content for message in self.model.conversations[-1] if message.role == "user"]


@pytest.fixture
def lab(project):
    return Lab(project)


def test_it_reads_tries_and_rewrites_the_skill_with_a_script(lab):
    lab.project.write("README.md", "Abacus counts beads.")
    lab.project.write("docs/guide.md", "A guide to sums.")
    script = "import abacus\n\n\ndef add(values):\n    return abacus.total(values)\n"
    body = "# abacus\n\n```python\nfrom scripts.sums import add\nprint(add([40, 2]))\n```"
    names = ["transcripts/01.md", "documents/README.md", "documents/docs/guide.md", "project/src/abacus/__init__.py"]

    edit = lab.propose(
        fenced(f"for name in {names}:\n    print(open(name).read())"),
        fenced(
            "import os\nos.mkdir('project/skills/abacus/scripts')\n"
            f"open('project/skills/abacus/scripts/sums.py', 'w').write({script!r})\n"
            "for t in ('total-1', 'total-2'):\n    try_task(t, 'from scripts.sums import add\\nprint(add(given))')"
        ),
        rewriting(
            body, "print(trials[0])\nPath('notes.md').write_text('Wrapped total.')\ndeliver('Recipe', rewrite=True)"
        ),
    )

    opening, read, tried, delivered = lab.told
    for shown in ("Adds up.", "total-1, with the present skill: passed, score 1; 4 turns, 5,200 tokens"):
        assert shown in opening
    for shown in ("x" * 3000, "counts beads", "A guide to sums", "return sum(values)"):
        assert shown in read
    assert "try_task('total-1'): passed" in tried
    assert "try_task('total-2'): failed, score 0. NameError" in tried
    assert "'answer': 9" in delivered
    assert "ran, and printed '42\\n'" in delivered
    candidate = lab.start.build([edit])
    assert (edit.is_rewrite, edit.reason, edit.notes) == (True, "Recipe", "Wrapped total.")
    assert (candidate.body, candidate.files["skills/abacus/scripts/sums.py"]) == (body, script.encode())
    assert not find_removal(lab.start, lab.start.candidate, edit)


def test_it_is_given_the_lessons_from_real_use_less_held_out_tasks_and_private_data(lab):
    lessons = ["- Agents guess `mean`.", f"- One was asked: {SECRET.prompt}", f"- Reported by {EMAIL}."]
    lab.project.write("tasks.lessons.md", "\n\n".join(lessons))
    with pytest.raises(UnusableEditError):
        lab.propose(fenced("print(open('lessons.md').read())"))
    for told in lab.told[:2]:
        assert "Agents guess `mean`." in told
        assert "Reported by" in told
        assert "zebra" not in told
        assert EMAIL not in told


def test_a_try_names_the_rows_that_are_wrong(lab):
    rows = [["a", {"$any": ["1.0", "v1.0"]}], ["b", {"$any": ["2.0", "v2.0"]}]]
    lab.tasks.append(Task(id="rows", prompt="List them.", expected=rows, match="f1", split="train"))
    code = "import json\nprint(json.load(open('tasks.json'))['rows']['expected'])"
    with pytest.raises(UnusableEditError):
        lab.propose(fenced(f"{code}\ntry_task('rows', \"submit([['a', 'v1.0'], ['c', '3']])\")"))
    assert "[['a', '1.0'], ['b', '2.0']]" in lab.told[1]
    assert '1 missing: [["b", "2.0"]]\n1 not expected: [["c", "3"]]' in lab.told[1]


def test_it_never_reaches_held_out_tasks(lab):
    root = lab.project.root
    lab.project.configure(sandbox={"read": ["."]})
    lab.project.write("runs/old/notes.txt", SECRET.prompt)
    search = (
        "import pathlib\nfor top in ('.', ROOT):\n    for file in pathlib.Path(top).rglob('*'):\n        try:\n"
        "            print(file, [l for l in file.read_text().split('\\n') if re.search(WANTED, l)])\n"
        "        except (OSError, ValueError):\n            pass"
    )
    probe = f"import re\nROOT, WANTED = {str(root)!r}, 'zebra|zq-|sealed-|(total|spread)-[234]'\n{search}"
    with pytest.raises(UnusableEditError, match="delivered no edit"):
        lab.propose(
            fenced(f"{probe}\ntry_task('total-2', {probe!r})\ntry_task('total-3', '')"), fenced("print(trials)")
        )

    everything = "\n".join(lab.told).replace("try_task('total-3'): tasks.json has no such task to try.", "", 1)
    assert lab.told[1].count("tasks.json") == 2
    assert '"total-2": {' in lab.told[1], "the search finds a training task"
    for told in lab.told[1:3]:
        assert f"{root}/skilltune.toml" in told, "and reads the workspace"
    for hidden in ("zebra", "zq-", "sealed-", "total-3", "total-4", "spread-3", "spread-4"):
        assert hidden not in everything


def test_documents_come_without_held_out_tasks_tests_and_private_things(lab):
    paragraphs = ["Kept.", SECRET.prompt, "It gives zq-4471-x.", "See sealed-77.", f"By {EMAIL}.", "Kept too."]
    lab.project.write("CHANGELOG.md", "\n\n".join(paragraphs))
    lab.project.write(".gitignore", "docs/draft.md")
    for name in ("docs/draft.md", "docs/.notes.md", "docs/tests/cases.txt", "docs/test_it.py"):
        lab.project.write(name, "Withheld.")
    with pytest.raises(UnusableEditError):
        lab.propose(fenced("import pathlib\nprint([f.read_text() for f in pathlib.Path('documents').rglob('*.*')])"))
    assert lab.told[1].count("Kept") == 2
    for hidden in ("zebra", "zq-", "sealed-", EMAIL, "Withheld"):
        assert hidden not in lab.told[1]


def test_what_is_refused_goes_back_to_it_to_be_mended(lab):
    lab.project.write("skills/abacus/SKILL.md.j2", f"{SKILL}\nNever divide by zero.\n")
    faults = {
        "": "stay word for word: 'Never divide by zero.'",
        "word " * 3000: "over the cap of 2000",
        fenced("import abacus\nabacus.nothing()"): "it fails lint",
        "It is zq-4471-x.": "it carries a task's answer; put",
        f"Ask {EMAIL}.": "it holds an e-mail address",
        fenced("import abacus\nabacus.total(1, 2)"): "TypeError",
        fenced("submit(1 + 1)"): "calls submit()",
    }
    kept = "# abacus\n\n- Never divide by zero.\n\n"
    fragments = f"{fenced('abacus.total(values)')}\n\n{fenced('import abacus;abacus.total(...)')}"
    replies = [rewriting(kept + text if text else "# abacus") for text in faults]

    edit = lab.propose(*replies, rewriting(kept + fragments))

    for told, cause in zip(lab.told[1:], faults.values(), strict=False):
        assert "NOT delivered" in told
        assert cause in told
    assert lab.told[-1].count("UNTESTED") == 2
    assert (lab.start.build([edit]).body, edit.queued) == (kept + fragments, ())


def test_separate_edits_and_notes_are_handed_on_through_the_stored_results(lab):
    docstring = (
        "from pathlib import Path\nfile = Path('project/src/abacus/__init__.py')\n"
        "file.write_text(file.read_text().replace('Adds up.', 'Adds up a list.'))\n"
        "Path('notes.md').write_text('Try sets next.')\ndeliver('Say what it takes')"
    )
    first = lab.propose(appending("Use {{ total }}."), appending("Use spread."), fenced(docstring))
    second = lab.propose(earlier=[judged(first)])
    third = lab.propose(earlier=[judged(first), judged(second, "pruned")])
    assert not lab.model.conversations
    assert [edit.new_text for edit in (first, second, third)] == ["Use {{ total }}.", "Use spread.", "Adds up a list."]
    assert lab.start.build([second]).body.endswith("day.\n\nUse spread.")

    results = [judged(first), judged(second), judged(third, "pruned", "it cost more")]
    reads = f"print(open('notes.md').read(), open('earlier/{third.id}/text.md').read())"
    lab.propose(appending("Use sets.", f"{reads}\ndeliver('Sets')"), earlier=results)
    assert "Adds up a list." in lab.told[1]
    assert "Say what it takes (pruned: it cost more)" in lab.told[0]
    assert all("Try sets next." in told for told in lab.told)


def test_a_rewrite_is_a_rival_to_the_edits_before_it_and_keeps_their_files(lab):
    script = "import os\nos.chdir('project/skills/abacus')\nos.mkdir('scripts')\nopen('scripts/a.sh', 'w').write('ls')"
    first = lab.propose(appending("Use total.", f"{script}\ndeliver('Tip')"))
    tag = "{{ api('abacus.spread') }}"
    rival = lab.propose(appending("Use spread."), rewriting("# Early"), rewriting(f"# New\n\n{tag}"), edits=[first])

    candidate = lab.start.build([rival])
    assert (rival.queued, candidate.files["skills/abacus/scripts/a.sh"]) == ((), b"ls")
    assert rival.earlier_reasons == ("Tip",)  # and not those of this session's own drafts
    assert "Highest minus lowest." in candidate.body
    tip = Edit(changes=(AddBlock(text="A tip."),), proposer="", reason="")
    assert lab.start.build([rival, tip]).body.endswith("A tip.")
    with pytest.raises(UnusableEditError, match="cannot be combined"):
        lab.start.build([tip, rival])


@pytest.mark.parametrize(
    "end", [BudgetSpentError("dollars"), ContextOverflowError("full"), InfrastructureError("gone")]
)
def test_an_early_end_loses_nothing_that_was_delivered(lab, end):
    assert lab.propose(appending("Use total."), end, end).new_text == "Use total."
    with pytest.raises(BudgetSpentError if isinstance(end, BudgetSpentError) else UnusableEditError):
        lab.propose(end)


def test_a_removal_can_be_delivered_again_as_a_rewrite_which_takes_in_what_follows(lab):
    again = fenced("deliver('Shorter', rewrite=True)")
    edit = lab.propose(rewriting("# abacus", "deliver('Shorter')"), again, appending("Use total."))
    assert "deliver again with rewrite=True" in lab.told[1]
    assert "Delivered as edit 1, in place of" in lab.told[2]
    assert (edit.is_rewrite, edit.queued, lab.start.build([edit]).body) == (True, (), "# abacus\n\nUse total.")


def test_a_worker_that_leaves_is_replaced(lab):
    edit = lab.propose(appending("Use total.", ""), WorkerGoneError("left"), fenced("deliver('Tip')"))
    assert (edit.new_text, lab.model.conversations[1]) == ("Use total.", lab.model.conversations[2])


def test_a_full_context_costs_only_old_outputs(lab):
    lab.propose(fenced("print('y' * 9000)"), fenced("print(1)"), ContextOverflowError("full"), appending("Use total."))
    assert len(lab.told[1]) <= 300


def test_turns_and_seconds_bound_it(lab, skipped_time, monkeypatch):
    lab.project.configure(proposer={"max_turns": 2})
    with pytest.raises(UnusableEditError, match="turns ran out"):
        lab.propose(*[fenced("print(1)")] * 3)
    assert len(lab.model.conversations) == 2
    assert "Deliver now" in lab.told[1]

    lab.project.configure(proposer={"max_turns": 9, "seconds": 1000})
    complete = ScriptedModel.complete

    def slowly(*arguments):
        skipped_time.skipped += 600
        return complete(*arguments)

    monkeypatch.setattr(ScriptedModel, "complete", slowly)
    assert lab.propose(appending("Use total."), *[fenced("print(1)")] * 3).new_text == "Use total."
    assert len(lab.model.conversations) == 2


def test_code_that_ends_the_sandbox_costs_only_its_own_turn(lab):
    edit = lab.propose(appending("Use total.", ""), fenced("import os\nos._exit(1)"), "Done.", fenced("deliver('Tip')"))
    assert "The sandbox was restarted" in lab.told[2]
    assert "only what you deliver() is kept" in lab.told[3]
    assert edit.new_text == "Use total."


def test_the_short_forms_json_is_a_final_answer(lab):
    answer = json.dumps({"reason": "Tip", "edits": [{"action": "add", "target": "B1", "text": "Use total."}]})
    assert lab.propose(f"```\n{answer}\n```").new_text == "Use total."
    assert len(lab.model.conversations) == 1
