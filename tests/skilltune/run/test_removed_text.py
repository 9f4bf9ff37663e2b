"""Text that the search takes out of a skill."""

from tests.skilltune.support.project import copycat

FOLDER = "skills/abacus"
WARNING = "Never shake the frame: it cannot be undone."
UNTESTED = "Long lists need the method in [the notes](references/lists.md), which nobody has a task for."
STALE = "Whenever you are asked for a sum or a range of numbers, call `abacus.compute`."
HEAD = "---\nname: abacus\ndescription: Does sums.\n---\n\n# abacus"
KEPT = f"{HEAD}\n\nUse total. Use spread.\n\n{WARNING}\n\n{UNTESTED}\n"


def misled(messages):
    reply = copycat(messages)
    return reply.replace("total(", "compute(").replace("spread(", "compute(") if STALE in str(messages) else reply


def test_text_that_harms_moves_to_references_in_the_commit_the_working_tree_and_the_pack(project, server, tmp_path):
    project.write(f"{FOLDER}/SKILL.md.j2", f"{KEPT}\n## Calls\n\n{STALE}\n")
    project.write(f"{FOLDER}/references/lists.md", "Lists.\n")
    project.configure(proposer={"use": ["trim"]}, budget={"proposals": 4}, sdk={"tune": []})
    server.script = misled
    skill = f"{KEPT}\n## More\n\nRead when needed:\n\n- [Calls](references/calls.md)\n"
    moved = f"## Calls\n\n{STALE}\n"

    result = project.json("run")

    assert result["outcome"] == "win"
    assert project.git("show", f"{result['branch']}:{FOLDER}/SKILL.md.j2") == skill
    assert project.git("show", f"{result['branch']}:{FOLDER}/references/calls.md") == moved
    assert "references/calls.md" in project.cli("diff").stdout
    # The moved text still names a call that the SDK lacks.
    refused = project.cli("publish", "--out", tmp_path / "pack")
    assert (refused.exit_code != 0, "references/calls.md:3: the SDK has no" in refused.stderr) == (True, True)
    project.json("publish", "--out", tmp_path / "pack", "--force")
    assert (tmp_path / "pack" / FOLDER / "references/calls.md").read_text() == moved
    project.json("apply")
    assert (project.root / FOLDER / "SKILL.md.j2").read_text() == skill
    assert (project.root / FOLDER / "references/calls.md").read_text() == moved


def test_a_section_that_the_cut_could_keep_moves_when_an_edit_needs_its_room(project, server):
    sections = [f"## Part {n}\n\n{'Frames were once made of wood. ' * 9}Note {n}." for n in range(24)]
    project.write(f"{FOLDER}/SKILL.md.j2", "\n\n".join([HEAD, WARNING, *sections]) + "\n")
    project.configure(
        skill={"max_tokens": 1500}, proposer={"use": ["examples"]}, budget={"proposals": 2}, sdk={"tune": []}
    )
    server.script = copycat

    result = project.json("run")

    assert (result["outcome"], result["skill_tokens"]["after"] <= 1500) == ("win", True)
    (move, *_) = [edit for edit in result["edits"] if edit["reason"].endswith("to make room")]
    assert project.json("show", move["id"])["fate"] == "kept"
    project.json("report")
    project.json("apply")
    assert WARNING in (project.root / FOLDER / "SKILL.md.j2").read_text()
    everything = "".join(file.read_text() for file in (project.root / FOLDER).rglob("*.md*"))
    assert all(section in everything for section in sections)
