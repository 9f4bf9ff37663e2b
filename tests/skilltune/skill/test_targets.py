"""What every registered target must do, and that one more needs only its registration."""

from typing import Literal

import pytest
from pydantic import ValidationError

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.proposers.base import ConfiguredProposer
from skilltune.proposers.registry import PROPOSERS
from skilltune.sdk import transforms as api
from skilltune.skill import Edit, find_removal
from skilltune.skill.targets import TARGETS, description, docstrings, files, text
from skilltune.skill.targets.base import Target
from skilltune.workspace import Scope

TOTAL, HISTORY = "abacus.total", "c83fc314"  # the second is the id of the skill's last block

# One change of each kind, with the id of an edit of it alone. Stored runs refer to edits by these ids.
SAMPLES = {
    text.AddBlock(text="Größen add up.", heading="## Tips"): "76775f82",
    text.RewriteBlock(block=HISTORY, text="It is old."): "02e449c1",
    text.DropBlock(block=HISTORY): "e67ef79e",
    text.ReplaceBody(text="# New\n\nUse total."): "1f161f9b",
    files.WriteFile(path="scripts/add.py", text="pass"): "349cd8c2",
    text.SetApiDetail(detail="signatures"): "ec927797",
    text.ReverseAdditions(): "6aa502f7",
    text.LimitExamples(most=1): "49503d14",
    text.SaveReference(heading="## History", original="It is old."): "a264313d",
    description.RewriteDescription(before="description: Does sums.", text="Does sums of lists."): "38bb2944",
    files.AddFile(path="references/more.md", text="More.\n"): "6d2d7f66",
    files.EditFile(path="src/abacus/__init__.py", text="pass", in_sdk=True): "78f17887",
    docstrings.RewriteDocstring(symbol=TOTAL, before="Adds up.", text="Adds up a list."): "5c1aac39",
    docstrings.ExtendDocstring(symbol=TOTAL, text="Takes a list."): "96b167de",
    api.AliasName(symbol=TOTAL, name="add"): "f9acc5e6",
    api.Rename(symbol=TOTAL, name="add"): "5edc45a3",
    api.AliasKeyword(symbol=TOTAL, parameter="values", name="xs"): "f1c11a3a",
    api.RenameKeyword(symbol=TOTAL, parameter="values", name="xs"): "7fc6c8b0",
    api.Export(symbol=TOTAL, module="abacus.more"): "2ff9d4eb",
    api.AcceptOneOrMany(symbol=TOTAL, parameter="values", takes="many"): "c17f24b6",
    api.GiveDefault(symbol=TOTAL, parameter="values", value="()"): "c51d1811",
    api.Annotate(symbol=TOTAL, parameter="return", annotation="int"): "943cb88e",
    api.PointTo(symbol=TOTAL, guess="abacus.add"): "68314d92",
}
# These need other edits or a larger SDK to have an effect, or cannot be applied at all.
NOT_ALONE = ("reverse", "limit_examples", "export", "one_or_many", "edit_file", "rename_keyword", "default")


def edit_of(*changes):
    return Edit(changes=changes, proposer="", reason="")


def test_each_kind_of_change_has_one_target_and_a_sample():
    kinds = [kind.model_fields["kind"].default for target in TARGETS for kind in target.kinds]
    assert sorted(kinds) == sorted({change.kind for change in SAMPLES})
    assert {target.scope for target in TARGETS} <= Scope.model_fields.keys()


@pytest.mark.parametrize("change", SAMPLES, ids=lambda change: change.kind)
def test_a_change_is_stored_whole_and_keeps_its_id(change):
    edit = edit_of(change)
    again = Edit.model_validate_json(edit.model_dump_json())
    assert again.changes == (change,)
    assert again.id == edit.id == SAMPLES[change]


@pytest.mark.parametrize("change", [c for c in SAMPLES if c.kind not in NOT_ALONE], ids=lambda change: change.kind)
def test_a_change_alters_only_what_its_target_says_and_can_be_built_again(start, change):
    edit, before = edit_of(change), start.candidate.model_copy(deep=True)
    built = start.build([edit])
    assert (bool(built.skill_files), bool(built.sdk_files)) == (edit.touches_skill, edit.touches_sdk)
    assert start.build([]) == before
    assert start.as_stored().restore().build([edit]).id == built.id != before.id
    assert edit.new_text in edit.describe()
    assert not edit.is_in(before)
    if removal := find_removal(start, before, edit):
        assert not removal.additions or not find_removal(start, before, removal.additions)


@pytest.mark.parametrize("change", [{"kind": "unheard_of"}, {}, "add", Scope(), {"kind": "drop"}])
def test_what_is_no_change_is_refused(change):
    with pytest.raises(ValidationError):
        edit_of(change)


@pytest.mark.parametrize("path", ["../out.md", "/tmp/out.md", "a/../../out.md", "SKILL.md", "evals/key.json", ""])
def test_no_file_is_written_outside_the_skills_own(start, path):
    with pytest.raises(UnusableEditError, match="is not a path for one of the skill's files"):
        start.build([edit_of(files.AddFile(path=path, text="x"))])


class WriteScript(Frozen):
    kind: Literal["write_script"] = "write_script"
    name: str
    text: str


class ScriptsTarget(Target):
    kinds = (WriteScript,)

    def apply(self, edits, draft):
        for change in self.changes_in(*edits):
            draft.write(f"scripts/{change.name}", change.text)

    def check(self, edit, context):
        errors = (context.run(f"exec(open('scripts/{change.name}').read())") for change in self.changes_in(edit))
        return next(filter(None, errors), None)


class ScriptProposer(ConfiguredProposer):
    name = "scripts"

    def propose(self, brief):
        texts = ["1 / 0\n", "from abacus import spread, total\n"][len(brief.tried) :]
        change = WriteScript(name="helpers.py", text=texts[0]) if texts else None
        return change and Edit(changes=(change,), proposer=self.name, reason="Mend the helpers")


@pytest.fixture
def registered():
    TARGETS.append(ScriptsTarget())
    PROPOSERS.append(ScriptProposer)
    yield
    TARGETS.pop()
    PROPOSERS.pop()


@pytest.mark.usefixtures("registered")
def test_a_new_target_and_a_new_proposer_need_only_their_registrations(project, server):
    def calls_the_helpers(messages):
        prompt = messages[-1]["content"]
        call = f"{'total' if prompt.startswith('Add') else 'spread'}({prompt[prompt.find('[') : prompt.find(']') + 1]})"
        return f"```python\nexec(open('scripts/helpers.py').read())\nprint({call})\n```"

    server.script = calls_the_helpers
    project.write("skills/abacus/scripts/helpers.py", "import abacus\n")
    project.configure(proposer={"use": "scripts"})
    result = project.commit().json("run")

    assert result["outcome"] == "win"
    broken, kept = sorted(project.json("show")["edits"], key=lambda edit: edit["fate"] != "rejected")
    assert (broken["fate"], "ZeroDivisionError" in broken["detail"]) == ("rejected", True)
    assert "+from abacus import spread, total" in project.cli("show", kept["id"]).stdout
    assert "Mend the helpers (scripts" in project.git("log", "-1", result["branch"])
    assert project.cli("apply").exit_code == 0
    assert (project.root / "skills/abacus/scripts/helpers.py").read_text() == "from abacus import spread, total\n"
