import json
import sqlite3
from contextlib import closing

import pytest

from tests.skilltune.publish.ecosystem import validate
from tests.skilltune.support.project import SKILL


@pytest.mark.parametrize(
    ("outcome", "test", "cause"),
    [
        ("unconfirmed", None, "its result is unconfirmed"),
        ("unchanged", None, "left the skill unchanged"),
        ("cut", {}, "only cut the skill"),
        ("win", None, "ended before the sealed test"),
        ("win", {"before": 0.5, "after": 0.25}, "does not bear it out: the score went from 50.0% to 25.0%"),
    ],
)
def test_only_a_confirmed_win_is_published_unless_forced(tuned, out, outcome, test, cause):
    tuned.later_run(outcome=outcome, test=None if test is None else tuned.result["test"] | test)
    refusal = tuned.refusal("--out", out, "--install")
    assert all(part in refusal for part in (cause, "--force", f"`skilltune publish {tuned.result['run']}`"))

    evidence = tuned.publish("--out", out, "--force")["evidence"]
    assert (evidence["confirmed"], evidence["gate"] is None) == (False, outcome == "cut")
    assert "not a confirmed improvement" in (out / "README.md").read_text().splitlines()[2]
    assert "Not a confirmed improvement" in (out / ".claude-plugin/marketplace.json").read_text()


def test_a_run_that_did_not_finish_is_never_published(tuned, out):
    with closing(sqlite3.connect(tuned.root / "runs" / tuned.later_run() / "run.db")) as db, db:
        db.execute("delete from records where kind = 'result'")
    assert "was killed before it finished" in tuned.refusal("--out", out, "--force")


def test_a_place_must_be_named(tuned):
    assert "--out DIR, --install or --into-package" in tuned.refusal()


def test_a_skill_that_was_edited_in_the_runs_folder_is_refused(tuned, out):
    tuned.later_run(files={"SKILL.md": SKILL})
    assert "no longer the skill that the run measured" in tuned.refusal("--out", out, "--force")


def test_force_overrides_lint_but_not_the_specification(tuned, out):
    tuned.later_run(skill=lambda text: text.replace("description: Does sums.\n", ""))
    assert "no description" in tuned.refusal("--out", out, "--force")

    tuned.later_run(skill=lambda text: text + "\nSee [more](references/absent.md).\n")
    assert "references/absent.md is not among the skill's files" in tuned.refusal("--out", out)
    tuned.publish("--out", out, "--force")
    assert "references/absent.md" in (out / "README.md").read_text().splitlines()[2]


@pytest.mark.parametrize("path", ["SKILL.md", "references/more.md"])
@pytest.mark.parametrize(("call", "cause"), [("nothing()", "no abacus.nothing"), ("total(nil=1)", "no parameter nil")])
def test_wrong_code_in_any_of_the_skills_files_takes_force(tuned, out, path, call, cause):
    code = f"\n```python\nimport abacus\nabacus.{call}\n```\n"
    tuned.later_run(**{"skill": lambda text: text + code} if path == "SKILL.md" else {"files": {path: code}})
    refusal = tuned.refusal("--out", out)
    assert (cause in refusal, f"Mend skills/abacus/{path}" in refusal) == (True, True), refusal
    tuned.publish("--out", out, "--force")
    assert cause in (out / "README.md").read_text()


@pytest.mark.parametrize("name", ["größe", "claude-sums"])
def test_a_name_that_no_marketplace_takes_can_only_be_installed(tuned, out, name):
    tuned.later_run(skill=lambda text: text.replace("name: abacus", f"name: {name}"))
    assert "rename the skill" in tuned.refusal("--out", out)
    assert tuned.publish("--install")["name"] == name


def test_a_real_cut_of_an_untidy_uncommitted_skill(project, server, out):
    server.script = lambda messages: "```python\nprint(0)\n```"
    untidy = SKILL.replace("name: abacus", "name: Abacus Sums\ntags: [a, b]") + "\n" + "Irrelevant café. " * 100
    project.write("skills/abacus/SKILL.md.j2", "").write_bytes(untidy.replace("\n", "\r\n").encode("utf-16"))
    project.configure(skill={"max_tokens": 170}, budget={"proposals": 1})
    run = project.json("run")["run"]

    published = project.json("publish", "--out", str(out), "--force")

    validate(out / "skills/abacus-sums")
    measured = (project.root / "runs" / run / "skill/SKILL.md").read_bytes()
    assert (out / "skills/abacus-sums/SKILL.md").read_bytes().split(b"---", 2)[2] == measured.split(b"---", 2)[2]
    assert "café" in "".join(path.read_text() for path in (out / "skills/abacus-sums/references").iterdir())
    evidence = json.loads((out / "evidence/abacus-sums/evidence.json").read_text())
    assert (evidence["outcome"], evidence["skill"]["frontmatter_mended"]) == ("cut", True)
    assert (evidence["sdk"]["needs_changes"], list(out.rglob("*.patch"))) == (False, [])
    assert "Pushing the tag publishes them" in " ".join(published["notes"])
