import sys
from contextlib import closing

import pytest

from skilltune.store import RunStore
from tests.skilltune.support.private import CARD, EMAIL, TOKEN
from tests.skilltune.support.project import SDK, SKILL, make_tasks


@pytest.mark.parametrize(
    ("change", "value", "place"),
    [
        ({"skill": lambda text: f"{text}\nRun !`login {TOKEN}`.\n"}, TOKEN, "SKILL.md: would publish a key"),
        ({"skill": lambda text: f"{text}\n# Refund {CARD}\n"}, CARD, "SKILL.md: would publish a card number"),
        ({"files": {"assets/.npmrc": f"auth={TOKEN}"}}, TOKEN, "assets/.npmrc: would publish a key"),
        ({"files": {"assets/data.bin": f"\0 {TOKEN} \0"}}, TOKEN, "assets/data.bin: would publish a key"),
    ],
    ids=["key", "card", "dotfile", "binary"],
)
def test_force_does_not_publish_it_and_no_message_repeats_it(tuned, out, change, value, place):
    tuned.later_run(**change)
    for force in ([], ["--force"]):
        refusal = tuned.refusal("--out", out, "--install", *force)
        assert place in refusal
        assert value not in refusal


def test_what_the_authors_mean_to_be_public_is_published(tuned, out):
    files = {"assets/AUTHORS": EMAIL, "scripts/demo.py": f"key = {TOKEN!r}  # skilltune:allow\n"}
    tuned.later_run(files=files)
    tuned.publish("--out", out)
    assert {path: (out / "skills/abacus" / path).read_text() for path in files} == files


def test_an_address_in_the_start_is_the_authors_own_unless_a_tasks_prompt_has_it(project, out):
    project.write("skills/abacus/SKILL.md.j2", f"{SKILL}\nAsk {EMAIL}.\n")
    project.commit().configure(budget={"proposals": 1})
    run = project.json("run", "--explore")["run"]
    project.json("publish", "--out", str(out), "--force")

    with closing(RunStore(project.root / "runs" / run)) as store:
        inputs = store.inputs.get()
        task = inputs.tasks[0].model_copy(update={"prompt": f"Bill {EMAIL}."})
        store.inputs.put(inputs.model_copy(update={"tasks": (task, *inputs.tasks[1:])}))
    assert "would publish an e-mail address" in project.cli("publish", "--out", str(out), "--force").stderr


@pytest.mark.parametrize(("near", "is_refused"), [("    return sum(values)", True), ('"""Sums."""', False)])
def test_a_key_in_the_sdk_is_refused_if_the_patch_would_show_it(project, out, near, is_refused):
    project.write("src/abacus/__init__.py", SDK.replace(near, f"{near}  # {TOKEN}"))
    edit = "file = 'src/abacus/__init__.py'; text = open(file).read()"
    project.write("propose.py", f"{edit}; open(file, 'w').write(text.replace('Adds up.', 'Use total to add up.'))")
    project.configure(proposer={"use": ["command"], "command": f"{sys.executable} propose.py"}, budget={"proposals": 1})
    project.commit().json("run", "--explore")
    result = project.cli("publish", "--out", str(out), "--force")
    assert ("in the SDK's patch" in result.stderr, result.exit_code) == (is_refused, 2 * is_refused)
    assert (out / "evidence/abacus/sdk.patch").exists() != is_refused
    assert TOKEN not in result.output


def test_the_tasks_whose_text_is_shipped_are_listed(tuned, out):
    assert tuned.publish("--out", out)["tasks"] == []
    first, second = make_tasks(train=2)[:2]
    example = second["solution"].replace("submit", "print")
    tuned.later_run(skill=lambda text: f"{text}\n```python\n# {first['prompt']}\n{example}\n```\n")
    assert tuned.publish("--out", out)["tasks"] == ["total-1", "total-2"]
    assert "as worked examples or otherwise: total-1, total-2." in tuned.cli("publish", "--out", str(out)).stdout
