"""Scripts and references that a proposer writes, from the proposal to the pack."""

import os
import re
import sys

from tests.skilltune.support.project import SKILL
from tests.skilltune.support.scripted import fenced

OLD, NEW = "skills/abacus/scripts/old.sh", "skills/abacus/scripts/new.sh"
EDITS = f"""
import pathlib
for name, text in [({OLD!r}, '#!/bin/sh\\necho 4\\n'), ({NEW!r}, '#!/bin/sh\\necho 2\\n')]:
    pathlib.Path(ROOT, name).write_text(text)
"""
USES = "import subprocess\nsubmit(int(subprocess.getoutput('scripts/old.sh') + subprocess.getoutput('scripts/new.sh')))"


def prepare(project, server, researcher=None):
    splits = ["train"] * 4 + ["val"] * 8 + ["test"]
    project.set_tasks({"id": n, "prompt": f"Solve {n}.", "expected": 42, "split": s} for n, s in enumerate(splits))
    project.write(OLD, "#!/bin/sh\necho 0\n").chmod(0o755)
    project.configure(budget={"proposals": 1})
    server.script = lambda messages: (
        researcher(messages) if messages[0]["content"].startswith("You improve") else fenced(USES)
    )


def test_a_researchers_rewrite_and_scripts_are_run_committed_applied_and_packed(project, server):
    body = SKILL[: SKILL.index("A library")] + "Run scripts/old.sh and scripts/new.sh.\n"
    rewrite = f"pathlib.Path('project/skills/abacus/SKILL.md.j2').write_text({body!r})\ndeliver('Run', rewrite=True)"
    prepare(project, server, lambda messages: "Done." if messages[2:] else fenced(f"ROOT = 'project'{EDITS}{rewrite}"))
    project.configure(proposer={"use": "reflect", "model": "openai/p", "api_base": server.url})
    project.commit()

    result = project.json("run")

    assert result["outcome"] == "win"
    modes = project.git("ls-tree", "-r", "--format=%(objectmode)", result["branch"], "skills/abacus/scripts")
    assert modes.split() == ["100755"] * 2
    diffs = {file["path"]: file["diff"] for file in project.json("diff")["files"]}
    assert "-echo 0\n+echo 4\n" in diffs[OLD]
    project.git("apply", str(project.write("../new.patch", diffs[NEW])))
    assert os.access(project.root / NEW, os.X_OK)
    (project.root / NEW).unlink()
    assert "-This library was first written" in diffs["skills/abacus/SKILL.md.j2"]
    project.json("publish", "--out", "../pack")
    packed = list((project.root.parent / "pack").rglob("*.sh"))
    project.json("apply")
    assert [os.access(file, os.X_OK) for file in (*packed, project.root / OLD, project.root / NEW)] == [True] * 4
    assert (project.root / "skills/abacus/SKILL.md.j2").read_text() == body


def test_the_commit_of_a_rewrite_gives_the_reasons_of_the_edits_that_it_took_in(project, server):
    def session(messages):
        sessions.append(len(messages) == 2)
        if messages[2:]:
            return "Done."
        return fenced(rewrite("Run", "Shorten it.") if sum(sessions) == 1 else rewrite("Use", "Mend a word"))

    def rewrite(verb, reason):
        body = SKILL[: SKILL.index("A library")] + f"{verb} scripts/old.sh and scripts/new.sh.\n"
        write = f"pathlib.Path('project/skills/abacus/SKILL.md.j2').write_text({body!r})"
        return f"ROOT = 'project'{EDITS}{write}\ndeliver({reason!r}, rewrite=True)"

    def respond(messages):
        if messages[0]["content"].startswith("You improve"):
            return session(messages)
        is_right = "Use scripts/" in messages[0]["content"] or re.search("Solve [01][.]", messages[-1]["content"])
        return fenced(USES if is_right else "submit(0)")

    sessions = []
    prepare(project, server)
    server.script = respond
    project.configure(proposer={"use": "reflect", "model": "openai/p", "api_base": server.url}, budget={"proposals": 2})
    project.commit()

    result = project.json("run")

    assert [edit["reason"] for edit in result["edits"]] == ["Shorten it. Then: Mend a word"]
    assert "- Shorten it. Then: Mend a word (reflect" in project.git("log", "-1", result["branch"])


def test_a_command_changes_a_script_that_can_be_applied_alone(project, server):
    prepare(project, server)
    project.write("propose.py", f"ROOT = '.'{EDITS}")
    project.configure(proposer={"use": "command", "command": f"{sys.executable} propose.py"})
    project.commit()
    result = project.json("run", "--explore")

    project.json("apply", "--edit", result["edits"][0]["id"])

    assert [(project.root / name).read_text()[-2] for name in (OLD, NEW)] == ["4", "2"]
