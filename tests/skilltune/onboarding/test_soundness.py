import pytest

from skilltune.onboarding.drafting.soundness import prompt_flaw
from skilltune.tasks import Task


@pytest.mark.parametrize(("expected", "is_given"), [(12, True), ("杭州", True), (2, False), ("成都", False)])
def test_a_prompt_without_spaces_can_give_its_answer_away(expected, is_given):
    assert bool(prompt_flaw(Task(id="t", prompt="把杭州的12个仓库列出来", expected=expected))) == is_given
