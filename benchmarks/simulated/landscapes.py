"""What a proposer's edits do to an agent, in each of the worlds that the benchmarks try."""

from typing import NamedTuple


class Idea(NamedTuple):
    """A kind of edit. A cure takes away that share of the failures, and a harm that share of the passes."""

    share: float  # of the proposals; those of no idea do nothing
    cure: float = 0.0  # of the kind of task that it was made for
    cure_elsewhere: float = 0.0
    harm: float = 0.0
    harm_elsewhere: float = 0.0
    victims: int | None = None  # how many other kinds are harmed, if not all
    half: int = 0  # 1 or 2, if it cures only beside the other half
    memorises: bool = False  # the failures that the proposer read pass from then on


class Landscape(NamedTuple):
    """The suite, the agent's noise and the kinds of edit of one simulated world."""

    ideas: tuple[Idea, ...] = ()
    tasks: int = 150
    levels: tuple[float, float] = (0.15, 0.65)  # between which lies each kind's pass rate at the start
    curable: float = 1.0  # the share of the kinds on which an idea can work
    harm_of_100_tokens: float = 0.0
    start_blocks: int = 0
    max_tokens: int = 2000
    shares_words: bool = True
    drift: float = 0.0  # the most that the provider's state takes off the passes
    stickiness: float = 0.0  # the chance that a rollout repeats the first of its skill and task
    unit_size: int = 1  # tasks of one `group` share a level, and their luck under each skill
    scatter: float = 0.0  # a new skill loses this on one task in ten, and gains a ninth of it on the others
    idle_proposers: int = 0  # beside the one with the ideas


MISLEADING = Idea(0.15, harm=0.3, harm_elsewhere=0.04)
LOCAL = (Idea(0.3, cure=0.6), MISLEADING)

LANDSCAPES = {
    "local gains": Landscape(LOCAL),
    "rare gains": Landscape((Idea(0.2, cure=0.9), MISLEADING), curable=0.5),
    "broad gains": Landscape((Idea(0.2, cure=0.12, cure_elsewhere=0.12), MISLEADING)),
    "weak gains": Landscape((Idea(0.4, cure=0.2), MISLEADING)),
    "every token costs": Landscape(LOCAL, harm_of_100_tokens=0.02),
    "gains that harm others": Landscape((Idea(0.15, cure=0.6), Idea(0.25, cure=0.6, harm_elsewhere=0.4, victims=2))),
    "gains only in pairs": Landscape((Idea(0.3, cure=0.8, half=1), Idea(0.3, cure=0.8, half=2), MISLEADING)),
    "edits that memorise": Landscape((Idea(0.2, cure=0.6), Idea(0.5, memorises=True), MISLEADING)),
    "a start near zero": Landscape(LOCAL, levels=(0.01, 0.05)),
    "a bloated start": Landscape(LOCAL, start_blocks=18),
    "no shared words": Landscape(LOCAL, shares_words=False),
    "a drifting provider": Landscape(LOCAL, drift=0.4),
    "20 tasks": Landscape(LOCAL, tasks=20),
    "no gain": Landscape(),
    "only harm": Landscape((MISLEADING._replace(share=0.5),)),
}
