from collections import Counter
from unittest.mock import Mock

import pytest

from skilltune.agents.choosing import choose_skill, in_fair_order, named_in
from skilltune.rollout import Job
from skilltune.tasks import Task
from tests.skilltune.support.scripted import ScriptedModel

NAMES = ["abacus", "abacus-pro", "pdf-forms", "slides"]


@pytest.mark.parametrize(
    ("reply", "chosen"),
    [
        ('{"load": "abacus"}', {"abacus"}),
        ('Not abacus.\n```json\n{"load": ["abacus-pro", "Slides"]}\n```', {"abacus-pro", "slides"}),
        ('First {"load": "abacus"}, but no: {"load": "none"}', set()),
        ('{"load": "none", "why": "abacus does not fit"}', set()),
        ("{'skills': ['abacus']}", {"abacus"}),
        ("`abacus`.", {"abacus"}),
        ("Load: abacus", {"abacus"}),
        ("I have no need of abacus here.", set()),
        ("", set()),
    ],
)
def test_reads_the_choice(reply, chosen):
    assert named_in(reply, NAMES) == chosen


def test_the_skill_stands_in_every_place_about_as_often():
    places = Counter(in_fair_order(NAMES, f"Request {number}").index("abacus") for number in range(400))
    assert all(75 <= places[place] <= 125 for place in range(len(NAMES)))


def test_two_descriptions_are_offered_in_the_same_place():
    model = ScriptedModel("none")
    skill = "---\nname: {}\ndescription: {}\n---\n".format
    setup = Mock(model=lambda: model, other_skills={name: skill(name, "|\n  Something\n  else.") for name in NAMES[1:]})
    for description in ("Before.", "After."):
        choose_skill(setup, Job(Mock(skill=skill("abacus", description)), Task(id="t", prompt="Add.", expected=3)))
    before, after = (messages[-1].content for messages in model.conversations)
    assert "- slides: Something else.\n" in before
    assert before.replace("Before.", "After.") == after
