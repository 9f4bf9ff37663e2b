"""What a group keeps in its cache, seen through a cache that computes nothing."""

from contextlib import closing
from types import SimpleNamespace

import pytest

pytest.importorskip("llama_cpp")

from skilltune.models.local import prompt_group as groups
from skilltune.models.local.batcher import Batcher

PREFIX, TURNS, REPLY, OBSERVATION = tuple(range(100)), 2, 30, 10


class CountingCache:
    def __init__(self, engine):
        pass

    def decode(self, entries):
        return True

    def sample(self, sampler, row):
        return 7

    def forget(self, sequence, start=0):
        pass

    def share(self, source, target, length):
        pass

    def export(self, sequence):
        pass

    def restart(self, sequence, state):
        pass

    def close(self):
        pass


@pytest.mark.parametrize("callers", [1, 8, 32])
def test_conversations_are_read_once_and_leave_the_cache_when_they_are_over(monkeypatch, callers):
    monkeypatch.setattr(groups, "Cache", CountingCache)
    group = groups.PromptGroup(SimpleNamespace(ends_reply=lambda token: False, piece=lambda token: b"x"))
    group.prefix = PREFIX
    prompts, turns_of, decoded, most_held = list(range(1000, 1040)), {}, 0, 0

    def ask(tokens, turn):
        # Each ends before its last allowed turn, as one does that submits its answer.
        generation = groups.Generation(tokens, PREFIX, REPLY, None, None, goes_on=turn > 1, may_continue=True)
        turns_of[generation] = turn
        group.waiting.append(generation)

    while prompts or turns_of:
        while prompts and len(turns_of) < callers:
            ask([*PREFIX, prompts.pop()], 1)
        decoded += group.step()
        most_held = max(most_held, sum(len(slot.cached) > len(PREFIX) for slot in group._slots))
        for generation in [each for each in turns_of if each.done.done()]:
            if (turn := turns_of.pop(generation)) < TURNS:
                ask(generation.tokens + [8] * OBSERVATION, turn + 1)
    assert decoded == len(PREFIX) + 40 * (TURNS * REPLY + OBSERVATION)
    assert most_held <= 2 * groups.MOST_OF_SEVERAL_TURNS


@pytest.mark.parametrize(("order", "caches"), [("-ABCBC", 2), ("-cAcBcncAcBcncBcA", 3)])
def test_short_prompts_push_out_no_skill_and_only_they_cost_a_third_cache(monkeypatch, order, caches):
    """Capitals are skills, "c" is a choice among them, "n" an attempt without one, and "-" has no system prompt."""
    monkeypatch.setattr(groups, "Cache", CountingCache)
    with closing(Batcher(SimpleNamespace(ends_reply=lambda token: True))) as batcher:
        for name in order:
            prefix = (ord(name),) * (1000 if name.isupper() else 10 * name.isalpha())
            batcher.generate(groups.Generation([*prefix, 1], prefix, 1, None, None, goes_on=False, may_continue=False))
    assert (batcher.tokens_decoded // 1000, len(batcher._groups)) == (len(set(filter(str.isupper, order))), caches)
