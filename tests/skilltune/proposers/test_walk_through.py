"""What docs/development.md tells a newcomer to read and to write."""

import re
from pathlib import Path

import skilltune
from skilltune.proposers import registry

PACKAGE = Path(skilltune.__file__).parent
PAGE = (Path(__file__).parents[3] / "docs/development.md").read_text()


def test_the_files_that_it_names_exist_and_hold_their_lists():
    assert [path for path in re.findall(r"`([\w/]+/\w+\.py)`", PAGE) if not (PACKAGE / path).exists()] == []
    seams = re.findall(r"\| `(\w+)` \| `([A-Z]+)`[^`]*`(\S+)` \|", PAGE)
    assert len(seams) == 4
    for base, listing, path in seams:
        assert f"\n{listing}: " in (PACKAGE / path).read_text()
        assert re.search(rf"(?m)^class {base}\b", (PACKAGE / path).with_name("base.py").read_text())


def test_its_proposer_wins_a_run_once_it_is_listed(project, monkeypatch):
    names = {}
    exec(re.search(r"(?ms)^```python\n(.*?)^```$", PAGE)[1], names)
    monkeypatch.setattr(registry, "PROPOSERS", [*registry.PROPOSERS, names["HintsProposer"]])
    project.configure(proposer={"use": ["hints"]})

    result = project.json("run")

    assert (result["outcome"], result["test"]["after"]) == ("win", 1)
    assert {edit["proposer"] for edit in result["edits"]} == {"hints"}
    skill = project.git("show", f"{result['branch']}:skills/abacus/SKILL.md.j2")
    assert 'Use total for requests that begin "Add up".' in skill.partition("## Hints")[2]
