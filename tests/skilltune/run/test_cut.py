"""A start that is over the cap."""

from tests.skilltune.support.project import copycat

SKILL_FILE = "skills/abacus/SKILL.md"

DECOY = "Add up how far apart the extremes are, or import abacus and submit it. " * 4
SECTIONS = [f"## Decoy {number}\n\n{DECOY}{number}" for number in range(8)]
SECTIONS.insert(5, "## Zebra\n\nUse total.")
SECTIONS.append("## Yak\n\nUse spread. " + "It grazes in peace on the plain. " * 5)
LONG = "---\r\nname: abacus\r\ndescription: Sums: big ones.\r\n---\r\n\r\n# Café\r\n\r\n" + (
    "\n\n".join(SECTIONS).replace("\n", "\r\n") + "\r\n"
)


def test_what_the_tasks_need_stays_and_the_rest_moves_to_references(project, server):
    (project.root / f"{SKILL_FILE}.j2").unlink()
    (project.root / SKILL_FILE).write_bytes(LONG.encode("cp1252"))
    project.configure(skill={"max_tokens": 230}, budget={"proposals": 1}, sdk={"tune": []})
    server.script = copycat

    result = project.json("run")

    assert (result["outcome"], result["gate"]) == ("cut", None)
    assert (result["test"]["before"], result["test"]["after"]) == (1, 1)
    assert result["skill_tokens"]["after"] <= 230 < 600 < result["skill_tokens"]["before"]
    sections = {section["title"]: section for section in result["cut"]["sections"]}
    moved_worth = [section["worth"] for section in sections.values() if not section["kept"]]
    assert all(
        sections[title]["left_out"] and sections[title]["worth"] > max(moved_worth) for title in ("Yak", "Zebra")
    )
    assert result["cut"]["rollouts"] == sum(rollout["phase"] == "weigh" for rollout in project.rollouts(result["run"]))
    assert "No win. The skill was over its cap" in project.git("log", "-1", result["branch"])
    shown = project.cli("diff").stdout
    assert "was cut to fit; the score went from 100.0% to 100.0% on 4 sealed tasks" in shown
    assert "more.md  Decoy" in shown

    assert project.json("apply")["evidence"] == "measured"
    skill = (project.root / SKILL_FILE).read_bytes().decode("cp1252")
    moved = (project.root / "skills/abacus/references/more.md").read_bytes().decode()
    assert skill.startswith(LONG[: LONG.index("## ")])
    assert "](references/more.md)" in skill
    for section in (section.replace("\n", "\r\n").rstrip() for section in SECTIONS):
        assert (section in skill) != (section in moved)
    assert (project.root / "runs" / result["run"] / "skill/references/more.md").read_bytes().decode() == moved


def test_edits_on_top_of_a_cut_that_the_gate_does_not_confirm_go_by_their_branchs_name(project):
    project.write(f"{SKILL_FILE}.j2", "# abacus\n\nUse total.\n\n" + "\n\n".join(SECTIONS[:5]))
    project.configure(skill={"max_tokens": 330}, sdk={"tune": []})
    result = project.json("run")
    assert (result["outcome"], result["gate"]["better"], len(result["edits"])) == ("cut", 3, 1)
    branch = result["unconfirmed_branch"]
    _, on_top = project.json("diff", branch)["edits"]
    assert project.json("show", on_top["id"])["fate"] == "unconfirmed"
    assert project.json("apply")["evidence"] == "measured"
    assert project.json("apply", branch)["evidence"] == "unconfirmed"
    project.git("add", "-A")
    assert project.git("diff", "--cached", branch, "--", "skills") == ""


def test_a_skill_that_git_ignores_is_refused(project, server):
    project.git("rm", "-rq", "--cached", "skills")
    project.write(".gitignore", "skills/\n")
    assert ("git add -f" in project.cli("run").stderr, server.requests) == (True, [])
